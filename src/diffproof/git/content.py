"""Classifies a file's content as text, binary, or text that cannot be decoded."""

import re

from diffproof.domain.change import Content
from diffproof.domain.text import decode, wide_encoding

SNIFFED_BYTES = 8000  # Git looks this far for a NUL byte.
MAX_LFS_POINTER_BYTES = 1024
_LFS_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n"
    rb"(?:(?:oid|ext-[\w-]+) \w+:[0-9a-f]+\r?\n)+size \d+\s*"
)
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x1a]")
_ASCII_AS_UTF16 = re.compile(rb"\0(?:[\t\n\r -~]\0){6}")


def classify_content(data: bytes) -> Content:
    if len(data) < MAX_LFS_POINTER_BYTES and _LFS_POINTER.fullmatch(data):
        return Content.LFS
    if is_text(data):
        return Content.TEXT
    return Content.UNREADABLE if _resembles_text(data[:SNIFFED_BYTES]) else Content.BINARY


def is_text(data: bytes) -> bool:
    """Return whether `Version` can decode the data to the text that its author wrote."""
    if encoding := wide_encoding(data):
        # Appending a line of 8-bit text leaves bytes that may still decode, as nonsense.
        if encoding.endswith("LE") and data.endswith(b"\n"):
            return False
        try:
            data = decode(data, "strict").encode()
        except UnicodeError:
            return False
    if 0 not in data:
        return True
    # Windows PowerShell's `>>` appends UTF-16 to a file in any encoding.
    if _ASCII_AS_UTF16.search(data):
        return False
    start = data[:SNIFFED_BYTES]
    if 0 not in start:
        return True
    # Many languages run a file with a NUL in a comment, so a stray one must not hide the code.
    return start.count(0) <= 2 and b"\n" in start and not _CONTROL.search(start)


def _resembles_text(start: bytes) -> bool:
    """Detect text with NULs in it, and UTF-16 that is damaged or has no byte-order mark."""
    if wide_encoding(start) or start.startswith(b"#!"):
        return True
    # Three bytes in four are NULs in UTF-32. More than that is the padding of a binary format.
    if start.count(0) > len(start) * 0.8:
        return False
    narrow = start.replace(b"\0", b"").decode(errors="replace")
    wide = (start.decode(name, "replace") for name in ("utf-16-le", "utf-16-be"))
    readings = [narrow, *(text for text in wide if "\n" in text)]
    return any(len(text) >= 6 and _measure_unprintable_share(text) < 0.02 for text in readings)


def _measure_unprintable_share(text: str) -> float:
    odd = (c == "\ufffd" or not (c.isprintable() or c in "\t\n\r") for c in text)
    return sum(odd) / len(text)
