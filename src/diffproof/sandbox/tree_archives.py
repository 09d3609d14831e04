"""Archiving the trees of one review, which have nearly all their files in common."""

import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from diffproof.domain.snapshot import Snapshot
from diffproof.git.archive import File, create_archive, list_entries
from diffproof.git.objects import Entry, Objects


@dataclass
class TreeArchives:
    """The files that the change leaves alone are archived once, for every tree that has them all.

    Archiving a tree of 12,000 files takes over a second, and a review with a patch needs three.
    """

    objects: Objects
    snapshot: Snapshot
    root: str
    is_copied: Callable[[str], bool]
    choose_path: Callable[[], Path]
    _shared_archive: Path | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def write(
        self, entries: Collection[Entry], generated: Mapping[str, File], ignored: Collection[str]
    ) -> tuple[Path, ...]:
        """Return the archives that hold these files and a `.git`. The last is this tree's own."""
        shared = self._unchanged if self._unchanged.keys() <= set(entries) else {}
        archives = [self._write_shared()] if shared else []
        with create_archive(own := self.choose_path(), self.root) as archive:
            archive.add_entries(self.objects, (each for each in entries if each not in shared))
            archive.add_files(generated)
            archive.add_repository(self.objects, entries, ignored, {each.oid for each in shared})
        return (*archives, own)

    def _write_shared(self) -> Path:
        with self._lock:
            if not self._shared_archive:
                with create_archive(file := self.choose_path(), self.root) as archive:
                    archive.add_entries(self.objects, self._unchanged)
                    archive.add_pack(self.objects, (each.oid for each in self._unchanged))
                self._shared_archive = file
            return self._shared_archive

    @cached_property
    def _unchanged(self) -> dict[Entry, None]:
        """These are in git's order, so that the files are created in the same order in each run."""
        on_base = set(self.objects.listing(self.snapshot.base).values())
        on_head = list_entries(self.objects, self.snapshot.head, self.is_copied)
        return dict.fromkeys(each for each in on_head if each in on_base)
