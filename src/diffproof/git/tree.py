"""The files of one git tree, to read and to search. Nothing here touches the working tree."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from diffproof.domain.change import Version
from diffproof.domain.limits import MB
from diffproof.domain.paths import is_credential
from diffproof.domain.secrets import MASK, mask
from diffproof.git.objects import Entry, Objects
from diffproof.git.run import GitError, GitTimeout, readable

SEARCH_SECONDS = 10
_WORD_SEARCH_SECONDS = 60
_WORDS_PER_SEARCH = 400
_MOST_WORD_BYTES = 64 * MB
_MOST_MATCH_BYTES = 2 * MB
_OVER_A_LIMIT = re.compile(r"pcre2?_\w+ failed with error code .*limit")
_GREP = [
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

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return self.objects.listing(self.oid)

    def shows(self, path: str) -> bool:
        """Whether the path is an ordinary file that may be read."""
        entry = self.entries.get(path)
        return bool(entry and entry.is_file and not is_credential(path) and not self._hidden(path))

    def read(self, path: str) -> Version | None:
        return self.read_many([path]).get(path)

    def read_many(self, paths: Iterable[str]) -> dict[str, Version]:
        """Those of the files that are shown, are text, and are not too large."""
        wanted = [path for path in paths if self.shows(path)]
        unread = {path: self.entries[path] for path in wanted if path not in self._versions}
        blobs = dict(self.objects.blobs.sources(entry.oid for entry in unread.values()))
        for path, entry in unread.items():
            self._versions[path] = (
                Version(blobs[entry.oid], entry.mode) if entry.oid in blobs else None
            )
        return {path: version for path in wanted if (version := self._versions[path])}

    def files_with(self, words: Sequence[str], suffixes: Iterable[str]) -> dict[str, Counter[str]]:
        """For each word, how often it stands in each file of these kinds."""
        found: dict[str, Counter[str]] = {word: Counter() for word in words}
        kinds = [f"*{suffix}" for suffix in suffixes]
        for start in range(0, len(words), _WORDS_PER_SEARCH):
            batch = words[start : start + _WORDS_PER_SEARCH]
            pattern = "|".join(re.sub(r"([^\w-])", r"[\1]", word) for word in batch)
            output = self.objects.git.opening(
                *(*_GREP, "--no-line-number", "-owE", "-e", pattern),
                *(self.oid, "--", *kinds),
                size=_MOST_WORD_BYTES,
                seconds=_WORD_SEARCH_SECONDS,
            )
            for (path, word), times in Counter(_rows(self.oid, output, rb"(.*)\n")).items():
                found.setdefault(readable(word), Counter())[readable(path)] = times
        return found

    def search(self, pattern: str) -> Iterator[tuple[str, int]]:
        """The files and lines that match. An invalid regular expression is taken as text."""
        shown = self._as_shown
        for dialect in ("-P", "-E", "-F"):
            try:
                output = self.objects.git.opening(
                    *(*_GREP, "-no", dialect, "-e", pattern, shown, "--"),
                    size=_MOST_MATCH_BYTES,
                    seconds=SEARCH_SECONDS,
                )
            except GitError as error:
                is_costly = isinstance(error, GitTimeout) or _OVER_A_LIMIT.search(error.complaint)
                if is_costly or dialect == "-F":
                    raise
            else:
                for path, line in dict.fromkeys(_rows(shown, output, rb"(\d+)\0.*")):
                    yield readable(path), int(line)
                return

    @cached_property
    def _as_shown(self) -> str:
        """A tree of only what `read` gives, with its secrets masked.

        Whether a pattern fails or runs out of time depends on all the text that it is tried on. So
        it must never meet hidden text, or it could spell that out a character at a time.
        """
        entries: dict[str, list[Entry]] = {}
        for path, entry in self.entries.items():
            if self.shows(path):
                entries.setdefault(entry.oid, []).append(entry)
        shown = []
        for oid, data in self.objects.blobs.sources(entries):
            for entry in entries[oid]:
                masked = self._masked(entry.path, data)
                shown.append(entry._replace(oid=self._stored(masked)) if masked else entry)
        with self.objects.index(entries=shown) as git:
            return git.line("write-tree")

    def _masked(self, path: str, data: bytes) -> str | None:
        """None if it holds no secret. A version that was read may hide more than `mask` does."""
        known = self._versions.get(path)
        text = "\n".join(known.lines) if known else mask(Version(data).text)
        return text if MASK in text else None

    def _stored(self, text: str) -> str:
        return self.objects.git.line("hash-object", "-w", "--stdin", stdin=text.encode())


def _rows(tree: str, output: bytes, after_path: bytes) -> list[tuple[bytes, bytes]]:
    return re.findall(tree.encode() + rb":([^\0]*)\0" + after_path, output)
