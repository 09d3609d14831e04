"""A private object store layered over the user's, so that a snapshot writes nothing to theirs."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from diffproof.git.blobs import Blobs
from diffproof.git.repository import Repository
from diffproof.git.run import Git, decode_path

SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"
ABSENT_MODE = "000000"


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
