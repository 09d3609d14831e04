"""Labelling a case's escaped bugs, and trying our patches on the tests of their real fixes."""

from diffproof.domain.paths import is_credential
from diffproof.domain.secrets import mask
from diffproof.domain.text import decode
from diffproof.evaluation.cases import Case, CaseLocation, EscapedBug, Label
from diffproof.evaluation.later_tests import LaterTests
from diffproof.evaluation.mining.history import Difference, is_source
from diffproof.evaluation.results import ReviewerResult
from diffproof.git.merge import copy_edits, follow_renames
from diffproof.git.objects import Objects
from diffproof.git.patch import apply_patch
from diffproof.git.repository import Repository
from diffproof.git.run import GitError
from diffproof.store.scratch import scratch_folder
from diffproof.testing.executor import TestExecutor


def label_bugs(case: Case, repository: Repository) -> Case:
    """Add a label for each bug to the end of `expected`, so that it is matched like any other."""
    if not case.bugs:
        return case
    head = repository.commit(case.head or "")
    with scratch_folder() as scratch:
        objects = Objects(repository, scratch)
        labels = [_build_label(bug, repository.commit(bug.fix), head, objects) for bug in case.bugs]
    return case.copy_with(expected=(*case.expected, *labels))


def _build_label(bug: EscapedBug, fix: str, head: str, objects: Objects) -> Label:
    """The label is on the lines that the fix would edit at `head`, and shows a judge the fix.

    A file that was renamed in between is listed under both of its paths.
    """
    edits = objects.differences(f"{fix}^", fix, "--no-renames")
    edits = [(old, new) for old, new in edits if is_source(new.path)]
    paths = [new.path for _, new in edits if not is_credential(new.path)]
    edits = list(dict.fromkeys([*edits, *follow_renames(objects, edits, f"{fix}^", head)]))
    fixed = copy_edits(objects, edits, objects.tree_of(head), overwrite_conflicts=True)
    at_head = Difference(objects.git, head, fixed or head)
    places = [place for _, new in edits for place in at_head.list_replaced_lines(new.path)]
    first, *others = places or [CaseLocation(path="?", start_line=1, end_line=1)]
    patch = decode(Difference(objects.git, f"{fix}^", fix).read_patch(*paths)) if paths else ""
    text = mask(f"{bug.text}\nA later commit fixed this bug as follows:\n{patch}")
    return Label(**first.model_dump(), text=text, elsewhere=tuple(others), category=bug.kind)


async def try_patches(
    case: Case, head: str, ours: ReviewerResult, test_executor: TestExecutor
) -> dict[int, tuple[int, ...]]:
    """Return, for each bug's label, the indexes of our comments whose patch passes its tests.

    A bug is left out if its tests do not fail here to begin with.
    """
    passing: dict[int, tuple[int, ...]] = {}
    for label, bug in case.bugs_by_label.items():
        tests = LaterTests(test_executor, bug.fix)
        before = await tests.run_on(head, bug.tests)
        if not before.failed.issuperset(bug.tests):
            continue
        passing[label] = ()
        for index, comment in enumerate(ours.remarks):
            if comment.tested_patch and comment.withheld is None:
                try:
                    patched = apply_patch(test_executor.objects, before.tree, comment.tested_patch)
                except GitError:  # It conflicts with the files that came with the later tests.
                    continue
                if (await tests.run(patched, bug.tests)).passed.issuperset(bug.tests):
                    passing[label] += (index,)
    return passing
