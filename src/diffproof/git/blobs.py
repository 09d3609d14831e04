"""Reads many blobs with few git processes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from diffproof.domain.limits import MAX_DIFF_BYTES, MAX_SOURCE_BYTES, MB
from diffproof.domain.paths import is_notebook
from diffproof.git.content import is_text
from diffproof.git.run import Git, GitError

_BATCH_BYTES = 32 * MB


def max_bytes(path: str) -> int:
    """Return the size above which a file is not read. A notebook gets more room for its outputs."""
    return MAX_DIFF_BYTES if is_notebook(path) else MAX_SOURCE_BYTES


@dataclass(frozen=True)
class Blobs:
    git: Git

    def sizes(self, oids: Iterable[str]) -> dict[str, int]:
        wanted = list(dict.fromkeys(oids))
        if not wanted:
            return {}
        answer = self.git.line(
            "cat-file", "--batch-check=%(objectsize)", stdin=_encode_lines(wanted)
        )
        if "missing" in answer:
            raise GitError(
                "cat-file",
                "the repository lacks the content of a file; fetch it, then review again",
            )
        return dict(zip(wanted, map(int, answer.split()), strict=True))

    def read(self, sizes: dict[str, int]) -> Iterator[tuple[str, bytes]]:
        """Yield the id and content of each blob in `sizes`, reading them in batches."""
        batch: list[str] = []
        total = 0
        for number, (oid, size) in enumerate(sizes.items(), 1):
            batch.append(oid)
            total += size
            if total >= _BATCH_BYTES or number == len(sizes):
                output, position = (
                    self.git.run("cat-file", "--batch", stdin=_encode_lines(batch)),
                    0,
                )
                for name in batch:
                    start = output.index(b"\n", position) + 1
                    yield name, output[start : start + sizes[name]]
                    position = start + sizes[name] + 1
                batch, total = [], 0

    def sources(self, oids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the blobs that are text and within the size limit for a source file."""
        sizes = {oid: size for oid, size in self.sizes(oids).items() if size <= MAX_SOURCE_BYTES}
        return ((oid, data) for oid, data in self.read(sizes) if is_text(data))


def _encode_lines(words: list[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
