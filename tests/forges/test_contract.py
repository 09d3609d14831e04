"""What holds on every forge. A push to Gitea is slow, so each test tells a longer story."""

import subprocess

import pytest

from diffproof.domain.forge import ApprovingReview, GateStatus, Thumb
from diffproof.forges.errors import NotFound, ReadOnly, Refused, Unavailable
from tests.support.forges.hosted import BOT
from tests.support.forges.sample import forge_of, note, open_sample
from tests.support.repo import Repo

POSTS_A_COMMENT = r"POST .*/(comments|notes)$"
POSTS_A_REPLY = r"POST .*/(replies|notes|reviews)$"
POSTS_A_REVIEW = r"POST .*/(reviews|bulk_publish)$"


def fetch(remote, ref, folder):
    clone = Repo(folder)
    header = (
        f"Authorization: {remote.authorization.get_secret_value()}" if remote.authorization else ""
    )
    clone.git("-c", f"http.extraHeader={header}", "fetch", remote.url, ref)
    return clone.git("rev-parse", "FETCH_HEAD")


def bodies(hosted, number):
    return [comment.body.strip() for comment in hosted.comments(number)]


def test_a_pull_request_from_opening_to_merge(hosted, repo, tmp_path):
    number, first = open_sample(hosted, repo, title="Zero it", body="Why: é")
    forge = forge_of(hosted)
    pull = forge.pull_request(number)
    assert (pull.title, pull.body, pull.author, pull.url) == (
        "Zero it",
        "Why: é",
        "alice",
        hosted.pull_url(number),
    )
    assert (pull.base_branch, pull.base_commit) == ("main", repo.git("rev-parse", "main"))
    assert (pull.head_branch, pull.head_commit) == ("feature", first)
    assert (pull.state, pull.is_draft, pull.is_fork) == ("open", False, False)
    assert (forge.bot(), forge.default_branch()) == (BOT, "main")
    assert [forge.can_write(user) for user in ("maria", "rita", "nobody")] == [True, False, False]
    issue = forge.issue(hosted.open_issue("It is slow", user="rita"))
    assert (issue.title, issue.body, issue.author) == ("It is slow", "", "rita")
    with pytest.raises(NotFound, match="check the address"):
        forge.pull_request(99)

    hosted.add_user("omar", "write")
    for user in ("maria", "omar", "rita"):
        hosted.approve(number, user)
    hosted.request_changes(number, "omar")
    hosted.dismiss_approval(number, "rita")
    repo.git("commit", "--amend", "--message", "Reworded")
    second = hosted.push(repo, "feature", force=True)
    assert fetch(forge.remote(), pull.ref, tmp_path / "clone") == second
    assert forge.approvals(number) == [ApprovingReview(user="maria", commit=first)]
    hosted.approve(number, "omar")
    assert {(each.user, each.commit) for each in forge.approvals(number)} == {
        ("maria", first),
        ("omar", second),
    }

    hosted.merge(number)
    assert forge.pull_request(number) == pull.copy_with(state="merged", head_commit=second)


def test_a_forks_pull_request_and_a_draft_of_our_own(hosted, repo, tmp_path):
    base = hosted.push(
        repo.commit({"a.py": "1\n"}).branch("fix").commit({"a.py": "2\n"}), "fix", "main"
    )
    head = hosted.push(repo.commit({"a.py": "3\n"}), "fix", fork=True)
    forge = forge_of(hosted)
    theirs = forge.pull_request(hosted.open_pull("fix", fork=True))
    assert (theirs.is_fork, theirs.author, theirs.base_commit) == (True, "rita", base)
    assert fetch(forge.remote(), theirs.ref, tmp_path / "clone") == head
    forge.set_gate(theirs.number, head, GateStatus(state="failure", title="No"))
    assert hosted.gate(head).state == "failure"

    hosted.fail(r"POST .*/(pulls|merge_requests)$", after=True)
    ours = forge.open_draft("fix", "main", "Mend it", "Tested.")
    assert (ours.is_draft, ours.is_fork, ours.author, ours.body) == (True, False, BOT, "Tested.")
    assert forge.open_draft("fix", "main", "Again", "") == ours
    assert [pull["title"] for pull in hosted.pulls()] == ["A change", "Mend it"]
    assert hosted.branches().keys() == {"main", "fix"}
    hosted.close(ours.number)
    assert forge.pull_request(ours.number).state == "closed"


def test_a_review_and_its_conversation(hosted, repo):
    number, head = open_sample(hosted, repo, user=BOT)
    forge = forge_of(hosted)
    hosted.leave_pending_review(number, BOT, "a.py", 5, "<!-- diffproof:posted --> left over")
    hosted.leave_pending_review(number, "rita", "a.py", 5, "private")
    assert forge.comments(number) == []
    summary = forge.comment(number, "Summary")
    notes = [
        note("range", first_line=3),
        note("removed", 30, side="old"),
        note("context", 31, old_line=32),
        note("renamed", 2, path="né w.py", old_path="old name.py"),
    ]
    forge.review(number, head, notes)
    assert len(hosted.sent(POSTS_A_REVIEW)) == 1
    assert [(c.body, c.path, c.line, c.side) for [c] in hosted.threads(number)] == [
        (n.body, n.path, n.last_line, n.side) for n in notes
    ]
    assert forge.approvals(number) == []

    removed = forge.comments(number)[2]
    hosted.reply(number, removed.id, "maria", "Why?")
    question = forge.comments(number)[-1]
    assert (question.author, question.path, question.thread, question.first_id) == (
        "maria",
        "a.py",
        removed.thread,
        removed.id,
    )
    answer = forge.reply(question, "Because.")
    assert forge.comments(number)[-1].copy_with(edited_by_other=None) == answer
    assert [comment.body for comment in hosted.threads(number)[1]] == [
        "removed",
        "Why?",
        "Because.",
    ]
    forge.reply(summary, "Noted.")

    for comment in (summary, removed):
        forge.edit(comment, "edited")
        for user, emoji in (("maria", "+1"), ("rita", "-1"), ("alice", "heart")):
            hosted.react(number, comment.id, user, emoji)
        assert set(forge.thumbs(comment)) == {
            Thumb(user="maria", is_up=True),
            Thumb(user="rita", is_up=False),
        }
    assert forge.thumbs(question) == []
    assert bodies(hosted, number) == [
        "edited",
        "range",
        "edited",
        "context",
        "renamed",
        "Why?",
        "Because.",
        "Noted.",
    ]

    is_resolved = forge.resolve(question)
    assert is_resolved or hosted.kind == "gitea"
    assert [c.is_resolved for c in forge.comments(number) if c.thread == removed.thread] == [
        is_resolved
    ] * 3
    assert not forge.comments(number)[1].is_resolved

    for state, shown in [
        ("pending", "pending"),
        ("pending", "pending"),
        ("failure", "failure"),
        ("pending", "pending"),
        ("neutral", "success"),
    ]:
        forge.set_gate(
            number,
            head,
            GateStatus(state=state, title="🎉 Long " * 99, url="https://example.com/1"),
        )
        assert hosted.gate(head).state == shown
    assert forge.upload_sarif(forge.pull_request(number).ref, head, "{}") == (
        hosted.kind == "github"
    )


def test_nothing_is_posted_twice_or_lost(hosted, repo):
    number, head = open_sample(hosted, repo)
    forge, expected = forge_of(hosted), []
    for fault in ({"after": True}, {"after": False}, {"status": 0, "after": True}, {"status": 429}):
        hosted.fail(POSTS_A_COMMENT, **fault)
        assert forge.comment(number, "same\r\n").id == hosted.comments(number)[-1].id
        hosted.fail(POSTS_A_REVIEW, **fault)
        forge.review(number, head, [note("one"), note("two", 30, side="old")])
        hosted.fail(POSTS_A_REPLY, **fault)
        forge.reply(forge.comments(number)[-1], "reply")
        assert bodies(hosted, number) == (expected := [*expected, "same", "one", "two", "reply"])
    assert not any(fault.times for fault in hosted.front.faults)

    hosted.fail(POSTS_A_COMMENT, times=4)
    with pytest.raises(Unavailable, match="502; try again later"):
        forge.comment(number, "never")
    assert bodies(hosted, number) == expected


def test_with_few_rights_or_none_and_many_comments(hosted, repo, tmp_path):
    number, head = open_sample(hosted, repo)
    reader = forge_of(hosted, hosted.variables(read_only=True))
    anonymous = forge_of(hosted, {k: v for k, v in hosted.variables().items() if "TOKEN" not in k})
    stranger = forge_of(
        hosted, {k: "not-a-token" if "TOKEN" in k else v for k, v in hosted.variables().items()}
    )
    with pytest.raises(NotFound, match="_TOKEN may see it"):
        anonymous.pull_request(number)
    with pytest.raises(subprocess.CalledProcessError):
        fetch(anonymous.remote(), "main", tmp_path / "clone")
    with pytest.raises(Refused, match="_TOKEN is set and has not expired") as error:
        stranger.pull_request(number)
    assert "not-a-token" not in str(error.value)

    hosted.make_public()
    assert fetch(anonymous.remote(), anonymous.pull_request(number).ref, tmp_path / "clone") == head
    assert anonymous.bot() is None
    for forge in (reader, anonymous):
        with pytest.raises(ReadOnly, match="_TOKEN"):
            forge.comment(number, "no")
        with pytest.raises(ReadOnly):
            forge.review(number, head, [note("no")])
        with pytest.raises(ReadOnly):
            forge.set_gate(number, head, GateStatus(state="success", title="no"))

    hosted.largest_page = 20  # Gitea's pages hold 50 at most.
    for n in range(51):
        hosted.comment(number, "maria", str(n))
    assert [comment.body for comment in reader.comments(number)] == [str(n) for n in range(51)]
