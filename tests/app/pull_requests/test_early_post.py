"""Findings are posted while their patches are written, and the comments are then edited."""

from copy import deepcopy
from pathlib import Path

import pytest

from diffproof.app.context import AppContext, open_store
from diffproof.app.inputs import Request
from diffproof.app.pull_requests import markers
from diffproof.app.pull_requests.handler import open_pull_request
from diffproof.app.settings import load_settings
from tests.support.pulls import flags_the_flaw
from tests.support.samples import CART, CART_TESTS, FLAWED_CART, FLAWED_LINE, new_test, patch
from tests.support.site import until

TESTS = {"tests/test_cart.py": CART_TESTS}
NEXT_LINE = "        result += item.price"


@pytest.fixture
def patching(model, sandbox):
    """Script a proof and a patch. `meanwhile` runs once, between the two posts."""

    def patching(scene, meanwhile=lambda: None, fixer=None, **fields):
        pending = [meanwhile]

        def script(call):
            if call.role == "fixer" and pending:
                until(lambda: "Findings so far" in scene.summary)
                pending.pop()()
            answers = {"prover": new_test(), "fixer": fixer or patch()}
            return answers.get(call.role) or flags_the_flaw(call, **fields)

        model.script = script

    return patching


def publish_from_another_machine(scene, home):
    settings = load_settings().copy_with(home=home, sandbox="off")
    with open_store(settings) as store:
        handler = open_pull_request(AppContext(settings, store), scene.url, Request(Path()))
        return handler.review_and_publish()


def test_a_finding_is_posted_before_its_patch_and_then_edited(on_each, patching):
    scene, early = on_each.open(TESTS), []
    patching(scene, lambda: early.extend([scene.gate, scene.summary, deepcopy(scene.threads)]))
    assert scene.publish()["exit"] == 1
    gate, summary, [[first]] = early
    assert gate == "pending" and "reproduced, patch under way" in summary
    assert markers.read(summary, markers.SummaryMarker).result is None
    assert "Reproduced" in first.body and "Tested fix" not in first.body

    [[last]] = scene.threads
    assert (last.id, len(scene.bots), scene.gate) == (first.id, 2, "failure")
    assert "Tested fix" in last.body and "for item in list(items):" in last.body
    assert ("```suggestion" in last.body) == (scene.hosted.kind != "gitea")
    assert "reproduced, tested fix" in scene.summary
    assert "so far" not in scene.summary and "same time" not in scene.summary


def test_with_nothing_to_patch_there_is_one_post(scene):
    scene.open().publish()
    assert len(scene.hosted.sent("POST .*/reviews")) == len(scene.hosted.sent("PATCH ")) == 1


def test_a_suggestion_is_widened_to_the_lines_of_the_early_comment(scene, patching):
    patching(scene.open(TESTS), quote=f"{FLAWED_LINE}\n{NEXT_LINE}")
    scene.publish()
    [[comment]] = scene.threads
    assert f"```suggestion\n    for item in list(items):\n{NEXT_LINE}\n```" in comment.body


def test_a_patch_beyond_the_comments_lines_is_shown_as_a_diff(scene, patching):
    more = patch("    result = 0", "    result = items[-1].price if items else 0")
    patching(scene.open(TESTS), fixer=more)
    scene.publish()
    [[comment]] = scene.threads
    assert "```diff" in comment.body and "```suggestion" not in comment.body


def test_after_a_crash_the_next_review_takes_the_comment_up(
    scene, patching, cli, model, monkeypatch
):
    assert scene.open(TESTS, {"cart.py": CART + "# Prices are in cents.\n"}).publish()["exit"] == 0
    scene.push({"cart.py": FLAWED_CART})
    with monkeypatch.context() as crash:
        patching(scene)
        crash.setattr("diffproof.review.verdict.stages.build_review", lambda *_: 1 / 0)
        assert (cli("review", scene.url, "--publish").code, scene.gate) == (3, "failure")
    assert "did not finish" in scene.summary and "The total is wrong" in scene.summary
    assert "under way" not in scene.summary and "being written" not in scene.summary

    # No specialist raises it this time, and it is neither closed nor posted again.
    model.says(fixer=patch())
    assert scene.push({"notes.py": "x = 1\n"}).publish(forget=False)["exit"] == 1
    [[comment]] = scene.threads
    assert "Tested fix" in comment.body and not comment.is_resolved
    assert "Changes requested" in scene.summary


def test_a_push_between_the_posts_leaves_the_new_commit_unjudged(scene, patching):
    reviewed = scene.open(TESTS).head
    patching(scene, lambda: scene.push({"notes.py": "x = 1\n"}))
    scene.publish()
    assert (scene.hosted.gate(reviewed).state, scene.hosted.gate(scene.head)) == ("failure", None)
    assert "got a new commit" in scene.summary and "under way" not in scene.summary


def test_a_run_between_the_posts_neither_passes_nor_repeats(scene, patching, model, tmp_path):
    between = []

    def race():
        ours, model.script = model.script, lambda call: None
        review = publish_from_another_machine(scene, tmp_path / "other")
        between.extend([review.exit_code, scene.gate, len(scene.threads)])
        model.script = ours

    patching(scene.open(TESTS), race)
    assert (scene.publish()["exit"], between) == (1, [1, "failure", 1])
    [[comment]] = scene.threads
    assert "Tested fix" in comment.body and "tested fix" in scene.summary


def test_a_refused_early_post_costs_only_the_head_start(scene, model, sandbox):
    scene.open(TESTS).hosted.fail("POST .*/reviews", times=4)
    answers = {"prover": new_test(), "fixer": patch()}
    model.script = lambda call: answers.get(call.role) or flags_the_flaw(call)
    assert (scene.publish()["exit"], scene.gate) == (1, "failure")
    [[comment]] = scene.threads
    assert "Tested fix" in comment.body
