"""Finds the commits that an unfinished merge or cherry-pick is bringing into the checkout."""

import os
import re
from dataclasses import dataclass

from diffproof.git.repository import Repository

_COMMIT_ID = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"


@dataclass(frozen=True)
class Pending:
    merged: tuple[str, ...] = ()
    """The parents, apart from HEAD, that the next commit will have."""
    squashed: tuple[str, ...] = ()
    """The commits given to `git merge --squash`."""
    picked: str | None = None


def find_pending(repository: Repository) -> Pending:
    # Git runs the pre-merge-commit hook before it writes MERGE_HEAD, but sets these variables.
    in_hook = re.findall(rf"^GITHEAD_({_COMMIT_ID})$", "\n".join(os.environ), re.MULTILINE)
    named = _read_state(repository, "MERGE_HEAD").split() or in_hook
    if merged := tuple(filter(None, map(repository.find_commit, named))):
        return Pending(merged=merged)
    # A rebase picks the author's own commits.
    if (repository.git_folder / "rebase-merge").exists():
        return Pending()
    return Pending(
        squashed=_find_squashed(repository), picked=repository.find_commit("CHERRY_PICK_HEAD")
    )


def _find_squashed(repository: Repository) -> tuple[str, ...]:
    """The only record of a squash is the commit message that git drafts for it."""
    message = _read_state(repository, "SQUASH_MSG")
    if not (commits := re.findall(rf"^commit ({_COMMIT_ID})\b", message, re.MULTILINE)):
        return ()
    log = repository.git.line(
        *("rev-list", "--ignore-missing", "--parents", "--no-walk", "--stdin"),
        stdin="\n".join(commits).encode(),
    )
    lines = [line.split() for line in log.splitlines()]
    parents = {parent for line in lines for parent in line[1:]}
    tips = (line[0] for line in lines if line[0] not in parents)
    return tuple(tip for tip in tips if _is_staged(repository, tip))


def _is_staged(repository: Repository, commit: str) -> bool:
    """`git restore` can discard a squash and leave its message behind."""
    if not (fork := repository.find_merge_base("HEAD", commit)):
        return False
    git = repository.git.using(GIT_INDEX_FILE=str(repository.index))
    brought = git.records("diff-tree", "-r", "-z", "--name-only", fork, commit)
    staged = git.records("diff-index", "--cached", "-z", "--name-only", "HEAD", "--")
    return not set(brought).isdisjoint(staged)


def _read_state(repository: Repository, name: str) -> str:
    file = repository.git_folder / name
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
