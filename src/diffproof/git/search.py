"""Searches a tree for a model's regular expression, in only the text that the model may read.

Whether a pattern matches, fails or times out reveals something about the text that it ran on, so a
model could spell out a secret one character at a time. The pattern therefore never runs on a hidden
file or an unmasked secret. The masked text is written in batches to a temporary file for `git
grep`, which can be killed. Nothing is downloaded or written to any object store.
"""

import re
import tempfile
import time
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from pathlib import Path
from re import _parser  # type: ignore[attr-defined]  # The standard library has no public parser.
from typing import Any, NamedTuple

from diffproof.domain.change import Version
from diffproof.domain.limits import MB
from diffproof.domain.secrets import MASK
from diffproof.git.run import Git, GitError, GitTimeout
from diffproof.git.tree import GREP, Tree

SEARCH_SECONDS = 10
"""The time limit for matching one pattern. Reading and masking do not count towards it."""
MAX_BATCH_BYTES = 1 * MB
MAX_CACHED_BYTES = 64 * MB
_BATCH_FILE = "batch.txt"
_OVER_A_LIMIT = re.compile(r"pcre2?_\w+ failed with error code")

_WORD = re.compile(r"\w{3,}", re.ASCII)
# Syntax that Python's parser reads differently from PCRE, or warns about: nested and POSIX classes,
# set operators, spaces in a count, flags other than `i`, and escapes that name a character.
_DIALECT_SPECIFIC = re.compile(
    r"\[\[|\[[:.=]|--|&&|~~|\|\||\{[\d,]*\s|\(\?(?![:=!<]|i\))|\\[\dNuUx]"
)


class CostlyPattern(Exception):
    """The pattern ran out of time, or went past one of the engine's own limits."""


class SearchMatch(NamedTuple):
    path: str
    line: int
    text: str


class _MaskedFile(NamedTuple):
    path: str
    numbers: Sequence[int]
    """For each line of `text`, its line number in the file."""
    text: bytes


@dataclass
class Searcher:
    tree: Tree
    _cache: dict[str, _MaskedFile] = field(default_factory=dict)
    _cached_bytes: int = 0

    def search(self, pattern: str, limit: int) -> list[SearchMatch]:
        """Return up to `limit` matching lines. An invalid expression is taken as plain text."""
        matches: list[SearchMatch] = []
        with tempfile.TemporaryDirectory(prefix="diffproof-") as folder:
            grep = _Grep(Path(folder), pattern, SEARCH_SECONDS)
            for batch in self._build_batches(grep.choose_dialect()):
                matches += _search_batch(batch, grep)
                if len(matches) >= limit:
                    break
        return sorted(matches)[:limit]

    def _build_batches(self, words: tuple[str, ...]) -> Iterator[list[_MaskedFile]]:
        batch, size = [], 0
        for path, version in self.tree.read_all():
            if not _may_match((version.cells if version.notebook else version).data, words):
                continue
            # Check again after masking. A word that was inside a secret must not affect the result.
            if (file := self._mask(path, version)).numbers and _may_match(file.text, words):
                batch.append(file)
                size += len(file.text)
            if size >= MAX_BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _mask(self, path: str, version: Version) -> _MaskedFile:
        if path in self._cache:
            return self._cache[path]
        rows = version.numbered_lines()
        numbers = array("I", [number for number, _ in rows])
        text = "\n".join(line for _, line in rows).encode(errors="replace")
        file = _MaskedFile(path, numbers, text)
        if self._cached_bytes < MAX_CACHED_BYTES:
            self._cache[path] = file
            self._cached_bytes += len(file.text)
        return file


def _may_match(text: bytes, words: tuple[str, ...]) -> bool:
    lowered = text.lower() if words else b""
    return not words or any(word.encode() in lowered for word in words)


def _search_batch(batch: list[_MaskedFile], grep: "_Grep") -> Iterator[SearchMatch]:
    starts = list(accumulate((len(file.numbers) for file in batch), initial=0))
    for row, text in grep.run(b"".join(file.text + b"\n" for file in batch)):
        index = bisect_right(starts, row) - 1
        yield SearchMatch(batch[index].path, batch[index].numbers[row - starts[index]], text)


@dataclass
class _Grep:
    """One pattern, with one time limit for all the text that it is tried on."""

    folder: Path
    pattern: str
    seconds_left: float
    dialect: str = "-F"

    def choose_dialect(self) -> tuple[str, ...]:
        """Choose the first dialect that accepts the pattern, and return its required words."""
        if self._accepts("-P"):
            return find_required_words(self.pattern)
        if self._accepts("-E"):  # git can be built without PCRE.
            return ()
        self.dialect = "-F"
        return find_literal_words(self.pattern)

    def _accepts(self, dialect: str) -> bool:
        self.dialect = dialect
        try:
            self.run(b"")
        except GitError:
            return False
        return True

    def run(self, text: bytes) -> list[tuple[int, str]]:
        """Return the matching lines, numbered from 0."""
        size = (self.folder / _BATCH_FILE).write_bytes(text)
        git = Git(self.folder).using(GIT_CEILING_DIRECTORIES=str(self.folder.parent))
        started = time.monotonic()
        try:
            output = git.read_first_bytes(
                *(*GREP, "--no-index", "-nh", self.dialect, "-e", self.pattern, "--", _BATCH_FILE),
                size=size + 10 * text.count(b"\n") + 1,  # Every line, with its number.
                seconds=max(self.seconds_left, 0),
            )
        except GitTimeout:
            raise CostlyPattern(f"no answer in {SEARCH_SECONDS:g} s") from None
        except GitError as error:
            if _OVER_A_LIMIT.search(error.detail):
                raise CostlyPattern(error.detail) from None
            raise
        self.seconds_left -= time.monotonic() - started
        rows = re.findall(r"(\d+)\0(.*)\n", output.decode(errors="replace"))
        return [(int(number) - 1, line) for number, line in rows]


def find_literal_words(text: str) -> tuple[str, ...]:
    """Return the longest word of a literal text in lower case, if there is one.

    The only word that masking adds to a file is the mask itself. So a file that lacks any other
    word before it is masked lacks it afterwards too.
    """
    words = [word for word in map(str.lower, _WORD.findall(text)) if word not in MASK.lower()]
    return (max(words, key=len),) if words else ()


def find_required_words(pattern: str) -> tuple[str, ...]:
    """Return words of which every match of this PCRE pattern contains one, or none if unknown.

    A search uses them to pass over most files without the cost of masking their secrets.
    """
    if _DIALECT_SPECIFIC.search(pattern):
        return ()
    try:
        return _find_required_in(_parser.parse(pattern))
    except (re.error, OverflowError, RecursionError):
        return ()


def _find_required_in(sequence: Iterable[tuple[Any, Any]]) -> tuple[str, ...]:
    """Each part of a sequence is required, so the part with the longest words is chosen."""
    choices = []
    for kind, parts in groupby(sequence, lambda part: part[0]):
        values = [value for _, value in parts]
        if kind is _parser.LITERAL:
            choices.append(find_literal_words("".join(map(chr, values))))
        elif kind is _parser.SUBPATTERN:
            choices += [_find_required_in(group) for *_, group in values]
        elif kind is _parser.BRANCH:
            for _, branches in values:
                words = [_find_required_in(branch) for branch in branches]
                choices.append(sum(words, ()) if all(words) else ())
    return max(choices, key=lambda words: min(map(len, words), default=0), default=())
