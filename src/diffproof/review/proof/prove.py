"""Reproducing the most severe findings, and showing each test to the verifier."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace

from diffproof.agents.roles import PROVER
from diffproof.agents.verifier import build_test_review_task, index_rulings
from diffproof.checks.analysers.registry import list_unprovable_checks
from diffproof.codegraph.extract import parse_facts
from diffproof.domain.finding import Evidence, Finding, Proof
from diffproof.domain.unit import Unit
from diffproof.domain.vocabulary import Category, Standing
from diffproof.review.context import ReviewContext
from diffproof.review.findings.rank import sort_by_importance
from diffproof.review.findings.verify import apply_ruling
from diffproof.review.proof.asking import Asker, ModelUnavailable
from diffproof.review.proof.reproduce import Suspicion, reproduce
from diffproof.testing.suite import Suite


def select_provable(ctx: ReviewContext, findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings to prove. Models' claims go first, as static findings need proof less."""
    wanted = [
        finding
        for finding in sort_by_importance(findings)
        if finding.is_open
        and finding.standing is Standing.VERIFIED
        and finding.severity.reaches(ctx.policy.prove_on)
        and finding.category is not Category.TESTING
        and finding.sources[0] not in list_unprovable_checks()
        # A finding that has test evidence was already tried by an earlier review.
        and not any(each.kind == "test" for each in finding.evidence)
    ]
    return sorted(wanted, key=lambda finding: finding.from_check)[: ctx.policy.max_proofs]


def find_unit(finding: Finding, units: Sequence[Unit]) -> Unit:
    """Return the finding's unit, narrowed to the finding's file if the unit includes that file."""
    ranked = sorted(units, key=lambda u: (finding.path not in u.paths, u.id != finding.unit))
    if not ranked:
        return Unit(finding.id, ())
    excerpts = tuple(each for each in ranked[0].excerpts if each.path == finding.path)
    return replace(ranked[0], excerpts=excerpts or ranked[0].excerpts, reported=(), hints=())


def build_suspicion(finding: Finding, ctx: ReviewContext, units: Sequence[Unit]) -> Suspicion:
    file, line = ctx.file(finding.path), finding.anchor_line or 1
    around = parse_facts(file.path, file.new.data).around(line) if file else []
    bodies = [range(d.header_end + 1, d.end + 1) for d in around if d.is_function]
    context = ctx.assignment.context(find_unit(finding, units))
    body = f"{finding.body}\nThe code at fault:\n{finding.quote}"
    if finding.sites:
        body += "\nThe same fault is also at " + ", ".join(site.location for site in finding.sites)
    return Suspicion(
        finding.id, finding.title, body, context, finding.path, line, next(iter(bodies), None)
    )


async def prove(
    ctx: ReviewContext, suite: Suite, findings: list[Finding], units: Sequence[Unit], ask: Asker
) -> list[Finding]:
    advance = ctx.tracker.counter("prove", len(findings))

    async def prove_one(finding: Finding) -> Finding:
        try:
            attempted = await reproduce(build_suspicion(finding, ctx, units), suite, ask)
            if proof := attempted.proof or (None if finding.from_check else attempted.counter):
                return await _verify_with_test(finding, proof, ctx, find_unit(finding, units), ask)
            return _mark_unproven(finding, attempted.why_not)
        except ModelUnavailable as failure:
            return _mark_unproven(finding, str(failure))
        finally:
            advance()

    return list(await asyncio.gather(*map(prove_one, findings)))


async def _verify_with_test(
    finding: Finding, proof: Proof, ctx: ReviewContext, unit: Unit, ask: Asker
) -> Finding:
    answer = await ask(build_test_review_task(finding, proof, unit, ctx.assignment))
    ruling = index_rulings(answer.verdicts, 1).get(0)
    if ruling is None:
        return _mark_unproven(finding, "the verifier gave no verdict on the test")
    if proof.passes_on != "change" and (ruling.test_is_unsound or ruling.action == "drop"):
        updated = _mark_unproven(finding, "the verifier did not accept the test")
    else:
        evidence = Evidence(kind="test", source=PROVER, detail=_describe_runs(proof), proof=proof)
        updated = finding.with_evidence(evidence)
    # A model's ruling cannot dismiss a finding that a static check raised.
    updated = updated if finding.from_check else apply_ruling(updated, ruling)
    is_proven = updated.is_open and updated.proof and proof.passes_on == "base"
    return updated.copy_with(standing=Standing.REPRODUCED) if is_proven else updated


def _describe_runs(proof: Proof) -> str:
    if proof.passes_on == "change":
        return "A test written to reproduce it passes on the change."
    if proof.passes_on == "base":
        return "It fails twice on the change, and passes on the base."
    return "It fails twice on the change; the base cannot run it."


def _mark_unproven(finding: Finding, why: str) -> Finding:
    detail = f"Not reproduced: {why.rstrip('.')}."
    return finding.with_evidence(Evidence(kind="test", source=PROVER, detail=detail))
