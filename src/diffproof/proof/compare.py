"""Which tests pass on one tree and fail on another, every time."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from diffproof.proof.bench import Bench, Trial
from diffproof.proof.result import WHOLE, Result
from diffproof.sandbox.cell import Stop

MOST_ROUNDS = 4
_MILLISECONDS_FOR_ROUNDS = 20_000
_QUICK_MILLISECONDS = 3_000
_MUCH_SLOWER = 4
_LEAST_SECONDS = 20
_NO_TESTS = 5
_NO_PROGRAM = (126, 127)


@dataclass(frozen=True)
class Comparison:
    after: Result
    before: Result | None = None
    """None if there was no failure to explain."""
    broken: frozenset[str] = frozenset()
    flaky: frozenset[str] = frozenset()
    rerun: Trial | None = None
    """How the failures were run again."""


@dataclass(frozen=True)
class Comparer:
    bench: Bench
    before: str
    after: str
    old_paths: Mapping[str, str] = field(default_factory=dict)
    """Those of renamed files."""

    async def compare(self, trial: Trial) -> Comparison:
        after = await self.bench.run(self.after, trial)
        if after.is_ok or after.failed_step in ("sandbox", "setup"):
            return Comparison(after)
        # A quick suite is rerun whole, as a failure may need the tests before it.
        is_slow = after.milliseconds > _QUICK_MILLISECONDS
        rerun = replace(trial, watch={}, only=after.failures.keys() if is_slow else ())
        before = await self.bench.run(self.before, rerun)
        suspects = frozenset(name for name in after.failing if self._passed(name, before, after))
        seconds = max(_LEAST_SECONDS, 2 * _MUCH_SLOWER * before.milliseconds / 1000)
        rerun = replace(rerun, seconds=seconds if after.stop is Stop.TIME else None)
        broken, spent = suspects, 0
        # One more failure would convict an eighth of the tests that fail half the time.
        for sample in range(1, MOST_ROUNDS + 1):
            if not broken or spent > _MILLISECONDS_FOR_ROUNDS:
                break
            again = await self.bench.run(self.after, rerun, sample)
            broken &= again.failing if again.failed_step == after.failed_step else frozenset()
            spent += again.milliseconds + before.milliseconds
            if broken and sample > 1:
                earlier = await self.bench.run(self.before, rerun, sample)
                broken = frozenset(name for name in broken if self._passed(name, earlier, again))
        cut_off = {name for name, each in after.failures.items() if each.kind == "unfinished"}
        return Comparison(after, before, broken, suspects - broken - cut_off, rerun)

    def _passed(self, name: str, before: Result, after: Result) -> bool:
        """Whether what failed under this name was there before, and was well."""
        if name == WHOLE:
            return self._passed_as_a_whole(before, after)
        failure = after.failures[name]
        if after.runner == "diagnostics":
            old_name = name.replace(failure.path, self.old_paths.get(failure.path, failure.path), 1)
            ran = before.is_ok or (before.runner == "diagnostics" and not before.stop)
            return ran and old_name not in before.failures
        if name in before.passed or name in before.failures:
            return name in before.passed
        # The name of a file or a package, none of whose tests could run.
        is_an_old_file = after.runner == "node" and name in self.bench.listing(self.before)
        return any(is_an_old_file or test.startswith(f"{name}::") for test in before.passed)

    def _passed_as_a_whole(self, before: Result, after: Result) -> bool:
        if after.failed_step == "build":
            return not before.failed_step
        is_gone = after.runner == "pytest" and after.exit_code == _NO_TESTS
        if is_gone or after.exit_code in _NO_PROGRAM:
            return False
        if after.stop is Stop.TIME:
            was_quick = before.milliseconds * _MUCH_SLOWER < self.bench.time_limit * 1000
            return before.is_ok and was_quick
        return before.is_ok or bool(before.passed and not after.passed)
