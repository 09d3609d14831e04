"""What becomes of stored findings, and of their pull requests, as people and reviews act."""

from datetime import timedelta

import pytest

from diffproof.app.settings import load_settings
from diffproof.domain.finding import Finding
from diffproof.domain.policy import Policy
from diffproof.domain.pull import Pull
from diffproof.domain.review import Review
from diffproof.domain.session import Inputs
from diffproof.domain.snapshot import Snapshot
from diffproof.domain.vocabulary import Access, Reason, Scope
from diffproof.review.incremental.load import load_previous_review
from diffproof.server.api import findings as api
from diffproof.server.context import open_server
from diffproof.server.services import admin, enqueue
from diffproof.server.services.findings import Dismissal
from diffproof.server.services.identity import authenticate
from diffproof.server.web.dashboard import _list_blocking
from diffproof.store.columns import now
from diffproof.store.finding_recorder import FindingRecorder
from diffproof.store.job_records import Job
from diffproof.store.schema import sessions

URL = "https://example.com/a/shop"


@pytest.fixture
def who():
    with open_server(load_settings()) as site:
        yield authenticate(site, admin.issue_token(site, "default", Access.ADMIN, "ada"))


def finding(name="f1", **fields):
    words = dict.fromkeys(("path", "title", "body", "quote"), "a \x00")
    usual = {"severity": "high", "category": "correctness", "standing": "verified"}
    lines = {"start_line": 1, "end_line": 1, "sources": (), "blocking": True}
    return Finding(id=name, **words | usual | lines | fields)


def frozen(who, number):
    pull = Pull(url=URL, repository=URL, number=number, commit="b", base_commit="a")
    snapshot = Snapshot(root="", label="", base="", head="", policy_tree="")
    inputs = Inputs(snapshot=snapshot, policy=Policy(), repository="example.com/a/shop", pull=pull)
    return load_previous_review(inputs, who.org.store)


def reviewed(who, inputs, *findings):
    """Stores a posted review's findings, and returns the sightings on its pull request."""
    job = Job(kind="pull", repository=URL, number=inputs.pull.number, publish=True)
    name = enqueue.enqueue_for_pull(who.org, job)
    review = Review.model_construct(
        id=name, findings=findings, withheld=(), gaps=(), coverage=(), mode="swarm"
    )
    ended = {"status": "completed", "inputs": inputs.model_dump(mode="json")}
    with (engine := who.org.server.engine).begin() as connection:
        connection.execute(sessions.update().filter_by(id=name).values(ended))
        FindingRecorder(engine).record(connection, review, inputs, ())
    return who.org.store.findings.with_history_key(inputs.history_key)


def queued(who):
    return sorted(each.target for each in who.org.store.recent(9, status="queued"))


def test_a_wide_dismissal_queues_one_review_of_each_pull_request(database, who):
    for number in (1, 2):
        reviewed(who, frozen(who, number), finding("f1"), finding("f2"))
    for name in ("f1", "f2"):
        api.dismiss_finding(who, name, Dismissal(scope=Scope.REPOSITORY))
        assert queued(who) == ["#1", "#2"]


def test_a_review_that_has_frozen_its_inputs_is_followed_by_another(who):
    reviewed(who, inputs := frozen(who, 1), finding("f1"), finding("f2"))
    api.dismiss_finding(who, "f1")
    with who.org.server.engine.begin() as connection:
        connection.execute(sessions.update().values(inputs=inputs.model_dump(mode="json")))
    api.dismiss_finding(who, "f2")
    assert queued(who) == ["#1", "#1"]


def test_a_review_keeps_what_happened_while_it_ran(database, who):
    tracked = reviewed(who, inputs := frozen(who, 1), finding())["f1"]
    who.feedback.dismiss(tracked, "", Scope.PULL_REQUEST)
    who.org.store.findings.mark_merged(tracked.line)
    tracked = reviewed(who, inputs, finding())["f1"]
    assert (tracked.state, tracked.is_merged) == ("dismissed", True)

    inputs = frozen(who, 1)
    who.feedback.reopen(tracked)
    assert reviewed(who, inputs, finding(reason=Reason.DISMISSED))["f1"].state == "open"


def test_a_review_that_ends_after_a_newer_one_is_recounted_for_a_dismissal(who):
    inputs = frozen(who, 1)
    older = reviewed(who, inputs, finding())["f1"].session_id
    who.feedback.dismiss(reviewed(who, inputs, finding())["f1"], "", Scope.PULL_REQUEST)
    late = Review.model_construct(
        id=older, findings=(finding(),), withheld=(), gaps=(), coverage=(), mode="swarm"
    )
    with (engine := who.org.server.engine).begin() as connection:
        assert FindingRecorder(engine).record(connection, late, inputs, ())


def test_a_wide_dismissal_reaches_a_first_review_that_is_running(who):
    running = frozen(who, 2)
    who.feedback.dismiss(reviewed(who, frozen(who, 1), finding())["f1"], "", Scope.REPOSITORY)
    assert reviewed(who, running, finding())["f1"].state == "dismissed"


def test_a_dismissal_during_a_review_does_not_hide_the_worse_fault_that_it_finds(who):
    tracked = reviewed(who, running := frozen(who, 1), finding(severity="low"))["f1"]
    who.feedback.dismiss(tracked, "", Scope.PULL_REQUEST)
    assert reviewed(who, running, finding(title="Another fault"))["f1"].state == "open"


def test_reopening_leaves_what_a_thumb_withholds_on_another_pull_request(who):
    first, second = (reviewed(who, frozen(who, number), finding())["f1"] for number in (1, 2))
    who.feedback.thumb(second, "down")
    [thumb] = who.org.store.learnings.recent()
    reviewed(who, frozen(who, 2), finding().withhold(Reason.LEARNED, f"(learning {thumb.id})"))
    dismissal, _ = who.feedback.dismiss(first, "", Scope.PULL_REQUEST)
    assert [each.line for each in who.feedback.forget(dismissal.id)[1]] == [first.line]


def test_a_dismissal_for_every_repository_closes_only_the_same_fault(database, who):
    def elsewhere(number, **fields):
        inputs = frozen(who, number).copy_with(repository=f"example.com/b/{number}")
        return reviewed(who, inputs, finding(**{"secrets": ("a",)} | fields))["f1"]

    first, same, another_secret = elsewhere(1), elsewhere(2), elsewhere(3, secrets=("b",))
    _, closed = who.feedback.dismiss(first, "", Scope.ORGANISATION)
    assert {each.line for each in closed} == {first.line, same.line}
    states = {each.line: each.state for each in who.org.store.findings.with_id("f1")}
    assert (states[same.line], states[another_secret.line]) == ("dismissed", "open")
    who.feedback.reopen(who.org.store.findings.with_history_key(same.line)["f1"])
    assert {each.state for each in who.org.store.findings.with_id("f1")} == {"open"}


def test_forgetting_reopens_all_that_no_other_dismissal_hides(who):
    first, second = (reviewed(who, frozen(who, number), finding())["f1"] for number in (1, 2))
    who.feedback.dismiss(first, "", Scope.PULL_REQUEST)
    wide, _ = who.feedback.dismiss(second, "", Scope.REPOSITORY)
    reworded = finding("f2").withhold(Reason.DISMISSED, f"dismissed by ada (learning {wide.id})")
    third = reviewed(who, frozen(who, 3), reworded)["f2"]
    _, reopened = who.feedback.forget(wide.id)
    assert {(each.line, each.id) for each in reopened} == {(second.line, "f1"), (third.line, "f2")}


def test_the_dashboard_has_whatever_blocks(who):
    reviewed(who, frozen(who, 1), finding("f1", severity="medium"), finding("f2"))
    reviewed(who, frozen(who, 2), *(finding(f"n{n}", blocking=False) for n in range(20)))
    reviewed(who, merged := frozen(who, 3), *(finding(f"m{n}") for n in range(20)))
    who.org.store.findings.mark_merged(merged.history_key)
    waiting = _list_blocking(who.org.store, now() - timedelta(days=1))
    assert [each.id for each in waiting] == ["f2", "f1"]


def test_a_sessions_id_may_be_shortened(who):
    name = reviewed(who, frozen(who, 1), finding())["f1"].session_id
    assert api._build_filter(who, session_id=name[:6]).session_id == name
