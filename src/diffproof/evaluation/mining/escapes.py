"""Deciding, by running a fix's tests, whether an earlier change brought in the bug."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from diffproof.domain.change import Change
from diffproof.evaluation.cases import BugKind
from diffproof.evaluation.later_tests import LaterRun, LaterTests
from diffproof.evaluation.mining.history import Difference, is_source
from diffproof.git.change import read_change
from diffproof.testing.error_patterns import list_undefined_names
from diffproof.testing.locate import find_test


@dataclass(frozen=True)
class Escape:
    kind: BugKind
    tests: frozenset[str]


class Mismatch(StrEnum):
    """Why a change is not the one that brought in a bug."""

    OLDER = "the bug is older"
    NEWER = "the bug is newer"
    MOVED = "it only moved or renamed the faulty code"
    CANNOT_RUN = "the tests cannot run there"
    NOT_MENDED = "the fix alone does not mend it"
    FLAKY = "the tests are flaky"


@dataclass(frozen=True)
class FixExaminer:
    tests: LaterTests

    async def find_tests_of_the_bug(self) -> frozenset[str] | str:
        """Return the tests that fail just before the fix and pass with it, or why there are none.

        A test that fails for lack of a new function shows a feature, and is left out.
        """
        before = await self.tests.run_on(f"{self.tests.fix}^")
        if before.obstacle:
            return f"its tests could not run: {before.obstacle}"
        if not before.failed:
            return "none of its tests shows a bug before it"
        after = await self.tests.run_on(self.tests.fix, before.failed)
        return before.failed & after.passed or "its tests fail here even with it"

    async def examine(self, base: str, head: str, names: frozenset[str]) -> Escape | Mismatch:
        """Return how the change from `base` to `head` brought in the bug, or why it did not."""
        before = await self.tests.run_on(base, names)
        if names & before.failed:
            return Mismatch.OLDER
        after = await self.tests.run_on(head, names)
        if names <= after.passed:
            return Mismatch.NEWER
        if not (names := names & after.failed):
            return Mismatch.CANNOT_RUN
        kind = BugKind.REGRESSION
        if not (shown := names & before.passed):
            kind = BugKind.NEW_CODE
            if not (new := [name for name in names if self._lacks_what_it_calls(name, before)]):
                return Mismatch.CANNOT_RUN
            if self._only_moves_the_fault(base, head):
                return Mismatch.MOVED
            fixed = self.tests.add_fix_to(after.tree)
            if not (fixed and (shown := (await self.tests.run(fixed, new)).passed & {*new})):
                return Mismatch.NOT_MENDED
        shown &= (await self.tests.run(after.tree, shown, sample=1)).failed
        return Escape(kind, shown) if shown else Mismatch.FLAKY

    def _lacks_what_it_calls(self, name: str, before: LaterRun) -> bool:
        """A file that does not build counts only if this test is a cause, and not its neighbour."""
        if name in before.lacked_code:
            return True
        if any(run.stop or run.failed_step in ("sandbox", "setup") for run in before.results):
            return False
        old_files = self.tests.test_executor.listing(before.tree)
        if not any(is_source(f.path) and f.old_path in old_files for f in self._change.files):
            return True
        test = find_test(name, self._change, "new")
        words = set(re.findall(r"\w+", test.code if test else ""))
        return any(words.intersection(list_undefined_names(run.output)) for run in before.results)

    def _only_moves_the_fault(self, base: str, head: str) -> bool:
        """Before a move or a rename, the tests lack what they call too, though the bug is there.

        Such a change wrote none of the lines that the fix replaces. It took them from elsewhere,
        or it has no more new lines than it dropped.
        """
        git, commit = self.tests.test_executor.objects.git, self.tests.fix
        fix, change = Difference(git, f"{commit}^", commit), Difference(git, base, head)
        faulty = fix.read_source_lines(b"-") or fix.read_source_lines(b" ")
        removed, added = change.read_source_lines(b"-"), change.read_source_lines(b"+")
        if not faulty or not faulty.isdisjoint(added - removed):
            return False
        return faulty <= removed or len(added) <= len(removed)

    @cached_property
    def _change(self) -> Change:
        sandbox, fix = self.tests.test_executor.sandbox, self.tests.fix
        base, head = map(sandbox.objects.tree_of, (f"{fix}^", fix))
        snapshot = sandbox.snapshot.copy_with(base=base, head=head)
        return read_change(sandbox.objects, snapshot, sandbox.policy.skips)
