"""Finding a quote again, whatever a formatter has done to it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from diffproof.domain.text import squash
from diffproof.review.findings.quotes import LineSpan, QuoteFinder

_COMMENT = re.compile(r"(?:^|\s)(?:#|//) .*")
_HASH_COMMENT = re.compile(r"(?:^|\s)# .*")
_SLASHES_ARE_AN_OPERATOR = (".py", ".pyi", ".pyx", ".bzl", ".lua", ".pl", ".pm")
# This leaves out quotes, commas and brackets, which a formatter may add or remove.
_TOKEN = re.compile(r"\w+|[^\s\w\"'`,;(){}\\]")
MIN_TOKENS_TO_RENAME = 4


def find_same_code(
    quote: str, lines: Sequence[str], path: str, *, renames: bool = False
) -> list[LineSpan]:
    """Find the quote in any layout. With `renames`, one name may have changed throughout."""
    comment = _HASH_COMMENT if path.endswith(_SLASHES_ARE_AN_OPERATOR) else _COMMENT
    wanted, _ = _split_into_tokens(quote, comment)
    if not wanted:
        return QuoteFinder(lines).find([squash(quote)]) if quote.strip() else []
    if renames and len(wanted) < MIN_TOKENS_TO_RENAME:
        return []
    text = "\n".join(lines)
    if not renames and not all(word in text for word in set(wanted)):
        return []
    words, line_of = _split_into_tokens(text, comment)
    places = []
    for start in _find_likely_starts(wanted, words):
        end = start + len(wanted)
        # The quote was whole lines, so a longer statement that only begins or ends with it is other
        # code.
        begins_a_line = start == 0 or line_of[start - 1] != line_of[start]
        ends_a_line = end == len(words) or line_of[end] != line_of[end - 1]
        if (begins_a_line or "\n" in quote) and (ends_a_line or _is_continued(quote)):
            found = words[start:end]
            if _is_renamed(wanted, found) if renames else found == wanted:
                places.append(LineSpan(line_of[start], line_of[end - 1]))
    return places


def _find_likely_starts(wanted: list[str], words: list[str]) -> Iterator[int]:
    """At most one name has changed, so one of the first two different tokens must match."""
    other = next((n for n, word in enumerate(wanted) if word != wanted[0]), 0)
    for start in range(len(words) - len(wanted) + 1):
        if words[start] == wanted[0] or words[start + other] == wanted[other]:
            yield start


def _is_continued(quote: str) -> bool:
    """Whether the quote's last line continues on the next, which a formatter may join to it."""
    return quote.rstrip().endswith((",", "(", "[", "{", "\\"))


def _is_renamed(old: list[str], new: list[str]) -> bool:
    changes = ((was, now) for was, now in zip(old, new, strict=True) if was != now)
    first = next(changes, None)
    if first is None or any(change != first for change in changes):
        return False
    was, now = first
    return was.isidentifier() and now.isidentifier() and was not in new and now not in old


@lru_cache(maxsize=16)
def _split_into_tokens(text: str, comment: re.Pattern[str]) -> tuple[list[str], list[int]]:
    """Return the tokens, and the line number of each."""
    words: list[str] = []
    line_of: list[int] = []
    for number, line in enumerate(text.split("\n"), 1):
        found = _TOKEN.findall(comment.sub("", line))
        words += found
        line_of += [number] * len(found)
    return words, line_of
