"""Which tests pass on one tree and fail on another, every time."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from diffproof.sandbox.run_spec import Stop
from diffproof.testing.check import TestCommand
from diffproof.testing.diagnostics import find_unmatched_diagnostics
from diffproof.testing.executor import TestExecutor
from diffproof.testing.results import WHOLE, RunResult, rename_test
from diffproof.testing.runners import get_runner

# With the first runs, that is four on each side. A test that fails at random gets through them
# once in 256 times at most, and has two chances: alone, and among the others.
ROUNDS = 3
_QUICK_MILLISECONDS = 3_000
_MUCH_SLOWER = 4
MIN_SECONDS = 20


def narrow_to_tests(
    test_command: TestCommand, runner_name: str | None, tests: Collection[str]
) -> TestCommand | None:
    """Return a command that runs only these tests, if their runner allows that."""
    runner = get_runner(runner_name)
    if not (runner and runner_name) or WHOLE in tests:
        return None
    return runner.narrow(test_command, runner_name, tests)


@dataclass(frozen=True)
class Comparison:
    after: RunResult
    before: RunResult | None = None
    """None if there was no failure to explain. Its tests have the names that they have after."""
    broken: frozenset[str] = frozenset()
    flaky: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Comparer:
    test_executor: TestExecutor
    before: str
    after: str
    old_paths: Mapping[str, str] = field(default_factory=dict)
    """Those of renamed files."""

    async def compare(self, test_command: TestCommand) -> Comparison:
        after = await self.test_executor.run(self.after, test_command)
        if after.is_ok or after.failed_step in ("sandbox", "setup"):
            return Comparison(after)
        first = {
            *test_command.first,
            *(rename_test(path, self.old_paths) for path in test_command.first),
        }
        whole = replace(test_command, watch={}, first=first)
        before = await self._run_before(whole)
        suspects, broken = self._regressed(before, after), frozenset[str]()
        if suspects and after.milliseconds > _QUICK_MILLISECONDS:
            old_names = [rename_test(name, self.old_paths) for name in suspects]
            then, now = (
                narrow_to_tests(whole, after.runner, names) for names in (old_names, suspects)
            )
            if then and now:
                broken = await self.confirm_regressions(suspects, then, now, after)
        # A failure may need the tests before it. But a slow suite is cut off in any test at all.
        cut_off = after.unfinished
        rest = suspects - broken
        if after.stop is Stop.TIME and not self._was_quick(before):
            rest -= cut_off
        broken |= await self.confirm_regressions(rest, whole, whole, after)
        return Comparison(after, before, broken, suspects - broken - cut_off)

    async def confirm_failures(
        self, names: frozenset[str], test_command: TestCommand, after: RunResult
    ) -> frozenset[str]:
        """Those that fail every time. New tests have no runs on the base, so they get more here."""
        whole = replace(test_command, watch={})
        is_slow = after.milliseconds > _QUICK_MILLISECONDS
        alone = narrow_to_tests(whole, after.runner, names) if is_slow else None
        confirmed = frozenset[str]()
        for attempt in filter(None, (alone, whole)):
            failing = names - confirmed
            for sample in range(1, 2 * ROUNDS + 2):
                if failing:
                    failing &= (await self.test_executor.run(self.after, attempt, sample)).failing
            confirmed |= failing
        return confirmed

    async def confirm_regressions(
        self, names: frozenset[str], then: TestCommand, now: TestCommand, after: RunResult
    ) -> frozenset[str]:
        """Those that pass before and fail after, every time."""
        for sample in range(1, ROUNDS + 1):
            if not names:
                break
            earlier = await self._run_before(then, sample)
            if after.stop is Stop.TIME:
                seconds = max(MIN_SECONDS, 2 * _MUCH_SLOWER * earlier.milliseconds / 1000)
                now = replace(now, seconds=seconds)
            again = await self.test_executor.run(self.after, now, sample)
            if again.failed_step != after.failed_step:
                return frozenset()
            names &= self._regressed(earlier, again)
        return names

    async def _run_before(self, test_command: TestCommand, sample: int = 0) -> RunResult:
        result = await self.test_executor.run(self.before, test_command, sample)
        return result.with_paths({old: new for new, old in self.old_paths.items()})

    def _regressed(self, before: RunResult, after: RunResult) -> frozenset[str]:
        """What fails after, and was there before, and was well."""
        if after.runner == "diagnostics":
            ran = before.is_ok or (before.runner == "diagnostics" and not before.stop)
            return find_unmatched_diagnostics(after, before) if ran else frozenset()
        return frozenset(name for name in after.failing if self._was_well(name, before, after))

    def _was_well(self, name: str, before: RunResult, after: RunResult) -> bool:
        if name == WHOLE:
            return self._was_well_as_a_whole(before, after)
        if before.has_passed(name):
            return True
        if not (runner := get_runner(after.runner)):
            return False
        old_files = self.test_executor.listing(self.before)
        is_an_old_file = rename_test(name, self.old_paths) in old_files
        return runner.loaded_before(name, after.failures[name], before, is_an_old_file)

    def _was_well_as_a_whole(self, before: RunResult, after: RunResult) -> bool:
        if after.failed_step == "build":
            return not before.failed_step
        if after.has_nothing_to_run:
            return False
        if after.stop is Stop.TIME:
            return before.is_ok and self._was_quick(before)
        return before.is_ok or bool(before.passed and not after.passed)

    def _was_quick(self, before: RunResult) -> bool:
        return before.milliseconds * _MUCH_SLOWER < self.test_executor.time_limit * 1000
