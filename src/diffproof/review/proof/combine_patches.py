"""Putting tested patches together with their tests, and testing them again as one."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from diffproof.domain.finding import Fix, Proof
from diffproof.domain.review import Mended, Repair
from diffproof.git.objects import Entry
from diffproof.git.patch import Edit, apply_patch
from diffproof.git.run import GitError
from diffproof.review.proof.patch_states import Rejected
from diffproof.review.proof.verify_patch import PatchTester
from diffproof.testing.proof_runners import ProofRunners


@dataclass(frozen=True)
class Candidate:
    id: str
    title: str
    fix: Fix
    proof: Proof


async def combine_patches(tester: PatchTester, candidates: Sequence[Candidate]) -> Repair:
    """Add the patches in order, keeping each one if its test and all the earlier ones pass."""
    objects, head = tester.suite.test_executor.objects, tester.suite.tree.oid
    kept, left_out = list[Candidate](), list[str]()
    tree, checks = head, tuple[str, ...]()
    for each in _give_unique_test_paths(candidates, tester.suite.proof_runners):
        # Two findings may have one cause, so an earlier patch may have fixed this one too.
        trees = [tree] if kept else []
        with suppress(GitError):
            trees.append(await asyncio.to_thread(apply_patch, objects, tree, each.fix.patch))
        why = "it overlaps an earlier patch"
        for candidate in trees:
            tested = await tester.test(candidate, [other.proof for other in (each, *kept)])
            if not isinstance(tested, Rejected):
                tree, checks = candidate, tested.checks
                kept.append(each)
                break
            why = f"with the others, {tested.diagnostics}" if candidate != tree else why
        else:
            left_out.append(f"{each.title}: {why}")

    tests = {t.proof.test_path: t.proof.test_code for t in kept if t.proof.test_code}
    edits = await asyncio.to_thread(_read_edits, tester, tree)
    edits += [Edit.of(path, None, None, code.encode()) for path, code in tests.items() if path]
    listing = tester.suite.tree.entries
    return Repair(
        patch="".join(edit.patch(head) for edit in edits),
        mends=tuple(
            Mended(id=t.id, title=t.title, command=t.proof.command, is_revert=t.fix.is_revert)
            for t in kept
        ),
        left_out=tuple(left_out),
        checks=checks,
        made_for={e.path: listing[e.path].oid if e.path in listing else None for e in edits},
    )


def _give_unique_test_paths(
    candidates: Sequence[Candidate], runners: ProofRunners
) -> Iterator[Candidate]:
    """Rename a test file if the test for an earlier finding has the same path."""
    taken = set[str]()
    for number, each in enumerate(candidates, 1):
        path, code = each.proof.test_path, each.proof.test_code
        if path and code and path in taken:
            path = re.sub(r"(?:_test|\.test|\.spec)?\.\w+$", rf"_{number}\g<0>", path, count=1)
            check = runners.get_for_test(each.proof.test_path or path).build_check(path, code)
            command = check.fallback if "-m unittest" in each.proof.command else check.command
            tests = tuple(
                name.replace(each.proof.test_path or "", path) for name in each.proof.tests
            )
            proof = each.proof.copy_with(test_path=path, command=command, tests=tests)
            each = replace(each, proof=proof)
        taken.add(path or "")
        yield each


def _read_edits(tester: PatchTester, tree: str) -> list[Edit]:
    objects = tester.suite.test_executor.objects

    def read_blob(entry: Entry) -> bytes | None:
        return objects.git.run("cat-file", "blob", entry.oid) if entry.is_file else None

    return [
        Edit.of(new.path, old if old.is_file else None, read_blob(old), read_blob(new))
        for old, new in objects.differences(tester.suite.tree.oid, tree)
    ]
