import time

import pytest

from tests.support.repo import numbered
from tests.support.samples import cart_claim
from tests.support.server import Error, ModelServer, Reply, findings

EMPTY = '{"findings": []}'


@pytest.fixture
def units(repo):
    return repo.change({}, {f"m{n:02}.py": numbered(20, n) for n in range(60)})


def test_retries_wait_as_long_as_the_server_asks(cart, model, review, waits):
    answers = iter([Error(429, headers={"retry-after": "7"}), Error(503), None])
    model.script = lambda _: next(answers)
    result = review("--tier", "trivial")
    assert (result["verdict"], result["usage"]["requests"]) == ("approve", 3)
    assert waits[0] == 7 > waits[1]


@pytest.mark.parametrize(("setting", "calls"), [(None, 9), ("1", 2)])
def test_retries_are_bounded(cart, model, review, monkeypatch, setting, calls):
    monkeypatch.setenv("DIFFPROOF_RETRIES", setting or "")
    model.script = lambda _: Error(429)
    review("--tier", "trivial")
    assert len(model.calls) == calls


def test_an_hour_is_not_waited_for(cart, model, review):
    model.script = lambda _: Error(429, headers={"retry-after": "3600"})
    assert (review("--tier", "trivial")["verdict"], len(model.calls)) == ("incomplete", 1)


def test_a_refused_key_stops_every_role(units, model, review, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_MAX_CALLS", "1")
    model.script = lambda _: Error(401)
    assert (review()["verdict"], len(model.calls)) == ("incomplete", 1)


def test_a_server_that_is_not_there(cart, review):
    with ModelServer() as gone:
        pass
    assert "cannot be reached" in review("--model", "m", "--base-url", gone.url)["summary"]


def test_max_tokens_is_dropped_if_it_is_refused(units, model, review, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_MAX_CALLS", "1")
    refusal = Error(400, "Unsupported parameter: 'max_tokens' is not supported with this model.")
    model.script = lambda call: refusal if "max_tokens" in call.body else None
    assert review()["verdict"] == "approve"
    assert sum("max_tokens" in call.body for call in model.calls) == 1


@pytest.mark.parametrize(
    ("refusal", "tries"),
    [
        (Error(400, "registry.ollama.ai/library/m:latest does not support tools"), 1),
        (Error(400, '"auto" tool choice requires --enable-auto-tool-choice'), 1),
        (Error(404, "No endpoints found that support tool use."), 1),
        (Error(500, "tools param requires --jinja flag"), 1),
        (Reply("I would rather chat.", as_text=True), 4),
    ],
)
def test_a_model_without_tools_falls_back_once(units, model, review, monkeypatch, refusal, tries):
    monkeypatch.setenv("DIFFPROOF_MAX_CONCURRENT", "1")
    model.script = lambda call: refusal if call.tools else None
    result = review("--tier", "trivial")
    assert result["verdict"] == "approve"
    assert sum(bool(call.tools) for call in model.calls) == tries
    assert model.calls[-1].body["response_format"]["type"] == "json_schema"
    assert review("--tier", "trivial")["usage"]["requests"] == 0


def test_a_server_with_neither_tools_nor_schemas(cart, model, review):
    def script(call):
        if call.tools:
            return Error(400, "tools are not supported")
        if call.body.get("response_format", {}).get("type") == "json_schema":
            return Error(400, "response_format json_schema is unavailable")
        return Reply(f"```json\n{EMPTY}\n```")

    model.script = script
    assert review("--tier", "trivial")["verdict"] == "approve"


@pytest.mark.parametrize(
    ("lines", "window"), [(1500, 4096), (330, 2048), (1500, 3000), (900, 8000)]
)
def test_a_prompt_cut_in_silence_is_split(repo, model, review, lines, window):
    repo.change({}, {"a.py": numbered(lines)})
    model.script = lambda call: Reply(EMPTY, prompt_tokens=min(window, len(call.text) // 4))
    assert review("--tier", "trivial")["verdict"] == "approve"
    whole = "".join(call.text for call in model.calls if len(call.text) // 4 < window)
    assert all(f"+ value_{n} = {n}\n" in whole for n in range(1, lines + 1))


def test_a_window_too_small_for_anything_names_the_setting(cart, model, review):
    model.script = lambda _: Reply(EMPTY, prompt_tokens=300)
    result = review()
    assert (result["verdict"], "OLLAMA_CONTEXT_LENGTH" in result["summary"]) == ("incomplete", True)


def test_the_token_budget_binds_an_unpriced_model(units, model, review):
    result = review("--max-tokens", "20000")
    usage = result["usage"]
    assert 0 < usage["input_tokens"] + usage["output_tokens"] <= 20_000
    assert (usage["cost_usd"], result["verdict"]) == (None, "incomplete")
    assert "--max-tokens" in result["summary"]


def test_the_budget_holds_even_if_every_answer_is_as_long_as_allowed(units, model, review):
    model.script = lambda call: Reply(EMPTY.ljust(call.body["max_tokens"] * 4))
    usage = review("--max-tokens", "50000")["usage"]
    assert 25_000 < usage["input_tokens"] + usage["output_tokens"] <= 50_000


def test_a_budget_that_is_enough_is_not_refused_for_what_calls_might_use(cart, model, review):
    model.says(correctness=[cart_claim()])
    assert review("--max-tokens", "12000")["verdict"] == "request-changes"


def test_the_cost_budget(units, model, review):
    result = review("--model", "gpt-6.2-sol", "--max-cost", "0.04")
    assert 0 < result["usage"]["cost_usd"] <= 0.04
    assert "--max-cost" in result["summary"]


def test_the_budget_is_spent_on_source_first(repo, model, review):
    notes = {f"a{n}.md": "Words.\n" * 30 for n in range(24)}
    repo.change({}, notes | {f"z{n:02}.py": numbered(20) for n in range(12)})
    model.script = lambda _: findings()
    coverage = review("--max-tokens", "7000")["coverage"]
    assert {e["path"][-2:] for e in coverage if e["status"] == "reviewed"} == {"py"}


def test_a_dry_run_sends_nothing_and_estimates_fairly(units, model, review, cli, home):
    estimate = review("--dry-run", "--model", "gpt-6.2-sol")
    assert (model.calls, estimate["exit"], home.exists()) == ([], 0, False)
    assert "$" in cli("review", "--dry-run", "--model", "gpt-6.2-sol").out
    used = review()["usage"]["input_tokens"]
    assert used < estimate["usage"]["input_tokens"] < used * 2.5


def test_a_dry_run_says_if_its_calls_lack_a_model(cart, cli):
    assert "these calls need one" in cli("review", "--dry-run").out
    assert "only the checks would run" in cli("review", "--dry-run", "--no-model").out


def test_a_dry_run_counts_the_prover_and_the_fixer_if_they_can_run(
    cart, model, review, monkeypatch
):
    def count_calls():
        return review("--dry-run")["usage"]["requests"]

    without = count_calls()
    monkeypatch.setenv("DIFFPROOF_SANDBOX", "auto")
    assert count_calls() == without + 2
    monkeypatch.setenv("DIFFPROOF_FIXES", "false")
    assert count_calls() == without + 1


def test_a_count_that_is_round_by_chance_is_not_a_cut(repo, model, review):
    repo.change({}, {"a.py": numbered(150)})
    counts = iter([2048, 2090])
    model.script = lambda _: Reply(EMPTY, prompt_tokens=next(counts))
    assert (review("--tier", "trivial")["verdict"], len(model.calls)) == ("approve", 2)


def test_max_tokens_is_lowered_if_it_is_too_high(cart, model, review):
    too_high = Error(400, "max_tokens is too large: this model supports at most 4096")
    model.script = lambda call: too_high if call.body["max_tokens"] > 4096 else None
    assert (review()["verdict"], model.calls[-1].body["max_tokens"]) == ("approve", 4000)


def test_a_prompt_that_fills_the_window_shortens_only_its_own_answer(cart, model, review):
    full = Error(400, "maximum context length is 8192 tokens (99 + 16000 in the completion)")
    answers = iter([full, findings(cart_claim()), None])
    model.script = lambda _: next(answers)
    review("--tier", "trivial")
    assert [call.body["max_tokens"] for call in model.calls] == [16_000, 8000, 16_000]


def test_waiting_for_the_budget_does_not_use_up_a_roles_time(units, model, review, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_ROLE_TIMEOUT", "4")
    monkeypatch.setenv("DIFFPROOF_MAX_OUTPUT_TOKENS", "100000")
    model.script = lambda _: time.sleep(0.4)
    assert review("--max-tokens", "200000")["verdict"] == "approve"
