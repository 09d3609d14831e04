"""Running the repository's checks on patches together, and joining them into one diff.

No model is involved.
"""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from diffproof.domain.finding import Proof
from diffproof.domain.review import Mended, Repair
from diffproof.git.patch import Edit, apply_patch
from diffproof.git.run import GitError
from diffproof.review.proof.merge_edits import merge_edits
from diffproof.review.proof.patch_states import Rejected
from diffproof.review.proof.verify_patch import AppliedPatch, PatchTester
from diffproof.testing.proof_runners import ProofRunners
from diffproof.testing.suite import Suite

Checks = tuple[str, ...]
"""The names of the repository's checks that lost nothing."""
_TEST_SUFFIX = re.compile(r"(?:[._](?:test|spec)|Test(?:s|Case)?)?\.\w+$")
_OVERLAP = Rejected("it overlaps an earlier patch")


@dataclass(frozen=True)
class Candidate:
    id: str
    title: str
    patch: AppliedPatch
    proof: Proof

    def overlaps(self, other: "Candidate") -> bool:
        return _merge([self, other]) is None


async def check_together(
    tester: PatchTester, candidates: Sequence[Candidate]
) -> dict[str, Checks | Rejected]:
    """Run the checks once on all the patches, and on halves of them only if that fails.

    A patch that overlaps another is checked in a further run.
    """
    if not candidates:
        return {}
    group, rest = _take_those_that_merge(candidates)
    tree = await _build_tree(tester, group)
    outcome = await tester.run_checks(tree) if tree else _OVERLAP
    if isinstance(outcome, Rejected) and len(group) > 1:
        results = await check_together(tester, group[: len(group) // 2])
        results |= await check_together(tester, group[len(group) // 2 :])
    else:
        results = dict.fromkeys((each.id for each in group), outcome)
    return results | await check_together(tester, rest)


async def combine_patches(tester: PatchTester, candidates: Sequence[Candidate]) -> Repair:
    """Join tested patches and their tests. If they fail together, add them one at a time."""
    candidates = list(_give_unique_test_paths(candidates, tester.suite))
    applied, rest = _take_those_that_merge(candidates)
    checks = await _test(tester, applied, applied)
    if isinstance(checks, Rejected):
        applied, rest, checks = [], candidates, ()
    mended, left_out = list(applied), list[str]()
    for each in rest:
        # An earlier patch may have fixed this finding too, or this patch those that it overlaps.
        beside = [other for other in applied if not other.overlaps(each)]
        for patches in filter(None, (applied, [*beside, each])):
            outcome = await _test(tester, patches, [each, *mended])
            if not isinstance(outcome, Rejected):
                applied, checks = patches, outcome
                mended.append(each)
                break
        else:
            assert isinstance(outcome, Rejected)
            why = f"with the others, {outcome.objection}"
            left_out.append(f"{each.title}: {why if beside == applied else _OVERLAP.objection}")

    mended.sort(key=candidates.index)
    tests = {t.proof.test_path: t.proof.test_code for t in mended if t.proof.test_code}
    head = tester.suite.tree
    edits = (_merge(applied) or []) + [
        Edit.of(path, None, None, code.encode())
        for path, code in tests.items()
        if path and path not in head.entries
    ]
    return Repair(
        patch="".join(edit.patch(head.oid) for edit in edits),
        mends=tuple(
            Mended(id=t.id, title=t.title, command=t.proof.command, is_revert=t.patch.fix.is_revert)
            for t in mended
        ),
        left_out=tuple(left_out),
        checks=checks,
        made_for={
            e.path: head.entries[e.path].oid if e.path in head.entries else None for e in edits
        },
    )


async def _test(
    tester: PatchTester, patches: Sequence[Candidate], to_fix: Sequence[Candidate]
) -> Checks | Rejected:
    if not (tree := await _build_tree(tester, patches)):
        return _OVERLAP
    outcome = await tester.run_proofs(tree, [each.proof for each in to_fix])
    return outcome if isinstance(outcome, Rejected) else await tester.run_checks(tree)


def _take_those_that_merge(
    candidates: Sequence[Candidate],
) -> tuple[list[Candidate], list[Candidate]]:
    """Return the patches that overlap no earlier one, and then the rest."""
    group, rest = list[Candidate](), list[Candidate]()
    for each in candidates:
        (rest if _merge([*group, each]) is None else group).append(each)
    return group, rest


def _merge(candidates: Sequence[Candidate]) -> list[Edit] | None:
    return merge_edits(edit for each in candidates for edit in each.patch.edits)


async def _build_tree(tester: PatchTester, candidates: Sequence[Candidate]) -> str | None:
    """Return the reviewed tree with these patches, or None if they cannot all be applied."""
    head = tester.suite.tree.oid
    if not (edits := _merge(candidates)):
        return None
    patch = "".join(edit.patch(head) for edit in edits)
    try:
        return await asyncio.to_thread(apply_patch, tester.suite.test_executor.objects, head, patch)
    except GitError:
        return None


def _give_unique_test_paths(candidates: Sequence[Candidate], suite: Suite) -> Iterator[Candidate]:
    """Rename a test file if a different file has its path.

    That may be another finding's test, or a file that was added after an earlier review wrote it.
    """
    code_by_path: dict[str, str | None] = {}

    def is_taken(path: str, code: str | None) -> bool:
        if path in suite.tree.entries:
            return not (version := suite.tree.read(path)) or version.text != code
        return code_by_path.setdefault(path, code) != code

    for number, each in enumerate(candidates, 1):
        proof = each.proof
        while proof.test_path and is_taken(proof.test_path, proof.test_code):
            proof = _add_number_to_name(proof, number, suite.proof_runners)
        yield replace(each, proof=proof)


def _add_number_to_name(proof: Proof, number: int, runners: ProofRunners) -> Proof:
    old, code = proof.test_path or "", proof.test_code or ""
    new = _TEST_SUFFIX.sub(rf"_{number}\g<0>", old, count=1)
    runner = runners.get_for_test(old)
    fell_back = proof.command == runner.build_check(old, code).fallback
    tests = [name.replace(old, new) for name in proof.tests]
    # In Java, Kotlin and PHP, a class has the name of its file, and its tests are named after it.
    old_class, new_class = rf"\b{re.escape(PurePosixPath(old).stem)}\b", PurePosixPath(new).stem
    if re.search(rf"\bclass {old_class}", code):
        code, *tests = (re.sub(old_class, new_class, text) for text in (code, *tests))
    check = runner.build_check(new, code)
    command = check.fallback if fell_back else check.command
    return proof.copy_with(test_path=new, test_code=code, command=command, tests=tuple(tests))
