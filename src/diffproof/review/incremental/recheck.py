"""Checking each finding of the last review again: by its test, or else by the verifier."""

import asyncio
from collections.abc import Collection, Mapping, Sequence

from diffproof.agents.verifier import VERIFIER, Recheck, build_recheck_task, select_usable_rechecks
from diffproof.domain.finding import Evidence, Finding
from diffproof.domain.review import Gap
from diffproof.domain.secrets import mask
from diffproof.domain.text import count, shorten
from diffproof.domain.unit import Excerpt, Unit
from diffproof.domain.vocabulary import Reason
from diffproof.review.context import ReviewContext
from diffproof.review.findings.batches import Batch, build_excerpts_around, divide, split_batch
from diffproof.review.findings.verify import VerifierResult
from diffproof.review.incremental.carry_over import carry_over, is_out_of_sight
from diffproof.review.incremental.match import pair_with_earlier
from diffproof.review.incremental.relocate import REWRITTEN, mark_rewritten, move_to_nearest_change
from diffproof.review.incremental.rewrites import Rewrites
from diffproof.review.incremental.sites import split_by_site
from diffproof.review.prepare.excerpts import build_excerpt, count_excerpt_tokens
from diffproof.review.proof.attempts import has_been_tried
from diffproof.review.proof.judge_test import build_test_command, can_be_run
from diffproof.review.retry import Retrier
from diffproof.testing.suite import Suite

_PUSHED_TOKENS = 6000
MAX_REASONING_LENGTH = 600


async def recheck(ctx: ReviewContext, suite: Suite | None) -> VerifierResult:
    """Check the models' earlier findings again, site by site.

    Findings from checks are left to those checks, which run again on every review.
    """
    earlier = ctx.inputs.earlier
    assert earlier
    ours = {
        part.finding.id: part
        for each in earlier.findings
        if not each.finding.from_check
        for part in split_by_site(each)
    }
    rewrites = Rewrites(ctx)
    carried = await asyncio.to_thread(lambda: [carry_over(p, rewrites) for p in ours.values()])
    was_complete = earlier.decided_on.startswith(ctx.content)
    if earlier.content == ctx.content and was_complete and not ctx.unread:
        return VerifierResult(carried)
    tested = await asyncio.gather(*(_rerun_test(finding, ctx, suite) for finding in carried))
    result = VerifierResult(
        [after or before for before, after in zip(carried, tested, strict=True)]
    )
    unsure = [
        finding
        for finding, by_its_test in zip(carried, tested, strict=True)
        if not by_its_test and _is_worth_asking(finding, ours[finding.id].finding, ctx)
    ]
    first_quotes = {
        finding.id: quote
        for finding in unsure
        if REWRITTEN in finding.evidence
        and (quote := ours[finding.id].first_quote or ours[finding.id].finding.quote)
    }
    if ctx.runner and unsure:
        await _ask_the_verifier(ctx, unsure, first_quotes, result)
    return result


async def reuse_tests_of_check_findings(
    ctx: ReviewContext, suite: Suite | None, findings: Collection[Finding]
) -> list[Finding]:
    """Give a check's findings, which are raised anew by every review, the last review's tests."""
    assert ctx.inputs.earlier
    stored = (each.finding for each in ctx.inputs.earlier.findings)
    tried = [finding for finding in stored if finding.from_check and has_been_tried(finding)]
    reused = []
    for old, new, _ in pair_with_earlier(findings, tried):
        attempts = (each for each in old.evidence if each.kind in ("test", "fix"))
        finding = new.with_evidence(*attempts).copy_with(
            standing=old.standing, why_unproved=old.why_unproved
        )
        if finding.proof and finding.proof.passes_on:
            rerun = await _rerun_test(finding, ctx, suite)
            if not (rerun and rerun.is_open):
                continue
        reused.append(finding)
    return reused


def _is_worth_asking(finding: Finding, before: Finding, ctx: ReviewContext) -> bool:
    """A finding that the reader was not told of is worth a call only if its code changed."""
    was_shown = before.is_listed or before.reason in (None, Reason.OVER_CAP)
    is_due = was_shown or finding.quote != before.quote
    return finding.is_open and is_due and not is_out_of_sight(finding, ctx)


async def _rerun_test(finding: Finding, ctx: ReviewContext, suite: Suite | None) -> Finding | None:
    """Run the finding's test again. Return None if it has none, or the run is inconclusive."""
    proof = finding.proof
    if not (suite and proof and proof.test_code and can_be_run(proof, suite)):
        return None
    result = await suite.test_executor.run(suite.tree.oid, build_test_command(proof, suite))
    if result.is_ok and result.passes(proof.tests):
        rest = finding.copy_with(evidence=tuple(e for e in finding.evidence if e.proof != proof))
        if rest.proof:  # The test of a duplicate may still fail.
            return await _rerun_test(rest, ctx, suite)
        return finding.withhold(Reason.FIXED, "its test passes now")
    if not proof.passes_on:  # It has never passed, so it may be a test that nothing can pass.
        return None
    if not result.failures or any(each.kind == "broken" for each in result.failures.values()):
        return None
    if finding.is_open or not ctx.change.files:
        return finding
    unplaced = finding.copy_with(quote="", reason=None, reason_detail=None)
    return mark_rewritten(move_to_nearest_change(finding, ctx) or unplaced)


async def _ask_the_verifier(
    ctx: ReviewContext,
    unsure: Sequence[Finding],
    first_quotes: Mapping[str, str],
    result: VerifierResult,
) -> None:
    assert ctx.runner
    retrier = Retrier(
        ctx.runner,
        task_for=lambda batch: build_recheck_task(
            batch.findings, first_quotes, batch.unit, ctx.assignment
        ),
        split=split_batch,
    )
    batches = [
        Batch(Unit(f"earlier-{n}", _build_excerpts(ctx, group)), group)
        for n, group in enumerate(divide(unsure), 1)
    ]
    fixed, unanswered = {}, 0
    for retried in await asyncio.gather(*map(retrier.run, batches)):
        result.runs += retried.runs
        result.gaps += [Gap(source=VERIFIER, cause=cause) for _, cause in retried.failed]
        for batch, answer in retried.answered:
            rulings = select_usable_rechecks(answer, batch.findings, ctx.change)
            unanswered += len(batch.findings) - len(rulings)
            for index, ruling in rulings.items():
                if ruling.action == "drop":
                    fixed[batch.findings[index].id] = _close(batch.findings[index], ruling)
    if unanswered:
        findings = count(unanswered, "earlier finding")
        cause = f"on {findings}, it gave no verdict or did not say where the fix is"
        result.gaps.append(Gap(source=VERIFIER, cause=cause))
    result.findings = [fixed.get(finding.id, finding) for finding in result.findings]


def _close(finding: Finding, ruling: Recheck) -> Finding:
    where = f"{ruling.fixed_in}: " if ruling.fixed_in else ""
    why = shorten(mask(where + ruling.reasoning), MAX_REASONING_LENGTH)
    said = Evidence(kind="verifier", source=VERIFIER, detail=f"fixed: {why}")
    return finding.with_evidence(said).withhold(Reason.FIXED, why)


def _build_excerpts(ctx: ReviewContext, findings: Sequence[Finding]) -> tuple[Excerpt, ...]:
    """The code around each finding, and what the push changed, since a fix may be there."""
    pushed, room = {}, _PUSHED_TOKENS
    for excerpt in map(build_excerpt, ctx.unread):
        if count_excerpt_tokens(excerpt) <= room:
            pushed[excerpt.path], room = excerpt, room - count_excerpt_tokens(excerpt)
    own = build_excerpts_around(ctx, (each for each in findings if each.path not in pushed))
    return (*own, *pushed.values())
