"""Small operations on text that several layers share."""

import codecs
import hashlib
import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any, cast

BYTES_PER_TOKEN = 3
# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32-LE",
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
}


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        member = getattr(re.compile(*self._source), name)
        setattr(self, name, member)  # Python then finds it without calling this method again.
        return member


def compile_lazily(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, but put off until first use, so that a big pattern slows no start-up.

    Call the result's own methods. The functions of `re` do not accept it.
    """
    return cast(re.Pattern[str], _LazyPattern(pattern, flags))


def decode(data: bytes, errors: str = "replace") -> str:
    """Decode a file that a person saved, in the encoding that its byte-order mark names."""
    return data.decode(json.detect_encoding(data), errors)


def wide_encoding(data: bytes) -> str | None:
    """Return the form of UTF-16 or UTF-32 that the byte-order mark names, if there is one."""
    return next((name for mark, name in _WIDE_MARKS.items() if data.startswith(mark)), None)


def split_lines(text: str) -> list[str]:
    """Split lines as git does. `str.splitlines` also breaks at form feeds and U+2028."""
    if not text:
        return []
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]


def squash(text: str) -> str:
    """Remove all white space, so that code can be compared however it is laid out."""
    return "".join(text.split())


def shorten(text: str, limit: int) -> str:
    """Return the text as one line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def unfence(text: str) -> str:
    """Return the code inside a Markdown fence or code span. Other text is returned as it is."""
    fenced = re.fullmatch(r"(`{3,})[^\n`]*\n(.*)\1|`([^`\n]+)`", text.strip(), re.DOTALL)
    return (fenced[2] or fenced[3] or "") if fenced else text


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def estimate_tokens(text: str) -> int:
    """Estimate generously. A real tokenizer would have to download its tables."""
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN + 1


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_spans(numbers: Sequence[int]) -> str:
    """Format ascending numbers as in `3, 7-9`."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda e: e[1] - e[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
