"""Recording on a finding how the attempts to prove it and to patch it ended."""

from diffproof.agents.roles import FIXER, PROVER
from diffproof.domain.finding import Evidence, Finding, Fix, Proof
from diffproof.domain.text import shorten
from diffproof.domain.vocabulary import Standing
from diffproof.review.proof.patch_states import PatchPhase

MAX_WHY_LENGTH = 200
MAX_DETAIL_LENGTH = 800
_POSTPONED = "diffproof"
"""The source of the evidence that an attempt could not be made, so that the next review tries."""


def has_been_tried(finding: Finding) -> bool:
    return any(each.kind == "test" for each in finding.evidence)


def has_failed_to_patch(finding: Finding) -> bool:
    return any(map(_is_a_failed_patch, finding.evidence))


def _is_a_failed_patch(evidence: Evidence) -> bool:
    """The finding's `fix` cannot tell, as a pull request's comment may lack the room to keep it."""
    return evidence.kind == "fix" and PatchPhase.FAILED in evidence.detail


def attach_proof(finding: Finding, proof: Proof) -> Finding:
    """Record a test that the verifier has read."""
    why = None
    if proof.passes_on == "base":
        detail = "It fails twice on the change, and passes on the base."
        finding = finding.copy_with(standing=Standing.REPRODUCED)
    elif proof.passes_on == "change":
        detail, why = "A test written to reproduce it passes on the change.", "its test passes"
    else:
        detail = "It fails twice on the change; the base cannot run it."
        why = "its test fails, but the base cannot run it and no patch has made it pass"
    evidence = Evidence(kind="test", source=PROVER, detail=detail, proof=proof)
    return finding.with_evidence(evidence).copy_with(why_unproved=why)


def mark_unproved(finding: Finding, why: str, passing_test: Proof | None = None) -> Finding:
    """Record an attempt that failed. It is made again only if the tests' environment changes."""
    return _record_no_proof(finding, why, PROVER, passing_test)


def postpone_proof(finding: Finding, why: str) -> Finding:
    """Record that no attempt could be finished, as when a model or a test runner is missing."""
    return _record_no_proof(finding, why, _POSTPONED, None)


def _record_no_proof(finding: Finding, why: str, source: str, proof: Proof | None) -> Finding:
    why = why.rstrip(".")
    detail = f"Not reproduced: {shorten(why, MAX_DETAIL_LENGTH)}."
    evidence = Evidence(kind="test", source=source, detail=detail, proof=proof)
    return finding.with_evidence(evidence).copy_with(why_unproved=shorten(why, MAX_WHY_LENGTH))


def attach_fix(finding: Finding, fix: Fix, proof: Proof, detail: str) -> Finding:
    """Record a tested patch. `proof` replaces the finding's test, which is now known to pass."""
    evidence = [
        each.copy_with(proof=proof) if each.proof and each.proof == finding.proof else each
        for each in finding.evidence
        if each.kind != "fix"
    ]
    evidence.append(Evidence(kind="fix", source=FIXER, detail=detail))
    return finding.copy_with(
        fix=fix, evidence=tuple(evidence), standing=Standing.REPRODUCED, why_unproved=None
    )


def mark_unfixed(finding: Finding, detail: str, *, is_postponed: bool) -> Finding:
    evidence = [each for each in finding.evidence if each.kind != "fix"]
    source = _POSTPONED if is_postponed else FIXER
    evidence.append(Evidence(kind="fix", source=source, detail=detail))
    return finding.copy_with(evidence=tuple(evidence))


def forget_failed_attempts(finding: Finding, *, is_same_environment: bool) -> Finding:
    """Remove the records that would keep a new review from making a worthwhile attempt.

    The record of a tested patch goes too, because each review tests the patch again.
    """

    def still_holds(each: Evidence) -> bool:
        if each.kind not in ("test", "fix") or each.proof in finding.proofs:
            return True
        is_a_failure = each.kind == "test" or _is_a_failed_patch(each)
        return is_a_failure and is_same_environment and each.source != _POSTPONED

    finding = finding.copy_with(evidence=tuple(filter(still_holds, finding.evidence)))
    return finding if has_been_tried(finding) else finding.copy_with(why_unproved=None)
