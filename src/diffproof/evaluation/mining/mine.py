"""Searching a branch for merged changes whose bugs were fixed later, and for changes with none."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from diffproof.app.context import AppContext
from diffproof.app.inputs import Request
from diffproof.app.review_context import open_context_without_session
from diffproof.domain.errors import DiffproofError
from diffproof.domain.secrets import mask
from diffproof.domain.text import count, shorten
from diffproof.evaluation.cases import Case, EscapedBug
from diffproof.evaluation.later_tests import LaterTests
from diffproof.evaluation.mining import fixes
from diffproof.evaluation.mining.escapes import Escape, FixExaminer, Mismatch
from diffproof.evaluation.mining.history import (
    Difference,
    MergedChange,
    is_source,
    list_merged_changes,
    name_repository,
)
from diffproof.git.repository import Repository
from diffproof.git.run import GitError
from diffproof.git.snapshot import Target
from diffproof.testing.runners import find_runner_for_source

MAX_SUSPECTS = 3
MAX_FILES_BLAMED = 20
MAX_CHANGED_LINES = 5000
MIN_CONTROL_LINES = 20


@dataclass(frozen=True)
class Examined:
    """What one fix led to: a case with its one bug, or the reason why there is none."""

    fix: MergedChange
    case: Case | None = None
    why_not: str = ""


@dataclass(frozen=True)
class Miner:
    app_context: AppContext
    request: Request
    repository: Repository
    revision: str
    last: int
    """How many of the branch's latest changes are searched."""
    min_lines: int
    """A smaller change is widened to this size, with the changes that were merged before it."""
    report_progress: Callable[[str], None]
    _blamed: set[str] = field(default_factory=set)

    def mine(self, limit: int, controls: int, jobs: int) -> list[Case]:
        """Return up to `limit` cases with bugs, from the latest fixes, and then the controls."""
        cases: dict[str, Case] = {}
        searched = self._changes
        for examined in self._examine_fixes(jobs):
            case, fix = examined.case, examined.fix
            outcome = f"{case.bugs[0].kind} in {case.name}" if case else examined.why_not
            self.report_progress(f"{fix.commit[:12]} {shorten(mask(fix.title), 50)}: {outcome}")
            if case:
                earlier = cases[case.name].bugs if case.name in cases else ()
                cases[case.name] = case.copy_with(bugs=(*earlier, *case.bugs))
            if len(cases) == limit:
                searched = self._changes[: self._changes.index(fix)]
                break
        if not cases:
            raise DiffproofError(
                f"No fix in the last {count(len(self._changes), 'change')} has a test that fails "
                "on the change that brought in its bug. `diffproof test` shows whether the tests "
                "run here, and --undo-fixes makes easier cases without running them."
            )
        return [*cases.values(), *islice(self._find_controls(searched), controls)]

    def _examine_fixes(self, jobs: int) -> Iterator[Examined]:
        """Yield the results newest first, while the next few fixes are already being examined."""
        started: list[Future[Examined]] = []
        with ThreadPoolExecutor(jobs) as pool:
            try:
                for fix, suspects in self._list_fixes_with_suspects():
                    started.append(pool.submit(self._examine, fix, suspects))
                    if len(started) > 2 * jobs:
                        yield started.pop(0).result()
                yield from (each.result() for each in started)
            finally:
                self.app_context.stop.set()
                pool.shutdown(cancel_futures=True)

    def _list_fixes_with_suspects(self) -> Iterator[tuple[MergedChange, list[MergedChange]]]:
        by_commit = {change.commit: change for change in self._changes}
        for fix in (change for change in self._changes if fixes.claims_a_fix(change.title)):
            edits = self._compare(fix.parent, fix.commit).list_edits()
            if sum(is_source(edit.path) for edit in edits) > MAX_FILES_BLAMED:
                continue
            suspects = fixes.find_suspects(self.repository.git, fix, by_commit)
            self._blamed.update(change.commit for change in suspects)
            escaped = [s for s in suspects if fix.time - s.time >= fixes.MIN_SECONDS_TO_ESCAPE]
            if escaped and fixes.is_small(edits) and fixes.changes_a_test(edits):
                yield fix, escaped

    def _examine(self, fix: MergedChange, suspects: list[MergedChange]) -> Examined:
        # Every fix is examined against the branch's tip, so that all share one compiler cache.
        tip = self._changes[0].commit
        request = replace(self.request, target=Target(f"{tip}..{tip}"), no_model=True)
        with open_context_without_session(self.app_context, request) as ctx:
            if not ctx.test_executor:
                raise DiffproofError(f"{ctx.notes[-1]} --undo-fixes needs none.")
            examiner = FixExaminer(LaterTests(ctx.test_executor, fix.commit))
            work = self._try_suspects(examiner, fix, suspects)
            try:
                return asyncio.run(self.app_context.unless_stopped(work))
            except GitError as error:  # One odd commit should not cost the cases found so far.
                return Examined(fix, why_not=str(error))

    async def _try_suspects(
        self, examiner: FixExaminer, fix: MergedChange, suspects: list[MergedChange]
    ) -> Examined:
        # Most bugs are older than every suspect, which the oldest suspect shows in one run.
        oldest_first = sorted(suspects[:MAX_SUSPECTS], key=self._changes.index, reverse=True)
        spans = [span for change in oldest_first if (span := self._widen(change))]
        if not spans:
            return Examined(fix, why_not="the changes that it points at are not of a size to use")
        if isinstance(names := await examiner.find_tests_of_the_bug(), str):
            return Examined(fix, why_not=names)
        reasons = []
        for span in spans:
            change, base = span[0], span[-1].parent
            # Without this, a widened case could end at a change that only touched the bug.
            escape = await examiner.examine(change.parent, change.commit, names)
            if isinstance(escape, Escape) and base != change.parent:
                escape = await examiner.examine(base, change.commit, escape.tests)
            if isinstance(escape, Escape):
                bug = EscapedBug(
                    kind=escape.kind,
                    fix=fix.commit,
                    tests=tuple(sorted(escape.tests)),
                    text=mask(fix.title),
                )
                return Examined(fix, self._build_case(span, bug))
            reasons.append(f"not {change.commit[:8]}, as {escape}")
            if escape is Mismatch.OLDER:
                break
        return Examined(fix, why_not="; ".join(reasons))

    def _find_controls(self, searched: Sequence[MergedChange]) -> Iterator[Case]:
        """Yield changes at which no fix points. They are from the older half, so had time for one.

        They come in the order of their ids, which spreads them over that time.
        """
        for change in sorted(searched[len(searched) // 2 :]):
            lines = self._compare(change.parent, change.commit).count_lines(_is_code)
            span = self._widen(change) if lines >= MIN_CONTROL_LINES else ()
            if span and not any(map(self._is_suspected, span)):
                yield self._build_case(span)

    def _is_suspected(self, change: MergedChange) -> bool:
        return change.commit in self._blamed or fixes.is_reverted(change, self._changes)

    def _widen(self, change: MergedChange) -> Sequence[MergedChange]:
        """Return the change and as many before it as `min_lines` needs, or none if they misfit."""
        start = self._changes.index(change)
        for end in range(start, len(self._changes)):
            lines = self._compare(self._changes[end].parent, change.commit).count_lines()
            if lines >= self.min_lines:
                fits = lines <= self.min_lines + MAX_CHANGED_LINES
                return self._changes[start : end + 1] if fits else ()
        return ()

    def _build_case(self, span: Sequence[MergedChange], *bugs: EscapedBug) -> Case:
        return Case(repository=self._name, base=span[-1].parent, head=span[0].commit, bugs=bugs)

    def _compare(self, before: str, after: str) -> Difference:
        return Difference(self.repository.git, before, after)

    @cached_property
    def _changes(self) -> list[MergedChange]:
        return list_merged_changes(self.repository, self.revision, self.last)

    @cached_property
    def _name(self) -> str:
        return name_repository(self.repository)


def _is_code(path: str) -> bool:
    return is_source(path) and find_runner_for_source(path) is not None
