"""Getting a tested patch for each finding that has a failing test."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial

from diffproof.agents.roles import FIXER
from diffproof.domain.finding import Evidence, Finding, Fix, Proof
from diffproof.domain.review import Repair
from diffproof.domain.unit import Unit
from diffproof.domain.vocabulary import Standing
from diffproof.review.context import ReviewContext
from diffproof.review.findings.rank import sort_by_importance
from diffproof.review.prepare.checks import diagnose_patch
from diffproof.review.prepare.suite_findings import REMOVED_TEST
from diffproof.review.proof.asking import Asker
from diffproof.review.proof.combine_patches import Candidate, combine_patches
from diffproof.review.proof.patch_loop import PatchLoop
from diffproof.review.proof.patch_states import Passed
from diffproof.review.proof.prove import build_suspicion
from diffproof.review.proof.verify_patch import PatchTester
from diffproof.testing.suite import Suite


def select_fixable(ctx: ReviewContext, findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings to fix, without those that an earlier review tried and failed to fix."""
    return [
        finding
        for finding in sort_by_importance(findings)
        if finding.is_open
        and finding.proof
        # A removed test no longer runs, so no run of the check could show that it is fixed.
        and REMOVED_TEST not in finding.rule_ids
        and (finding.severity.reaches(ctx.policy.prove_on) or not finding.from_check)
        and (
            _find_earlier_fixes(ctx, finding)
            or all(each.kind != "fix" for each in finding.evidence)
        )
    ]


def _find_earlier_fixes(ctx: ReviewContext, finding: Finding) -> list[Fix]:
    earlier = (each.finding for each in ctx.inputs.earlier.findings) if ctx.inputs.earlier else ()
    return [f.fix for f in earlier if f.id == finding.id and f.fix and f.fix.status == "tested"]


def build_patch_tester(ctx: ReviewContext, suite: Suite) -> PatchTester:
    return PatchTester(suite, partial(diagnose_patch, ctx))


async def fix_findings(
    ctx: ReviewContext, suite: Suite, findings: list[Finding], units: Sequence[Unit], ask: Asker
) -> tuple[list[Finding], Repair | None]:
    tester, advance = build_patch_tester(ctx, suite), ctx.tracker.counter("fix", len(findings))

    async def fix_one(finding: Finding, ready: Sequence[Fix] = ()) -> Finding:
        assert finding.proof
        try:
            for fix in (*_find_earlier_fixes(ctx, finding), *ready):
                if isinstance(event := await tester.verify(fix.patch, finding.proof), Passed):
                    detail = "A patch that was already written."
                    return _attach_fix(finding, event.fix, finding.proof, detail)
            claim = build_suspicion(finding, ctx, units)
            loop = await PatchLoop(claim, tester, ask, finding.proof).run()
        finally:
            advance()
        phases = " → ".join(loop.phases)
        if loop.fix and loop.proof:
            return _attach_fix(finding, loop.fix, loop.proof, f"{phases}.")
        detail = f"{phases}: {loop.why_not.rstrip('.')}."
        return finding.with_evidence(Evidence(kind="fix", source=FIXER, detail=detail))

    # Failures of the repository's own tests go last, because a patch for another finding often
    # fixes them too.
    written = [finding for finding in findings if finding.proof and finding.proof.test_code]
    results = list(await asyncio.gather(*map(fix_one, written)))
    for finding in (each for each in findings if each not in written):
        results.append(await fix_one(finding, [each.fix for each in _select_tested(results)]))
    tested = _select_tested(results)
    return results, await combine_patches(tester, tested) if tested else None


def _select_tested(findings: Iterable[Finding]) -> list[Candidate]:
    return [
        Candidate(f.id, f.title, f.fix, f.proof)
        for f in findings
        if f.fix and f.fix.status == "tested" and f.proof
    ]


def _attach_fix(finding: Finding, fix: Fix, proof: Proof, detail: str) -> Finding:
    evidence = [
        each.copy_with(proof=proof) if each.proof else each
        for each in finding.evidence
        if each.kind != "fix"
    ]
    evidence.append(Evidence(kind="fix", source=FIXER, detail=detail))
    return finding.copy_with(fix=fix, evidence=tuple(evidence), standing=Standing.REPRODUCED)
