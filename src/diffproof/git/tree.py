"""Reads and searches the files of one git tree. Nothing here touches the working tree."""

import codecs
import copy
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

from diffproof.domain.change import Content, Version
from diffproof.domain.limits import MB
from diffproof.domain.paths import is_credential
from diffproof.git.content import classify_content, is_text
from diffproof.git.objects import Blobs, Entry, Objects, max_bytes
from diffproof.git.run import Git, decode_path

_WORD_SEARCH_SECONDS = 60
_WORDS_PER_SEARCH = 400
MAX_WORD_BYTES = 64 * MB
# git grep cannot find words in UTF-16 or UTF-32. So the same search, which has to read every file
# anyway, also reports byte-order marks, and those files are searched here.
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_WIDE_MARK_AS_A_WORD = f"({os.fsdecode(b'|'.join(_WIDE_MARKS))})[A-Za-z0-9_]*"
GREP = [
    *("grep", "-z", "--text", "--full-name", "--no-color", "--no-column", "--no-textconv"),
    "--no-recurse-submodules",
]


class Tree:
    def __init__(
        self,
        objects: Objects,
        oid: str,
        hidden: Callable[[str], bool] = lambda _: False,
        known: Mapping[str, Version] | None = None,
    ) -> None:
        """`known` holds versions that are already read. Credential files are always hidden."""
        self.objects = objects
        self.oid = oid
        self._hidden = hidden
        self._versions: dict[str, Version | None] = dict(known or {})
        self._may_download = True
        self.undecodable: set[str] = set()
        """Of the files read so far, those that look like text but cannot be decoded."""

    def with_downloads(self, *, allowed: bool) -> "Tree":
        """Return a copy. Without downloads, it skips the files that a partial clone lacks."""
        other = copy.copy(self)
        other._may_download = allowed
        return other

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return self.objects.listing(self.oid)

    @cached_property
    def absent(self) -> frozenset[str]:
        """The files that may be read, but whose content the repository lacks."""
        lacking = (path for path, each in self.entries.items() if each.oid in self._missing_blobs)
        return frozenset(filter(self.is_readable, lacking))

    @cached_property
    def _missing_blobs(self) -> frozenset[str]:
        if not self.entries:  # Listing also fetches the folders that a treeless clone lacks.
            return frozenset()
        # Of git's ways to ask this, only rev-list neither fetches a missing blob nor fails on it.
        answer = self.objects.git.line(
            "rev-list", "--objects", "--missing=print", "--quiet", self.oid, "--"
        )
        return frozenset(line.removeprefix("?") for line in answer.split())

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The size of each file that may be read and is not absent."""
        paths = [path for path in filter(self.is_readable, self.entries) if path not in self.absent]
        sizes = Blobs(self.objects.git.offline()).sizes(self.entries[path].oid for path in paths)
        return {path: sizes[self.entries[path].oid] for path in paths}

    @cached_property
    def too_large(self) -> frozenset[str]:
        return frozenset(path for path, size in self.sizes.items() if size > max_bytes(path))

    def is_readable(self, path: str) -> bool:
        """Return whether the path is an ordinary file that may be read."""
        entry = self.entries.get(path)
        return bool(entry and entry.is_file and not is_credential(path) and not self._hidden(path))

    def read(self, path: str) -> Version | None:
        return self.read_many([path]).get(path)

    def read_many(self, paths: Iterable[str]) -> dict[str, Version]:
        """Read the files, except those that are hidden, are not text, or are too large."""
        wanted = [path for path in paths if self.is_readable(path)]
        if wanted and not self._may_download:
            wanted = [path for path in wanted if path not in self.absent]
        unread = [path for path in wanted if path not in self._versions]
        sizes = self.objects.blobs.sizes(self.entries[path].oid for path in unread)
        found = dict(self._load({path: sizes[self.entries[path].oid] for path in unread}))
        self._versions |= {path: found.get(path) for path in unread}
        return {path: version for path in wanted if (version := self._versions[path])}

    def read_all(self) -> Iterator[tuple[str, Version]]:
        """Yield every readable file that is present, without keeping the whole tree in memory."""
        for path, version in self._load(self.sizes):
            yield path, self._versions.get(path) or version

    def _load(self, sizes: Mapping[str, int]) -> Iterator[tuple[str, Version]]:
        names: dict[str, list[str]] = {}
        for path, size in sizes.items():
            if size <= max_bytes(path) and self._versions.get(path, True):
                names.setdefault(self.entries[path].oid, []).append(path)
        blobs = self.objects.blobs.read({oid: sizes[paths[0]] for oid, paths in names.items()})
        for oid, data in blobs:
            if is_text(data):
                yield from ((p, Version(data, self.entries[p].mode, p)) for p in names[oid])
                continue
            if classify_content(data) is Content.UNREADABLE:
                self.undecodable.update(names[oid])
            # Remember this, so it is not read again.
            self._versions.update(dict.fromkeys(names[oid]))

    def files_with(self, words: Sequence[str], suffixes: Iterable[str]) -> dict[str, Counter[str]]:
        """Count each word in each file that has one of the suffixes and is not absent."""
        found: dict[str, Counter[str]] = {word: Counter() for word in words}
        kinds = tuple(f"*{suffix}" for suffix in suffixes)
        for start in range(0, len(words), _WORDS_PER_SEARCH):
            batch = words[start : start + _WORDS_PER_SEARCH]
            pattern = "|".join(re.sub(r"([^\w-])", r"[\1]", word) for word in batch)
            output = self._grep(kinds, "-owE", "-e", f"{pattern}|{_WIDE_MARK_AS_A_WORD}")
            rows = re.findall(rf"(?:{self.oid}:)?([^\0]*)\0(.*)\n".encode(), output)
            marked = set()
            for (path, word), times in Counter(rows).items():
                if word.startswith(_WIDE_MARKS):
                    marked.add(decode_path(path))
                else:
                    found.setdefault(decode_path(word), Counter())[decode_path(path)] = times
            for name, version in self.read_many(sorted(marked)).items():
                text = version.text if version.wide_encoding else ""
                for word, times in Counter(
                    re.findall(rf"(?<!\w)(?:{pattern})(?!\w)", text)
                ).items():
                    found[word][name] = times
        return found

    def _grep(self, kinds: tuple[str, ...], *options: str) -> bytes:
        with self._open_grep_source() as (git, source):
            return git.offline().read_first_bytes(
                *(*GREP, "--no-line-number", *options, source, "--", *kinds),
                size=MAX_WORD_BYTES,
                seconds=_WORD_SEARCH_SECONDS,
            )

    @contextmanager
    def _open_grep_source(self) -> Iterator[tuple[Git, str]]:
        """Yield the tree or, if git grep would fetch missing blobs, an index of the other files."""
        if not self._missing_blobs:
            yield self.objects.git, self.oid
            return
        present = (each for each in self.entries.values() if each.oid not in self._missing_blobs)
        with self.objects.index(entries=present) as git:
            yield git, "--cached"
