"""Removing the secrets from the snapshots that earlier versions of diffproof left behind."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from diffproof.app.context import AppContext
from diffproof.app.review_context import build_read_only_context
from diffproof.app.saved_snapshot import is_unfiltered, restore_snapshot, save_snapshot
from diffproof.domain.errors import DiffproofError


def filter_old_snapshots(app_context: AppContext) -> None:
    """Save each one again as a new session would be. One that cannot be resumed is deleted."""
    home = app_context.store.home
    for name in home.list_snapshots():
        if is_unfiltered(home.snapshot_folder(name)) and not home.is_claimed(name):
            # Another review may be doing the same, and must not fail for that.
            with suppress(DiffproofError, FileNotFoundError), home.claim(name) as folder:
                _filter_snapshot(app_context, folder)


def _filter_snapshot(app_context: AppContext, folder: Path) -> None:
    home, inputs, before = (
        app_context.store.home,
        app_context.store.inputs(folder.name),
        folder.stat(),
    )
    if not is_unfiltered(folder):
        return
    if not inputs:
        home.discard(folder.name)
        return
    if inputs.pull:  # A resume fetches all of it again.
        shutil.rmtree(folder / "objects")
    else:
        try:
            with home.scratch(folder.name) as scratch:
                inputs = restore_snapshot(inputs, folder, scratch)
                ctx = build_read_only_context(inputs, app_context.settings, scratch)
                save_snapshot(ctx, folder)
        except DiffproofError:  # Its repository has gone.
            home.discard(folder.name)
            return
    os.utime(folder, (before.st_atime, before.st_mtime))  # It expires when it would have.
