import pytest

from diffproof.app.context import open_context
from diffproof.app.inputs import Request
from diffproof.app.session import resume_review, start_review
from diffproof.app.settings import load_settings
from diffproof.domain.errors import DiffproofError


@pytest.fixture
def config(home):
    home.mkdir()
    return home / "config.toml"


def test_flags_then_variables_then_the_file(config, monkeypatch):
    config.write_text("\ufeffRetries = 1\r\nmax-tokens = 10\r\ncall_timeout = 5\r\n")
    monkeypatch.setenv("DIFFPROOF_RETRIES", " 2 ")
    monkeypatch.setenv("DIFFPROOF_MAX_TOKENS", "20")
    monkeypatch.setenv("DIFFPROOF_CALL_TIMEOUT", "")
    settings = load_settings({"max_tokens": 30})
    assert (settings.call_timeout, settings.retries, settings.max_tokens) == (5, 2, 30)


@pytest.mark.parametrize(
    ("text", "variables", "message"),
    [
        ("\nretrys = 1", {}, "config.toml:2: unknown key 'retrys'; did you mean 'retries'"),
        ("retries = -1", {}, "config.toml:1: retries is not valid"),
        ('[models]\nverifer = "m"', {}, "did you mean 'verifier'"),
        ("[models]\nverifier = 1", {}, "config.toml:1: models is not valid"),
        ("", {"DIFFPROOF_MAX_CONCURRENT": "0"}, "DIFFPROOF_MAX_CONCURRENT is not valid"),
        ("", {"DIFFPROOF_MAX_COST": "nan"}, "DIFFPROOF_MAX_COST is not valid"),
        ("", {"DIFFPROOF_BASE_URL": "localhost:11434"}, "it should look like http"),
        ("", {"DIFFPROOF_BASE_URL": "http://me:pw@127.0.0.1"}, "put the key in"),
        ("", {"DIFFPROOF_BASE_URL": "http://:pw@127.0.0.1"}, "put the key in"),
    ],
)
def test_a_wrong_setting_names_its_source(config, monkeypatch, text, variables, message):
    config.write_text(text)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(DiffproofError, match=message):
        load_settings()


def test_consent_is_asked_once_before_a_key_picks_the_model(cart, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
    cart.write({"scratch.py": "x = 1\n"})
    asked, answers = [], iter([False, True])

    def review(**flags):
        def consent(estimate, _):
            asked.append(estimate)
            return next(answers)

        with open_context(flags) as app_context:
            return start_review(app_context, Request(cart.path, flags=flags), consent)

    with pytest.raises(DiffproofError, match="Nothing was sent"):
        review()
    assert (server.calls, asked[0].untracked) == ([], ("scratch.py",))
    assert asked[0].usage.cost_usd > 0
    verdicts = [
        review(model="anthropic:claude-haiku-4-5").verdict,
        review().verdict,
        review().verdict,
    ]
    assert (verdicts, len(asked)) == (["approve"] * 3, 2)


def test_consent_is_asked_when_a_key_picks_the_model_on_resuming(cart, server, review, monkeypatch):
    session = review()["id"]
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
    with open_context({}) as app_context, pytest.raises(DiffproofError, match="Nothing was sent"):
        resume_review(app_context, session, {}, lambda *_: False)
    assert server.calls == []
