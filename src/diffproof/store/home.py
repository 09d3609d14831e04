"""The folder that holds all of a user's state. Only that user can read what is put in it."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from diffproof.domain.errors import DiffproofError
from diffproof.store.diagnose import DatabaseProblem, diagnose_file
from diffproof.store.scratch import PREFIX, scratch_folder

PRIVATE_FOLDER = 0o700
PRIVATE_FILE = 0o600
# How long to wait for a lock. Another process may hold it briefly, just to test whether it is free.
_CLAIM_SECONDS = 1
_ONLY_WHILE_RUNNING = ("sandbox", "clone", "discarded")


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def open(cls, path: Path) -> "Home":
        home = cls(path)
        try:
            path.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            if not any(path.iterdir()):
                # CI often keeps this folder inside the checkout, where it must not be reviewed.
                home.private_file(".gitignore").write_text("*\n")
            (path / "snapshots").mkdir(PRIVATE_FOLDER, exist_ok=True)
        except OSError as error:
            problem = diagnose_file(error)
            remedy = "Set DIFFPROOF_HOME to a folder that you can write to."
            # A new state folder would lack the dismissals and approvals that this one may hold.
            if problem is not DatabaseProblem.UNKNOWN and os.path.isdir(path):  # noqa: PTH112 - never raises.
                remedy = problem.remedy
            raise DiffproofError(
                f"Cannot keep state in {path} ({error.strerror}). {remedy}"
            ) from None
        return home

    def private_file(self, name: str) -> Path:
        file = self.path / name
        if not file.exists():
            file.touch(PRIVATE_FILE)
        return file

    def snapshot_folder(self, session_id: str) -> Path:
        return self.path / "snapshots" / session_id

    def list_snapshots(self) -> list[str]:
        """List the ids of the sessions that have a folder."""
        return [folder.name for folder in self.path.glob("snapshots/*")]

    def setup_folder(self, key: str) -> Path:
        """Return the folder for the dependencies that a setup command installed."""
        (self.path / "setups").mkdir(PRIVATE_FOLDER, exist_ok=True)
        (folder := self.path / "setups" / key).mkdir(exist_ok=True)
        return folder

    def cache_folder(self, key: str) -> Path:
        """Return the folder for a compiler's cache."""
        (self.path / "caches").mkdir(PRIVATE_FOLDER, exist_ok=True)
        (folder := self.path / "caches" / key).mkdir(exist_ok=True)
        return folder

    def trim_caches(self, max_bytes: int) -> None:
        """Empty the compiler caches that were used longest ago, until the rest fit."""
        found = []
        for archive in self.path.glob("caches/*/files.tar"):
            with suppress(FileNotFoundError):
                found.append((archive.parent.stat().st_mtime, archive.stat().st_size, archive))
        for _, size, archive in sorted(found, reverse=True):
            if (max_bytes := max_bytes - size) < 0:
                archive.unlink(missing_ok=True)

    @contextmanager
    def claim(self, session_id: str) -> Iterator[Path]:
        """Lock a session's folder. The operating system frees the lock however the process ends."""
        folder = self.snapshot_folder(session_id)
        folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        try:
            held = self._lock(session_id).acquire(_CLAIM_SECONDS)
        except Timeout:
            raise DiffproofError(f"Session {session_id} is still running.") from None
        with held:
            yield folder

    @contextmanager
    def scratch(self, session_id: str) -> Iterator[Path]:
        """Yield a temporary folder for a claimed session's git objects.

        They may hold secrets, so they are kept outside the state folder.
        """
        self._remove_scratch(session_id)
        with scratch_folder(session_id, self.snapshot_folder(session_id) / "sandbox") as folder:
            yield folder

    def is_claimed(self, session_id: str) -> bool:
        if not self.snapshot_folder(session_id).exists():
            return False
        try:
            with self._lock(session_id).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def discard(self, session_id: str) -> None:
        shutil.rmtree(self.snapshot_folder(session_id), ignore_errors=True)

    def prune(self, age: timedelta) -> None:
        self.sweep()
        kinds = ("snapshots", "setups", "caches")
        for folder in [each for kind in kinds for each in self.path.glob(f"{kind}/*")]:
            with suppress(FileNotFoundError):  # Another review has just finished with it.
                is_old = time.time() - folder.stat().st_mtime > age.total_seconds()
                if is_old and not self.is_claimed(folder.name):
                    shutil.rmtree(folder, ignore_errors=True)

    def sweep(self) -> None:
        """Remove the copies of code that a killed process left, but not what a resume needs."""
        for scratch in Path(tempfile.gettempdir()).glob(f"{PREFIX}*.*"):
            name = scratch.name.removeprefix(PREFIX).partition(".")[0]
            if name and self.snapshot_folder(name).is_dir():
                with suppress(Timeout, OSError), self._lock(name).acquire(blocking=False):
                    self._remove_scratch(name)
        # A name with a dash is a server's attempt or a side task, and neither can be resumed.
        for folder in self.path.glob("snapshots/*-*"):
            with suppress(FileNotFoundError):
                is_settled = time.time() - folder.stat().st_mtime > 2 * _CLAIM_SECONDS
                if is_settled and not self.is_claimed(folder.name):
                    self.discard(folder.name)
        for name in _ONLY_WHILE_RUNNING:
            for folder in list(self.path.glob(f"snapshots/*/{name}")):
                with (
                    suppress(Timeout, OSError),
                    self._lock(folder.parent.name).acquire(blocking=False),
                ):
                    shutil.rmtree(folder, ignore_errors=True)

    def has_consent(self, provider: str) -> bool:
        return (self.path / f"consent-{provider}").exists()

    def record_consent(self, provider: str) -> None:
        self.private_file(f"consent-{provider}")

    def _remove_scratch(self, session_id: str) -> None:
        """Remove scratch folders that a crash of the whole machine or container left behind."""
        for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}{session_id}.*"):
            shutil.rmtree(folder, ignore_errors=True)

    def _lock(self, session_id: str) -> FileLock:
        return FileLock(self.snapshot_folder(session_id) / "lock", mode=PRIVATE_FILE)
