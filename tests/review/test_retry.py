import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.repo import numbered
from tests.support.samples import cart_claim
from tests.support.server import Error, Reply, findings

PROSE = Reply("Looks good to me!", as_text=True)
FAILURES = {
    "was refused": Error(401),
    "out of credit": Error(402),
    "has no model": Error(404),
    "rate-limited": Error(429),
    "kept failing": Error(500),
    "rejected the request": Error(400),
    "in prose": PROSE,
    "with nothing": Reply("", as_text=True),
    "cut short or broken": Reply('{"findings": ['),
    "length limit": Reply('{"findings": []}', cut=True),
    "wrong shape": Reply("{}"),
}


def statuses(review):
    return {entry["path"]: entry["status"] for entry in review["coverage"]}


@pytest.mark.parametrize("cause", FAILURES)
def test_when_every_call_fails_the_review_is_incomplete_and_says_why(cart, model, review, cause):
    model.script = lambda _: FAILURES[cause]
    result = review()
    assert (result["verdict"], result["exit"], statuses(result)) == (
        "incomplete",
        3,
        {"cart.py": "failed"},
    )
    assert cause in result["summary"]
    assert all(run["error"] for run in result["runs"])


@settings(max_examples=14)
@given(
    failing=st.dictionaries(
        st.integers(0, 5), st.sampled_from(list(FAILURES)), min_size=1, max_size=2
    ),
    topology=st.sampled_from(["code-review", "code-review-parallel"]),
)
def test_no_lasting_failure_of_any_call_is_ever_green(cart, model, review, failing, topology):
    roles = "correctness security verifier summary qa-verdict deploy-risk-review".split()
    answers = {roles[number]: FAILURES[cause] for number, cause in failing.items()}
    model.says(**{"correctness": [cart_claim(severity="low")]} | answers)
    assert review("--fresh", "--topology", topology)["exit"] in (3, 4)


@pytest.mark.parametrize(
    "step",
    [
        "prepare.stages.run_checks",
        "prepare.stages.plan_units",
        "prepare.stages.add_related_code",
        "findings.stages.ground",
        "findings.stages.merge_claims",
        "findings.stages.rank_findings",
        "verdict.stages.build_review",
    ],
)
def test_no_crash_of_a_stage_is_ever_green(cart, model, cli, monkeypatch, step):
    monkeypatch.setattr(f"diffproof.review.{step}", lambda *_: 1 / 0)
    assert cli("review").code == 3


def test_the_ladder_retries_then_falls_back_to_one_turn(cart, model, review):
    model.script = lambda call: PROSE if call.tools else findings(cart_claim(severity="low"))
    runs = review("--tier", "trivial")["runs"][:3]
    assert [(run["runner"], bool(run["error"])) for run in runs] == [
        ("tools", True),
        ("tools", True),
        ("one-turn", False),
    ]
    assert [len(call.body["messages"]) == 2 for call in model.calls[:5]] == [1, 0, 1, 0, 1]


def test_a_wrong_answer_goes_back_to_the_model(cart, model, review):
    answers = iter([findings(cart_claim(severity="dire")), findings(cart_claim()), None])
    model.script = lambda _: next(answers)
    assert review("--tier", "trivial")["verdict"] == "request-changes"
    assert "severity" in model.calls[1].body["messages"][-1]["content"]


@pytest.mark.parametrize("failure", [PROSE, Error(500), Error(400, "maximum context length is 9")])
def test_splitting_confines_a_failure_to_its_file(repo, model, review, failure):
    repo.change({}, {f"m{n}.py": numbered(2, n) for n in range(7)})
    model.script = lambda call: failure if "m3.py" in call.paths else None
    result = review()
    assert [path for path, status in statuses(result).items() if status == "failed"] == ["m3.py"]
    assert result["verdict"] == "incomplete"


def test_one_long_file_is_split_until_it_fits_and_a_rerun_is_free(repo, model, review):
    repo.change({}, {"a.py": numbered(800)})
    too_long = Error(400, "This model's maximum context length is 2048 tokens")
    model.script = lambda call: too_long if len(call.text) > 9000 else None
    assert review("--tier", "trivial")["verdict"] == "approve"
    read = "".join(call.text for call in model.calls if len(call.text) <= 9000)
    assert all(f"+ value_{n} = {n}\n" in read for n in range(1, 801))
    assert review("--tier", "trivial")["usage"]["requests"] == 0


@pytest.mark.parametrize("variable", ["DIFFPROOF_ROLE_TIMEOUT", "DIFFPROOF_CALL_TIMEOUT"])
def test_a_role_that_hangs_loses_none_of_its_siblings_findings(
    cart, model, review, monkeypatch, variable
):
    monkeypatch.setenv(variable, "2")
    monkeypatch.setenv("DIFFPROOF_RETRIES", "0")

    def script(call):
        if call.role == "security":
            model.stopping.wait()
        return findings(cart_claim(severity="medium")) if call.role == "correctness" else None

    model.script = script
    result = review()
    assert [finding["standing"] for finding in result["findings"]] == ["verified"]
    assert (result["verdict"], result["gaps"][0]["source"]) == ("incomplete", "security")
    assert variable in result["gaps"][0]["cause"]


def test_a_blocking_finding_outranks_a_gap(cart, model, review):
    model.says(correctness=[cart_claim()], security=Error(500))
    result = review()
    assert (result["verdict"], result["exit"]) == ("request-changes", 1)
    assert "incomplete" in result["summary"]


def test_a_verifier_batch_that_is_too_long_is_split(repo, model, review):
    repo.change({}, {"cart.py": numbered(400)})
    claims = [cart_claim(f"value_{n} = {n}", title=f"Fault {n}") for n in (5, 390)]

    def script(call):
        if call.role != "verifier":
            return findings(*claims)
        return Error(413) if len(call.text) > 7000 else None

    model.script = script
    assert [f["standing"] for f in review("--tier", "trivial")["findings"]] == ["verified"] * 2


def test_a_model_that_never_answers_well_is_not_asked_for_ever(repo, model, review):
    repo.change({}, {f"m{n}.py": numbered(200, n) for n in range(12)})
    model.script = lambda _: PROSE
    assert review()["verdict"] == "incomplete"
    assert len(model.calls) < 150


def test_findings_are_not_lost_to_an_empty_second_try(cart, model, review):
    broken = Reply(json.dumps(findings(cart_claim()))[:-2])
    model.script = lambda call: broken if len(call.body["messages"]) == 2 else findings()
    assert "lost its findings" in review("--tier", "trivial")["summary"]


def test_two_answers_in_one_reply_are_not_half_read(cart, model, review):
    twice = Reply(json.dumps(findings()) + json.dumps(findings(cart_claim())))
    answers = iter([twice, findings(cart_claim()), None])
    model.script = lambda _: next(answers)
    assert review("--tier", "trivial")["verdict"] == "request-changes"


def test_a_reply_that_is_not_valid_text_costs_no_other_findings(cart, model, review):
    model.says(correctness=[cart_claim()], security=Reply("\ud83d", as_text=True))
    result = review()
    assert (result["verdict"], result["gaps"][0]["source"]) == ("request-changes", "security")
