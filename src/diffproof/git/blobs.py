"""Reading many blobs with few git processes."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from diffproof.domain.errors import DiffproofError
from diffproof.domain.limits import MAX_SOURCE_BYTES, MB
from diffproof.git.run import Git

SNIFFED_BYTES = 8000  # As far as git itself looks for a NUL.
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BATCH_BYTES = 32 * MB


def is_text(data: bytes) -> bool:
    start = data[:SNIFFED_BYTES]
    if 0 not in start:
        return True
    if start.startswith(UTF16_MARKS) or re.search(rb"[\x01-\x08\x0e-\x1a]", start):
        return False
    # Many languages run a file with a NUL in a comment, so a stray one must not hide the code.
    return start.count(0) <= 2 and b"\n" in start


@dataclass(frozen=True)
class Blobs:
    git: Git

    def sizes(self, oids: Iterable[str]) -> dict[str, int]:
        wanted = list(dict.fromkeys(oids))
        if not wanted:
            return {}
        answer = self.git.line("cat-file", "--batch-check=%(objectsize)", stdin=_lines(wanted))
        if "missing" in answer:
            raise DiffproofError(
                "The repository lacks a file that this change needs; fetch it, then review again."
            )
        return dict(zip(wanted, map(int, answer.split()), strict=True))

    def read(self, sizes: dict[str, int]) -> Iterator[tuple[str, bytes]]:
        """The blobs that `sizes` describes, a few megabytes at a time."""
        batch: list[str] = []
        total = 0
        for number, (oid, size) in enumerate(sizes.items(), 1):
            batch.append(oid)
            total += size
            if total >= _BATCH_BYTES or number == len(sizes):
                output, position = self.git.run("cat-file", "--batch", stdin=_lines(batch)), 0
                for name in batch:
                    start = output.index(b"\n", position) + 1
                    yield name, output[start : start + sizes[name]]
                    position = start + sizes[name] + 1
                batch, total = [], 0

    def sources(self, oids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Those of the blobs that are text, and within the limit for a source file."""
        sizes = {oid: size for oid, size in self.sizes(oids).items() if size <= MAX_SOURCE_BYTES}
        return ((oid, data) for oid, data in self.read(sizes) if is_text(data))


def _lines(words: list[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
