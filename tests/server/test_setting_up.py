"""Which addresses an admin may name, what saving tests, and when a step is ticked."""

import html
import re
import threading
from urllib.parse import urlencode

import pytest

from diffproof.app.workspace import STARTER
from diffproof.server.services import probes
from tests.support.forges.front import Front, Response
from tests.support.hooked import Hooked
from tests.support.pulls import Scene
from tests.support.server import Error, ModelServer
from tests.support.site import problem_in, words_of

A_VARIABLE_OR_FLAG = re.compile(r"[A-Z]+_[A-Z_]+|(?<![\w!<-])--[a-z]")
STRICT = {"test": True}


def ticked(person):
    return re.findall(r'<h2>([^<]*)<span class="unseen">, done', person.get("/setup").text)[1:]


def refusal(response):
    assert response.status_code == 422, response.text
    return response.json()["detail"]


def connect(hosted, **options):
    """The settings that point an organisation at a test forge."""
    variables = hosted.variables(**options)
    [url] = (value for name, value in variables.items() if name.endswith("_URL"))
    credentials = {
        name.lower().removeprefix("diffproof_"): value
        for name, value in variables.items()
        if not name.endswith("_URL")
    }
    return {f"{hosted.kind}_url": url, "credentials": credentials}


@pytest.fixture
def scene(github, repo, cli, model, home, monkeypatch):
    return Scene(github, repo, cli, model, home, monkeypatch).open()


def test_what_default_allows_is_for_default_alone(serve, github):
    site = serve(workers=False)
    with ModelServer() as typed:
        for own in ({"model": "own", "base_url": typed.url}, connect(github)):
            site.client().json("PATCH", "/v1/settings", own)
            asked = len(typed.calls), len(github.front.requests)
            theirs = site.client(organisation="other")
            for test in (True, False):
                why = refusal(theirs.patch("/v1/settings", json=own | {"test": test}))
                assert "has not allowed" in why and not A_VARIABLE_OR_FLAG.search(why)
            assert (len(typed.calls), len(github.front.requests)) == asked
        why = refusal(theirs.post("/v1/repositories", json={"url": github.url}))
        assert "not a configured forge; connect it under Settings → Forges" in why
    for url in ("localhost:11434", "file:///etc/hosts", "http://a:hunter2@127.0.0.1/v1"):
        why = refusal(site.client().patch("/v1/settings", json={"model": "a", "base_url": url}))
        assert "should look like" in why and "hunter2" not in why


@pytest.mark.parametrize("listed", ["none", "http://127.0.0.1:1/v1"])
def test_an_allow_list_binds_default_too(serve, monkeypatch, listed):
    with ModelServer() as typed:
        own = {"model": "own", "base_url": typed.url}
        serve(workers=False).client().json("PATCH", "/v1/settings", own)
        monkeypatch.setenv("DIFFPROOF_ALLOWED_ENDPOINTS", listed)
        site, asked = serve(workers=False), len(typed.calls)
        admin = site.client()
        assert "has not allowed" in admin.json("POST", "/v1/settings/test")["detail"]
        why = refusal(admin.patch("/v1/settings", json={"gitea_url": typed.origin}))
        assert "has not allowed" in why
        assert (ticked(site.person()), len(typed.calls)) == ([], asked)


def test_nothing_of_the_operators_goes_to_a_typed_address(serve, monkeypatch, tmp_path, waits):
    for name in ("DIFFPROOF_API_KEY", "OPENAI_API_KEY", "OPENAI_ORG_ID", "GITEA_TOKEN"):
        monkeypatch.setenv(name, "operators")
    monkeypatch.setenv("GITHUB_TOKEN", "operators")
    monkeypatch.setenv("DIFFPROOF_HEADERS", "X-Team=operators")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Other: operators")
    (tmp_path / "user/.netrc").write_text("default login operators password operators")
    (tmp_path / "user/.gitconfig").write_text("[http]\nextraHeader = X-Git: operators\n")

    def ask_git_to_sign_in(request):
        if "/api/" in request.path:
            return Response(200, {"default_branch": "main"})
        return Response(401, b"", {"www-authenticate": 'Basic realm="git"'})

    admin = serve(workers=False).client()
    with ModelServer() as typed, Front(ask_git_to_sign_in) as forge:
        admin.json("PATCH", "/v1/settings", {"model": "own", "base_url": typed.url})
        for kind in ("gitea", "github"):
            admin.json("PATCH", "/v1/settings", {f"{kind}_url": f"{forge.origin}/{kind}"})
            added = admin.post(
                "/v1/repositories", json={"url": f"{forge.origin}/{kind}/a/b"} | STRICT
            )
            assert "git could not reach" in refusal(added)
        assert typed.calls and len(forge.sent("info/refs")) >= 2
        assert "operators" not in str([each.headers for each in (*typed.calls, *forge.requests)])
        assert not any("authorization" in each.headers for each in forge.requests)


def test_each_roles_model_is_tested_and_a_failure_keeps_what_was_typed(serve, model):
    site = serve(workers=False)
    admin, api = site.person(), site.client()
    model.script = lambda call: Error(404) if call.body["model"] == "wrong" else None
    own = {"model": "own", "base_url": model.url, "api_key": "typed-key"}
    for roles, why in (
        ({"role.fixer": "wrong", "role.verifier": "careful"}, "The model for fixer failed"),
        ({"other_role": "secuirty", "other_model": "careful"}, "did you mean 'security'?"),
        ({"model": "wrong", "role.doctor": "careful"}, "The model failed"),
    ):
        answer = admin.send_form("/settings", **own | roles)
        assert why in problem_in(answer) and "Save without testing" in answer.text
        assert {*(own | roles).values()} <= set(re.findall(r'value="([^"]*)"', answer.text))
    assert {call.body["model"] for call in model.calls} == {"own", "wrong", "careful"}
    why = refusal(api.patch("/v1/settings", json={"models": {"secuirty": "careful"}}))
    assert "did you mean 'security'?" in why
    assert (api.json("GET", "/v1/settings")["model"], ticked(admin)) == (None, [])
    api.json("PATCH", "/v1/settings", {"models": {"secuirty": "careful"}, "test": False})
    assert (api.json("POST", "/v1/settings/test")["status"], ticked(admin)) == ("failed", [])


def test_a_role_of_ones_own_needs_a_model_and_is_pointed_out(serve, model):
    admin = serve(workers=False).person()
    answer = admin.send_form("/settings", other_role="sec")
    assert "Name the model" in problem_in(answer) and 'value="sec"' in answer.text
    admin.send_form("/settings", other_role="sec", other_model="careful")
    assert "The role 'sec' is not built in" in admin.read("/settings")


def test_a_step_is_ticked_only_while_what_is_stored_was_tested(database, serve, model, monkeypatch):
    site = serve(workers=False)
    admin, api = site.person(), site.client()
    assert ticked(admin) == [] and "has not been tested" in admin.read("/setup")
    admin.send_form("/settings")
    assert ticked(admin) == ["Connect a model"]
    calls = len(model.calls)
    api.json("PATCH", "/v1/settings", {"guidance": "Money is in cents."})
    assert (ticked(admin), len(model.calls)) == (["Connect a model"], calls)

    monkeypatch.setenv("DIFFPROOF_API_KEY", "the operator's new key")
    assert ticked(serve(workers=False).person()) == []

    admin.send_form("/settings", **{"role.fixer": "untried", "test": "no"})
    assert (ticked(admin), len(model.calls)) == ([], calls)
    assert api.json("POST", "/v1/settings/test")["status"] == "ok"
    assert ticked(admin) == ["Connect a model"]

    model.script = lambda call: Error(401)
    assert api.patch("/v1/settings", json={"model": "refused"} | STRICT).status_code == 422
    assert ticked(admin) == ["Connect a model"]
    assert api.json("POST", "/v1/settings/test")["status"] == "failed"
    assert ticked(admin) == [] and "was refused" in admin.read("/settings")
    assert api.json("PATCH", "/v1/settings", {"models": {}})["tests"][0]["status"] == "absent"


def test_a_test_has_a_time_limit_and_holds_no_lock(serve, monkeypatch):
    asked, release = threading.Event(), threading.Event()
    site, answers = serve(workers=False), []
    admin, other_admin = site.client(), site.client()
    with Front(lambda request: asked.set() or (release.wait(60) and Response(401, {}))) as silent:
        own = {"gitea_url": silent.origin, "credentials": {"gitea_token": "abc"}}
        saving = threading.Thread(
            target=lambda: answers.append(admin.patch("/v1/settings", json=own | STRICT))
        )
        saving.start()
        assert asked.wait(30)
        other_admin.json("PATCH", "/v1/settings", {"guidance": "Meanwhile"})
        assert saving.is_alive()
        monkeypatch.setattr(probes, "MAX_TEST_SECONDS", 0.2)
        why = refusal(other_admin.patch("/v1/settings", json=own | STRICT))
        release.set()
        saving.join()
    assert why == "Nothing was saved. The Gitea token got no answer in 0.2 s."
    assert "answered 401" in refusal(answers[0])


def test_a_token_and_a_repository_are_tested(serve, hosted, repo, waits):
    hosted.push(repo.commit({"a.py": ""}), "main")
    site, own = serve(workers=False), connect(hosted)
    admin, api = site.person(), site.client()
    wrong = own | {"credentials": dict.fromkeys(own["credentials"], "wrong")}
    why = refusal(api.patch("/v1/settings", json=wrong | STRICT))
    assert "401" in why and "Settings → Forges" in why and not A_VARIABLE_OR_FLAG.search(why)
    hosted.fail(".", 502)
    assert "502" in refusal(api.patch("/v1/settings", json=own | STRICT)) and not any(waits)
    api.json("PATCH", "/v1/settings", own)
    assert ticked(admin) == ["Connect a forge"]

    answer = admin.send_form("/settings/repositories", url=f"{hosted.url}-missing")
    assert "does not exist" in problem_in(answer) and f'"{hosted.url}-missing"' in answer.text
    assert api.items("/v1/repositories") == []
    added = api.json("POST", "/v1/repositories", {"url": hosted.url})
    assert added["test"]["status"] == "ok"
    assert ticked(admin) == ["Connect a forge", "Add a repository"]

    reader = own | {"credentials": {f"{hosted.kind}_token": hosted.token("rita")}}
    api.json("PATCH", "/v1/settings", reader)
    assert ticked(admin) == ["Connect a forge"]
    tested = api.json("POST", f"/v1/repositories/{added['id']}/test")
    assert tested["status"] == "warning" and "no review can be posted" in tested["detail"]
    assert ticked(admin) == ["Connect a forge"]
    assert not hosted.sent("^(PUT|PATCH|DELETE) |^POST (?!.*(graphql|-pack))")


def test_a_token_that_cannot_write_is_refused(serve, gitea):
    refused = (
        serve(workers=False)
        .client()
        .patch("/v1/settings", json=connect(gitea, read_only=True) | STRICT)
    )
    assert "give the Gitea token the scope write:repository" in refusal(refused)


def test_a_classic_github_token_needs_the_repo_scope(serve, github):
    admin, own = serve(workers=False).client(), connect(github)
    github.fail("GET .*/user$", 200, headers={"X-OAuth-Scopes": "read:user, gist"}, body={})
    assert "the `repo` scope" in refusal(admin.patch("/v1/settings", json=own | STRICT))
    github.fail("GET .*/user$", 200, headers={"X-OAuth-Scopes": "repo, gist"}, body={})
    admin.json("PATCH", "/v1/settings", own)


def test_a_github_app_is_tested(serve, github):
    admin, own = serve(workers=False).client(), connect(github, identity="app")
    assert admin.json("PATCH", "/v1/settings", own)["tests"][1]["status"] == "ok"
    why = refusal(
        admin.patch("/v1/settings", json={"credentials": {"github_app_key": "wrong"}} | STRICT)
    )
    assert "not an RSA private key" in why and not A_VARIABLE_OR_FLAG.search(why)


def test_no_token_is_lost_without_a_word(serve, gitea):
    site, token = serve(workers=False), gitea.variables()["GITEA_TOKEN"]
    admin, api = site.person(), site.client()
    answer = admin.send_form("/settings/forges", gitea_token=token)
    assert "Give the Gitea address" in problem_in(answer) and token in answer.text
    admin.send_form("/settings/forges", gitea_token=token, test="no")
    assert ticked(admin) == []
    admin.send_form("/settings/forges", gitea_url=gitea.front.origin)
    assert ticked(admin) == ["Connect a forge"]
    with Front() as elsewhere:
        answer = admin.send_form("/settings/forges", gitea_url=elsewhere.origin)
        assert "Enter it again" in problem_in(answer)
        assert api.json("GET", "/v1/settings")["credentials"] == ["gitea_token"]
        moved = api.json("PATCH", "/v1/settings", {"gitea_url": elsewhere.origin})
        assert (moved["credentials"], elsewhere.requests) == ([], [])


def test_a_topology_must_be_built_in_or_in_the_repositories(serve, scene):
    site = serve(workers=False)
    admin, api = site.person(), site.client()
    mistyped = '[review]\ntopology = "code-reveiw"'
    answer = admin.send_form("/settings/policy", policy=mistyped)
    assert "did you mean 'code-review'?" in problem_in(answer)
    assert mistyped in html.unescape(answer.text)

    api.json("POST", "/v1/repositories", {"url": scene.hosted.url})
    ours = {"policy": '[review]\ntopology = "ours"'}
    assert "no topology 'ours'" in refusal(api.patch("/v1/settings", json=ours))
    files = {
        f".diffproof/{path.relative_to(STARTER)}": path.read_text()
        for path in STARTER.rglob("*.yaml")
    }
    [topology] = (path for path in files if "topologies" in path)
    files[topology] = re.sub(r"(?m)^(  name:) .*", r"\1 ours", files[topology])
    scene.repo.git("checkout", "main")
    scene.hosted.push(scene.repo.commit(files), "main")
    api.json("PATCH", "/v1/settings", ours)
    scene.repo.git("checkout", "feature")
    added = api.json("POST", "/v1/repositories", {"url": "."})
    assert added["test"]["status"] == "warning" and "no topology 'ours'" in added["test"]["detail"]


def test_a_repository_whose_reviews_would_fail_is_not_ticked(serve, gitea, repo):
    site = serve(workers=False)
    api = site.client()
    api.json("PATCH", "/v1/settings", connect(gitea))
    added = api.json("POST", "/v1/repositories", {"url": gitea.url})
    assert added["test"]["status"] == "ok"  # It has no commit yet.

    def find_problem():
        result = api.json("POST", f"/v1/repositories/{added['id']}/test")
        assert "Add a repository" not in ticked(site.person())
        return result["detail"]

    gitea.push(repo.commit({".diffproof.toml": '[review]\ntopology = "code-reveiw"'}), "main")
    assert "did you mean 'code-review'?" in find_problem()
    gitea.call("PATCH", "", {"has_pull_requests": False})
    assert "enable the repository's pull requests" in find_problem()


def test_a_repository_that_is_slow_to_fetch_is_added(serve, scene, monkeypatch):
    monkeypatch.setattr(probes, "MAX_FETCH_SECONDS", 1e-6)
    tested = Hooked(scene, serve(workers=False)).added["test"]
    assert tested["status"] == "ok" and "policy was not checked" in tested["detail"]


def test_a_row_shows_its_latest_delivery_and_makes_a_new_secret(database, serve, scene):
    site = serve(workers=False)
    hooked, admin, other = Hooked(scene, site), site.person(), Hooked(scene, site, "other")

    def row():
        return admin.read("/settings/repositories")

    assert f"{site.url}/v1/webhooks/github" in row() and "delivered nothing yet" in row()
    hooked.deliver("ping", {})
    assert re.search(r"was accepted, .* ping", row())
    assert other.admin.items("/v1/repositories")[0]["last_delivery"] is None
    assert hooked.deliver("<b>stranger's", {}, secret="wrong").status_code == 401
    assert "was refused" in row() and "signature" in row() and "stranger" not in row()
    form = urlencode({"payload": f'{{"repository": {{"full_name": "{scene.hosted.name}"}}}}'})
    site.client(None).post("/v1/webhooks/github", content=form)
    assert "content type to JSON" in row()
    assert hooked.deliver("pull_request", {"action": "opened"}).status_code == 422
    assert "could not be read" in row() and "The last one to be accepted came" in row()

    action = f"/settings/repositories/{hooked.added['id']}/secret"
    version = re.search(r'name="version" value="(\w+)"', admin.get(action.rsplit("/", 2)[0]).text)[
        1
    ]
    secret = re.search(
        r"\b[0-9a-f]{48}\b", words_of(admin.send_form(action, version=version).text)
    )[0]
    assert admin.send_form(action, version=version).status_code == 409  # As a reload sends it.
    assert hooked.pushed().status_code == 401
    assert hooked.pushed(secret=secret).status_code == 202
    assert secret not in row() + str(hooked.admin.items("/v1/audit-log"))
    again = hooked.admin.json("POST", f"/v1/repositories/{hooked.added['id']}/secret")
    assert hooked.pushed(secret=secret).status_code == 401
    assert hooked.pushed(secret=again["webhook_secret"]).status_code == 202


@pytest.mark.parametrize(
    ("problem", "remedy"),
    [
        (
            "limit",
            "monthly spending limit is reached; an admin can raise it under Settings → Policy",
        ),
        ("no model", "an admin can connect one under Settings → Models"),
        ("refused write", "see Settings → Forges"),
    ],
)
def test_a_pull_request_and_its_session_name_the_page(serve, scene, monkeypatch, problem, remedy):
    if problem == "no model":
        monkeypatch.delenv("DIFFPROOF_MODEL")
        monkeypatch.delenv("DIFFPROOF_BASE_URL")
    hooked = Hooked(scene, serve())
    if problem == "limit":
        hooked.admin.json("PATCH", "/v1/settings", {"monthly_tokens": 0})
    if problem == "refused write":
        scene.hosted.fail("POST .*/reviews", 403, times=9, body={"message": "No"})
    session = hooked.reviewed()
    summary = scene.summary.partition("-->")[2].replace("\\", "")
    for text in (summary, hooked.site.person().read(f"/sessions/{session['id']}")):
        assert remedy in text and not re.search(r"DIFFPROOF_[MN]|GITHUB_TOKEN|--max|--no-", text)


def test_only_the_operators_see_the_servers_values_and_nobody_its_secrets(serve, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_SANDBOX_IMAGE", "our-image")
    for name in ("API_KEY", "WEBHOOK_SECRET", "SECRET_KEY", "OIDC_CLIENT_SECRET"):
        monkeypatch.setenv(f"DIFFPROOF_{name}", "a hidden value of some length")
    monkeypatch.setenv("DIFFPROOF_HEADERS", "X-Team=a hidden value")
    site = serve(workers=False)
    page = site.person().read("/settings/server")
    assert "DIFFPROOF_SANDBOX_IMAGE our-image" in page and "hidden value" not in page
    for person in (site.person("reviewer"), site.person(organisation="other")):
        assert "our-image" not in person.read("/settings/server")


def test_a_script_may_save_things_in_any_order_and_is_told_what_fails(serve, github, repo):
    github.push(repo.commit({"a.py": ""}), "main")
    site, own = serve(workers=False), connect(github)
    admin, api = site.person(), site.client()
    assert "did you mean" in refusal(
        api.patch("/v1/settings", json={"policy": '[review]\ntopology = "quik"'})
    )
    api.json("PATCH", "/v1/settings", {"policy": '[review]\ntopology = "ours"'})

    saved = api.json("PATCH", "/v1/settings", own | {"credentials": {"github_token": "wrong"}})
    added = api.json("POST", "/v1/repositories", {"url": f"{github.url}-missing"})

    assert (saved["credentials"], saved["tests"][1]["status"]) == (["github_token"], "failed")
    assert (added["test"]["status"], ticked(admin)) == ("failed", [])


def test_a_token_that_a_review_finds_revoked_is_unticked(serve, scene):
    hooked = Hooked(scene, serve())
    hooked.admin.json("POST", "/v1/settings/test?forge=github")
    steps, person = {"Connect a forge", "Add a repository"}, hooked.site.person()
    assert steps <= set(ticked(person))
    scene.hosted.callers.clear()
    assert hooked.reviewed()["status"] == "failed"
    assert steps.isdisjoint(ticked(person)) and "answered 401" in person.read("/setup")
