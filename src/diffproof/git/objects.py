"""A private object store on top of the user's, so that snapshots leave no trace in theirs."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from diffproof.git.blobs import Blobs
from diffproof.git.repository import Repository
from diffproof.git.run import Git, readable

SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"
ABSENT_MODE = "000000"


class Entry(NamedTuple):
    mode: str
    oid: str
    raw_path: bytes

    @property
    def path(self) -> str:
        return readable(self.raw_path)

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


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
        """A commit's tree, or the empty one for a branch with no commit yet."""
        return self.git.line("rev-parse", f"{commit}^{{tree}}") if commit else self.flat_tree({})

    def flat_tree(self, blobs: dict[str, str]) -> str:
        lines = "".join(f"100644 blob {oid}\t{name}\n" for name, oid in blobs.items())
        return self.git.line("mktree", stdin=lines.encode())

    def listing(self, tree: str) -> dict[str, Entry]:
        """Every file of a tree, by path."""
        if tree not in self._listings:
            entries = []
            for record in self.git.records("ls-tree", "-r", "-z", "--full-tree", tree):
                details, _, path = record.partition(b"\t")
                mode, _, oid = details.decode().split()
                entries.append(Entry(mode, oid, path))
            self._listings[tree] = {entry.path: entry for entry in entries}
        return self._listings[tree]

    @contextmanager
    def index(self, tree: str | None = None, entries: Iterable[Entry] = ()) -> Iterator[Git]:
        """Git with a throwaway index that holds the tree, then the entries."""
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            git = self.git.using(GIT_INDEX_FILE=str(Path(scratch, "index")))
            if tree:
                git.run("read-tree", "--no-recurse-submodules", tree)
            if info := b"".join(f"{m} {oid}\t".encode() + path + b"\0" for m, oid, path in entries):
                git.run("update-index", "-z", "--index-info", stdin=info)
            yield git

    def differences(self, base: str, head: str, *options: str) -> list[tuple[Entry, Entry]]:
        """Each changed file, before and after."""
        fields = iter(
            self.git.records(
                "diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none", *options, base, head
            )
        )
        pairs = []
        for details in fields:
            old_mode, new_mode, old_oid, new_oid, status = details[1:].decode().split()
            old_path = next(fields)
            new_path = next(fields) if status.startswith("R") else old_path
            pairs.append((Entry(old_mode, old_oid, old_path), Entry(new_mode, new_oid, new_path)))
        return pairs
