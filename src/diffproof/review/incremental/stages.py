"""The stages that build on the last review. `review/pipeline.py` gives their order."""

import asyncio
from typing import cast

from diffproof.domain.finding import Finding
from diffproof.review.findings.verify import VerifierResult
from diffproof.review.incremental.environment import forget_outdated_attempts
from diffproof.review.incremental.learnings import apply_learnings
from diffproof.review.incremental.match import carry_over_check_findings, match_with_earlier
from diffproof.review.incremental.recheck import recheck, reuse_tests_of_check_findings
from diffproof.review.incremental.repeats import Repeats, find_repeats
from diffproof.review.state import ReviewRun, State, count_open, index_by_id


async def recheck_earlier_findings(run: ReviewRun, state: State) -> State:
    ctx, findings = run.ctx, list(state["findings"].values())
    if not (ctx.inputs.earlier or ctx.inputs.learnings):
        return State(rechecked=[], repeats=Repeats())
    ctx.tracker.start("recheck")
    earlier, reused = VerifierResult(), []
    if ctx.inputs.earlier:
        earlier = await recheck(ctx, run.suite)
        reused = await reuse_tests_of_check_findings(ctx, run.suite, findings)
    rechecked = await asyncio.to_thread(forget_outdated_attempts, ctx, earlier.findings)
    reused = await asyncio.to_thread(forget_outdated_attempts, ctx, reused)
    repeats = await asyncio.to_thread(find_repeats, ctx, findings, rechecked)
    ctx.tracker.finish("recheck", f"{count_open(rechecked)} still open")
    return State(
        findings=index_by_id(reused),
        rechecked=rechecked,
        repeats=repeats,
        runs={"recheck": earlier.runs},
        gaps={"recheck": earlier.gaps},
    )


async def recall_findings(run: ReviewRun, state: State) -> State:
    ctx, findings = run.ctx, list(state["findings"].values())
    if not (ctx.inputs.earlier or ctx.inputs.learnings):
        return State()
    ctx.tracker.start("recall")
    if ctx.inputs.earlier:
        tests, static_gaps = await run.wait_for_tests(), state["static_checks"].gaps
        earlier = [*state["rechecked"], *carry_over_check_findings(ctx, tests, static_gaps)]
        findings = match_with_earlier(findings, earlier)
    findings = await asyncio.to_thread(apply_learnings, ctx, findings)
    ctx.tracker.finish("recall", f"{count_open(findings)} open")
    # A new finding that matches an earlier one takes its id, and its own id is removed.
    updated = dict.fromkeys(state["findings"]) | index_by_id(findings)
    return State(findings=cast(dict[str, Finding], updated))
