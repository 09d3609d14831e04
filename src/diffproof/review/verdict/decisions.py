"""Asking for the walkthrough, and for a decision's verdict. Each sees the whole change in brief."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from diffproof.agents.roles import build_decision_task, build_summary_task
from diffproof.agents.task import A, Task
from diffproof.domain.diagnostic import DeploymentFact
from diffproof.domain.finding import Finding
from diffproof.domain.paths import is_test
from diffproof.domain.review import CheckRun, Gap, Run, Team
from diffproof.domain.roles import PASSING, Decided, Decision
from diffproof.domain.secrets import mask
from diffproof.domain.text import format_spans, shorten
from diffproof.review.context import ReviewContext
from diffproof.review.findings.rank import sort_by_importance
from diffproof.review.prepare.change_map import Callers
from diffproof.review.retry import Retrier
from diffproof.review.verdict.overview import build_overview, choose_size

MIN_OVERVIEW_SIZE = 500
MAX_ITEMS = 30
MAX_ANSWER_LENGTH = 1200


@dataclass(frozen=True)
class Briefing:
    """The records that a decision is shown."""

    callers: Callers
    findings: Sequence[Finding]
    facts: Sequence[DeploymentFact]
    teams: Sequence[Team]
    decided: Sequence[Decided]
    checks: Sequence[CheckRun]


async def write_walkthrough(ctx: ReviewContext) -> tuple[str | None, list[Run], list[Gap]]:
    if ctx.inputs.earlier and ctx.inputs.earlier.walkthrough and ctx.is_a_small_push:
        return ctx.inputs.earlier.walkthrough, [], []
    files = ctx.triage.readable
    answer, runs, gaps = await _ask(
        ctx,
        lambda tokens: build_summary_task(build_overview(ctx, files, None, tokens)),
        choose_size(files, None),
    )
    return shorten(mask(answer.summary), MAX_ANSWER_LENGTH) if answer else None, runs, gaps


async def ask_for_decision(
    ctx: ReviewContext, key: str, decision: Decision, briefing: Briefing
) -> tuple[Decided | None, list[Run], list[Gap]]:
    """Ask for one decision. `key` names its agent and skill, as the last review stored them."""
    records, files, earlier = (
        dict(_list_records(ctx, briefing)),
        ctx.triage.readable,
        ctx.inputs.earlier,
    )
    if earlier and ctx.carried_over and (stored := earlier.decisions.get(key)):
        before = Decided(decision, stored.verdict, stored.confidence, stored.reasoning)
        if earlier.decided_on == f"{ctx.content} {ctx.digests.of_settings}":
            return before, [], []
        # Review only the new changes, unless the last verdict was not a confident pass. Otherwise a
        # small push could clear an earlier doubt.
        if before.verdict in PASSING and not before.is_unsure(ctx.policy.approval_threshold):
            files = ctx.unread
            heading = "Your verdict before this push, of which only the new part is shown"
            records[heading] = [f"{stored.verdict}. {stored.reasoning}"]
    # Files that affect deployment are shown first, so that a large change cannot crowd them out.
    first = [fact.path for fact in briefing.facts] if decision.gates_deployment else []
    answer, runs, gaps = await _ask(
        ctx,
        lambda tokens: build_decision_task(
            decision, build_overview(ctx, files, decision, tokens, first), records
        ),
        choose_size(files, decision),
    )
    if answer is None:
        return None, runs, gaps
    verdict = shorten(mask(answer.verdict), 40).lower()
    reasoning = shorten(mask(answer.reasoning), MAX_ANSWER_LENGTH)
    return Decided(decision, verdict, answer.confidence, reasoning), runs, gaps


async def _ask(
    ctx: ReviewContext, task_for: Callable[[int], Task[A]], size: int
) -> tuple[A | None, list[Run], list[Gap]]:
    """Ask with the full overview and, if that fails, again with a smaller one."""
    assert ctx.runner

    def smaller(tokens: int) -> list[int]:
        shrinks = tokens > MIN_OVERVIEW_SIZE and task_for(tokens // 4).text != task_for(tokens).text
        return [tokens // 4] if shrinks else []

    retried = await Retrier(ctx.runner, task_for, smaller).run(size)
    gaps = [Gap(source=task_for(tokens).role, cause=cause) for tokens, cause in retried.failed]
    return next((answer for _, answer in retried.answered), None), retried.runs, gaps


def _list_records(ctx: ReviewContext, briefing: Briefing) -> Iterator[tuple[str, list[str]]]:
    """Lists of plain statements, each under its heading."""
    standing = [finding for finding in sort_by_importance(briefing.findings) if finding.is_open]
    sections = {
        "Verdicts so far": [
            *(f"{t.id}: {t.verdict} ({t.confidence:.2f}). {t.reasoning}" for t in briefing.teams),
            *(f"{d.decision.name}: {d.verdict}. {d.reasoning}" for d in briefing.decided),
        ],
        "Findings": [
            f"{f.severity} {f.category}, {f.standing}, at {f.location}: {f.title}. {f.body}"
            if f.category == "testing"
            else f"{f.severity} {f.category}, {f.standing}, at {f.location}: {f.title}"
            for f in standing
        ],
        "The repository's checks, as run on the change": list(_describe_checks(briefing.checks)),
        "Tests (one may also reach code indirectly)": list(_describe_tests(ctx, briefing.callers)),
        "Deployment facts": [f"{fact.kind}, {fact.path}: {fact.detail}" for fact in briefing.facts],
    }
    for heading, items in sections.items():
        more = [f"and {len(items) - MAX_ITEMS} more"] if items[MAX_ITEMS:] else []
        yield heading, items[:MAX_ITEMS] + more


def _describe_checks(checks: Sequence[CheckRun]) -> Iterator[str]:
    for check in checks:
        yield f"{check.name}: {check.status}. {check.detail}".strip()
        if check.unexecuted == {}:
            yield f"{check.name} executes every changed line of Python."
        for path, lines in (check.unexecuted or {}).items():
            numbers = format_spans(lines)
            yield f"No test of {check.name} executes these changed lines of {path}: {numbers}."


def _describe_tests(ctx: ReviewContext, of_changes: Callers) -> Iterator[str]:
    yield from (f"{file.path} is {file.status}" for file in ctx.change.files if is_test(file.path))
    for symbol, callers in of_changes.items():
        tests = sorted({hit.path for hit in callers if is_test(hit.path) and not hit.repository})
        if symbol.definition.is_function:
            named = ", ".join(tests[:3]) or "no test"
            yield f"{symbol.definition.symbol} is called directly by {named}"
