"""Merging, verifying, judging and gating, from the claims to the exit code."""

import pytest

from tests.support.repo import numbered
from tests.support.samples import CART, FLAWED_CART, cart_claim
from tests.support.server import Error, claim, findings, verdicts

pytestmark = pytest.mark.smoke


def under(policy, repo):
    return repo.change(
        {"cart.py": CART, ".diffproof.toml": f"[review]\n{policy}"}, {"cart.py": FLAWED_CART}
    )


def reasons(review):
    return [finding["reason"] for finding in review["withheld"]]


def test_a_verified_high_finding_blocks(cart, model, review):
    model.says(correctness=[cart_claim(confidence=0.6)])
    result = review()
    [finding] = result["findings"]
    assert (result["verdict"], result["exit"]) == ("request-changes", 1)
    assert (finding["standing"], finding["model_confidence"]) == ("verified", 0.6)
    assert finding["confidence"] > 0.75
    assert [e["kind"] for e in finding["evidence"]] == ["quote", "reasoning", "verifier"]
    assert result["teams"][0]["verdict"] == "needs-changes"


@pytest.mark.parametrize(
    ("claimed", "ruling", "severities", "verdict"),
    [
        ("high", "drop", [], "approve"),
        ("high", "downgrade", ["medium"], "comment"),
        ("high", {"action": "downgrade", "severity": "low"}, [], "approve"),
        ("high", {"action": "downgrade", "severity": "critical"}, ["medium"], "comment"),
        ("high", {"action": "keep", "severity": "low"}, ["high"], "request-changes"),
        ("medium", "upgrade", ["high"], "request-changes"),
    ],
)
def test_the_verifiers_actions(cart, model, review, claimed, ruling, severities, verdict):
    model.says(correctness=[cart_claim(severity=claimed)], verifier=verdicts(ruling))
    result = review()
    assert [finding["severity"] for finding in result["findings"]] == severities
    assert (result["verdict"], len(result["findings"] + result["withheld"])) == (verdict, 1)


@pytest.mark.parametrize(
    "answer", [verdicts(), verdicts({"index": 7}), verdicts({"index": -1}), Error(500)]
)
def test_a_candidate_with_no_verdict_stays_quoted(cart, model, review, answer):
    model.says(correctness=[cart_claim()], verifier=answer)
    result = review()
    assert [finding["standing"] for finding in result["findings"]] == ["quoted"]
    assert (result["verdict"], result["exit"]) == ("incomplete", 3)

    model.says()
    assert review()["verdict"] == "request-changes"


def test_one_fault_in_three_roles_words_is_one_finding(cart, model, review):
    model.says(
        correctness=[cart_claim(title="Total skips the last item", body="The slice drops the last item, so totals are too low.")],
        security=[cart_claim(title="Last item is never charged", body="The slice skips the last item; the total is too low.", severity="medium")],
        testing=[cart_claim(title="Total skips the last item", body="The last item is dropped by the slice.")],
    )  # fmt: skip
    result = review("--tier", "thorough")
    [finding] = result["findings"]
    assert sorted(finding["sources"]) == ["correctness", "security", "testing"]
    assert (finding["severity"], reasons(result)) == ("high", ["duplicate"] * 2)
    assert len(model.calls_to("verifier")[0].candidates) == 1


@pytest.mark.parametrize("second_role", ["correctness", "security"])
def test_two_faults_on_one_line_stay_two(cart, model, review, second_role):
    first = cart_claim(title="Last item is skipped", body="`items[:-1]` drops the final price.")
    second = cart_claim(
        title="Generators crash", body="`items[:-1]` raises TypeError on a generator."
    )
    model.says(
        **(
            {"correctness": [first, second]}
            if second_role == "correctness"
            else {"correctness": [first], "security": [second]}
        )
    )
    assert len({finding["id"] for finding in review()["findings"]}) == 2


def test_one_root_cause_at_several_sites(repo, model, review):
    repo.change({}, {"a.py": "total = 1\n", "b.py": "total = 2\n", "c.py": "total = 3\n"})
    reworded = claim("c.py", "total = 3", title="Miscount", body="Off by one.", severity="critical")
    model.says(
        correctness=[claim("a.py", "total = 1"), claim("b.py", "total = 2"), reworded],
        verifier=verdicts("keep", "keep", {"duplicate_of": 0}),
    )
    [finding] = review()["findings"]
    assert sorted(site["path"] for site in finding["sites"]) == ["b.py", "c.py"]
    assert finding["severity"] == "critical"


def test_one_fault_met_in_two_units_is_one_finding(repo, model, review, monkeypatch):
    monkeypatch.setattr("diffproof.review.prepare.plan.FILES_PER_UNIT", 1)
    repo.change({}, {f"{name}.py": "total = 1\n" for name in "abc"})
    body = "The schema still has the old column, so the migration and the build fail."
    said = {
        "a.py": {"title": "The schema lacks the renamed column", "body": body},
        "b.py": {"title": "The column is renamed, but not in the schema", "body": body},
        "c.py": {"title": "The timeout is ignored", "body": "Requests wait for ever."},
    }
    model.script = lambda call: (
        findings(claim(call.paths[0], "total = 1", **said[call.paths[0]]))
        if call.role == "correctness"
        else None
    )
    assert sorted(len(finding["sites"]) for finding in review()["findings"]) == [0, 1]


def test_findings_that_name_each_other_as_duplicates_do_not_both_vanish(cart, model, review):
    model.says(
        correctness=[cart_claim(), cart_claim(title="Another", body="Thing.")],
        verifier=verdicts({"duplicate_of": 1}, {"duplicate_of": 0}),
    )
    assert review()["verdict"] == "request-changes"


@pytest.mark.parametrize("ruling", ["keep", "drop"])
def test_a_model_repeats_a_check_in_vain_and_cannot_clear_it(repo, model, review, ruling):
    repo.change({}, {"a.py": "print(amount)\n"})
    repeat = claim(
        "a.py", "print(amount)", title="`amount` is undefined", body="It is a NameError."
    )
    model.says(correctness=[repeat], verifier=verdicts(ruling))
    result = review()
    assert (len(result["findings"]), result["exit"]) == (1, 1)
    assert "ruff" in result["findings"][0]["sources"]


def many(repo, model, severities, policy=""):
    repo.change({".diffproof.toml": f"[review]\n{policy}"}, {"a.py": numbered(len(severities))})
    model.says(
        correctness=[
            claim("a.py", f"value_{n} = {n}", title=f"Fault {n}", severity=severity)
            for n, severity in enumerate(severities, 1)
        ]
    )


def test_the_floor_and_the_cap_are_one_flag_away(repo, model, review):
    many(repo, model, ["low"] + ["medium"] * 6 + ["high"])
    result = review()
    assert [finding["severity"] for finding in result["findings"]] == ["high"] + ["medium"] * 4
    assert reasons(result) == ["over-cap", "over-cap", "below-floor"]
    assert len(review("--all")["findings"]) == 8


def test_every_blocking_finding_is_shown_and_batches_cover_them_all(repo, model, review):
    many(repo, model, ["high"] * 30, policy='floor = "critical"')
    assert len(review()["findings"]) == 30
    assert sorted(len(call.candidates) for call in model.calls_to("verifier")) == [6, 12, 12]


def test_the_gate_sees_what_the_cap_hides(repo, model, review):
    many(repo, model, ["medium"], policy="max_comments = 0")
    result = review()
    assert (result["findings"], result["verdict"]) == ([], "comment")


def test_the_nit_cap(repo, model, review):
    many(repo, model, ["nit"] * 3, policy='floor = "nit"\nnit_cap = 1')
    assert reasons(review()) == ["over-cap"] * 2


@pytest.mark.parametrize(
    ("policy", "severity", "verdict", "code", "verified"),
    [
        ('gate = "advisory"', "high", "request-changes", 0, True),
        ('block_on = "medium"', "medium", "request-changes", 1, True),
        ('block_on = "critical"', "high", "comment", 0, True),
        ('block_standing = "reproduced"', "high", "comment", 0, True),
        ('verification = "off"', "high", "request-changes", 1, False),
        ('verification = "sample"', "high", "request-changes", 1, True),
        ('verification = "sample"', "medium", "comment", 0, False),
        ('ignore = ["correctness"]', "high", "approve", 0, False),
        ('ignore = ["cart.*"]', "high", "approve", 0, False),
        ('ignore = ["tal"]', "medium", "comment", 0, True),
        ('ignore = ["total is"]', "medium", "approve", 0, True),
        ('ignore = ["total is"]', "high", "request-changes", 1, True),
    ],
)
def test_policy_moves_the_gate(repo, model, review, policy, severity, verdict, code, verified):
    under(policy, repo)
    model.says(correctness=[cart_claim(severity=severity)])
    result = review()
    assert (result["verdict"], result["exit"]) == (verdict, code)
    assert bool(model.calls_to("verifier")) == verified


def test_no_model_is_incomplete_unless_it_was_asked_for(cart, review):
    result = review()
    assert (result["verdict"], result["exit"]) == ("incomplete", 3)
    assert result["coverage"][0]["status"] == "failed"
    result = review("--no-model")
    assert (result["verdict"], result["exit"], result["mode"]) == ("approve", 0, "checks-only")


def test_a_claim_dropped_as_a_duplicate_keeps_its_weight(cart, model, review):
    minor = cart_claim("result = 0", title="No test", body="None covers it.", severity="low")
    model.says(
        correctness=[minor, cart_claim(severity="critical")],
        verifier=verdicts("keep", {"action": "drop", "duplicate_of": 0}),
    )
    assert [finding["severity"] for finding in review()["findings"]] == ["critical"]


def test_refuting_one_fault_leaves_a_similar_one_of_another_category(cart, model, review):
    crash = cart_claim(
        title="User lookup query crashes for an unknown name", body="The query fails."
    )
    attack = cart_claim(
        title="User lookup query allows injection by name",
        body="The query obeys.",
        category="security",
    )
    model.says(correctness=[crash], security=[attack])
    answer = model.script

    def script(call):
        rulings = ("drop" if "crashes" in title else "keep" for title in call.candidates)
        return verdicts(*rulings) if call.role == "verifier" else answer(call)

    model.script = script
    assert [finding["category"] for finding in review()["findings"]] == ["security"]


def test_the_verifier_is_shown_the_lines_that_it_rules_on(repo, model, review, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_UNIT_TOKENS", "1000")
    repo.change({}, {"a.py": numbered(300)})
    far_away = findings(claim("a.py", "value_290 = 290"))
    model.script = lambda call: (
        far_away if "+ value_1 = 1\n" in call.text and not call.candidates else None
    )
    review("--tier", "trivial")
    assert "290 + value_290" in model.calls_to("verifier")[0].text
