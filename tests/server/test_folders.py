"""A local folder belongs to one organisation."""

import pytest

from diffproof.domain.errors import DiffproofError
from diffproof.server.org_context import OrgContext
from diffproof.server.services.folders import open_local_repository
from tests.support.repo import Repo

REFUSED = "belongs to this organisation"
AUDIT = {"mode": "audit", "no_model": True}


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_REPO_ROOT", str(root := tmp_path / "code"))
    for name in ("ours", "acme/shop", "acme-two"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Repo(root / name).commit({"src/a.py": f"name = '{name}'\n"})
    return root


@pytest.fixture
def site(root, serve):
    (site := serve(workers=False)).token(organisation="other")
    return site


def readers(site, path):
    found = []
    for name in ("default", "other"):
        try:
            open_local_repository(OrgContext(site.site, name), str(path))
            found.append(name)
        except DiffproofError as refusal:
            assert REFUSED in str(refusal)
    return found


def test_no_path_leads_to_anothers_repository(site, root):
    assert readers(site, "acme/shop") == ["default"]
    site.grant("acme")
    ours, theirs = root / "ours", root / "acme"
    git = Repo(theirs / "shop/nested").commit().git
    Repo(theirs / "lent").commit()
    site.grant("acme/lent", "default")
    (theirs / "link").symlink_to(ours)
    (root / "their-link").symlink_to(theirs / "shop")
    git("-C", ours, "worktree", "add", theirs / "worktree")
    git("clone", "--shared", ours, theirs / "shared")
    git("clone", "--shared", theirs / "shared", theirs / "shared-twice")
    git("clone", "--shared", theirs / "shop", theirs / "shared-own")
    git("clone", "--shared", theirs / "shop", root / "borrows-theirs")
    expected = {
        "ours": ["default"],
        "acme-two": ["default"],
        "acme/../ours": ["default"],
        "acme/link": ["default"],
        "acme/link/src": ["default"],
        "acme/lent": ["default"],
        "acme/shop": ["other"],
        "acme/shop/src": ["other"],
        "acme/shop/nested": ["other"],
        "acme/shared-own": ["other"],
        "their-link": ["other"],
        theirs / "shop": ["other"],
        "acme/worktree": [],
        "acme/shared": [],
        "acme/shared-twice": [],
        "borrows-theirs": [],
        "acme/missing": [],
        "..": [],
        "acme/\0": [],
    }
    assert {path: readers(site, path) for path in expected} == expected


def test_a_granted_folder_does_not_open_the_repository_around_it(site, root):
    (root / "ours/empty").mkdir()
    site.grant("ours/empty")
    assert readers(site, "ours/empty") == []


def test_every_route_refuses_a_folder_that_was_not_granted(site):
    client, person = site.client(organisation="other"), site.person(organisation="other")
    for method, path, body in (
        ("POST", "/v1/sessions", {"repository": "ours", "base": "main", "head": "main"}),
        ("POST", "/v1/sessions", {"repository": "ours", **AUDIT}),
        ("POST", "/v1/repositories", {"url": "ours"}),
        ("PATCH", "/v1/settings", {"linked": ["ours"]}),
        ("POST", "/v1/learnings", {"text": "A rule.", "repository": "ours"}),
    ):
        assert REFUSED in client.request(method, path, json=body).text, path
    assert REFUSED in person.send_form("/start", kind="audit", repository="ours").text
    assert REFUSED in person.send_form("/settings/repositories", url="ours").text
    assert "admin grant" in person.read("/start")


def test_what_was_set_up_under_a_grant_ends_with_it(site, serve, cli):
    client = site.client(organisation="other")
    for name in ("ours", "acme"):
        assert cli("admin", "grant", name, "--org", "Other").code == 0
    client.json("POST", "/v1/repositories", {"url": "ours"})
    client.json("PATCH", "/v1/settings", {"linked": ["ours"]})
    queued, linking = (client.start(repository=name, **AUDIT) for name in ("ours", "acme/shop"))
    assert "belongs to default" in cli("admin", "revoke", "ours").err
    assert cli("admin", "folders").out.endswith("acme\n")
    serve().idle()
    assert REFUSED in client.session(queued)["error"]
    assert "linked repository ours" in client.session(linking)["error"]
    assert REFUSED in client.post(f"/v1/sessions/{queued}/resume").text
    client.json("PATCH", "/v1/settings", {"linked": []})
    assert client.ended(client.start(repository="acme/shop", **AUDIT))["status"] == "completed"
    assert {"folder granted", "folder revoked"} <= {
        e["action"] for e in client.items("/v1/audit-log")
    }


def test_wrong_grants_change_nothing(site, cli):
    for arguments, words in (
        (("grant", "ours", "--org", "othre"), "no organisation"),
        (("grant", "..", "--org", "other"), "not a folder under"),
        (("grant", "missing", "--org", "other"), "not a folder under"),
        (("grant", "", "--org", "other"), "Name a folder"),
        (("grant", "ours/src", "--org", "other"), "a part of the repository"),
        (("revoke", "ours"), "no grant"),
    ):
        result = cli("admin", *arguments)
        assert (result.code, words in result.err) == (2, True), result.err
    assert (listed := cli("admin", "folders")).out == "" and "No folder" in listed.err
