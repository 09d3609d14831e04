"""Finding the tests that reliably pass on one tree and fail on another."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from diffproof.sandbox.run_spec import Stop
from diffproof.testing.check import TestCommand
from diffproof.testing.diagnostics import find_unmatched_diagnostics
from diffproof.testing.executor import TestExecutor
from diffproof.testing.results import WHOLE, RunResult, rename_test
from diffproof.testing.runners import get_runner

# With the first run, this makes four runs on each side. A test that fails at random looks like a
# regression at most once in 256 times. It gets two such chances: one when run alone, and one with
# the whole suite.
ROUNDS = 3
_SAMPLES = range(1, ROUNDS + 1)
_SLOWDOWN_FACTOR = 4
MIN_SECONDS = 20


def narrow_to_tests(
    test_command: TestCommand, runner_name: str | None, tests: Collection[str]
) -> TestCommand | None:
    """Return a command that runs only these tests, if their runner allows that."""
    runner = get_runner(runner_name)
    if not (runner and runner_name and tests) or WHOLE in tests:
        return None
    return runner.narrow(test_command, runner_name, tests)


@dataclass(frozen=True)
class Comparison:
    after: RunResult
    before: RunResult | None = None
    """The run on the earlier tree, with tests in renamed files under their new names.

    It is None if there was no failure to explain.
    """
    broken: frozenset[str] = frozenset()
    flaky: frozenset[str] = frozenset()
    is_narrowed: bool = False
    """Whether `before` ran only the tests that failed, and not the whole suite."""


@dataclass(frozen=True)
class Comparer:
    test_executor: TestExecutor
    before: str
    after: str
    old_paths: Mapping[str, str] = field(default_factory=dict)
    """The old path of each renamed file, by its new path."""

    async def compare(self, test_command: TestCommand, *, narrow: bool = True) -> Comparison:
        """Run the command on the later tree, and compare any failures with the earlier tree.

        With `narrow`, the whole suite is not run again if rerunning the failed tests alone shows
        that the later tree breaks all of them.
        """
        after = await self.test_executor.run(self.after, test_command)
        if after.is_ok or after.failed_step in ("sandbox", "setup"):
            return Comparison(after)
        whole = self._build_rerun(test_command, after)
        alone = None
        if narrow and not after.stop:
            alone = await self._compare_alone(after.failing, whole, after)
            if alone.broken == after.failing:
                return alone
        before = await self.run_before(whole)
        suspects = self._find_regressions(before, after)
        # A narrowed run may have failed as a whole, because the base lacks one of its tests.
        if suspects and not (alone and alone.before and alone.before.passed):
            alone = await self._compare_alone(suspects, whole, after)
        broken = alone.broken if alone else frozenset()
        # A failure may depend on the tests before it, so the rest are rerun with the whole suite.
        # The test that a slow suite timed out in is left out, as it could have been any test.
        cut_off = after.unfinished
        rest = suspects - broken
        if after.stop is Stop.TIME and not self._was_quick(before):
            rest -= cut_off
        broken |= await self.confirm_regressions(rest, whole, whole, after)
        return Comparison(after, before, broken, suspects - broken - cut_off)

    def _build_rerun(self, test_command: TestCommand, after: RunResult) -> TestCommand:
        """Leave out what depends on the change, so that other changes can reuse the base's run.

        A suite that was cut short keeps its order, or the base would not reach the same tests.
        """
        first = test_command.first if after.stop or after.unfinished else ()
        first_before = (rename_test(path, self.old_paths) for path in first)
        return replace(test_command, watch={}, first={*first, *first_before})

    async def _compare_alone(
        self, names: frozenset[str], whole: TestCommand, after: RunResult
    ) -> Comparison:
        """Run only these tests on both trees, if their runner allows that."""
        old_names = [rename_test(name, self.old_paths) for name in names]
        old_command = narrow_to_tests(whole, after.runner, old_names)
        new_command = narrow_to_tests(whole, after.runner, names)
        if not (old_command and new_command):
            return Comparison(after)
        before = await self.run_before(old_command)
        suspects = names & self._find_regressions(before, after)
        if suspects and not after.stop:
            # These runs are short, so they all start at once.
            rounds = (self._run_round(n, old_command, new_command, after) for n in _SAMPLES)
            broken = suspects.intersection(*await asyncio.gather(*rounds))
        else:
            broken = await self.confirm_regressions(suspects, old_command, new_command, after)
        return Comparison(after, before, broken, is_narrowed=True)

    async def confirm_failures(
        self, names: frozenset[str], test_command: TestCommand, before: RunResult, after: RunResult
    ) -> frozenset[str]:
        """Return the tests that fail on every rerun.

        New tests have no runs on the base to compare with, so they get more reruns.
        """
        whole = replace(test_command, watch={})
        known = after.passed | after.failing
        confirmed = frozenset[str]()
        for attempt in filter(None, (narrow_to_tests(whole, after.runner, names), whole)):
            failing = names - confirmed
            for sample in range(1, 2 * ROUNDS + 2):
                if not failing:
                    break
                again = await self.test_executor.run(self.after, attempt, sample)
                # A name that holds a random value or the time is never seen twice.
                fails_renamed = len(again.failures.keys() - known) > len(before.failing - known)
                failing = failing - again.passed if fails_renamed else failing & again.failing
            confirmed |= failing
        return confirmed

    async def confirm_regressions(
        self,
        names: frozenset[str],
        old_command: TestCommand,
        new_command: TestCommand,
        after: RunResult,
    ) -> frozenset[str]:
        """Return the tests that pass before and fail after, on every rerun."""
        for sample in _SAMPLES:
            if names:
                names &= await self._run_round(sample, old_command, new_command, after)
        return names

    async def _run_round(
        self, sample: int, old_command: TestCommand, new_command: TestCommand, after: RunResult
    ) -> frozenset[str]:
        """Run once more on each tree, and return the tests that pass before and fail after."""
        earlier = await self.run_before(old_command, sample)
        if after.stop is Stop.TIME:
            seconds = max(MIN_SECONDS, 2 * _SLOWDOWN_FACTOR * earlier.milliseconds / 1000)
            new_command = replace(new_command, seconds=seconds)
        again = await self.test_executor.run(self.after, new_command, sample)
        if again.failed_step != after.failed_step:
            return frozenset()
        return self._find_regressions(earlier, again)

    async def run_before(self, test_command: TestCommand, sample: int = 0) -> RunResult:
        result = await self.test_executor.run(self.before, test_command, sample)
        return result.with_paths({old: new for new, old in self.old_paths.items()})

    def _find_regressions(self, before: RunResult, after: RunResult) -> frozenset[str]:
        """Return the tests that fail in `after` and passed in `before`."""
        if after.runner == "diagnostics":
            is_diagnosed = before.runner == "diagnostics" and not before.stop
            ran = before.is_ok or before.passed or is_diagnosed
            return find_unmatched_diagnostics(after, before) if ran else frozenset()
        return frozenset(name for name in after.failing if self._passed_before(name, before, after))

    def _passed_before(self, name: str, before: RunResult, after: RunResult) -> bool:
        if name == WHOLE:
            return self._command_passed_before(before, after)
        if before.has_passed(name):
            return True
        if not (runner := get_runner(after.runner)):
            return False
        old_files = self.test_executor.listing(self.before)
        is_an_old_file = rename_test(name, self.old_paths) in old_files
        return runner.loaded_before(name, after.failures[name], before, is_an_old_file)

    def _command_passed_before(self, before: RunResult, after: RunResult) -> bool:
        if after.failed_step == "build":
            return not before.failed_step
        if after.has_nothing_to_run:
            return False
        if after.stop is Stop.TIME:
            return before.is_ok and self._was_quick(before)
        return before.is_ok or bool(before.passed and not after.passed)

    def _was_quick(self, before: RunResult) -> bool:
        return before.milliseconds * _SLOWDOWN_FACTOR < self.test_executor.time_limit * 1000
