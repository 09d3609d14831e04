"""Finding a model's quote in a file, even with lost indentation, diff marks or elisions."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from diffproof.domain.text import split_lines, squash, unfence

_NUMBERED = re.compile(r"\s*L?\d+(?:\s*[:|](?: |$)|\s+|$)(?:(?P<mark>[-+])(?=\s|$))?(?P<code>.*)")
_MARKED = re.compile(r"\s*(?P<mark>[-+>])?(?P<code>.*)")
_DOTS = r"(?:\.\.\.|…)"
_ELIDED_LINE = re.compile(
    rf"\s*(?:@@.*|\[{_DOTS}\]|{_DOTS}(?:\s.*)?|(?:#|//|/\*|--|<!--|\{{/\*)\s*{_DOTS}.*)\s*"
)
_ELISION = re.compile(rf"/\*\s*{_DOTS}\s*\*/|\[{_DOTS}\]|\.\.\.(?!\w)|…")
MAX_ELIDED_LINES = 80
MIN_PIECE_LENGTH = 3
MAX_PLACES = 2000


class LineSpan(NamedTuple):
    start: int
    end: int
    before: str = ""
    after: str = ""
    """`before` and `after` are the text on the first and last lines that is outside the quote."""
    elided: bool = False
    """The quote leaves out part of these lines, so a suggestion cannot replace them."""


class QuoteFinder:
    """A file's lines, searchable without regard to white space."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        squashed = [squash(line) for line in lines]
        self._text = "".join(squashed)
        self._starts = [0, *accumulate(map(len, squashed))]

    def find(self, pieces: Sequence[str], near: int = 1) -> list[LineSpan]:
        """Each place where the pieces stand in this order, close to each other.

        A search gives up after so many, so a second one begins at the line `near`.
        """
        places = []
        origins = {0, self._starts[min(max(near - 1, 0), len(self._lines))]}
        searches = (
            self._find_occurrences(pieces[0], origin, len(self._text)) for origin in origins
        )
        for start in sorted({start for search in searches for start in search}):
            end = start + len(pieces[0])
            for piece in pieces[1:]:
                last_line = min(self._get_line_at(end - 1) + MAX_ELIDED_LINES, len(self._lines))
                found = next(self._find_occurrences(piece, end, self._starts[last_line]), None)
                if found is None:
                    break
                end = found + len(piece)
            else:
                first, last = self._get_line_at(start), self._get_line_at(end - 1)
                rest, after = self._split_at(first, start)[1], self._split_at(last, end)[1]
                before = self._lines[first - 1].removesuffix(rest.lstrip())
                places.append(LineSpan(first, last, before, after, elided=len(pieces) > 1))
        return places

    def _find_occurrences(self, piece: str, start: int, stop: int) -> Iterator[int]:
        for _ in range(MAX_PLACES):
            start = self._text.find(piece, start, stop)
            if start < 0:
                return
            if not self._is_inside_a_word(start) and not self._is_inside_a_word(start + len(piece)):
                yield start
            start += 1

    def _is_inside_a_word(self, offset: int) -> bool:
        """Word boundaries are checked so that `x = 1` is not found in `max = 10`."""
        if offset == 0 or not re.fullmatch(r"\w\w", self._text[offset - 1 : offset + 1]):
            return False
        before, after = self._split_at(self._get_line_at(offset), offset)
        return bool(re.fullmatch(r"\w\w", before[-1:] + after[:1]))

    def _get_line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def _split_at(self, number: int, offset: int) -> tuple[str, str]:
        line, visible = self._lines[number - 1], offset - self._starts[number - 1]
        match = re.match(rf"(?:\s*+\S){{{visible}}}", line)
        assert match
        return line[: match.end()], line[match.end() :]


def list_quote_variants(quote: str, hidden_mark: str) -> Iterator[list[str]]:
    """Ways to read a quote as pieces to search for, the most literal first.

    Lines that carry `hidden_mark` belong to the other side of the diff, and are left out.
    """
    lines = split_lines(unfence(quote))
    variants = [lines]
    for gutter in (_NUMBERED, _MARKED):
        parsed = [(gutter.fullmatch(line), line) for line in lines]
        variants.append(
            [m["code"] if m else line for m, line in parsed if not m or m["mark"] != hidden_mark]
        )
    whole = ([squash("".join(variant))] for variant in variants)
    by_line = (_split_at_elisions(variant, within_lines=False) for variant in variants)
    within_lines = (_split_at_elisions(variant, within_lines=True) for variant in variants)
    seen: list[list[str]] = []
    for pieces in (*whole, *by_line, *within_lines):
        text = "".join(pieces)
        if pieces not in seen and len(text) >= MIN_PIECE_LENGTH and re.search(r"\w", text):
            seen.append(pieces)
            yield pieces


def _split_at_elisions(lines: list[str], *, within_lines: bool) -> list[str]:
    text = "\n".join("\0" if _ELIDED_LINE.fullmatch(line) else line for line in lines)
    if within_lines:
        text = _ELISION.sub("\0", text)
    return [piece for piece in map(squash, text.split("\0")) if piece]
