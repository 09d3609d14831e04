import pytest

from diffproof.forges.errors import BadAnchor
from tests.support.forges.sample import forge_of, note, open_sample


def test_a_note_that_gitlab_would_drop_silently_is_an_error(gitlab, repo):
    number, head = open_sample(gitlab, repo)
    forge = forge_of(gitlab)
    bad = (note("far", 15), note("no old line", 4), note("no old path", 2, path="né w.py"))
    with pytest.raises(BadAnchor) as error:
        forge.review(number, head, [note("good"), *bad])
    assert error.value.notes == bad
    with pytest.raises(BadAnchor, match="no diff at 0000"):
        forge.review(number, "0" * 40, [note("good")])
    assert (gitlab.comments(number), gitlab.pull(number).reviews) == ([], [])


def test_a_review_that_fails_halfway_is_completed(gitlab, repo):
    number, head = open_sample(gitlab, repo)
    gitlab.push(repo.commit({"a.py": "pushed meanwhile\n"}), "feature")
    gitlab.fail("POST .*/draft_notes$", after=True)
    gitlab.publishes_at_most = 1
    forge_of(gitlab).review(number, head, [note("same"), note("same"), note("other")])
    assert [comment.body for comment in gitlab.comments(number)] == ["same", "same", "other"]


def test_a_comment_cannot_pass_for_an_approval(gitlab, repo):
    number, first = open_sample(gitlab, repo)
    gitlab.approve(number, "maria")
    gitlab.push(repo.commit({"b.py": "1\n"}), "feature")
    gitlab.comment(number, "maria", "approved this merge request")
    assert [approval.commit for approval in forge_of(gitlab).approvals(number)] == [first]


def test_a_merge_request_whose_diff_is_not_ready(gitlab, repo):
    number, _ = open_sample(gitlab, repo)
    gitlab.has_diff_refs = False
    assert forge_of(gitlab).pull_request(number).base_commit == gitlab.branches()["main"]


def test_suggestions_reach_up_from_the_last_line(gitlab):
    fences = [forge_of(gitlab).suggestion_fence(lines) for lines in (1, 3, 102)]
    assert fences == ["suggestion:-0+0", "suggestion:-2+0", None]


def test_the_stand_in_records_quick_actions(gitlab, repo):
    number, _ = open_sample(gitlab, repo)
    forge_of(gitlab).comment(number, "See /this\n/merge\n```\n/close\n```")
    assert gitlab.quick_actions == ["/merge"]
