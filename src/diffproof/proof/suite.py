"""Running the repository's own checks on a change, and saying what may be held against it."""

import asyncio
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from diffproof.domain.change import Change
from diffproof.domain.paths import is_test
from diffproof.domain.review import CheckRun, CheckStatus
from diffproof.domain.text import count, shorten
from diffproof.git.tree import Tree
from diffproof.proof.absent import Absences
from diffproof.proof.bench import Bench, Trial
from diffproof.proof.check import Check
from diffproof.proof.compare import Comparer, Comparison
from diffproof.proof.complaints import only_in
from diffproof.proof.locks import differing_locks
from diffproof.proof.result import WHOLE, Result
from diffproof.sandbox.projects import ecosystem_of_runner
from diffproof.sandbox.setup import scripts_of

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
        return replace(check.trial, first=self.affected, watch=watch)

    async def run(self, check: Check) -> Ran:
        snapshot = self.bench.sandbox.snapshot
        renamed = {file.path: file.old_path for file in self.change.files}
        comparer = Comparer(self.bench, snapshot.base, snapshot.head, renamed)
        trial = self.trial(check)
        comparison = await comparer.compare(trial)
        after, suspects = comparison.after, comparison.broken
        doubts = await self.doubts(check.ecosystem, trial, suspects, after, comparison.before)
        comparison = replace(comparison, broken=suspects.difference(doubts))
        if doubts and not comparison.broken:
            status: CheckStatus = "inconclusive"
            detail = f"{_some(suspects, after)}, but {min(doubts.values())}"
        else:
            status, detail = _status(comparison)
        record = CheckRun(
            name="unittest" + check.name.removeprefix("pytest") if after.fell_back else check.name,
            command=trial.command_of(after),
            status=status,
            detail=detail,
            duration_ms=after.milliseconds,
            unexecuted=_unexecuted(after),
        )
        return Ran(check, comparison, record)

    async def doubts(
        self,
        ecosystem: str | None,
        trial: Trial,
        names: Collection[str],
        after: Result,
        before: Result | None,
    ) -> dict[str, str]:
        """Those of the failures that might be the environment's fault, each with why."""
        if not names:
            return {}
        # These keep each version of a package apart, so a test that was built had the right one.
        was_built = after.runner in ("go", "cargo") and any(
            name in after.failures and after.failures[name].kind != "broken" for name in names
        )
        ecosystem = ecosystem or ecosystem_of_runner(after.runner)
        if doubt := self.setup_doubt or (None if was_built else self.lock_doubt(ecosystem)):
            return dict.fromkeys(names, doubt)
        return await asyncio.to_thread(self._absences.causes, names, after, before, trial.folder)

    def lock_doubt(self, ecosystem: str | None) -> str | None:
        if self.bench.sandbox.installs_per_tree:
            return None
        locks = differing_locks(self.change, ecosystem)
        cause = "both sides had to share one set of installed dependencies"
        return f"{', '.join(locks[:_NAMED])} changed and {cause}" if locks else None

    @property
    def setup_doubt(self) -> str | None:
        changed = {path for file in self.change.files for path in (file.path, file.old_path)}
        scripts = scripts_of(self.bench.sandbox.policy.setup, changed)
        cause = "the dependencies were not installed by the new version"
        return f"{', '.join(scripts[:_NAMED])} changed and {cause}" if scripts else None

    @cached_property
    def _absences(self) -> Absences:
        return Absences(self.bench.sandbox, self.change, self.tree)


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
    if after.could_not_run and not comparison.flaky:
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
    is_about_complaints = after.runner == "diagnostics"
    if old := failing - only_in(after, before) if is_about_complaints else failing & before.failing:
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
    return f"{count(len(names), noun)} ({listed}{', …' if len(names) > _NAMED else ''})"


def _unexecuted(result: Result) -> dict[str, tuple[int, ...]] | None:
    if not result.executable or not result.passed or result.stop:
        return None
    missed = {p: lines - result.executed.get(p, set()) for p, lines in result.executable.items()}
    return {path: tuple(sorted(lines)) for path, lines in sorted(missed.items()) if lines}
