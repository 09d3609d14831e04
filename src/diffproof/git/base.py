"""Chooses the base for uncommitted work, so that others' commits are not reviewed with it."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field

from diffproof.domain.errors import DiffproofError
from diffproof.git.merge import merge_trees
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository, branch_name, find_upstream

_COMMIT_ID = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"


@dataclass(frozen=True)
class Pending:
    """The commits that an unfinished merge or cherry-pick is bringing into the checkout."""

    merged: tuple[str, ...] = ()
    """The parents, apart from HEAD, that the next commit will have."""
    squashed: tuple[str, ...] = ()
    """The commits given to `git merge --squash`."""
    picked: str | None = None


@dataclass(frozen=True)
class Base:
    name: str
    """The copy of the default branch that the work forked from, such as `upstream/main`."""
    policy_branch: str
    tip: str | None = None
    """The last commit of `policy_branch`, which does not depend on the work under review."""
    fork: str | None = None
    """The merge base, from which the change is taken."""
    ref: str = ""
    """The full form of `name`."""
    pending: Pending = field(default_factory=Pending)


def find_default_base(repository: Repository) -> Base:
    """During a merge, the base is the one that the branch will have once the merge is committed."""
    if repository.find_commit("HEAD") is None:
        return Base("an empty repository", "an empty repository")
    default, pending = repository.default_branch(), _find_pending(repository)
    ref, fork = _find_nearest_copy(repository, default, (*pending.merged, *pending.squashed))
    tip = repository.commit(default)
    return Base(_shorten_ref(ref), _shorten_ref(default), tip, fork, ref, pending)


def find_branch_base(repository: Repository, objects: Objects, base: Base, head: str) -> str:
    """Return the tree to compare the whole branch with. `head` is the branch's own tree."""
    return _add_picked_commit(repository, objects, base, objects.tree_of(base.fork), head)


def find_staged_base(repository: Repository, objects: Objects, committed: str, staged: str) -> str:
    """Return the committed tree, merged with whatever a merge in progress brings in."""
    if (pending := _find_pending(repository)) == Pending():
        return committed
    base, incoming = None, pending.merged
    with suppress(DiffproofError):  # With no default branch, a plain merge is still understood.
        base = find_default_base(repository)
    if base and (pending.squashed or repository.branch_of("HEAD") == branch_name(base.ref)):
        # A squash makes the commits the author's own, and a merge into the default branch is the
        # last chance to review them. Both leave out only what the default branch already has.
        incoming = (base.fork,) if base.fork else ()
    tree, parents = committed, ["HEAD"]
    for commit in incoming:
        ancestor = objects.tree_of(repository.find_merge_base(commit, *parents))
        tree = merge_trees(objects, ancestor, tree, objects.tree_of(commit), resolved=staged)
        parents.append(commit)
    return _add_picked_commit(repository, objects, base, tree, staged) if base else tree


def _find_nearest_copy(
    repository: Repository, default: str, incoming: tuple[str, ...]
) -> tuple[str, str]:
    """Return the default branch's copy that HEAD forked from last, and the fork point.

    Anyone's work can be on some remote's `main`. So a remote other than `upstream` counts only if
    the local default branch contains the fork point, and never while that branch is checked out.
    """
    refs, name = repository.list_branches(), branch_name(default)
    upstream, local = find_upstream(name, refs), f"refs/heads/{name}"
    copies = [ref for ref in refs if ref == upstream or branch_name(ref) == name]
    nearest, fork = default, repository.merge_base(default, "HEAD", *incoming)
    for ref in (ref for ref in copies if ref not in (default, local)):
        point = repository.find_merge_base(ref, "HEAD", *incoming)
        if not point or point == fork or not repository.contains(point, fork):
            continue
        if ref == upstream or (
            repository.branch_of("HEAD") != name and repository.contains(local, point)
        ):
            nearest, fork = ref, point
    return nearest, fork


def _add_picked_commit(
    repository: Repository, objects: Objects, base: Base, tree: str, head: str
) -> str:
    """Add to the base a commit that is being cherry-picked from the default branch."""
    picked = base.pending.picked
    if not picked or not repository.contains(base.ref, picked):
        return tree
    if repository.contains("HEAD", picked):  # The commit was reverted, and is being applied again.
        return tree
    parent = objects.tree_of(repository.find_commit(f"{picked}^"))
    return merge_trees(objects, parent, tree, objects.tree_of(picked), resolved=head)


def _shorten_ref(ref: str) -> str:
    return ref.split("/", 2)[2]


def _find_pending(repository: Repository) -> Pending:
    # Git runs the pre-merge-commit hook before it writes MERGE_HEAD, but sets these variables.
    in_hook = re.findall(rf"^GITHEAD_({_COMMIT_ID})$", "\n".join(os.environ), re.MULTILINE)
    named = _read_state(repository, "MERGE_HEAD").split() or in_hook
    if merged := tuple(filter(None, map(repository.find_commit, named))):
        return Pending(merged=merged)
    # A rebase picks the author's own commits.
    if (repository.git_folder / "rebase-merge").exists():
        return Pending()
    picked = repository.find_commit("CHERRY_PICK_HEAD")
    return Pending(squashed=_find_squashed(repository), picked=picked)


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
