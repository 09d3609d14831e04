"""Freezing what the user asked to have reviewed as a pair of trees."""

import posixpath
import re
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from diffproof.domain.errors import DiffproofError
from diffproof.domain.secrets import mask
from diffproof.domain.snapshot import Snapshot
from diffproof.git.diff_file import DiffFile
from diffproof.git.objects import ABSENT_MODE, Objects
from diffproof.git.repository import Repository
from diffproof.git.run import GitError
from diffproof.git.working_tree import copy_of_index, working_tree


@dataclass(frozen=True)
class Target:
    """At most one of these is set. With none, the working tree is meant."""

    revisions: str | None = None
    staged: bool = False
    diff: DiffFile | None = None
    audit: tuple[str, ...] | None = None
    """Paths from the root whose files are reviewed whole. With none, all are.

    `revisions` may then name the one commit to take them from.
    """
    unchanged: bool = False
    """The working tree, compared with itself."""


def take_snapshot(repository: Repository, objects: Objects, target: Target) -> Snapshot:
    taker = _Taker(repository, objects)
    if target.audit is not None:
        return taker.of_whole_files(target.audit, target.revisions)
    if target.revisions is not None:
        return taker.of_range(target.revisions)
    if target.unchanged:
        return taker.of_no_change()
    if target.diff is not None:
        return taker.of_diff(target.diff)
    return taker.of_index() if target.staged else taker.of_working_tree()


class Base(NamedTuple):
    name: str
    tip: str | None
    """It supplies the policy."""
    fork: str | None
    """The merge base, from which the change is taken."""


def default_base(repository: Repository) -> Base:
    if repository.find_commit("HEAD") is None:
        return Base("an empty repository", None, None)
    branch = repository.default_branch()
    fork = repository.merge_base(branch, "HEAD")
    return Base(branch.split("/", 2)[2], repository.commit(branch), fork)


@dataclass(frozen=True)
class _Taker:
    repository: Repository
    objects: Objects

    def of_range(self, revisions: str) -> Snapshot:
        sides = re.fullmatch(r"(.*?)\.\.\.?(.*)", revisions.strip())
        if not sides:
            raise DiffproofError(
                f"'{revisions}' is not a range; write BASE..HEAD, such as main..HEAD."
            )
        base_name, head_name = (side.strip() or "HEAD" for side in sides.groups())
        base = self.repository.merge_base(base_name, head_name)
        head = self.repository.commit(head_name)
        label = "..".join(
            re.sub(r"^([0-9a-f]{12})[0-9a-f]{28,}$", r"\1", name) for name in (base_name, head_name)
        )
        description = self.repository.messages(base, head)
        snapshot = self._snapshot(label, base, self.objects.tree_of(head), description)
        policy_tree = self.objects.tree_of(self.repository.commit(base_name))
        return snapshot.but(
            policy_tree=policy_tree,
            branch=self.repository.branches(base_name, head_name),
            authors=self.repository.authors(base, head),
        )

    def of_index(self) -> Snapshot:
        with copy_of_index(self.repository, self.objects) as git:
            try:
                head = git.line("write-tree")
            except GitError as error:
                if "unmerged" not in error.complaint:
                    raise
                raise DiffproofError(
                    "The index holds unresolved conflicts; resolve them and `git add` the files."
                ) from None
        return self._snapshot("staged changes", self.repository.find_commit("HEAD"), head).but(
            staged=True
        )

    def of_working_tree(self) -> Snapshot:
        branch, tip, base = default_base(self.repository)
        head, untracked = working_tree(self.repository, self.objects)
        description = self.repository.messages(base, "HEAD") if base else ""
        snapshot = self._snapshot(f"working tree against {branch}", base, head, description)
        policy_tree, branches = self.objects.tree_of(tip), self.repository.branches(branch, "HEAD")
        return snapshot.but(untracked=untracked, policy_tree=policy_tree, branch=branches)

    def of_no_change(self) -> Snapshot:
        head, untracked = working_tree(self.repository, self.objects)
        snapshot = self._snapshot("working tree", self.repository.find_commit("HEAD"), head)
        return snapshot.but(base=head, untracked=untracked)

    def of_whole_files(self, paths: tuple[str, ...], commit: str | None) -> Snapshot:
        """As a change that adds them. The last commit supplies the policy."""
        head, untracked = (
            (self.objects.tree_of(commit), ())
            if commit
            else working_tree(self.repository, self.objects)
        )
        chosen = []
        for path in (posixpath.normpath(each) for each in paths or ["."]):
            found = [
                entry._replace(mode=ABSENT_MODE)
                for name, entry in self.objects.listing(head).items()
                if path == "." or f"{name}/".startswith(f"{path}/")
            ]
            if not found:
                raise DiffproofError(
                    f"The repository has no files at '{path}' that git would track."
                )
            chosen += found
        with self.objects.index(head, chosen) as git:
            base = git.line("write-tree")
        label = f"audit of {', '.join(paths) or 'the whole tree'}"
        snapshot = self._snapshot(label, commit or self.repository.find_commit("HEAD"), head)
        return snapshot.but(base=base, untracked=untracked, is_audit=True)

    def of_diff(self, diff: DiffFile) -> Snapshot:
        try:
            _, tip, fork = default_base(self.repository)
        except DiffproofError:
            # A diff brings its own base. The commit supplies only the policy.
            tip = fork = self.repository.find_commit("HEAD")
        policy_tree = self.objects.tree_of(tip)
        committed = self.objects.tree_of(self.repository.find_commit("HEAD"))
        current, untracked = working_tree(self.repository, self.objects)
        placed = diff.place(self.objects, [current, committed, self.objects.tree_of(fork)])
        # The diff may already be part of that commit, and must not be judged by its own policy.
        undone = (old for old, _ in self.objects.differences(placed.base, placed.head))
        with self.objects.index(policy_tree, undone) as git:
            policy_tree = git.line("write-tree")
        return Snapshot(
            root=str(self.repository.root),
            label=diff.name,
            base=placed.base,
            head=placed.head,
            policy_tree=policy_tree,
            untracked=untracked,
            omitted_binaries=placed.omitted_binaries,
            omitted_digest=sha256(diff.data).hexdigest() if placed.omitted_binaries else "",
        )

    def _snapshot(self, label: str, base: str | None, head: str, description: str = "") -> Snapshot:
        tree = self.objects.tree_of(base)
        return Snapshot(
            root=str(self.repository.root),
            label=label,
            base=tree,
            head=head,
            policy_tree=tree,
            description=mask(description),
        )
