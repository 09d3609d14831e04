"""The stages that prove findings and patch them. `review/pipeline.py` gives their order."""

import asyncio
from collections.abc import Collection, Iterable

from diffproof.domain.finding import Finding, Proof
from diffproof.domain.review import Gap
from diffproof.domain.text import count
from diffproof.domain.vocabulary import Standing
from diffproof.review.claims.tests import find_claim_with_a_test, run_imported_tests
from diffproof.review.findings.announce import announce_findings
from diffproof.review.findings.batches import build_batches
from diffproof.review.findings.merge import merge_survivors
from diffproof.review.findings.rank import rank_findings
from diffproof.review.findings.verify import awaits_the_verifier, verify
from diffproof.review.proof.asking import Asker
from diffproof.review.proof.claimed_bug import is_optional
from diffproof.review.proof.fix import fix_findings, select_fixable
from diffproof.review.proof.prove import (
    ProverResult,
    count_allowed_proofs,
    explain_untried,
    prove,
    select_provable,
)
from diffproof.review.state import ReviewRun, State, index_by_id


async def prove_claims(run: ReviewRun, state: State) -> State:
    ctx, asker, repeats = run.ctx, Asker(run.ctx), state["repeats"].need_no_test
    claims = [f for f in state["findings"].values() if f.is_open and not f.from_check]
    with_tests = [f for f in claims if find_claim_with_a_test(f) and f.id not in repeats]
    if with_tests:
        ctx.tracker.start("prove")
    imported = await run_imported_tests(ctx, run.suite, with_tests)
    proofs = {name: each for name, each in imported.items() if isinstance(each, Proof)}
    wanted = [
        finding
        for finding in select_provable(ctx, state["findings"].values())
        if finding.id not in repeats | proofs.keys()
        # A claim about the same lines may yet absorb a check's finding.
        and not (finding.from_check and any(map(finding.overlaps, claims)))
    ]
    result = ProverResult()
    limit = count_allowed_proofs(ctx)
    if is_asked := bool(ctx.runner and wanted and limit):
        assert run.suite
        if not with_tests:
            ctx.tracker.start("prove")
        units = state["plan"].units
        result = await prove(run.suite, wanted, limit, units, asker, "prove")
    if is_asked or with_tests:
        failing = sum(proof.passes_on != "change" for proof in (proofs | result.proofs).values())
        ctx.tracker.finish("prove", f"{failing} of {result.tried + len(with_tests)} fail")
    return _record("prove", result.unproved, asker) | State(
        proofs=proofs | result.proofs, proofs_tried=result.tried, imported_tests=imported
    )


async def follow_up(run: ReviewRun, state: State) -> State:
    """Prove and verify the findings that the first pass could not know of, which are usually none.

    The verifier may have raised a claim's severity. An earlier review may have left a finding
    untried, or tried it with other dependencies or settings.
    """
    ctx, asker, units, findings = run.ctx, Asker(run.ctx), state["plan"].units, state["findings"]
    # If the verifier has failed, the review is incomplete, and asking again would only cost more.
    due = [] if state["gaps"].get("verify") else list(findings.values())
    limit = count_allowed_proofs(ctx)
    room = limit - state["proofs_tried"]
    required = (finding for finding in due if not is_optional(finding, ctx.policy))
    if wanted := select_provable(ctx, required) if room > 0 else []:
        merged = index_by_id(merge_survivors(due, ctx.policy))
        wanted = [finding for finding in wanted if merged[finding.id].is_open]
    unverified = {finding.id for finding in due if awaits_the_verifier(finding, ctx.policy)}
    update = State()
    if wanted or unverified:
        ctx.tracker.start("follow-up")
        result = ProverResult()
        if run.suite:
            result = await prove(run.suite, wanted, room, units, asker, "follow-up")
        findings = findings | index_by_id(result.unproved)
        to_judge = (findings[name] for name in unverified | result.proofs.keys())
        verified = await verify(ctx, list(build_batches(ctx, to_judge, units)), result.proofs)
        findings = findings | index_by_id(verified.findings)
        update = _record("follow-up", (), asker)
        update["runs"]["follow-up"] += verified.runs
        update["gaps"]["follow-up"] += verified.gaps
        ctx.tracker.finish("follow-up", f"{result.tried} tried, {len(verified.findings)} judged")
    why = f"the policy allows {count(limit, 'proof')} in this review"
    if room > len(wanted):
        why = "it is minor, and was not among the defects that the prover was asked about"
    if room > 0 and state["gaps"].get("verify"):
        why = "the verifier failed, and it must read any test"
    explained = (explain_untried(ctx, finding, why) for finding in findings.values())
    return update | State(findings=index_by_id(explained))


async def patch_findings(run: ReviewRun, state: State) -> State:
    ctx, asker, findings = run.ctx, Asker(run.ctx), state["findings"]
    suite = run.suite if ctx.settings.fixes else None
    wanted = select_fixable(ctx, suite, findings.values()) if suite else []

    async def announce(patched: Collection[Finding]) -> None:
        done = index_by_id(patched)
        awaited = [finding.id for finding in wanted if finding.id not in done]
        await announce_findings(ctx, (findings | done).values(), awaited)

    await announce([])
    if not (suite and wanted):
        return State()
    ctx.tracker.start("fix")
    result = await fix_findings(suite, wanted, state["plan"].units, asker, announce)
    fixed = result.findings
    ctx.tracker.finish("fix", f"{sum(f.has_tested_fix for f in fixed)} of {len(fixed)} tested")
    # A patch can raise a finding's standing, and so its rank and whether it blocks.
    ranked = await asyncio.to_thread(rank_findings, ctx, (findings | index_by_id(fixed)).values())
    await announce_findings(ctx, ranked)
    return _record("fix", ranked, asker) | State(
        repair=result.repair, imported_patches=result.imported
    )


def _record(stage: str, findings: Iterable[Finding], asker: Asker) -> State:
    # Where only a proof can block, a model's outage must not pass for a failure to reproduce.
    needs_proof = asker.ctx.policy.block_standing is Standing.REPRODUCED
    gaps = [Gap(source=role, cause=cause) for role, cause in asker.failures.items()]
    return State(
        findings=index_by_id(findings),
        runs={stage: sorted(asker.runs, key=lambda run: run.unit)},
        gaps={stage: gaps if needs_proof else []},
    )
