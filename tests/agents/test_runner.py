import json

import pytest

from diffproof.llm.journaled import JournaledModel
from tests.support.samples import cart_claim
from tests.support.server import Reply, asks, findings, verdicts


@pytest.fixture
def interrupted(cart, model, cli, monkeypatch):
    """Start a review, and stop it dead once the verifier's last reply is in the journal."""

    def interrupted(*replies):
        ask = JournaledModel._ask

        async def ask_then_stop(*arguments):
            response = await ask(*arguments)
            if len(model.calls_to("verifier")) == len(replies):
                raise KeyboardInterrupt
            return response

        model.says(generalist=findings(cart_claim()))
        model.says_in_turn(verifier=[*replies, verdicts("keep")])
        with monkeypatch.context() as patch:
            patch.setattr(JournaledModel, "_ask", ask_then_stop)
            patch.setattr(JournaledModel, "forget", lambda _: None)  # A kill allows no tidying.
            assert cli("review", "--tier", "trivial").code == 130
        return json.loads(cli("sessions", "list", "--format", "json").out)[0]["id"]

    return interrupted


LOOK = asks(("read_file", {"path": "cart.py"}))
PROSE = Reply("It holds.", as_text=True)


@pytest.mark.parametrize(
    ("replies", "further_calls"),
    [([LOOK, verdicts()], 1), ([PROSE, PROSE], 1), ([LOOK, verdicts("keep")], 0)],
    ids=["partial", "unusable", "good"],
)
def test_a_resume_asks_again_only_for_a_reply_that_fails_its_check(
    interrupted, model, cli, replies, further_calls
):
    session = interrupted(*replies)
    before = len(model.calls)
    result = cli("sessions", "resume", session, "--format", "json").json
    assert (result["verdict"], result["gaps"]) == ("request-changes", [])
    assert [call.role for call in model.calls[before:]] == ["verifier"] * further_calls
    assert not any(run["error"] for run in result["runs"])


def test_the_language_reaches_every_role_and_no_old_answer_is_reused(cart, model, review):
    cart.branch().commit()
    minor = cart_claim(severity="medium")
    model.says(correctness=[minor], security=[minor | {"category": "security"}])
    review()
    plain = {call.text for call in model.calls}
    assert not any("# Language" in text for text in plain)

    policy = cart.path.parent / "policy.toml"
    for language in ("Deutsch", "日本語"):
        policy.write_text(f'[review]\nlanguage = "{language}"\n', encoding="utf-8")
        model.calls.clear()
        result = review("--policy", policy)
        roles = {call.role for call in model.calls}
        assert {"correctness", "security", "summary", "qa-verdict", "deploy-risk-review"} <= roles
        assert all(f'in this language: "{language}"' in call.text for call in model.calls)
        assert (result["usage"]["replayed"], len(result["findings"])) == (0, 1)


def test_the_language_reaches_the_verifier_and_the_prover(tested_cart, model, review, tmp_path):
    (tmp_path / "policy.toml").write_text('review.language = "pt-BR"')
    model.says(generalist=[cart_claim()])
    review("--tier", "trivial", "--policy", tmp_path / "policy.toml")
    assert {"verifier", "prover"} <= {call.role for call in model.calls}
    assert all('in this language: "pt-BR"' in call.text for call in model.calls)
