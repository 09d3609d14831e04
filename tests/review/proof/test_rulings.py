"""What the verifier may and may not do to a claim whose test has been run."""

import pytest

from diffproof.agents.answers import ClaimRuling
from diffproof.domain.finding import Finding, Proof
from diffproof.review.findings.merge import absorb
from diffproof.review.findings.rulings import apply_ruling, apply_rulings


def finding(name="a", **fields):
    place = {"path": "a.py", "start_line": 1, "end_line": 1, "quote": "x"}
    usual = {"severity": "high", "category": "correctness", "standing": "quoted"}
    return Finding(id=name, title=name, body="", sources=(name,), **place | usual | fields)


def proof(passes_on):
    return Proof(contract="", test_path="test_a.py", test_code="assert x", passes_on=passes_on)


def ruling(action, index=0, **fields):
    return ClaimRuling(index=index, reasoning="I checked it.", action=action, **fields)


@pytest.mark.parametrize(
    ("passes_on", "said", "outcome", "why"),
    [
        ("base", ruling("keep"), "reproduced", None),
        ("base", ruling("drop"), "reproduced", None),
        ("base", ruling("keep", is_intended=True), "reproduced", None),
        ("base", ruling("drop", is_intended=True), "refuted", "intends this behaviour"),
        ("base", ruling("keep", test_is_unsound=True), "verified", "its test unsound"),
        ("base", ruling("drop", test_is_unsound=True), "refuted", "its test unsound"),
        (None, ruling("drop"), "verified", "no patch has made it pass"),
        ("change", ruling("keep"), "refuted", "its test passes"),
        ("change", ruling("keep", test_missed=" "), "refuted", "its test passes"),
        ("change", ruling("drop", test_missed="An empty list."), "refuted", "its test passes"),
        ("change", ruling("keep", test_missed="An empty list."), "verified", "An empty list"),
    ],
)
def test_a_ruling_beside_a_test(passes_on, said, outcome, why):
    judged = apply_ruling(finding(), said, proof(passes_on))
    assert (judged.reason or judged.standing) == outcome
    assert why in judged.why_unproved if why else judged.why_unproved is None


def test_the_verifier_rates_a_reproduced_claim():
    judged = apply_ruling(finding(), ruling("downgrade", severity="low"), proof("base"))
    assert (judged.standing, judged.severity) == ("reproduced", "low")


def test_no_ruling_clears_or_lowers_a_checks_finding():
    raised = finding(from_check=True, standing="verified")
    for said in (ruling("drop", is_intended=True), ruling("downgrade")):
        judged = apply_ruling(raised, said, proof("base"))
        assert (judged.is_open, judged.severity) == (True, "high")


def test_of_two_duplicates_the_reproduced_one_is_kept():
    claims = finding("a", severity="critical"), finding("b")
    rulings = {0: ruling("keep"), 1: ruling("drop", 1, duplicate_of=0)}
    [kept] = [f for f in apply_rulings(claims, rulings, {"b": proof("base")}) if f.is_open]
    assert (kept.id, kept.standing, kept.severity) == ("b", "reproduced", "critical")


def test_a_merge_in_one_place_keeps_the_test():
    reproduced = apply_ruling(finding("b", severity="medium"), ruling("keep"), proof("base"))
    kept, _ = absorb(finding("a", standing="verified"), reproduced)
    assert (kept.standing, kept.proof) == ("reproduced", reproduced.proof)
