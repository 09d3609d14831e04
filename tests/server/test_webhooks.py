import shutil

import pytest

from diffproof.domain.errors import Conflict
from diffproof.forges.fields import Fields
from diffproof.server.org_context import OrgContext
from diffproof.server.services import enqueue
from diffproof.server.services.vault import Vault
from tests.support.hooked import Hooked, examples
from tests.support.pulls import Scene, open_two
from tests.support.repo import Repo
from tests.support.samples import CART, FLAWED_CART
from tests.support.server import decision
from tests.support.site import until


@pytest.fixture
def stage(repo, cli, model, home, monkeypatch):
    return lambda hosted: Scene(hosted, repo, cli, model, home, monkeypatch)


def test_a_pull_requests_life_on_a_real_gitea(postgres_url, stage, gitea, serve, home):
    scene = stage(gitea)
    hooked = Hooked(scene, serve())
    gitea.send_webhooks(hooked.added["webhook_url"], hooked.added["webhook_secret"])

    def gate_becomes(state):
        until(lambda: (gate := gitea.gate(scene.head)) and gate.state == state)
        hooked.site.idle()

    scene.open()
    gate_becomes("failure")
    scene.push({"cart.py": CART + "\n\nLIMIT = 10\n"})
    gate_becomes("success")
    scene.say("@diffproof remember Money is in cents.")
    until(lambda: scene.replies)
    gitea.merge(scene.number)
    [finding] = until(lambda: [f for f in hooked.admin.items("/v1/findings") if f["is_merged"]])
    hooked.site.idle()
    assert (finding["state"], len(scene.threads), len(scene.replies)) == ("fixed", 1, 1)
    assert hooked.admin.items("/v1/learnings")[0]["text"] == "Money is in cents."
    assert list(home.glob("snapshots/*")) == []


def test_two_pull_requests_on_one_commit_on_a_real_gitea(stage, gitea, serve):
    hooked = Hooked(scene := stage(gitea), serve())
    blocked, clean = open_two(scene)
    gitea.send_webhooks(hooked.added["webhook_url"], hooked.added["webhook_secret"])
    for each in (blocked, clean):
        hooked.admin.ended(hooked.admin.start(pull_request=each.url))
    assert clean.gate == "failure"
    gitea.close(blocked.number)
    until(lambda: clean.gate == "success")
    gitea.open_pull(draft=True)
    until(lambda: clean.gate == "pending")


def test_a_merge_group_gets_the_gate_of_its_pull_request(stage, github, serve, model):
    hooked = Hooked(scene := stage(github).open(), serve())
    hooked.reviewed()
    group = github.enqueue(scene.number)
    calls, commit = len(model.calls), group["merge_group"]["head_sha"]
    hooked.deliver("merge_group", group)
    hooked.site.idle()
    assert (github.gate(commit).state, len(model.calls)) == ("failure", calls)
    [finding] = hooked.admin.items("/v1/findings")
    hooked.said(f"@diffproof dismiss {finding['id']} it is meant")
    assert (scene.gate, github.gate(commit).state) == ("success", "success")


def test_a_refused_gate_stops_no_comment_and_is_the_sessions_error(stage, github, serve):
    hooked = Hooked(scene := stage(github).open(), serve())
    github.fail("POST .*/statuses/", 403, times=99)
    assert "The gate was not set" in hooked.reviewed()["error"]
    assert len(scene.threads) == 1 and "Changes requested" in scene.summary


def test_a_new_pull_request_does_not_inherit_a_closed_ones_gate(stage, github, serve, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_DEBOUNCE_SECONDS", "600")
    hooked = Hooked(scene := stage(github), serve())
    first, clean = open_two(scene)
    github.close(first.number)
    hooked.admin.ended(hooked.admin.start(pull_request=clean.url))
    github.close(clean.number)
    assert scene.gate == "success"
    scene.number = github.open_pull()
    hooked.pushed(action="opened")
    until(lambda: scene.gate == "pending")


def test_a_dismissal_on_the_server_frees_a_shared_gate(stage, github, serve):
    admin = (hooked := Hooked(scene := stage(github), serve())).admin
    sessions = [admin.ended(admin.start(pull_request=each.url)) for each in open_two(scene)]
    assert scene.gate == "failure"
    admin.json("POST", f"/v1/findings/{sessions[0]['review']['findings'][0]['id']}/dismiss")
    hooked.site.idle()
    assert scene.gate == "success"


def test_a_dismissal_on_the_server_does_not_skip_the_approval(stage, github, serve):
    admin = (hooked := Hooked(scene := stage(github).open(), serve())).admin
    [finding] = admin.ended(admin.start(pull_request=scene.url))["review"]["findings"]
    scene.model.says(**{"deploy-risk-review": decision("needs-review")})
    admin.json("POST", f"/v1/findings/{finding['id']}/dismiss")
    hooked.site.idle()
    assert scene.gate == "failure"
    assert scene.hosted.gate(scene.head).title.startswith("needs-human")


def test_a_delivery_must_be_signed_and_counts_once(database, stage, github, serve):
    hooked = Hooked(stage(github).open(), serve(workers=False))
    assert {hooked.pushed(secret=wrong).status_code for wrong in ("", "other")} == {401}
    assert hooked.pushed(draft=True).json() == {"sessions": []}
    [name] = hooked.pushed(delivery="1").json()["sessions"]
    assert [hooked.pushed(delivery=n).json()["sessions"] for n in "12"] == [[], []]
    assert [(s["id"], s["status"]) for s in hooked.admin.items("/v1/sessions")] == [
        (name, "queued")
    ]
    hooked.admin.json("DELETE", f"/v1/repositories/{hooked.added['id']}")
    assert hooked.pushed().status_code == 401
    too_large = b" " * 26_000_000 + b" " * 300_000
    assert hooked.admin.post("/v1/webhooks/github", content=too_large).status_code == 413


def test_githubs_published_examples_are_all_taken(stage, github, serve):
    hooked, placed = Hooked(stage(github), serve(workers=False)), set()
    for name in ("ping", "push", "issue_comment", "pull_request", "pull_request_review"):
        for payload in examples(name):
            answer = hooked.deliver(name, payload)
            assert answer.status_code == 202, answer.text
            placed |= {payload["action"]} if answer.json()["sessions"] else set()
    assert placed >= {"opened", "synchronize", "reopened", "submitted"}
    assert not placed & {"closed", "labeled", "assigned", "converted_to_draft"}


def test_gitlabs_webhook(stage, gitlab, serve):
    hooked = Hooked(scene := stage(gitlab).open(), serve())
    payload = {
        "project": {"path_with_namespace": gitlab.name},
        "object_attributes": {
            "iid": scene.number,
            "action": "open",
            "last_commit": {"id": scene.head},
        },
    }
    headers = {
        "X-Gitlab-Event": "Merge Request Hook",
        "X-Gitlab-Token": hooked.added["webhook_secret"],
    }
    taken = hooked.site.client(None).json("POST", "/v1/webhooks/gitlab", payload, headers=headers)
    assert hooked.admin.ended(*taken["sessions"])["verdict"] == "request-changes"
    assert (scene.gate, len(scene.threads)) == ("failure", 1)


def test_a_newer_push_replaces_the_older_review(stage, github, serve, model, held):
    hooked, release = Hooked(scene := stage(github).open(), serve()), held()
    [first] = hooked.pushed().json()["sessions"]
    until(lambda: model.calls_to("verifier"))
    old_head = scene.head
    scene.push({"notes.py": "x = 1\n"})
    [second] = hooked.pushed().json()["sessions"]
    until(lambda: github.gate(old_head).state != "pending")
    release.set()
    assert [hooked.admin.ended(name)["status"] for name in (first, second)] == [
        "cancelled",
        "completed",
    ]
    assert (scene.gate, len(scene.threads)) == ("failure", 1) and "total is wrong" in scene.summary


def test_a_burst_of_pushes_starts_one_review(stage, github, serve, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_DEBOUNCE_SECONDS", "3600")
    hooked = Hooked(scene := stage(github).open(), serve())
    for number in range(3):
        scene.push({"notes.py": f"x = {number}\n"})
        hooked.pushed()
    statuses = [each["status"] for each in hooked.admin.items("/v1/sessions")]
    assert (statuses, scene.bots) == (["queued", "cancelled", "cancelled"], [])


def test_a_strangers_fork_waits_for_a_maintainer(stage, github, serve, model):
    hooked = Hooked(scene := stage(github).open(fork=True), serve())
    scene.say("@diffproof what can you do?")
    assert "waits for a maintainer" in hooked.reviewed()["error"]
    assert (scene.gate, model.calls) == ("pending", [])
    hooked.said("@diffproof review")
    assert scene.gate == "failure"
    [name] = hooked.pushed(action="reopened").json()["sessions"]
    assert (hooked.admin.ended(name)["status"], scene.gate) == ("completed", "failure")

    scene.head = github.push(scene.repo.commit({"notes.py": "x = 1\n"}), "feature", fork=True)
    model.calls.clear()
    hooked.reviewed()
    hooked.admin.json("POST", f"/v1/findings/{hooked.admin.items('/v1/findings')[0]['id']}/dismiss")
    hooked.site.idle()
    assert (scene.gate, model.calls) == ("pending", [])


def test_help_needs_no_linked_repository(stage, github, serve, repo):
    hooked = Hooked(scene := stage(github).open(), serve())
    linked = Repo(repo.path / "till").commit({"till.py": ""})
    hooked.admin.json("POST", "/v1/repositories", {"url": str(linked.path)})
    hooked.admin.json("PATCH", "/v1/settings", {"linked": ["till"]})
    shutil.rmtree(linked.path)
    hooked.said("@diffproof help")
    assert len(scene.replies) == 1


def test_a_decision_reviews_no_merged_pull_request(stage, github, serve, model):
    hooked = Hooked(scene := stage(github).open(), serve(workers=False))
    [name] = hooked.pushed().json()["sessions"]
    hooked.admin.json("POST", f"/v1/sessions/{name}/cancel")
    github.merge(scene.number)
    enqueue.publish_again(OrgContext(hooked.site.site, "default"), "ada", name)
    serve().idle()
    assert hooked.admin.items("/v1/sessions")[0]["error"] == "The pull request is merged."
    assert (model.calls, github.gate(scene.head)) == ([], None)


def test_a_flood_of_comments_is_one_errand(database, stage, github, serve):
    hooked = Hooked(stage(github), serve(workers=False))
    event = {"action": "created", "issue": {"number": 1, "pull_request": {}}}
    for number in (1, 2, 3):
        comment = {"id": number, "body": "@diffproof", "user": {"login": "rita"}}
        hooked.deliver("issue_comment", event | {"comment": comment})
    assert hooked.site.site.queue.count_unfinished()["queued"] == 1


def test_a_pull_request_has_a_spending_cap(stage, github, serve, model):
    hooked = Hooked(scene := stage(github).open(after={"cart.py": CART + "A = 1\n"}), serve())
    spent = hooked.reviewed()["review"]["usage"]["input_tokens"]
    hooked.admin.json("PATCH", "/v1/settings", {"pull_request_tokens": spent})
    scene.push({"cart.py": FLAWED_CART})
    model.calls.clear()
    assert (hooked.reviewed()["verdict"], scene.gate, model.calls) == ("incomplete", "failure", [])
    assert "spending cap" in scene.summary


def test_the_check_follows_what_is_decided_on_the_server(stage, github, serve):
    scene = stage(github).open({".diffproof.toml": '[review]\napprovals = "always"'})
    admin = (hooked := Hooked(scene, serve())).admin
    review = hooked.reviewed()["review"]
    admin.json("POST", f"/v1/findings/{review['findings'][0]['id']}/dismiss", {"reason": "Meant."})
    hooked.site.idle()
    assert scene.gate != "success" and scene.threads[0][0].is_resolved
    [item] = admin.items("/v1/approvals", status="pending")
    admin.json("POST", f"/v1/approvals/{item['id']}/approve")
    hooked.site.idle()
    assert scene.gate == "success"
    admin.json("DELETE", f"/v1/learnings/{admin.items('/v1/learnings')[0]['id']}")
    hooked.site.idle()
    assert (scene.gate, admin.items("/v1/findings")[0]["state"]) == ("failure", "open")


def test_an_approving_review_on_the_forge_settles_the_approval(stage, github, serve):
    policy = {".diffproof.toml": '[review]\napprovals = "always"'}
    scene = stage(github).open(policy, {"cart.py": CART + "A = 1\n"})
    hooked = Hooked(scene, serve())
    assert hooked.reviewed()["verdict"] == "needs-human"
    for act, action, passes in (
        (github.approve, "submitted", True),
        (github.dismiss_approval, "dismissed", False),
    ):
        act(scene.number, "maria")
        [payload, *_] = (e for e in examples("pull_request_review") if e["action"] == action)
        hooked.deliver("pull_request_review", payload | {"pull_request": {"number": scene.number}})
        hooked.site.idle()
        assert (scene.gate == "success") is passes


def test_another_organisation_needs_its_own_token_and_secret(stage, github, serve):
    scene = stage(github).open()
    site, token = serve(), github.variables()["GITHUB_TOKEN"]
    ours, theirs = Hooked(scene, site), Hooked(scene, site, "other")
    assert (theirs.reviewed()["status"], scene.bots) == ("failed", [])
    theirs.admin.json("PATCH", "/v1/settings", {"credentials": {"github_token": token}})
    name = theirs.admin.start(pull_request=scene.url, publish=False)
    assert (theirs.admin.ended(name)["verdict"], scene.bots) == ("request-changes", [])
    assert ours.admin.items("/v1/sessions") == []


def test_another_organisations_git_does_not_use_the_accounts_netrc(stage, github, serve, tmp_path):
    scene, token = stage(github).open(), github.variables()["GITHUB_TOKEN"]
    (tmp_path / "user/.netrc").write_text(
        f"machine 127.0.0.1 login x-access-token password {token}"
    )
    theirs = Hooked(scene, serve(), "other").admin
    session = theirs.ended(theirs.start(repository=github.name, base="main", head="feature"))
    assert session["status"] == "failed" and "git could not reach" in session["error"]


def test_refs_of_a_registered_repository_with_a_linked_one(stage, github, serve, repo, model):
    admin = Hooked(stage(github).open(), serve()).admin
    caller = Repo(repo.path / "till").commit({"till.py": "from cart import total\ntotal([])\n"})
    admin.json("POST", "/v1/repositories", {"url": str(caller.path)})
    admin.json("PATCH", "/v1/settings", {"linked": ["till"]})
    session = admin.ended(admin.start(repository=github.name, base="main", head="feature"))
    assert (session["verdict"], session["repository"]) == ("request-changes", github.url)
    assert "till.py" in model.specialists[0].text


def test_the_operators_secret_signs_for_nobody_else(stage, github, serve, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_WEBHOOK_SECRET", "the operator's")
    scene, site = stage(github).open(), serve(workers=False)
    ours, theirs = Hooked(scene, site), site.client(organisation="other")
    site.site.vault = Vault(())
    assert "DIFFPROOF_SECRET_KEY" in theirs.post("/v1/repositories", json={"url": github.url}).text
    assert len(ours.pushed(secret="the operator's").json()["sessions"]) == 1


def test_odd_deliveries(stage, github, serve, monkeypatch):
    hooked = Hooked(scene := stage(github).open(), serve(workers=False))
    scene.number = 0
    assert hooked.pushed().json() == {"sessions": []}
    monkeypatch.delattr(Fields, "parse")  # Parsing 25 MB of JSON can take 600 MB.
    assert hooked.pushed(secret="wrong").status_code == 401


def test_a_posted_review_cannot_be_weakened(stage, github, serve):
    admin = Hooked(scene := stage(github).open(), serve(workers=False)).admin
    for less in ({"no_model": True}, {"tier": "trivial"}, {"topology": "quick"}):
        asked = {"pull_request": scene.url, **less}
        assert admin.post("/v1/sessions", json=asked).status_code == 422
        admin.start(**asked, publish=False)
    admin.start(pull_request=scene.url, tier="thorough")


def test_an_older_review_is_never_posted_over_a_newer(stage, github, serve, model):
    scene = stage(github).open({".diffproof.toml": '[review]\napprovals = "always"'})
    admin, script = (hooked := Hooked(scene, serve())).admin, model.script
    model.script = lambda call: None
    older = hooked.reviewed()
    model.script = script
    admin.ended(admin.start(pull_request=scene.url, fresh=True))
    team = OrgContext(hooked.site.site, "default")
    enqueue.publish_again(team, "ada", older["id"])
    hooked.site.idle()
    admin.json("POST", f"/v1/approvals/{older['review']['approval']['id']}/approve")
    hooked.site.idle()
    assert admin.session(older["id"])["finished_at"] == older["finished_at"]
    with pytest.raises(Conflict, match="later"):
        enqueue.resume(team, team.store.find(older["id"]).copy_with(error="It was not posted."))
    assert scene.gate == "failure"


def test_the_check_follows_a_finding_last_seen_in_private(stage, github, serve):
    admin = (hooked := Hooked(scene := stage(github).open(), serve())).admin
    path = f"/v1/findings/{hooked.reviewed()['review']['findings'][0]['id']}"
    admin.json("POST", f"{path}/dismiss", {})
    hooked.site.idle()
    assert scene.gate == "success"
    admin.ended(admin.start(pull_request=scene.url, publish=False))
    admin.json("POST", f"{path}/reopen")
    hooked.site.idle()
    assert scene.gate == "failure"

    team = OrgContext(hooked.site.site, "default")
    team.store.findings.mark_merged(admin.json("GET", path)["line"])
    before = [each["id"] for each in admin.items("/v1/sessions")]
    admin.json("POST", f"{path}/dismiss", {})
    assert [each["id"] for each in admin.items("/v1/sessions")] == before
