"""A private object store layered over the user's, so that a snapshot writes nothing to theirs."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from diffproof.domain.limits import MAX_DIFF_BYTES, MAX_SOURCE_BYTES, MB
from diffproof.domain.paths import is_notebook
from diffproof.git.content import is_text
from diffproof.git.repository import Repository
from diffproof.git.run import Git, GitError, decode_path

SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"
ABSENT_MODE = "000000"

_BATCH_BYTES = 32 * MB


class Entry(NamedTuple):
    mode: str
    oid: str
    raw_path: bytes

    @property
    def path(self) -> str:
        return decode_path(self.raw_path)

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


def max_bytes(path: str) -> int:
    """Return the size above which a file is not read. A notebook gets more room for its outputs."""
    return MAX_DIFF_BYTES if is_notebook(path) else MAX_SOURCE_BYTES


@dataclass(frozen=True)
class Blobs:
    """Reads many blobs with few git processes."""

    git: Git

    def sizes(self, oids: Iterable[str]) -> dict[str, int]:
        wanted = list(dict.fromkeys(oids))
        if not wanted:
            return {}
        answer = self.git.line(
            "cat-file", "--batch-check=%(objectsize)", stdin=_encode_lines(wanted)
        )
        if "missing" in answer:
            problem = "the repository lacks the content of a file; fetch it, then review again"
            raise GitError("cat-file", problem)
        return dict(zip(wanted, map(int, answer.split()), strict=True))

    def read(self, sizes: dict[str, int]) -> Iterator[tuple[str, bytes]]:
        """Yield the id and content of each blob in `sizes`, reading them in batches."""
        batch: list[str] = []
        total = 0
        for number, (oid, size) in enumerate(sizes.items(), 1):
            batch.append(oid)
            total += size
            if total >= _BATCH_BYTES or number == len(sizes):
                output = self.git.run("cat-file", "--batch", stdin=_encode_lines(batch))
                position = 0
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


class Objects:
    def __init__(self, repository: Repository, folder: Path) -> None:
        self._folder = folder.resolve()
        alternates = self._folder / "objects" / "info" / "alternates"
        alternates.parent.mkdir(parents=True, exist_ok=True)
        alternates.write_bytes(os.fsencode(repository.objects) + b"\n")
        self.git = repository.git.using(GIT_OBJECT_DIRECTORY=str(self._folder / "objects"))
        self.blobs = Blobs(self.git)
        self._listings: dict[str, dict[str, Entry]] = {}

    def tree_of(self, commit: str | None) -> str:
        """Return a commit's tree, or the empty tree for a branch that has no commit yet."""
        return self.git.line("rev-parse", f"{commit}^{{tree}}") if commit else self.flat_tree({})

    def flat_tree(self, blobs: dict[str, str]) -> str:
        lines = "".join(f"100644 blob {oid}\t{name}\n" for name, oid in blobs.items())
        return self.git.line("mktree", stdin=lines.encode())

    def listing(self, tree: str) -> dict[str, Entry]:
        """Return every file of a tree, by path."""
        if tree not in self._listings:
            entries = []
            for record in self.git.records("ls-tree", "-r", "-z", "--full-tree", tree):
                details, _, path = record.partition(b"\t")
                mode, _, oid = details.decode().split()
                entries.append(Entry(mode, oid, path))
            self._listings[tree] = {entry.path: entry for entry in entries}
        return self._listings[tree]

    def list_own(self) -> dict[str, str]:
        """Return the type of each object in the private store, by object id."""
        files = (self._folder / "objects").glob("[0-9a-f][0-9a-f]/[0-9a-f]*")
        if not (oids := "".join(f"{file.parent.name}{file.name}\n" for file in files)):
            return {}
        lines = self.git.line(
            "cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=oids.encode()
        )
        return dict(line.split(" ") for line in lines.split("\n"))

    def export(self, oids: Iterable[str], folder: Path) -> None:
        """Copy the given objects to another object folder, if they are in the private store."""
        for oid in oids:
            if (file := self._folder / "objects" / oid[:2] / oid[2:]).exists():
                (folder / oid[:2]).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, folder / oid[:2] / oid[2:])

    def write_blob(self, data: bytes) -> str:
        return self.git.line("hash-object", "-w", "--stdin", stdin=data)

    @contextmanager
    def temporary_folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            yield Path(scratch)

    @contextmanager
    def index(self, tree: str | None = None, entries: Iterable[Entry] = ()) -> Iterator[Git]:
        """Yield a git with a temporary index that holds the tree, updated with the entries."""
        with self.temporary_folder() as scratch:
            git = self.git.using(GIT_INDEX_FILE=str(scratch / "index"))
            if tree:
                git.run("read-tree", "--no-recurse-submodules", tree)
            if info := b"".join(f"{m} {oid}\t".encode() + path + b"\0" for m, oid, path in entries):
                git.run("update-index", "-z", "--index-info", stdin=info)
            yield git

    def differences(self, base: str, head: str, *options: str) -> list[tuple[Entry, Entry]]:
        """Return the old and the new entry of each changed file."""
        command = ("diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none")
        fields = iter(self.git.records(*command, *options, base, head))
        pairs = []
        for details in fields:
            old_mode, new_mode, old_oid, new_oid, status = details[1:].decode().split()
            old_path = next(fields)
            new_path = next(fields) if status.startswith("R") else old_path
            pairs.append((Entry(old_mode, old_oid, old_path), Entry(new_mode, new_oid, new_path)))
        return pairs
