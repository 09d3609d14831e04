import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.agents import reply as replies
from diffproof.agents.reply import UnclearReply
from tests.support.samples import cart_claim
from tests.support.server import Error, Reply, findings, verdicts

find_answer = partial(replies.find_answer, fields=["findings"])
CLEAN = '{"findings": []}'
BUG = '{"findings": [{"title": "A bug"}]}'
DRAFT = f"Let me think.\n```json\n{CLEAN}\n```\nWait, the slice is wrong.\n"
TAGS = [
    ("<think>", "</think>"),
    ("", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<Reasoning>", "</Reasoning>"),
    ("", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]
AWKWARD_TEXT = st.lists(
    st.sampled_from(
        [*(tag for pair in TAGS for tag in pair), "```json\n", "\n```", CLEAN, *'"\\{}']
    )
).map("".join)


@pytest.mark.parametrize(
    "reply",
    [
        BUG,
        f"\ufeff\r\n```JSON\r\n{BUG}\r\n```\r\n",
        f"Here is my review of `f({{x}})`:\n```\n{BUG}",
        f"{BUG}\n```json\n{json.dumps(json.loads(BUG), indent=2)}\n```",
        f"The default `cache={{}}` is shared.\n```json\n{BUG}\n```",
        f'It now sends `{{"id": user.id}}`, not `{{"id": 1}}`:\n{BUG}',
        f"{DRAFT}</think><answer>{BUG}</answer>",
        f'Perhaps {{"findings": [...]}} or {{"a": "\n</think>{BUG}',
        f"<think>The code strips </think> tags. {DRAFT}</think>{BUG}",
        f"<think>{DRAFT}</think>So:<think>{DRAFT}</think>{BUG}",
        *(f"{opening}{DRAFT}{closing}\n{BUG}" for opening, closing in TAGS),
    ],
)
def test_the_answer_is_what_follows_the_reasoning(reply):
    assert json.loads(find_answer(reply)) == json.loads(BUG)


@pytest.mark.parametrize(
    ("reply", "flaw"),
    [
        (f"{DRAFT}{BUG}", "several"),
        (f"```json\n{BUG}\n```\n```json\n{CLEAN}\n```", "several"),
        (f"<ponder>{DRAFT}</ponder>{BUG}", "several"),
        (f"{BUG}<think>Is it?</think>{CLEAN}", "several"),
        (f"{DRAFT}{BUG[:-3]}", "cut short"),
        (f"{DRAFT}</think>{BUG[:-3]}", "cut short"),
        (f'{{"findings": [{{"title": "A bug"}}, {CLEAN}', "cut short"),
        ('{"a":' * 5000, "cut short"),
        (f"{DRAFT}```json\n{{", "more text"),
        (DRAFT, "more text"),
        (f"{CLEAN}<think>No, there is a bug.</think>", "more text"),
        (f"<think>{CLEAN}", "never ends"),
        (f"{DRAFT}</think>", "nothing"),
        (f"{DRAFT}</think>The last item is skipped.", "prose"),
        ('{"findings": [{"title": "A bug"}], "findings": []}', "two values"),
    ],
    ids=lambda value: value[-30:],
)
def test_an_ambiguous_reply_is_refused(reply, flaw):
    with pytest.raises(UnclearReply, match=flaw):
        find_answer(reply)


@given(quote=AWKWARD_TEXT, tags=st.sampled_from(TAGS), fence=st.sampled_from(["", "\n```\n"]))
def test_tags_and_fences_in_the_answers_own_strings_are_kept(quote, tags, fence):
    answer = json.dumps({"findings": [{"quote": quote}]}, ensure_ascii=False)
    assert find_answer(answer) == answer
    assert find_answer(f"{tags[0]}{DRAFT}{tags[1]}{fence}{answer}{fence}") == answer


@given(quote=AWKWARD_TEXT, closing=st.sampled_from(["", "</think>"]), data=st.data())
def test_an_answer_cut_anywhere_is_never_read_as_the_draft(quote, closing, data):
    answer = json.dumps({"findings": [{"quote": quote}]})
    cut = answer[: data.draw(st.integers(0, len(answer) - 1))]
    with pytest.raises(UnclearReply):
        find_answer(f"{DRAFT}{closing}{cut}")


def without_tools(**replies):
    def script(call):
        if call.tools:
            return Error(400, "tools are not supported")
        return Reply(replies[call.role]) if call.role in replies else None

    return script


def test_drafts_are_not_taken_for_the_specialists_or_the_verifiers_answer(cart, model, review):
    body = "It keeps `<think>` and `</think>`, and a lone `<think>`."
    dropped, kept = (json.dumps(verdicts(action)) for action in ("drop", "keep"))
    model.script = without_tools(
        generalist=f"{DRAFT}</think>\n{json.dumps(findings(cart_claim(body=body)))}",
        verifier=f"```json\n{dropped}\n```\nNo, it holds.\n</think>\n{kept}",
    )
    result = review("--tier", "trivial")
    assert (result["verdict"], result["findings"][0]["body"]) == ("request-changes", body)
    assert result["runs"][-1]["response_excerpt"] == kept


def test_a_model_that_always_adds_closing_words_is_asked_once_more(cart, model, review):
    answer = json.dumps(findings(cart_claim()))
    model.script = without_tools(generalist=f"```json\n{answer}\n```\nI hope that this helps.")
    assert review("--tier", "trivial")["verdict"] == "request-changes"
    assert "Answer once" in model.calls_to("generalist")[-1].text


@pytest.mark.parametrize(
    "rest", ["<think>No, a bug.</think>", "{'findings': [1]}", '[{"title": "A bug"}]', "```\n{"]
)
def test_reasoning_or_a_malformed_answer_is_never_taken_for_closing_words(rest):
    with pytest.raises(UnclearReply, match="more text"):
        find_answer(f"{CLEAN}\n{rest}", allow_closing_words=True)


def test_code_in_the_words_before_a_tool_call_costs_no_second_call(cart, model, review):
    model.says(generalist=Reply(json.dumps(findings(cart_claim())), preamble="See `seen = {}`."))
    assert review("--tier", "trivial")["verdict"] == "request-changes"
    assert len(model.calls_to("generalist")) == 1


def test_a_reply_that_stays_ambiguous_makes_the_review_incomplete(cart, model, review):
    model.script = without_tools(generalist=DRAFT + json.dumps(findings(cart_claim())))
    result = review("--tier", "trivial")
    assert (result["verdict"], "several JSON objects" in result["summary"]) == ("incomplete", True)
    assert "Answer once" in model.calls[-1].text


def test_findings_in_the_text_are_not_lost_to_an_empty_tool_call(cart, model, review):
    both = Reply(CLEAN, preamble=json.dumps(findings(cart_claim())))
    model.says_in_turn(generalist=[both, findings(cart_claim())])
    assert review("--tier", "trivial")["verdict"] == "request-changes"


FOUND = findings(cart_claim())
LOOK = ("read_file", {"path": "cart.py"})


@pytest.mark.parametrize(
    "reply",
    [
        Reply(f"I traced the loop.\n\n```json\n{json.dumps(FOUND, indent=2)}\n```\n"),
        Reply("", then=[("final_result", FOUND)]),
        Reply("Here is my answer.", then=[("final_result", FOUND)]),
    ],
    ids=["fenced", "call", "words and call"],
)
def test_a_role_with_tools_is_understood_at_once(cart, model, review, reply):
    model.says(generalist=reply)
    assert review("--tier", "trivial")["verdict"] == "request-changes"
    assert len(model.calls_to("generalist")) == 1


@pytest.mark.parametrize(
    "reply",
    [
        Reply(json.dumps(FOUND)[:-40]),
        Reply(json.dumps(FOUND), then=[LOOK]),
        Reply("", then=[LOOK, ("final_result", FOUND)]),
        Reply(CLEAN, then=[("final_result", FOUND)]),
    ],
    ids=["cut", "text and look-up", "call and look-up", "text against call"],
)
def test_a_finding_that_the_next_reply_leaves_out_is_never_clean(cart, model, review, reply):
    def script(call):
        is_first_turn = all(each["role"] != "assistant" for each in call.body["messages"])
        return reply if is_first_turn else None

    model.script = lambda call: script(call) if call.tools else Error(401)
    assert review("--tier", "trivial")["verdict"] == "incomplete"
