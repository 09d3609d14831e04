"""Running the tests that came with imported claims, under the rules for the prover's own."""

import asyncio
from collections.abc import Iterable, Mapping

from diffproof.domain.claims import ImportedClaim
from diffproof.domain.finding import Finding, Proof
from diffproof.domain.vocabulary import Reason
from diffproof.report.phrases import TEST_PASSES
from diffproof.review.context import ReviewContext
from diffproof.review.proof.attempts import attach_proof, mark_unproved, postpone_proof
from diffproof.review.proof.claimed_bug import build_claimed_bug
from diffproof.review.proof.judge_test import TestJudge
from diffproof.review.proof.patch_states import GaveUp, Rejected
from diffproof.testing.suite import Suite

TestOutcome = Proof | Rejected | GaveUp
_NO_TEST = "it came with no test, and there is no model to write one"


def find_claim_with_a_test(finding: Finding) -> ImportedClaim | None:
    """There is at most one before proving, since claims that each have a test are kept apart."""
    return next((claim for claim in finding.imported if claim.has_a_test), None)


async def run_imported_tests(
    ctx: ReviewContext, suite: Suite | None, findings: Iterable[Finding]
) -> dict[str, TestOutcome]:
    """Return the outcome of each finding's own test, by the finding's id."""
    tested = [(f, claim) for f in findings if (claim := find_claim_with_a_test(f))]
    files = [claim.test_code for _, claim in tested]

    async def judge(finding: Finding, claim: ImportedClaim) -> TestOutcome:
        if not suite:
            return GaveUp(ctx.why_no_sandbox, is_postponed=True)
        if not claim.test_code.strip():
            return Rejected("test_code is missing; it must hold the whole test file")
        bug = build_claimed_bug(finding, ctx)
        # A fault in a signature, or in code that was removed, can show without the body running.
        is_in_a_body = finding.side == "new" and finding.start_line in (bug.function or ())
        judge = TestJudge(
            bug,
            suite,
            shares_its_file=files.count(claim.test_code) > 1,
            must_fail_in_the_function=is_in_a_body,
        )
        return await judge.judge(claim.contract or claim.title, claim.test_path, claim.test_code)

    outcomes = await asyncio.gather(*(judge(finding, claim) for finding, claim in tested))
    return {finding.id: outcome for (finding, _), outcome in zip(tested, outcomes, strict=True)}


def judge_by_tests_alone(
    findings: Iterable[Finding], outcomes: Mapping[str, TestOutcome]
) -> list[Finding]:
    """With no model to read it, a test that counts decides its claim."""
    claims = (finding for finding in findings if finding.is_open and finding.imported)
    return [_apply_outcome(finding, outcomes.get(finding.id)) for finding in claims]


def _apply_outcome(finding: Finding, outcome: TestOutcome | None) -> Finding:
    match outcome:
        case Proof(passes_on="change"):
            return attach_proof(finding, outcome).withhold(Reason.REFUTED, TEST_PASSES)
        case Proof():
            return attach_proof(finding, outcome)
        case Rejected():
            return mark_unproved(finding, f"its test did not count: {outcome.objection}")
        case GaveUp():
            return postpone_proof(finding, outcome.why)
    return postpone_proof(finding, _NO_TEST)
