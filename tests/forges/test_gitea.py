import pytest

from diffproof.domain.forge import CommentCreated, PullChanged, ReviewSubmitted
from diffproof.forges.errors import Forbidden
from diffproof.forges.events import read_event, verify
from tests.support.forges.front import Front
from tests.support.forges.gitea_server import eventually
from tests.support.forges.hosted import BOT
from tests.support.forges.sample import forge_of, note, open_sample


def test_real_deliveries(gitea, repo):
    with Front() as receiver:
        gitea.send_webhooks(receiver.origin, "shared")
        number, first = open_sample(gitea, repo, draft=True)
        gitea.call("PATCH", f"/pulls/{number}", {"title": "WIP: Renamed"})
        gitea.call("PATCH", f"/pulls/{number}", {"title": "Ready"})
        gitea.comment(gitea.open_issue("Not a pull request"), "maria", "Ignored")
        comment = gitea.comment(number, "maria", "Hello")
        gitea.edit(number, comment, "maria", "Ignored")
        forge_of(gitea).review(number, first, [note("Inline")])
        gitea.approve(number, "maria")
        gitea.close(number)
        gitea.call("PATCH", f"/pulls/{number}", {"state": "open"})
        second = gitea.push(repo.commit({"b.py": "1\n"}), "feature")

        def events():
            signed = {
                verify("gitea", r.headers, r.data, "shared"): r.data
                for r in list(receiver.requests)
            }
            return {read_event("gitea", each.event_name, data) for each, data in signed.items()} - {
                None
            }

        eventually(lambda: len(events()) == 8)
        gitea.merge(number)
        eventually(lambda: len(events()) == 9)

    at = {"repository": gitea.name, "number": number}
    changes = [
        ("opened", first),
        ("ready", first),
        ("closed", first),
        ("reopened", first),
        ("pushed", second),
        ("merged", second),
    ]
    assert events() == {
        *(
            PullChanged(**at, action=action, head_commit=head, is_draft=action == "opened")
            for action, head in changes
        ),
        CommentCreated(**at, comment_id=comment, author="maria", body="Hello", is_inline=False),
        ReviewSubmitted(**at, author=BOT),
        ReviewSubmitted(**at, author="maria"),
    }


def test_threads_pages_and_rights(gitea, repo):
    number, head = open_sample(gitea, repo)
    forge = forge_of(gitea)
    forge.review(number, head, [note("first")])
    head = gitea.push(repo.commit({"a.py": "changed\n" * 9}), "feature")
    forge.review(number, head, [note("on the same line, since changed")])
    assert [comment.first_id == comment.id for comment in forge.comments(number)] == [True, True]
    outdated, current = forge.comments(number)
    forge.reply(outdated, "astray")
    forge.reply(current, "in place")
    assert [(each.body, each.thread) for each in forge.comments(number)[2:]] == [
        ("astray", None),
        ("in place", current.thread),
    ]

    # Another's pending review is cut from its page, which then looks like the last.
    gitea.leave_pending_review(number, "rita", "a.py", 5, "private")
    for _ in range(50):
        gitea.request_changes(number, "maria")
    gitea.approve(number, "maria")
    assert [approval.user for approval in forge.approvals(number)] == ["maria"]

    for user, access in (("tara", "write"), ("theo", "read")):
        gitea.token(user)
        units = {"repo.code": access, "repo.pulls": access, "repo.wiki": "read"}
        team = gitea.server.call(
            "boss", "POST", "/orgs/acme/teams", {"name": user, "units_map": units}
        )
        for path in (f"members/{user}", f"members/{BOT}", f"repos/{gitea.name}"):
            gitea.server.call("boss", "PUT", f"/teams/{team['id']}/{path}")
    assert [forge.can_write(user) for user in ("tara", "theo", "boss")] == [True, False, True]

    gitea.add_user(BOT, "write")
    with pytest.raises(Forbidden, match="only an administrator"):
        forge.can_write("maria")
