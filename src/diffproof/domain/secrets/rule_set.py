"""Vendors' tokens, found by the rules of Betterleaks and Veles that Kingfisher ships.

Only its scanner is used, which never opens a connection. Loading the rules takes a fifth of a
second, or a few seconds until Kingfisher has cached their compiled form in the user's cache
folder. So they are loaded only once a text holds a word that could be a token.
"""

import re
import string
import threading
from collections.abc import Collection, Iterator
from functools import cache
from typing import TYPE_CHECKING

from diffproof.domain.secrets.secret import Secret, Sign
from diffproof.domain.secrets.values import is_checksum, looks_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

MAX_TOKEN_LENGTH = 4000
_CONTEXT = 100

_WORD_BYTES = (string.ascii_letters + string.digits + "_-+/.~").encode()
_AS_W = bytes(ord("w" if byte in _WORD_BYTES else " ") for byte in range(256))
_LONG_WORD = re.compile(b"w" * 20 + b"+")  # A literal is much faster to search for than a class.
_RANDOM_PART = re.compile(r"[A-Za-z0-9]{14,}")
_HEXADECIMAL = re.compile(r"[0-9a-fA-F-]+")
_UNSAFE = re.compile(r"[\s\"'\\]")

# These rules match more than the credential, and other modules find its exact span.
_FOUND_ELSEWHERE = re.compile(r"^(?:private-key|jwt|kubernetes|generic|curl|mongodb-conn|gcp-serv)")
# Identifiers, and keys that vendors tell their customers to put in web pages and apps.
_PUBLIC = re.compile(r"-id$|-pub(?:lic)?-|posthog-project|(?:client|mobile)-sdk|browser-api")
_FOR_TESTING = re.compile(r"(?:^|[_-])(?:test|sandbox)[_-]|^EZTK", re.IGNORECASE)
_LOADING = threading.Lock()


def find_vendor_tokens(text: str, known: Collection[int]) -> Iterator[Secret]:
    """`known` holds the positions at which secrets that were already found end."""
    data = text.encode("ascii", "replace").replace(b"\0", b" ")
    for word in _LONG_WORD.finditer(data.translate(_AS_W)):
        start, end = word.span()
        if end in known or not _may_be_a_token(text, start, end):
            continue
        # The scanner sees one word and its surroundings at a time, since some of its rules take
        # quadratic time on a whole hostile file.
        offset = max(0, start - _CONTEXT)
        for rule, first, last in _scan(data[offset : end + _CONTEXT]):
            first, last = offset + first, offset + last
            if first < end and start < last and not _UNSAFE.search(text, first, last):
                value = text[first:last]
                yield Secret(rule.replace("-", " "), first, value, _classify_token(value))


def _may_be_a_token(text: str, start: int, end: int) -> bool:
    if end - start > MAX_TOKEN_LENGTH or not _RANDOM_PART.search(text, start, end):
        return False
    word = text[start:end]
    if _HEXADECIMAL.fullmatch(word) or is_checksum(text, start):
        return False
    return any(map(looks_random, _RANDOM_PART.findall(word)))


def _classify_token(value: str) -> Sign:
    """A token has a format of its own if the rules know it without the name beside it."""
    has_format = not _FOR_TESTING.search(value) and any(_scan(value.encode("ascii", "replace")))
    return "format" if has_format else "assignment"


def _scan(data: bytes) -> Iterator[tuple[str, int, int]]:
    with _LOADING:
        scanner = _load_scanner()
    for finding in scanner.scan(data):
        rule = re.sub(r"^betterleaks\.|^.*/|\.\d+$", "", finding.rule_id)
        if finding.visible and not _FOUND_ELSEWHERE.search(rule) and not _PUBLIC.search(rule):
            yield rule, finding.location["start_offset"], finding.location["end_offset"]


@cache
def _load_scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    # With no detection policy, a comment such as `gitleaks:allow` cannot turn masking off.
    return Scanner(base64=False)
