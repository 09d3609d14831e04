"""What the verifier's rulings do to findings. A test's result limits what a ruling can do."""

from collections.abc import Iterable, Mapping, Sequence

from diffproof.agents.answers import ClaimRuling
from diffproof.agents.verifier import VERIFIER
from diffproof.domain.finding import Evidence, Finding, Proof
from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten
from diffproof.domain.vocabulary import Reason, Standing
from diffproof.review.findings.merge import absorb
from diffproof.review.proof.attempts import attach_proof, mark_unproved

MAX_REASONING_LENGTH = 1500


def apply_rulings(
    findings: Sequence[Finding], rulings: Mapping[int, ClaimRuling], proofs: Mapping[str, Proof]
) -> Iterable[Finding]:
    """Return the findings that have a ruling, with their duplicates merged."""

    def judge(index: int, ruling: ClaimRuling) -> Finding:
        return apply_ruling(findings[index], ruling, proofs.get(findings[index].id))

    judged = {index: judge(index, ruling) for index, ruling in sorted(rulings.items())}
    absorbed_by: dict[int, int] = {}
    for index, ruling in sorted(rulings.items()):
        original = ruling.duplicate_of
        while original in absorbed_by:
            original = absorbed_by[original]
        if original is None or original == index or original not in judged or index in absorbed_by:
            continue
        # A check's finding is merged later, by rules in which no model has a say.
        if not judged[original].is_open or judged[original].from_check or judged[index].from_check:
            continue
        # A claim that is dropped as the duplicate of an open one has not been refuted.
        if not judged[index].is_open:
            judged[index] = judge(index, ruling.model_copy(update={"action": "keep"}))
        if not judged[index].is_open:
            continue
        kept, merged = sorted((original, index), key=lambda n: _rank_proof(judged[n]), reverse=True)
        severity = max(judged[kept].severity, judged[merged].severity, key=lambda each: each.rank)
        judged[kept], judged[merged] = absorb(
            judged[kept].copy_with(severity=severity), judged[merged]
        )
        absorbed_by[merged] = kept
    return judged.values()


def _rank_proof(finding: Finding) -> tuple[bool, bool]:
    return finding.standing is Standing.REPRODUCED, bool(finding.proof)


def apply_ruling(finding: Finding, ruling: ClaimRuling, proof: Proof | None) -> Finding:
    if not proof:
        return _apply_action(finding, ruling)
    if proof.passes_on == "change":
        return _judge_with_a_passing_test(finding, ruling, proof)
    return _judge_with_a_failing_test(finding, ruling, proof)


def _judge_with_a_passing_test(finding: Finding, ruling: ClaimRuling, proof: Proof) -> Finding:
    """The test refutes the claim, unless the verifier says what the test missed."""
    missed = (ruling.test_missed or "").strip() or (ruling.test_is_unsound and ruling.reasoning)
    if missed and ruling.action != "drop":
        finding = mark_unproved(finding, f"its test passes, but missed this: {mask(missed)}", proof)
        return _apply_action(finding, ruling)
    why = "A test written to reproduce it passes on the change."
    if ruling.action == "drop":
        why = f"{why} {ruling.reasoning}"
    dropped = ruling.model_copy(update={"action": "drop", "reasoning": why})
    return _apply_action(attach_proof(finding, proof), dropped)


def _judge_with_a_failing_test(finding: Finding, ruling: ClaimRuling, proof: Proof) -> Finding:
    """The claim can be dropped only if its test is unsound, or the behaviour is intended."""
    if ruling.test_is_unsound:
        return _apply_action(mark_unproved(finding, "the verifier found its test unsound"), ruling)
    if ruling.action == "drop" and ruling.is_intended:
        why = "the verifier found that the change intends this behaviour"
        return _apply_action(mark_unproved(finding, why), ruling)
    if ruling.action == "drop":
        why = f"Its test fails, which outweighs this argument against it: {ruling.reasoning}"
        ruling = ruling.model_copy(update={"action": "keep", "reasoning": why})
    return attach_proof(_apply_action(finding, ruling), proof)


def _apply_action(finding: Finding, ruling: ClaimRuling) -> Finding:
    if finding.from_check:  # A model cannot dismiss or lower what a check has raised.
        return finding
    reasoning = shorten(mask(ruling.reasoning), MAX_REASONING_LENGTH)
    detail = f"{ruling.action}: {reasoning}"
    finding = finding.with_evidence(Evidence(kind="verifier", source=VERIFIER, detail=detail))
    if ruling.action == "drop":
        return finding.withhold(Reason.REFUTED, reasoning)
    step = {"keep": 0, "downgrade": -1, "upgrade": 1}[ruling.action]
    named = ruling.severity
    goes_that_way = named and (named.rank - finding.severity.rank) * step > 0
    return finding.copy_with(
        standing=Standing.VERIFIED,
        severity=named if goes_that_way else finding.severity.shifted(step),
        suggestion=None if ruling.fix_is_wrong else finding.suggestion,
    )
