"""Passwords, invitations, reset links, the last admin, and the states of tokens."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from argon2 import PasswordHasher, profiles
from playwright.sync_api import expect

from diffproof.domain.errors import Conflict
from diffproof.domain.vocabulary import Access
from diffproof.server.org_context import OrgContext
from diffproof.server.services import identity, passwords, people
from diffproof.store import retention, schema
from diffproof.store.columns import now
from tests.support.browser import browsing, flaws, follow, press
from tests.support.released import move_to_a_released_store
from tests.support.site import Client, Person, running_site, words_of

BO, PASSWORD, NEW = "bo@example.com", "correct horse battery", "a new long password"


@pytest.fixture
def site(serve, monkeypatch):
    monkeypatch.setattr(passwords, "_HASHER", PasswordHasher.from_parameters(profiles.CHEAPEST))
    return serve(workers=False)


def invite(sender, email=BO, role="viewer"):
    return sender.json("POST", "/v1/members", {"email": email, "role": role})


def renew(sender, member_id):
    return sender.json("POST", f"/v1/members/{member_id}/invitation")


def join(site, invited, password=PASSWORD):
    asked = {"code": invited["invitation_url"].partition("code=")[2], "password": password}
    return site.client(None).post("/v1/auth/join", json=asked)


def add(site, email=BO, role="viewer", organisation="default", password=PASSWORD):
    """Add a member who has joined, and is signed in to the API and the pages."""
    invited = invite(site.client(organisation=organisation), email, role)
    token = join(site, invited, password).json()["token"]
    return SimpleNamespace(
        id=invited["id"], token=token, api=Client(site.url, token), pages=Person(site.url, token)
    )


def sign_in(site, password, organisation=None, email=BO):
    asked = {"email": email, "password": password, "organisation": organisation}
    return site.client(None).post("/v1/auth/sign-in", json=asked)


def works(site, token):
    return Client(site.url, token).get("/v1/auth/me").is_success


def expire(site, days_ago=0, **which):
    change = schema.tokens.update().filter_by(**which)
    with site.site.engine.begin() as connection:
        connection.execute(change.values(expires_at=now() - timedelta(days=days_ago)))


def test_a_change_of_password_ends_the_other_sign_ins_and_the_reset_link(database, site):
    bo, elsewhere = add(site), add(site, organisation="other")
    laptop = sign_in(site, PASSWORD, "default").json()["token"]
    script = bo.api.json("POST", "/v1/tokens", {"name": "ci", "role": "viewer"})["token"]
    reset = renew(site.client(), bo.id)

    def change(current=PASSWORD, new=NEW, again=NEW):
        typed = {"current_password": current, "new_password": new, "repeated_password": again}
        return bo.pages.send_form("/settings/account", **typed)

    for answer, why in [
        (change(current="a wrong password"), "current password is wrong"),
        (change(again="a typo in it"), "new passwords differ"),
        (change(new="short", again="short"), "A password needs 10"),
    ]:
        assert why in answer.text and PASSWORD not in answer.text and NEW not in answer.text
    assert works(site, laptop) and change().status_code == 303
    kept = [works(site, each) for each in (laptop, bo.token, script, elsewhere.token)]
    assert (kept, join(site, reset).status_code) == ([False, True, True, True], 401)
    assert [sign_in(site, each, "default").status_code for each in (PASSWORD, NEW)] == [401, 200]
    assert site.client().items("/v1/audit-log")[1]["action"] == "password changed"


def test_a_sign_in_gives_few_guesses_at_its_password(site):
    bo, asked = add(site), {"current_password": "a guess", "new_password": NEW}
    answers = [bo.api.post("/v1/auth/password", json=asked).status_code for _ in range(6)]
    assert answers == [403] * 5 + [429]
    assert "no member" in site.client().post("/v1/auth/password", json=asked).text


def test_a_sign_in_that_overlaps_a_change_of_password_fails(site, monkeypatch):
    bo, issue = add(site), identity.issue_browser_token

    def change_first(*arguments):
        bo.api.json(
            "POST", "/v1/auth/password", {"current_password": PASSWORD, "new_password": NEW}
        )
        return issue(*arguments)

    monkeypatch.setattr(identity, "issue_browser_token", change_first)
    assert sign_in(site, PASSWORD).status_code == 401


def test_an_admin_sees_who_has_not_joined_and_sends_new_links(database, site):
    admin, pages = site.client(), site.person()

    def listed():
        [member] = admin.items("/v1/members")
        assert "argon2" not in str(member)
        return member["has_joined"], member["invitation"]

    first = invite(admin)
    assert listed() == (False, "pending") and "Not joined" in pages.read("/settings/members")
    second = renew(admin, first["id"])
    assert join(site, first).status_code == 401
    expire(site, kind="invitation")
    assert listed() == (False, "expired") and join(site, second).status_code == 401
    assert "Invitation expired" in pages.read("/settings/members")

    shown = pages.send_form(f"/settings/members/{first['id']}/invitation").text
    old = join(site, {"invitation_url": re.search(r"/join\?code=\w+", shown)[0]}).json()["token"]
    assert listed() == (True, None) and "Not joined" not in pages.read("/settings/members")
    reset = renew(admin, first["id"])
    assert listed() == (True, "pending") and sign_in(site, PASSWORD).is_success
    assert admin.items("/v1/audit-log")[0]["action"] == "reset link made"
    assert join(site, reset, NEW).is_success and not works(site, old)
    assert [sign_in(site, each).status_code for each in (PASSWORD, NEW)] == [401, 200]


@pytest.mark.parametrize("minutes_since_joining", [0, 60])
def test_a_reset_ends_a_lock_out_in_its_own_organisation_alone(site, minutes_since_joining):
    theirs, ours = add(site, organisation="other"), add(site, role="admin")
    with site.site.engine.begin() as connection:
        joined_at = now() - timedelta(minutes=minutes_since_joining)
        connection.execute(schema.members.update().values(password_set_at=joined_at))
    assert [sign_in(site, "a guess").status_code for _ in range(6)] == [401] * 5 + [429]

    stranger = site.client(organisation="other")
    assert stranger.post(f"/v1/members/{ours.id}/invitation").status_code == 404
    join(site, renew(stranger, theirs.id), NEW)
    me = Client(site.url, sign_in(site, NEW).json()["token"]).json("GET", "/v1/auth/me")
    assert (me["organisation"], works(site, ours.token)) == ("other", True)
    for password, organisation in [(PASSWORD, None), (PASSWORD, "default"), (NEW, "default")]:
        assert sign_in(site, password, organisation).status_code == 429

    join(site, renew(site.client(), ours.id), "a third password")
    assert sign_in(site, "a typo", "default").status_code == 401
    assert sign_in(site, "a third password", "default").is_success


def test_a_reset_ends_a_lock_out_from_many_addresses(site):
    bo = add(site)
    for number in range(passwords.MAX_ATTEMPTS_PER_ACCOUNT):
        with pytest.raises(identity.NotSignedIn):
            identity.sign_in(site.site, BO, "a guess", f"address {number}")
    assert "ask an admin for a reset link" in sign_in(site, PASSWORD).text
    join(site, renew(site.client(), bo.id), NEW)
    assert sign_in(site, NEW).is_success


def test_the_last_admin_who_can_sign_in_cannot_step_down(database, site):
    ada, team = add(site, "ada@example.com", "admin"), OrgContext(site.site, "default")
    own = f"/members/{ada.id}"

    def check_refusals(why):
        for answer in (
            ada.pages.send_form(f"/settings{own}/role", role="viewer"),
            ada.pages.send_form(f"/settings{own}/remove"),
            site.client().patch(f"/v1{own}", json={"role": "reviewer"}),
            site.client().delete(f"/v1{own}"),
        ):
            assert (answer.status_code, why in answer.text) == (409, True)

    check_refusals("only admin;")
    typo, bo = invite(ada.api, "typo@example.com", "admin"), invite(ada.api, role="admin")
    team.members.change(bo["id"], subject="https://provider.example bo")
    check_refusals("only admin who can sign in")
    assert join(site, typo).is_success  # The refusals withdrew nothing.
    ada.api.json("DELETE", f"/v1/members/{typo['id']}")
    site.site.settings = site.site.settings.copy_with(oidc_issuer="https://provider.example")
    ada.api.json("PATCH", f"/v1{own}", {"role": "viewer"})


@pytest.mark.parametrize("role", [Access.VIEWER, None])
def test_two_admins_who_step_down_at_once_leave_one_who_can_sign_in(database, site, role):
    admins = [add(site, f"{name}@example.com", "admin") for name in "ab"]
    invite(site.client(), role="admin")
    team, both, met = OrgContext(site.site, "default"), threading.Barrier(2, timeout=30), set()

    @sa.event.listens_for(site.site.engine, "before_cursor_execute")
    def meet_before_the_first_write(_connection, _cursor, statement, *_):
        if statement.startswith("UPDATE members") and threading.get_ident() not in met:
            met.add(threading.get_ident())
            both.wait()

    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(people.change_role, team, "a", each.id, role) for each in admins]
    assert {type(each.exception()) for each in tries} == {Conflict, type(None)}
    assert sum(e.has_joined and e.role is Access.ADMIN for e in people.list_members(team)) == 1


@pytest.mark.parametrize("loss", ["demoted", "removed", "token revoked", "token expired"])
def test_an_invitation_dies_with_its_senders_right_to_make_it(database, site, loss):
    ada, bo = add(site, "ada@example.com", "admin"), add(site, role="admin")
    token = ada.api.json("POST", "/v1/tokens", {"name": "ci", "role": "admin"})
    sender = Client(site.url, token["token"]) if "token" in loss else ada.api
    invited, reset = invite(sender, "cy@example.com", "admin"), renew(sender, bo.id)
    by_another = invite(bo.api, "di@example.com")
    if loss == "demoted":
        for role in ("reviewer", "admin"):
            bo.api.json("PATCH", f"/v1/members/{ada.id}", {"role": role})
    elif loss == "removed":
        bo.api.json("DELETE", f"/v1/members/{ada.id}")
    elif loss == "token revoked":
        bo.api.json("DELETE", f"/v1/tokens/{token['id']}")
    else:
        expire(site, id=token["id"])

    assert [each["invitation"] for each in bo.api.items("/v1/members")[-3:]] == [
        None,
        "withdrawn",
        "pending",
    ]
    assert "Invitation withdrawn" in bo.pages.read("/settings/members")
    assert "no longer works" in site.person(None).read(invited["invitation_url"])
    assert [join(site, each).status_code for each in (invited, reset, by_another)] == [
        401,
        401,
        200,
    ]
    assert join(site, renew(bo.api, invited["id"])).is_success
    assert join(site, invited).status_code == 401


def test_an_invitation_from_before_an_upgrade_dies_with_its_sender_too(database, request):
    with running_site(workers=False) as site:
        ann, bo = add(site, "ann@example.com", "admin"), add(site, role="admin")
        senders = {"ann": ann.api, "bo": bo.api, "token": site.client()}
        sent = [invite(sender, f"by-{name}@example.com") for name, sender in senders.items()]
    tables = (schema.members, schema.tokens, schema.trail)
    free_the_ids = "UPDATE trail SET id = id - 1000"  # PostgreSQL's sequence starts at 1 again.
    move_to_a_released_store(site.site.engine, tables, request, free_the_ids)
    with running_site(workers=False) as site:
        Client(site.url, ann.token).json("PATCH", f"/v1/members/{bo.id}", {"role": "viewer"})
        assert [join(site, each).status_code for each in sent] == [200, 401, 200]


def test_the_log_has_the_old_role_and_the_revoked_tokens_name(site):
    admin, bo = site.client(), add(site, role="reviewer")
    token = bo.api.json("POST", "/v1/tokens", {"name": "ci", "role": "viewer"})
    admin.json("PATCH", f"/v1/members/{bo.id}", {"role": "viewer"})
    admin.json("DELETE", f"/v1/tokens/{token['id']}")
    assert [each["detail"] for each in admin.items("/v1/audit-log")[:2]] == [
        {"id": token["id"], "name": "ci", "role": "viewer"},
        {"email": BO, "role": "viewer", "before": {"role": "reviewer"}},
    ]


def test_an_invitation_outlasts_its_senders_sign_in(site):
    invited = invite((ada := add(site, "ada@example.com", "admin")).api)
    ada.pages.send_form("/sign-out")
    assert not works(site, ada.token) and join(site, invited).is_success


def test_a_form_that_is_sent_again_makes_no_second_secret(site):
    admin, bo = site.person(), add(site)
    for page, action, typed in [
        ("/settings/tokens", "", {"name": "ci", "role": "viewer"}),
        ("/settings/members", f"/{bo.id}/invitation", {}),
    ]:
        for _ in range(2):  # A form that is filled in again, with the same values, is a new one.
            hidden = dict(re.findall(r'name="(token|nonce)" value="(\w+)"', admin.get(page).text))
            first, again = (
                admin.post(page + action, data=hidden | typed, follow_redirects=True).text
                for _ in range(2)
            )
            assert "dfp_" in first and "dfp_" not in again and "shown only once" in again
    assert len(re.findall(r"\bci\b", admin.read("/settings/tokens"))) == 2
    assert join(site, {"invitation_url": re.search(r"/join\?code=\w+", first)[0]}).is_success
    for _ in range(2):
        refused = admin.send_form("/settings/members", email="bo", role="viewer", nonce="1")
        assert "Give an email address" in words_of(refused.text)


def test_expired_and_demoted_tokens_are_shown_as_such(site, cli):
    bo = add(site, role="reviewer")
    for name, role in [("old", "viewer"), ("strong", "reviewer"), ("weak\x1b[2J\n", "viewer")]:
        bo.api.json("POST", "/v1/tokens", {"name": name, "role": role})
    site.client().json("PATCH", f"/v1/members/{bo.id}", {"role": "viewer"})
    expire(site, days_ago=30, name="old")
    retention.expire(site.site.engine, timedelta(days=365))
    assert [(e["state"], e["role"], e["current_role"]) for e in bo.api.items("/v1/tokens")] == [
        ("active", "viewer", "viewer"),
        ("demoted", "reviewer", "viewer"),
        ("expired", "viewer", None),
    ]
    shown = bo.pages.read("/settings/tokens")
    assert "strong Demoted viewer now, made as reviewer" in shown and "old Expired" in shown
    rows = [line.split("\t") for line in cli("admin", "tokens").out.splitlines() if BO in line]
    assert [row[2] for row in rows] == ["active", "demoted to viewer", "expired"]
    assert rows[0][4].isprintable()
    expire(site, days_ago=100, name="old")
    retention.expire(site.site.engine, timedelta(days=365))
    assert len(bo.api.items("/v1/tokens")) == 2


def test_in_a_browser_a_reload_repeats_nothing_and_no_password_is_kept(site):
    bo = add(site, role="admin")
    with browsing(site.url) as page:
        page.context.add_cookies([{"name": "diffproof", "value": bo.token, "url": site.url}])
        page.goto("/settings/tokens")
        page.get_by_label("What it is for").fill("ci")
        press(page, "Create a token")
        expect(page.get_by_text("Copy it now")).to_be_visible()
        assert page.reload().request.method == "GET" and len(bo.api.items("/v1/tokens")) == 2

        follow(page, "Account")
        assert flaws(page) == []
        page.get_by_label("Current password").fill(PASSWORD)
        for field in page.get_by_label("New password").all():
            field.fill(NEW)
        assert (
            page.evaluate("keepDraft(document.querySelector('main form')), recall('draft')") is None
        )
        press(page, "Change the password")
        expect(page.get_by_role("status")).to_contain_text("Your password is changed")


def test_a_stale_role_form_changes_nothing(site):
    bo, admin = add(site), site.person()
    action = f"/settings/members/{bo.id}/role"
    assert 'name="was" value="viewer"' in admin.get("/settings/members").text
    for _ in range(2):  # Sending it twice is no conflict.
        assert admin.send_form(action, was="viewer", role="admin").is_redirect
    add(site, "ada@example.com", "admin")
    stale = admin.send_form(action, was="viewer", role="reviewer")
    assert (stale.status_code, "after you loaded this page" in stale.text) == (409, True)
    assert OrgContext(site.site, "default").members.find(bo.id).role is Access.ADMIN
