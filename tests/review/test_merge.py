"""What survives when two records of one fault become one."""

import pytest

from diffproof.agents.answers import ClaimRuling
from diffproof.domain.finding import Finding, Site
from diffproof.domain.policy import Policy
from diffproof.domain.vocabulary import Reason, Severity, Standing
from diffproof.review.findings.merge import (
    absorb,
    merge_claims,
    merge_survivors,
    restore_merged_checks,
)
from diffproof.review.findings.rulings import apply_rulings
from diffproof.review.incremental.match import match_with_earlier


def site(path):
    return Site(path=path, start_line=1, end_line=1)


def finding(name, severity="high", standing="verified", path="a.py", **fields):
    return Finding(
        **site(path).model_dump(),
        id=name,
        title="The total skips an item",
        body="The slice drops the last price.",
        quote="items[:-1]",
        severity=severity,
        category="correctness",
        standing=standing,
        sources=(name,),
        **fields,
    )


@pytest.mark.parametrize(
    ("suggestions", "role", "left"),
    [
        (("items", "  items\n"), "b", 1),
        (("items", "items"), "a", 2),
        (("items", "list(items)"), "b", 2),
        ((None, None), "b", 2),
    ],
)
def test_two_roles_that_suggest_one_edit_make_one_claim(suggestions, role, left):
    first, second = (finding(name, suggestion=s) for name, s in zip("ab", suggestions, strict=True))
    second = second.copy_with(title="Goods go unpaid", body="A thief gains.", sources=(role,))
    assert sum(each.is_open for each in merge_claims([first, second])) == left


@pytest.mark.parametrize(
    ("needed", "severity", "kept"),
    [(Standing.VERIFIED, "medium", "verified"), (Standing.REPRODUCED, "high", "proven")],
)
def test_merging_never_lifts_a_block(needed, severity, kept):
    policy = Policy(block_standing=needed)
    pair = [finding("proven", severity, "reproduced"), finding("verified", "critical")]
    assert {f.id for f in merge_survivors(pair, policy) if policy.blocks(f)} == {kept}


@pytest.mark.parametrize(
    ("ruling", "released"),
    [({}, []), ({"reason": Reason.REFUTED}, ["ruff"]), ({"severity": Severity.LOW}, ["ruff"])],
)
def test_a_checks_finding_outlives_the_claim_that_absorbed_it(ruling, released):
    claim, check = absorb(finding("claim"), finding("ruff", from_check=True))
    assert [
        f.id for f in restore_merged_checks([claim.copy_with(**ruling), check]) if f.is_open
    ] == released


def test_a_chain_of_duplicates_is_one_finding():
    claims = tuple(finding(name, standing="quoted") for name in "abc")
    rulings = {
        0: ClaimRuling(index=0, reasoning="", action="keep"),
        1: ClaimRuling(index=1, reasoning="", action="drop", duplicate_of=0),
        2: ClaimRuling(index=2, reasoning="", action="drop", duplicate_of=1),
    }
    assert [f.sources for f in apply_rulings(claims, rulings, {}) if f.is_open] == [("a", "b", "c")]


@pytest.mark.parametrize(("first", "second"), [("a.py", "c.py"), ("c.py", "a.py")])
def test_an_earlier_finding_takes_in_a_new_site(first, second):
    earlier = [finding("old", path="b.py"), finding("old.1")]
    [kept] = match_with_earlier([finding("new", path=first, sites=(site(second),))], earlier)
    assert (kept.id, kept.path, kept.sites) == ("old", "b.py", (site("a.py"), site("c.py")))


@pytest.mark.parametrize(("standing", "severity"), [("quoted", "medium"), ("verified", "high")])
def test_only_a_verified_claim_makes_an_earlier_finding_graver(standing, severity):
    [kept] = match_with_earlier(
        [finding("new", "high", standing)], [finding("old", "medium", "reproduced")]
    )
    assert (kept.severity, kept.standing) == (severity, "reproduced")


def test_findings_of_one_test_check_are_told_apart_by_all_their_rule_ids():
    def from_tests(name, *rule_ids):
        return finding(name, from_check=True, rule_ids=rule_ids).copy_with(sources=("tests",))

    earlier = [from_tests("broken", "pytest"), from_tests("skipped", "pytest", "removed-test")]
    earlier = [each.withhold(Reason.FIXED, "") for each in earlier]
    result = match_with_earlier([from_tests("new", "pytest", "removed-test")], earlier)
    assert {f.id: f.is_open for f in result} == {"broken": False, "skipped": True}
