"""Operations is not asked while a finding blocks, so each way of closing one must then ask it."""

import pytest

from tests.support.pulls import flags_the_flaw
from tests.support.samples import CART
from tests.support.server import decision

OPS = "deploy-risk-review"


@pytest.fixture
def blocked(scene):
    scene.model.script = lambda call: (
        decision("needs-review") if call.role == OPS else flags_the_flaw(call)
    )
    result = scene.open(after={"purge.py": "KEEP_DAYS = 0\n"}).publish()
    assert (result["verdict"], scene.model.calls_to(OPS)) == ("request-changes", [])
    return result["findings"][0]["id"]


def test_after_a_fixing_push_operations_sees_the_whole_change(scene, blocked):
    assert scene.push({"cart.py": CART}).publish()["verdict"] == "needs-human"
    assert "KEEP_DAYS = 0" in scene.model.calls_to(OPS)[0].text


def test_a_dismissal_by_comment_does_not_skip_the_approval(scene, blocked):
    scene.say(f"@diffproof dismiss {blocked} it is meant")
    assert (scene.publish()["verdict"], scene.gate) == ("needs-human", "failure")


@pytest.mark.parametrize("forget", [True, False])
def test_an_approval_given_while_blocked_does_not_answer_a_later_doubt(scene, blocked, forget):
    for command in ("reject", "approve", f"dismiss {blocked} it is meant"):
        scene.say(f"@diffproof {command}")
        result = scene.publish(forget=forget)
    assert (result["verdict"], scene.gate) == ("needs-human", "failure")
    scene.say("@diffproof approve")
    assert (scene.publish(forget=forget)["exit"], scene.gate) == (0, "success")


def test_an_approval_given_while_blocked_still_answers_the_policy(scene):
    policy = {".diffproof.toml": 'review.approvals = "always"\n'}
    [finding] = scene.open(policy).publish()["findings"]
    scene.say("@diffproof approve")
    scene.say(f"@diffproof dismiss {finding['id']} it is meant")
    assert (scene.publish()["approval"]["status"], scene.gate) == ("approved", "success")


def test_an_override_given_while_blocked_does_not_skip_the_approval(scene, blocked):
    scene.say("@diffproof override we are in a hurry")
    scene.say(f"@diffproof dismiss {blocked} it is meant")
    assert (scene.publish()["verdict"], scene.gate) == ("needs-human", "failure")
