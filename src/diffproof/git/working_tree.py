"""Captures the working tree as a git tree, using a copy of the user's index."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from diffproof.domain.limits import MAX_CHANGED_FILES, too_many_files
from diffproof.git.objects import SUBMODULE_MODE, Objects
from diffproof.git.repository import Repository
from diffproof.git.run import Git, decode_path

# Git exits with 0 after it has failed to list a folder or to look at a tracked file.
_UNREADABLE = re.compile(
    rb"^(?:warning: could not open directory '(?P<folder>.*?)/?'|(?!warning: )(?P<file>.*))"
    rb": (?:Permission denied|Operation not permitted|Input/output error)$",
    re.MULTILINE,
)
# Git would put a large file in a pack, and a session keeps only loose objects for a resume.
_NO_PACKS = "'core.bigFileThreshold=1024g'"


@dataclass(frozen=True)
class WorkingTree:
    tree: str
    untracked: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()
    """Files and folders that the user has no permission to read."""
    repositories: tuple[bytes, ...] = ()
    """Untracked folders that have their own `.git`. The tree holds none of their files."""
    submodules: tuple[bytes, ...] = ()


def read_working_tree(repository: Repository, objects: Objects) -> WorkingTree:
    """Capture what `git add --all` would stage, plus the edits that index flags hide from it."""
    with copy_index(repository, objects) as git:
        tracked = [_parse_entry(record) for record in git.records("ls-files", "-z", "-v", "-s")]
        _clear_flags(git, tracked)
        others, unlisted = _list_paths(git, "ls-files", "-z", "--others", "--exclude-standard")
        # A trailing slash marks another repository inside this one.
        untracked = [path for path in others if not path.endswith(b"/")]
        if len(untracked) > MAX_CHANGED_FILES:
            raise too_many_files(len(untracked))
        states, unseen = _list_paths(
            git, "diff-files", "-z", "--name-status", "--ignore-submodules=dirty"
        )
        edited = dict(zip(states[1::2], states[::2], strict=True))
        present = [path for path, state in edited.items() if state != b"D"] + untracked
        locked = {path for path in present if not _can_read(repository.root / os.fsdecode(path))}
        deleted = [path for path, state in edited.items() if state == b"D"]
        _update_index(git, deleted, "--force-remove")
        _update_index(
            git.using(GIT_CONFIG_PARAMETERS=_NO_PACKS),
            [path for path in present if path not in locked],
            *("--add", "--remove", "--replace"),
        )
        submodules = (path for _, mode, path in tracked if mode == SUBMODULE_MODE)
        return WorkingTree(
            tree=git.line("write-tree"),
            untracked=tuple(map(decode_path, untracked)),
            unreadable=tuple(map(decode_path, sorted(unlisted | unseen | locked))),
            repositories=tuple(path[:-1] for path in others if path.endswith(b"/")),
            submodules=tuple(dict.fromkeys(submodules)),
        )


@contextmanager
def copy_index(repository: Repository, objects: Objects) -> Iterator[Git]:
    with objects.index() as git:
        if repository.index.exists():
            # Git compares the index's own mtime with each file's, so the copy keeps it.
            shutil.copy2(repository.index, Path(git.variables["GIT_INDEX_FILE"]))
        yield git


def _parse_entry(record: bytes) -> tuple[str, str, bytes]:
    """Return the tag, mode and path in a record of `git ls-files -v -s`."""
    details, _, path = record.partition(b"\t")
    tag, mode, _ = details.decode().split(" ", 2)
    return tag, mode, path


def _clear_flags(git: Git, tracked: list[tuple[str, str, bytes]]) -> None:
    """Clear the index flags that hide edits.

    An absent skip-worktree file keeps its flag, because a sparse checkout has not deleted it.
    """
    root = os.fsencode(git.folder) + b"/"
    _update_index(git, [path for tag, _, path in tracked if tag.islower()], "--no-assume-unchanged")
    skipped = [path for tag, _, path in tracked if tag in "Ss" and os.path.lexists(root + path)]
    _update_index(git, skipped, "--no-skip-worktree")


def _update_index(git: Git, paths: list[bytes], *options: str) -> None:
    if paths:
        git.run("update-index", *options, "-z", "--stdin", stdin=b"\0".join(paths) + b"\0")


def _list_paths(git: Git, *arguments: str) -> tuple[list[bytes], set[bytes]]:
    """Return the records that a command prints, and the paths that it could not read."""
    output, warnings = git.run_with_warnings(*arguments)
    failures = {found["folder"] or found["file"] for found in _UNREADABLE.finditer(warnings)}
    return output.split(b"\0")[:-1], failures


def _can_read(path: Path) -> bool:
    return os.path.islink(path) or os.access(path, os.R_OK)  # noqa: PTH114 - `Path` would raise.
