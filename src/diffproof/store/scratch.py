"""Temporary folders for copies of uncommitted files, which must not outlive the process."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PREFIX = "diffproof-"
# `read` returns when the pipe closes, which happens however this process ends. The second attempt
# is for a git command that was still writing during the first.
_REMOVE_ON_EXIT = (
    'read -r _; remove() { command -p rm -rf -- "$SCRATCH" ${ALSO:+"$ALSO"}; }; '
    "remove || { command -p sleep 2; remove; }"
)


@contextmanager
def scratch_folder(name: str = "", also_remove: Path | None = None) -> Iterator[Path]:
    """Yield a private temporary folder. Even a kill removes it, and then `also_remove` too."""
    with (
        tempfile.TemporaryDirectory(prefix=f"{PREFIX}{name}.") as folder,
        _remove_if_killed(folder, also_remove),
    ):
        Path(folder, ".gitignore").write_text("*\n")  # TMPDIR may be inside the checkout.
        yield Path(folder)


@contextmanager
def _remove_if_killed(folder: str, also: Path | None) -> Iterator[None]:
    if os.name != "posix":
        yield
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _REMOVE_ON_EXIT],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"SCRATCH": folder, "ALSO": str(also or "")},
        start_new_session=True,  # A signal to this process's group must not end it too.
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()
