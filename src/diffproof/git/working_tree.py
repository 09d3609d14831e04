"""The working tree as a git tree, made with a copy of the user's index."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from diffproof.domain.limits import MAX_CHANGED_FILES, too_many_files
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.run import Git, readable


def working_tree(repository: Repository, objects: Objects) -> tuple[str, tuple[str, ...]]:
    """The tree that `git add --all` would stage, and the untracked files in it."""
    with copy_of_index(repository, objects) as git:
        others = git.records("ls-files", "-z", "--others", "--exclude-standard")
        # A trailing slash marks another repository inside this one.
        untracked = [path for path in others if not path.endswith(b"/")]
        if len(untracked) > MAX_CHANGED_FILES:
            raise too_many_files(len(untracked))
        states = git.records("diff-files", "-z", "--name-status", "--ignore-submodules=dirty")
        edited = dict(zip(states[1::2], states[::2], strict=True))
        gone = [path for path, state in edited.items() if state == b"D"]
        present = [path for path, state in edited.items() if state != b"D"] + untracked
        for how, paths in ((["--force-remove"], gone), (["--add", "--remove"], present)):
            if listed := b"".join(path + b"\0" for path in paths):
                git.run("update-index", *how, "--replace", "-z", "--stdin", stdin=listed)
        return git.line("write-tree"), tuple(map(readable, untracked))


@contextmanager
def copy_of_index(repository: Repository, objects: Objects) -> Iterator[Git]:
    with objects.index() as git:
        if repository.index.exists():
            # Git compares the index's own mtime with each file's, so the copy keeps it.
            shutil.copy2(repository.index, Path(git.variables["GIT_INDEX_FILE"]))
        yield git
