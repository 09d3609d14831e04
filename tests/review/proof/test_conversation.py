"""The turns of the prover and the fixer, with answers as real models give them."""

import asyncio
import json
import re
from types import SimpleNamespace

import pytest

from diffproof.agents.answers import Patches
from diffproof.agents.runner import Runner
from diffproof.agents.task import Task
from diffproof.app.settings import load_settings
from diffproof.domain.roles import READ_ONLY
from diffproof.llm.router import Router
from diffproof.review.proof.asking import Asker
from diffproof.review.proof.conversation import Conversation
from diffproof.review.proof.patch_states import GaveUp, Rejected
from tests.support.server import Error, Reply, asks


class Files:
    def read_file(self, **_):
        return "The file."


class Journal(dict):
    record, recall = dict.__setitem__, dict.get

    def forget(self, keys):
        for key in keys:
            self.pop(key, None)


def build_task(letters):
    brief = f"Fix [{''.join(letters)}]."
    return Task("fixer", "u", (), "Be brief.", "The code.", brief, Patches, grants=READ_ONLY)


def talk(journal, *turns):
    """Ask about each turn's letters. Return what came back, and the calls that were paid for."""

    async def run():
        router, said = Router(load_settings(), journal), []
        async with router.connected():
            asker = Asker(SimpleNamespace(runner=Runner(router, Files())))
            conversation = Conversation(asker, build_task, lambda answer: answer.patches)
            for letters in turns:
                answers = await conversation.ask(dict.fromkeys(letters, Rejected("it is wrong")))
                said.append({key: getattr(each, "patch", each) for key, each in answers.items()})
        return said, router.budget.spent.requests

    return asyncio.run(run())


def echo(call, first_index=0):
    """Answer with the letter of each index that the last message asks about."""
    letters = re.search(r"Fix \[(\w+)\]", call.text)[1]
    again = re.findall(r'<attempt index="(\d+)"', call.body["messages"][-1]["content"])
    asked = map(int, again) if again else range(len(letters))
    return {"patches": [{"index": n + first_index, "patch": letters[n]} for n in asked]}


def echoed(*turns):
    return [{letter: letter for letter in letters} for letters in turns]


def test_a_follow_up_extends_the_conversation_and_is_replayed(model):
    model.script = lambda call: echo(call) if call.results else asks(("read_file", {"path": "a"}))
    journal = Journal()
    assert talk(journal, "abc", "bc", "c") == (echoed("abc", "bc", "c"), 4)
    *earlier, last = (call.body for call in model.calls)
    for body in earlier:
        assert body["tools"] == last["tools"]
        assert body["messages"] == last["messages"][: len(body["messages"])]
    assert talk(journal, "abc", "bc", "c")[1] == 0
    assert talk(journal, "abc", "bc", "b")[1] == 1


@pytest.mark.parametrize("most_at_first", [2, 5])
def test_a_turn_that_is_cut_short_is_split_and_is_not_paid_for_again(model, most_at_first):
    def script(call):
        answer, most = echo(call), 2 if "<attempt index" in call.text else most_at_first
        return Reply(json.dumps(answer), cut=len(answer["patches"]) > most)

    model.script, journal, turns = script, Journal(), ("abcde", "bcde", "ae")
    assert talk(journal, *turns)[0] == echoed(*turns)
    assert talk(journal, *turns) == (echoed(*turns), 0)


def test_any_other_failure_is_not_split(model):
    model.script = lambda _: Error(400)
    [answers], _ = talk(Journal(), "abcd")
    assert [each.is_postponed for each in answers.values()] == [True] * 4
    assert all("[abcd]" in call.text for call in model.calls)


def test_answers_that_count_from_one_are_not_given_to_the_wrong_candidates(model):
    model.script = lambda call: echo(call, first_index=int("<attempt index" not in call.text))
    assert talk(Journal(), "abc", "abc")[0] == echoed("", "abc")


def test_an_empty_answer_ends_the_work(model):
    model.script = lambda _: {"patches": []}
    assert talk(Journal(), "a")[0] == [{"a": GaveUp("the fixer gave up: it is wrong")}]
