"""Running the repository's own checks on a change, and saying what may be held against it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from diffproof.domain.change import Change
from diffproof.domain.paths import is_test
from diffproof.domain.review import CheckRun, CheckStatus
from diffproof.domain.text import count, shorten
from diffproof.git.tree import Tree
from diffproof.proof.bench import Bench, Trial
from diffproof.proof.compare import Comparer, Comparison
from diffproof.proof.detect import Check
from diffproof.proof.locks import differing_locks
from diffproof.proof.result import WHOLE, Result

_ECOSYSTEMS = {"pytest": "python", "node": "node", "go": "go", "cargo": "rust"}
_NAMED = 3


@dataclass(frozen=True)
class Ran:
    check: Check
    comparison: Comparison
    record: CheckRun

    @property
    def blames_the_change(self) -> bool:
        return self.record.status == "failed"


@dataclass(frozen=True)
class Suite:
    bench: Bench
    change: Change
    tree: Tree
    checks: list[Check]
    affected: Collection[str] = ()
    """The test files that are likeliest to notice the change."""

    def trial(self, check: Check) -> Trial:
        watch = {
            file.path: file.added_lines
            for file in self.change.files
            if file.path.endswith(".py") and file.added_lines and not is_test(file.path)
        }
        return Trial(check.command, reporting=check.reporting, first=self.affected, watch=watch)

    async def run(self, check: Check) -> Ran:
        snapshot = self.bench.sandbox.snapshot
        renamed = {file.path: file.old_path for file in self.change.files}
        comparer = Comparer(self.bench, snapshot.base, snapshot.head, renamed)
        comparison = await comparer.compare(self.trial(check))
        after, broken = comparison.after, comparison.broken
        ecosystem = check.ecosystem or _ECOSYSTEMS.get(after.runner or "")
        if broken and (doubt := self.doubt(ecosystem, after, broken)):
            status: CheckStatus = "inconclusive"
            detail = f"{_some(broken, after)}, but {doubt}"
            comparison = replace(comparison, broken=frozenset())
        else:
            status, detail = _status(comparison)
        record = CheckRun(
            name=check.name,
            command=check.command,
            status=status,
            detail=detail,
            duration_ms=after.milliseconds,
            unexecuted=_unexecuted(after),
        )
        return Ran(check, comparison, record)

    def doubt(self, ecosystem: str | None, result: Result, failing: Collection[str]) -> str | None:
        """Why these failures might be the installed dependencies' fault, if they might."""
        if self.bench.sandbox.installs_per_tree:
            return None
        # These keep each version of a package apart, so a test that was built had the right one.
        if result.runner in ("go", "cargo") and any(
            name in result.failures and result.failures[name].kind != "broken" for name in failing
        ):
            return None
        locks = differing_locks(self.change, ecosystem)
        cause = "both sides had to share one set of installed dependencies"
        return f"{', '.join(locks[:_NAMED])} changed and {cause}" if locks else None


def _status(comparison: Comparison) -> tuple[CheckStatus, str]:
    after, before = comparison.after, comparison.before
    if comparison.broken:
        return "failed", f"{_some(comparison.broken, after)}, and passed on the base"
    if after.failed_step:
        return "not-run", f"the {after.failed_step} failed: {after.last_words}"
    if after.is_ok:
        if after.runner and not after.passed:
            return "not-run", "no test was run"
        return "passed", count(len(after.passed), "test") if after.passed else ""
    never_ran = all(failure.kind == "broken" for failure in after.failures.values())
    if never_ran and not after.passed and not after.stop and not comparison.flaky:
        reason = next((each.message for each in after.failures.values() if each.message), None)
        return "not-run", f"it cannot run here: {reason or after.last_words}"
    assert before
    return "inconclusive", "; ".join(_excuses(comparison, before))


def _excuses(comparison: Comparison, before: Result) -> Iterator[str]:
    after, flaky = comparison.after, comparison.flaky
    failing = {n for n in after.failures if after.failures[n].kind != "unfinished"} - flaky
    if after.stop:
        yield f"{after.stop}; see DIFFPROOF_CHECK_TIMEOUT" if "time" in after.stop else after.stop
    if after.passed:
        yield f"{count(len(after.passed), 'test')} passed"
    if old := failing & before.failing:
        yield f"{_some(old, after)} on the base too"
    if flaky:
        yield f"{_some(flaky, after)} only some of the time"
    if new := failing - old:
        yield f"{_some(new, after)} that the base does not run"
    if not after.failures and not after.stop and not flaky:
        yield f"it fails, and did not pass on the base: {after.last_words}"


def _some(names: Collection[str], result: Result) -> str:
    if WHOLE in names:
        return result.stop or f"{'the build' if result.failed_step else 'it'} failed"
    noun = "complaint" if result.runner == "diagnostics" else "failure"
    listed = ", ".join(shorten(name, 100) for name in sorted(names)[:_NAMED])
    return f"{count(len(names), noun)} ({listed}{', …' * (len(names) > _NAMED)})"


def _unexecuted(result: Result) -> dict[str, tuple[int, ...]] | None:
    if not result.executable or not result.passed or result.stop:
        return None
    missed = {p: lines - result.executed.get(p, set()) for p, lines in result.executable.items()}
    return {path: tuple(sorted(lines)) for path, lines in sorted(missed.items()) if lines}
