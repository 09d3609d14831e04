"""What one of the repository's checks showed about a change, and how a report words it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from diffproof.domain.review import CheckRun, CheckStatus, Obstacle
from diffproof.domain.text import count, shorten
from diffproof.sandbox.run_spec import Stop
from diffproof.testing.check import Check
from diffproof.testing.compare import Comparison
from diffproof.testing.results import WHOLE, RunResult

MAX_NAMED = 3
_MAKE_IT_RUN = (
    "Install the project's dependencies in the checkout, or name a command that works offline "
    "under [checks] in .diffproof.toml."
)
_CHECK_THE_SANDBOX = "Run `diffproof doctor`."
_FIX_THE_BASE = "Fix that failure on the base branch, or leave it out under [checks]."
_CHECK_THE_TOOLCHAIN = (
    "If it passes outside the sandbox, check that the toolchain on PATH and the installed "
    "dependencies suit the project. Otherwise fix it on the base branch."
)
_RAISE_THE_LIMIT = {
    Stop.TIME: "Raise DIFFPROOF_CHECK_TIMEOUT, or name a quicker command under [checks].",
    Stop.MEMORY: "Raise DIFFPROOF_SANDBOX_MEMORY_MB.",
    Stop.PROCESSES: "Raise DIFFPROOF_SANDBOX_PROCESSES.",
    Stop.OUTPUT: "Name a quieter command under [checks].",
}


@dataclass(frozen=True)
class CheckOutcome:
    """The result of one check. Each set holds the names of tests that fail on the change."""

    check: Check
    after: RunResult
    before: RunResult | None = None
    """The run on the base. There is one only if something failed on the change."""
    regressions: frozenset[str] = frozenset()
    """These pass on the base."""
    new: frozenset[str] = frozenset()
    """The change adds, edits or renames these."""
    old: frozenset[str] = frozenset()
    """These fail on the base too."""
    flaky: frozenset[str] = frozenset()
    unknown: frozenset[str] = frozenset()
    """The run on the base never reached these."""
    excused: dict[str, Obstacle] = field(default_factory=dict)
    """These would count against the change, but the environment may be the cause."""
    obstacle: Obstacle | None = None
    """A known reason why tests could not judge the change."""
    removed: Comparison | None = None
    """The tests that no longer run, and whose version in the base fails on the change."""
    has_base: bool = True
    """False if there is no change, so that the base is the same tree."""


def has_failed(outcome: CheckOutcome) -> bool:
    """Whether the check ran and fails, on the base too or not, for no reason in its environment."""
    status, _ = _describe(outcome)
    is_hindered = outcome.after.stop or outcome.excused or outcome.obstacle
    return status == "failed" or (status == "inconclusive" and not is_hindered)


def record_outcome(outcome: CheckOutcome) -> CheckRun:
    check, after = outcome.check, outcome.after
    status, detail = _describe(outcome)
    return CheckRun(
        name="unittest" + check.name.removeprefix("pytest") if after.fell_back else check.name,
        command=check.test_command.command_of(after),
        status=status,
        detail=detail,
        runs_tests=check.runs_tests,
        obstacle=_find_obstacle(outcome),
        duration_ms=after.milliseconds,
        unexecuted=_find_unexecuted_lines(after),
    )


def describe_removed(removed: Comparison) -> str:
    return f"{_summarise(removed.broken, removed.after)} in tests that no longer run"


def describe_old_and_flaky(outcome: CheckOutcome) -> list[str]:
    kinds = ((outcome.old, _on_the_base(outcome)), (outcome.flaky, " only some of the time"))
    return [_summarise(names, outcome.after) + when for names, when in kinds if names]


def _on_the_base(outcome: CheckOutcome) -> str:
    return " on the base too" if outcome.has_base else ""


def _describe(outcome: CheckOutcome) -> tuple[CheckStatus, str]:
    after = outcome.after
    if blamed := list(_describe_blame(outcome)):
        return "failed", "; ".join(blamed)
    if after.failed_step and not outcome.excused:
        return "not-run", f"the {after.failed_step} failed: {after.first_error}"
    if after.found_no_tests and not after.failures:
        return "not-run", "it found no tests"
    if after.is_ok:
        if after.runner and not after.passed:
            return "not-run", "no test was run"
        return "passed", count(len(after.passed), "test") if after.passed else ""
    if after.could_not_run and not (outcome.flaky or outcome.excused):
        return "not-run", f"it cannot run here: {_find_first_error(after)}"
    return "inconclusive", "; ".join(_describe_inconclusive(outcome))


def _describe_blame(outcome: CheckOutcome) -> Iterator[str]:
    if outcome.regressions:
        yield f"{_summarise(outcome.regressions, outcome.after)}, and passed on the base"
    if outcome.new:
        yield f"{_summarise(outcome.new, outcome.after)} in new or edited tests"
    if outcome.removed:
        yield describe_removed(outcome.removed)


def _describe_inconclusive(outcome: CheckOutcome) -> Iterator[str]:
    after = outcome.after
    if after.stop:
        yield after.stop
    if after.passed:
        yield f"{count(len(after.passed), 'test')} passed"
    if outcome.excused:
        cause = _pick_worst(outcome.excused.values()).cause
        yield f"{_summarise(outcome.excused, after)}, but {cause}"
    yield from describe_old_and_flaky(outcome)
    if outcome.unknown:
        yield f"{_summarise(outcome.unknown, after)} that the base does not run"
    if not (after.failures or after.stop or outcome.flaky or outcome.excused):
        yield f"it fails, and did not pass on the base: {after.first_error}"


def _find_obstacle(outcome: CheckOutcome) -> Obstacle | None:
    """Return why some tests could not judge the change. Failing on the base is not a reason."""
    after = outcome.after
    if known := [*outcome.excused.values(), *filter(None, [outcome.obstacle])]:
        return _pick_worst(known)
    blamed = outcome.regressions | outcome.new
    if blamed >= after.failing and blamed:
        return None
    if after.failed_step:
        why = f"the {after.failed_step} failed: {after.first_error}"
        remedy = _CHECK_THE_SANDBOX if after.failed_step == "sandbox" else _MAKE_IT_RUN
        return Obstacle(cause=why, remedy=remedy)
    if after.stop:
        return Obstacle(cause=after.stop, remedy=_RAISE_THE_LIMIT[after.stop])
    if after.found_no_tests and not after.failures:
        return None
    if after.is_ok and after.runner and not after.passed:
        return Obstacle(cause="every test was skipped", remedy=_MAKE_IT_RUN)
    if after.is_ok or WHOLE in outcome.flaky:
        return None
    if after.could_not_run:
        return Obstacle(cause=_find_first_error(after), remedy=_MAKE_IT_RUN)
    cause = _explain_hidden_tests(outcome)
    remedy = _CHECK_THE_TOOLCHAIN if WHOLE in after.failing else _FIX_THE_BASE
    return Obstacle(cause=cause, remedy=remedy) if cause else None


def _explain_hidden_tests(outcome: CheckOutcome) -> str | None:
    """Say how a failure that is not the change's fault may have hidden one that is."""
    after = outcome.after
    if WHOLE in after.failing:
        return f"it fails on the base too, and names no test: {after.first_error}"
    if after.runner == "diagnostics" and outcome.check.runs_tests:
        return f"it stops before its tests, on the base too: {_find_first_error(after)}"
    if outcome.unknown:
        return f"the run on the base did not reach {min(outcome.unknown)}"
    fatal = (n for n in outcome.old if n.partition("::")[0] in after.crashed_packages)
    if crashed := after.unfinished.union(fatal):
        return f"{min(crashed)} crashes the runner, so later tests did not run"
    reached_the_code = after.passed or any(map(after.reached_an_assertion, after.failures))
    if not (reached_the_code or outcome.flaky or after.runner == "diagnostics"):
        return f"every test stops with an error: {_find_first_error(after)}"
    return None


def _pick_worst(obstacles: Collection[Obstacle]) -> Obstacle:
    return min(obstacles, key=lambda each: (not each.is_a_changed_dependency, each.cause))


def _find_first_error(result: RunResult) -> str:
    messages = (each.message for each in result.failures.values() if each.message)
    return next(messages, result.first_error)


def _summarise(names: Collection[str], result: RunResult) -> str:
    if WHOLE in names:
        return result.stop or f"{'the build' if result.failed_step else 'it'} failed"
    noun = "complaint" if result.runner == "diagnostics" else "failure"
    listed = ", ".join(shorten(name, 100) for name in sorted(names)[:MAX_NAMED])
    return f"{count(len(names), noun)} ({listed}{', …' if len(names) > MAX_NAMED else ''})"


def _find_unexecuted_lines(result: RunResult) -> dict[str, tuple[int, ...]] | None:
    if not result.executable or not result.passed or result.stop:
        return None
    missed = {path: result.find_unexecuted(path) for path in result.executable}
    return {path: tuple(sorted(lines)) for path, lines in sorted(missed.items()) if lines}
