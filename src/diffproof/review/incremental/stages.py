"""The stage that builds on the last review. `review/pipeline.py` gives its place."""

import asyncio
from typing import cast

from diffproof.domain.finding import Finding
from diffproof.domain.vocabulary import Standing
from diffproof.review.findings.verify import VerifierResult, build_batches, verify
from diffproof.review.incremental.learnings import apply_learnings
from diffproof.review.incremental.match import carry_over_check_findings, match_with_earlier
from diffproof.review.incremental.recheck import recheck
from diffproof.review.state import ReviewRun, State, count_open, index_by_id


async def recall_findings(run: ReviewRun, state: State) -> State:
    ctx, findings = run.ctx, list(state["findings"].values())
    if not (ctx.inputs.earlier or ctx.inputs.learnings):
        return State()
    ctx.tracker.start("recall")
    earlier = VerifierResult()
    if ctx.inputs.earlier:
        earlier = await recheck(ctx, run.suite)
        tests, static_gaps = await run.wait_for_tests(), state["static_checks"].gaps
        earlier.findings += carry_over_check_findings(ctx, tests, static_gaps)
        findings = match_with_earlier(findings, earlier.findings)
    findings = await asyncio.to_thread(apply_learnings, ctx, findings)
    late = await _verify_carried_claims(run, state, findings)
    ctx.tracker.finish("recall", f"{count_open(earlier.findings)} still open")
    # A new finding that matches an earlier one takes its id, and its own id is removed.
    updated = dict.fromkeys(state["findings"]) | index_by_id([*findings, *late.findings])
    return State(
        findings=cast(dict[str, Finding], updated),
        runs={"recall": earlier.runs + late.runs},
        gaps={"recall": earlier.gaps + late.gaps},
    )


async def _verify_carried_claims(
    run: ReviewRun, state: State, findings: list[Finding]
) -> VerifierResult:
    """Verify the findings that the last review left unverified under a laxer policy."""
    already_tried = {f.id for f in state["findings"].values() if f.standing is Standing.QUOTED}
    carried = (finding for finding in findings if finding.id not in already_tried)
    batches = list(build_batches(carried, state["plan"].units, run.ctx.policy))
    return await verify(run.ctx, batches) if batches else VerifierResult()
