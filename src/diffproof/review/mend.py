"""Getting a tested patch for each finding that has a failing test."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial

from diffproof.agents.fixer import FIXER
from diffproof.domain.finding import Evidence, Finding, Fix, Proof
from diffproof.domain.repair import Repair
from diffproof.domain.unit import Unit
from diffproof.domain.vocabulary import Standing
from diffproof.proof.fix import Fixing
from diffproof.proof.machine import Passed
from diffproof.proof.suite import Suite
from diffproof.proof.together import Tested, together
from diffproof.proof.verify import Verifier
from diffproof.review.asking import Asker
from diffproof.review.checks import diagnose_patch
from diffproof.review.job import Job
from diffproof.review.judge import ranked
from diffproof.review.prove import claim_of


def mendable(job: Job, findings: Iterable[Finding]) -> list[Finding]:
    failing = [f for f in ranked(findings) if f.is_open and f.proof]
    return [f for f in failing if f.severity.reaches(job.policy.prove_on) or not f.from_check]


def verifier_for(job: Job, suite: Suite) -> Verifier:
    return Verifier(suite, partial(diagnose_patch, job))


async def mend(
    job: Job, suite: Suite, findings: list[Finding], units: Sequence[Unit], ask: Asker
) -> tuple[list[Finding], Repair | None]:
    verifier, advance = verifier_for(job, suite), job.clock.counter("fix", len(findings))

    async def mend_one(finding: Finding, ready: Sequence[Fix] = ()) -> Finding:
        assert finding.proof
        try:
            for fix in ready:
                if isinstance(event := await verifier.verify(fix.patch, finding.proof), Passed):
                    return _mended(finding, event.fix, finding.proof, "Another finding's patch.")
            fixing = await Fixing(claim_of(finding, job, units), verifier, ask, finding.proof).run()
        finally:
            advance()
        trail = " → ".join(fixing.trail)
        if fixing.fix and fixing.proof:
            return _mended(finding, fixing.fix, fixing.proof, f"{trail}.")
        detail = f"{trail}: {fixing.why_not.rstrip('.')}."
        return finding.with_evidence(Evidence(kind="fix", source=FIXER, detail=detail))

    # The repository's own failures wait, as a patch for one of the others often mends them too.
    written = [finding for finding in findings if finding.proof and finding.proof.test_code]
    mended = list(await asyncio.gather(*map(mend_one, written)))
    for finding in (each for each in findings if each not in written):
        mended.append(await mend_one(finding, [each.fix for each in _tested(mended)]))
    tested = _tested(mended)
    return mended, await together(verifier, tested) if tested else None


def _tested(findings: Iterable[Finding]) -> list[Tested]:
    return [
        Tested(f.id, f.title, f.fix, f.proof)
        for f in findings
        if f.fix and f.fix.status == "tested" and f.proof
    ]


def _mended(finding: Finding, fix: Fix, proof: Proof, detail: str) -> Finding:
    evidence = [each.but(proof=proof) if each.proof else each for each in finding.evidence]
    evidence.append(Evidence(kind="fix", source=FIXER, detail=detail))
    return finding.but(fix=fix, evidence=tuple(evidence), standing=Standing.REPRODUCED)
