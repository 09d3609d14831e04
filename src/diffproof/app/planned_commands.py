"""The commands that a review would run in the sandbox, found without running anything."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from diffproof.app.inputs import Request
from diffproof.domain.change import FileChange
from diffproof.domain.errors import DiffproofError
from diffproof.domain.policy import Policy
from diffproof.domain.review import PlannedCommand
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.tree import Tree
from diffproof.git.working_tree import read_working_tree
from diffproof.sandbox.infer_setup import infer_setup
from diffproof.store.scratch import scratch_folder
from diffproof.testing.detect import detect_checks
from diffproof.testing.unrun_tests import UnrunTests, find_unrun_tests

if TYPE_CHECKING:  # `policy show` should not pay for importing the stages of a review.
    from diffproof.review.context import ReviewContext

_NEEDS_PERMISSION = "runs only with DIFFPROOF_ALLOW_SETUP=true"


def list_commands_of_review(ctx: "ReviewContext") -> Iterator[PlannedCommand]:
    snapshot = ctx.inputs.snapshot
    if snapshot.is_audit:
        return
    is_off = ctx.settings.sandbox == "off"
    for each in _list_commands(ctx.policy, Tree(ctx.objects, snapshot.head), ctx.change.by_path):
        yield each.copy_with(note="not run, as the sandbox is switched off") if is_off else each


def list_commands_in_repository(request: Request, policy: Policy) -> list[PlannedCommand]:
    """Return the commands of every project in the working tree, or in the range's last commit."""
    with _open_tree(request) as tree:
        return list(_list_commands(policy, tree, {}))


def find_unrun_tests_in_repository(request: Request) -> UnrunTests | None:
    with _open_tree(request) as tree:
        return find_unrun_tests(tree)


@contextmanager
def _open_tree(request: Request) -> Iterator[Tree]:
    repository = Repository.find(request.folder)
    with scratch_folder() as scratch:
        objects = Objects(repository, scratch)
        yield Tree(objects, _choose_tree(repository, objects, request.target.revisions))


def _choose_tree(repository: Repository, objects: Objects, revisions: str | None) -> str:
    if head := (revisions or "").partition("..")[2].lstrip(".").strip():
        return objects.tree_of(repository.commit(head))
    if not (revisions or repository.is_bare):
        with suppress(DiffproofError):  # It may have too many untracked files.
            return read_working_tree(repository, objects).tree
    return objects.tree_of(repository.find_commit("HEAD"))


def _list_commands(
    policy: Policy, tree: Tree, changed: Mapping[str, FileChange]
) -> Iterator[PlannedCommand]:
    checks = detect_checks(policy, tree, changed)
    if setup := policy.setup or (infer_setup(tree) if checks else ""):
        yield PlannedCommand(
            name="setup",
            command=setup,
            source="policy" if policy.setup else "detected",
            note=_NEEDS_PERMISSION + ("" if policy.setup else ", if nothing is installed"),
        )
    if policy.build:
        yield PlannedCommand(name="build", command=policy.build, source="policy")
    for check in (each for each in checks if each.name != "build" or not policy.build):
        fallback = check.fallback and f"if that is not installed: {check.fallback}"
        yield PlannedCommand(
            name=check.name,
            command=check.command,
            source="policy" if check.name in policy.checks else "detected",
            note=f"not run, as {check.skipped}" if check.skipped else fallback,
        )
