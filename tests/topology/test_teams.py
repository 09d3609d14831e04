import subprocess
import sys
import threading

import pytest

from tests.support.samples import cart_claim
from tests.support.server import Error, ModelServer, claim, decision, findings, verdicts

pytestmark = pytest.mark.smoke

QA, OPS = "qa-verdict", "deploy-risk-review"


def teams(result):
    return [(team["id"], team["verdict"]) for team in result["teams"]]


def test_each_team_reads_the_verdicts_before_it(cart, model, review):
    cart.write({"migrations/0002.sql": "DROP TABLE carts;\n"})
    model.says(correctness=[cart_claim(severity="medium")], **{QA: decision("needs-tests")})
    result = review()
    assert teams(result) == [
        ("engineering", "conditional-pass"),
        ("qa", "needs-tests"),
        ("ops", "safe-to-deploy"),
    ]
    assert [call.role for call in model.calls[3:]] == ["verifier", QA, OPS]
    qa, ops = (call.text for call in model.calls[4:])
    assert "engineering: conditional-pass" in qa
    assert "total is called directly by no test" in qa
    assert all(text in ops for text in ("qa: needs-tests", "migration, migrations/0002.sql"))


def test_the_summary_and_the_test_analysis_are_in_the_first_wave(cart, model, review):
    together = threading.Barrier(3, timeout=20)

    def script(call):
        if call.role not in (QA, OPS):
            together.wait()

    model.script = script
    assert review()["verdict"] == "approve"


def test_parallel_teams_do_not_wait_for_each_other(cart, model, review):
    together = threading.Barrier(3, timeout=20)

    def script(call):
        if call.role in ("verifier", QA, OPS):
            together.wait()
        return findings(cart_claim(severity="medium")) if call.role == "correctness" else None

    model.script = script
    result = review("--topology", "code-review-parallel")
    assert (result["verdict"], result["gaps"], len(result["teams"])) == ("comment", [], 3)


@pytest.mark.parametrize("topology", ["code-review", "code-review-parallel"])
def test_while_a_finding_blocks_no_team_is_asked_until_it_is_dismissed(
    cart, model, review, cli, topology
):
    cart.branch().commit()
    model.says(correctness=[cart_claim()], **{OPS: decision("needs-review")})
    result = review("--topology", topology)
    assert teams(result)[1:] == [("qa", "not-asked"), ("ops", "not-asked")]
    assert (result["exit"], result["gaps"]) == (1, [])
    assert not {QA, OPS} & {call.role for call in model.calls}

    cli("findings", "dismiss", result["findings"][0]["id"])
    result = review("--topology", topology)
    assert teams(result) == [("engineering", "pass"), ("qa", "pass"), ("ops", "needs-review")]
    assert result["verdict"] == "needs-human"


def test_parallel_teams_are_asked_after_all_if_a_serious_claim_is_refuted(cart, model, review):
    model.says(correctness=[cart_claim()], verifier=verdicts("drop"), **{OPS: decision("block")})
    assert review("--topology", "code-review-parallel")["verdict"] == "needs-human"


def test_a_pass_is_withdrawn_if_a_finding_then_comes_to_block(cart, model, review):
    model.says(correctness=[cart_claim(severity="medium")], verifier=verdicts("upgrade"))
    result = review("--topology", "code-review-parallel")
    assert {verdict for _, verdict in teams(result)} == {"needs-changes"}


def test_quick_is_a_generalist_and_the_verifier(cart, model, review):
    model.says(generalist=[cart_claim()])
    assert review("--topology", "quick")["verdict"] == "request-changes"
    assert [call.role for call in model.calls] == ["generalist", "verifier"]


@pytest.mark.parametrize("role", [QA, OPS, "summary"])
def test_a_failed_team_is_not_green(cart, model, review, role):
    model.says(**{role: Error(500)})
    result = review()
    assert (result["verdict"], result["gaps"][0]["source"]) == ("incomplete", role)


@pytest.mark.parametrize("verdict", ["needs-tests", "fail"])
def test_qa_alone_does_not_block(cart, model, review, verdict):
    model.says(**{QA: decision(verdict)})
    assert review()["verdict"] == "comment"


def test_maintainability_is_reviewed_only_if_the_focus_asks(repo, model, review):
    repo.change({"STEWARD.md": "# Focus\n- Maintainability\n"}, {"a.py": "x = 1\n"})
    review()
    assert len(model.calls_to("maintainability")) == 1


def test_the_report_has_the_teams_a_walkthrough_and_a_map(cart, model, cli):
    cart.git("stash")
    cart.commit({"pay.py": "from cart import total\n\n\ndef pay(items):\n    total(items)\n"})
    cart.git("stash", "pop")
    report = cli("review", "--format", "markdown").out
    diagram = report.partition("```mermaid")[2]
    assert all(text in report for text in ("It changes how", "safe-to-deploy", "0.90"))
    assert all(text in diagram for text in ("total", "pay", "-->"))


def test_what_discourse_surfaces_is_grounded_and_verified(cart, model, review):
    join = claim("cart.py", "result += item.price", title="Quantities are ignored")
    notes = [
        {"move": "challenge", "indexes": [0, 7], "reasoning": "It may be meant."},
        {"move": "SURFACE", "reasoning": "New.", "finding": join},
        {"move": "SURFACE", "reasoning": "New.", "finding": claim("cart.py", "invented()")},
    ]
    model.says(correctness=[cart_claim()], discourse={"notes": notes})
    result = review("--tier", "thorough")
    [verifier] = model.calls_to("verifier")
    assert (len(verifier.candidates), "CHALLENGE: It may be meant." in verifier.text) == (2, True)
    assert [finding["standing"] for finding in result["findings"]] == ["verified"] * 2
    assert [finding["reason"] for finding in result["withheld"]] == ["ungrounded"]
    assert "The total is wrong" not in model.calls_to("second-pass")[0].text


def test_nothing_goes_to_langsmith(cart, monkeypatch):
    with ModelServer() as langsmith:
        langsmith.script = lambda _: Error(500)
        monkeypatch.setenv("LANGSMITH_TRACING", "true")
        monkeypatch.setenv("LANGSMITH_API_KEY", "a-key")
        monkeypatch.setenv("LANGSMITH_ENDPOINT", langsmith.origin)
        subprocess.run([sys.executable, "-m", "diffproof", "review", "--no-model"], check=True)
    assert langsmith.connections == 0
