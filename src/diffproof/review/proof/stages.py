"""The stages that prove findings and patch them. `review/pipeline.py` gives their order."""

import asyncio

from diffproof.domain.finding import Finding
from diffproof.domain.review import Gap
from diffproof.domain.vocabulary import Standing
from diffproof.review.findings.rank import rank_findings
from diffproof.review.proof.asking import Asker
from diffproof.review.proof.fix import fix_findings, select_fixable
from diffproof.review.proof.prove import prove, select_provable
from diffproof.review.state import ReviewRun, State, index_by_id


async def prove_findings(run: ReviewRun, state: State) -> State:
    ctx, asker = run.ctx, Asker(run.ctx)
    if not (run.suite and (wanted := select_provable(ctx, state["findings"].values()))):
        return State()
    ctx.tracker.start("prove")
    findings = await prove(ctx, run.suite, wanted, state["plan"].units, asker)
    ctx.tracker.finish("prove", f"{sum(bool(f.proof) for f in findings)} of {len(findings)} fail")
    return await _rank_again("prove", state, findings, asker)


async def patch_findings(run: ReviewRun, state: State) -> State:
    ctx, asker = run.ctx, Asker(run.ctx)
    wanted = select_fixable(ctx, state["findings"].values())
    if not (ctx.settings.fixes and run.suite and wanted):
        return State()
    ctx.tracker.start("fix")
    findings, repair = await fix_findings(ctx, run.suite, wanted, state["plan"].units, asker)
    ctx.tracker.finish("fix", f"{len(repair.mends) if repair else 0} of {len(findings)} tested")
    return await _rank_again("fix", state, findings, asker) | State(repair=repair)


async def _rank_again(stage: str, state: State, changed: list[Finding], asker: Asker) -> State:
    """A proof or a patch alters a finding's standing, and so its rank and whether it blocks."""
    every = (state["findings"] | index_by_id(changed)).values()
    findings = await asyncio.to_thread(rank_findings, asker.ctx, every)
    # Where only a proof can block, a model's outage must not pass for a failure to reproduce.
    needs_proof = asker.ctx.policy.block_standing is Standing.REPRODUCED
    gaps = [Gap(source=role, cause=cause) for role, cause in asker.failures.items()]
    return State(
        findings=index_by_id(findings),
        runs={stage: sorted(asker.runs, key=lambda run: run.unit)},
        gaps={stage: gaps if needs_proof else []},
    )
