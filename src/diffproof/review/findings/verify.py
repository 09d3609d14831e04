"""Having a separate model judge each claim, with the result of its test if it has one."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from diffproof.agents.answers import Rulings, index_answers
from diffproof.agents.verifier import VERIFIER, build_verifier_task
from diffproof.domain.finding import Finding, Proof
from diffproof.domain.policy import Policy
from diffproof.domain.review import Gap, Run
from diffproof.domain.text import count
from diffproof.domain.vocabulary import Severity, Standing, Verification
from diffproof.review.context import ReviewContext
from diffproof.review.findings.batches import Batch, split_batch
from diffproof.review.findings.rulings import apply_rulings
from diffproof.review.proof.attempts import postpone_proof
from diffproof.review.retry import Retrier, RetryOutcome


@dataclass
class VerifierResult:
    findings: list[Finding] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


def awaits_the_verifier(finding: Finding, policy: Policy) -> bool:
    """Whether this is an unverified claim that the policy wants verified."""
    if not finding.is_open or finding.standing is not Standing.QUOTED:
        return False
    if policy.verification is Verification.SAMPLE:
        return finding.severity.reaches(policy.block_on) or finding.severity.reaches(Severity.HIGH)
    return policy.verification is Verification.FULL


async def verify(
    ctx: ReviewContext,
    work: Sequence[Batch],
    proofs: Mapping[str, Proof],
    advance: Callable[[], None] = lambda: None,
) -> VerifierResult:
    """`proofs` has the tests that were run, by finding. `advance` is called after each batch."""
    assert ctx.runner
    retrier = Retrier(
        ctx.runner,
        task_for=lambda b: build_verifier_task(b.findings, proofs, b.unit, ctx.assignment),
        split=split_batch,
    )

    async def verify_batch(batch: Batch) -> RetryOutcome[Batch, Rulings]:
        retried = await retrier.run(batch)
        advance()
        return retried

    def count_needed(findings: Sequence[Finding]) -> int:
        """A finding that is already verified needs a verdict only if no other standing blocks."""
        needs_proof = ctx.policy.block_standing is Standing.REPRODUCED
        return sum(needs_proof or each.standing is Standing.QUOTED for each in findings)

    verified, unjudged, unanswered = VerifierResult(), list[Finding](), 0
    for retried in await asyncio.gather(*map(verify_batch, work)):
        verified.runs += retried.runs
        for batch, cause in retried.failed:
            unjudged += batch.findings
            if count_needed(batch.findings):
                verified.gaps.append(Gap(source=VERIFIER, cause=cause))
        for batch, answer in retried.answered:
            # Of two verdicts on one claim, the one that keeps it counts.
            verdicts = sorted(answer.verdicts, key=lambda ruling: ruling.action == "drop")
            rulings = index_answers(verdicts, len(batch.findings))
            verified.findings += apply_rulings(batch.findings, rulings, proofs)
            passed_over = [each for n, each in enumerate(batch.findings) if n not in rulings]
            unjudged += passed_over
            unanswered += count_needed(passed_over)
    if unanswered:
        cause = f"it gave no verdict on {count(unanswered, 'finding')}"
        verified.gaps.append(Gap(source=VERIFIER, cause=cause))
    why = "the verifier gave no verdict on its test"
    verified.findings += [postpone_proof(each, why) for each in unjudged if each.id in proofs]
    return verified
