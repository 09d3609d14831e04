import asyncio

import pytest

from diffproof.agents.answers import Reply as Answer
from diffproof.agents.runner import Runner
from diffproof.agents.task import Task
from diffproof.app.settings import load_settings
from diffproof.domain.roles import READ_ONLY
from diffproof.llm.failures import ModelFailure
from diffproof.llm.router import Router
from diffproof.review.conversation import Conversation
from tests.support.server import Error, asks

TASK = Task("answerer", "u", (), "Be brief.", "The code.", "First.", Answer, grants=READ_ONLY)


class Files:
    def read_file(self, **_):
        return "The file."


class Journal(dict):
    record, recall = dict.__setitem__, dict.get

    def forget(self, keys):
        for key in keys:
            self.pop(key, None)


def talk(journal, *messages):
    """Return each answer or failure, and the calls that were paid for."""

    async def run():
        router = Router(load_settings(), journal)
        async with router.connected():
            conversation = Conversation(Runner(router, Files()), TASK)
            said = [(await conversation.ask()).answer]
            for message in messages:
                try:
                    said.append((await conversation.follow_up(message)).answer)
                except ModelFailure as failure:
                    said.append(str(failure))
        return said, router.budget.spent.requests

    return asyncio.run(run())


@pytest.fixture
def counting(model):
    def script(call):
        messages = call.body["messages"]
        if "Fail." in call.text:
            return Error(400)
        return (
            {"answer": str(len(messages))} if call.results else asks(("read_file", {"path": "a"}))
        )

    model.script = script
    return model


def test_a_follow_up_extends_the_conversation_and_is_replayed(counting):
    journal = Journal()
    assert talk(journal, "Second.", "Third.") == (["4", "6", "8"], 4)
    *earlier, last = (call.body for call in counting.calls)
    assert last["messages"][-1] == {"role": "user", "content": "Third."}
    for body in earlier:
        assert body["tools"] == last["tools"]
        assert body["messages"] == last["messages"][: len(body["messages"])]
    assert talk(journal, "Second.", "Third.") == (["4", "6", "8"], 0)
    assert talk(journal, "Second.", "Another.") == (["4", "6", "8"], 1)


def test_a_failed_follow_up_leaves_the_conversation_as_it_was(counting):
    [first, failure, last], _ = talk(Journal(), "Fail.", "Again.")
    assert (first, "rejected the request" in failure, last) == ("4", True, "6")
