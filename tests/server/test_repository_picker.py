"""Choosing a repository on Findings and Sessions, and telling apart two that have one name."""

import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diffproof.app.links import freeze_links
from diffproof.domain.repository_names import RepositoryNames, identify_repository
from tests.support.repo import Repo
from tests.support.site import words_of


@pytest.mark.parametrize(
    "expected",
    [
        {"/srv/shop": "shop", "/srv/shop/.git": "shop", "/srv/api": "api"},
        {"https://GitHub.com/Acme/shop.git": "acme/shop", "github.com/acme/shop": "acme/shop"},
        {"github.com/acme/api": "acme/api", "github.com/beta/api": "beta/api", "/srv/api": "api"},
        {"a.example/x/api": "a.example/x/api", "https://b.example/x/api": "b.example/x/api"},
        {"/srv/a/x/api": "a/x/api", "/srv/b/x/api": "b/x/api", "/srv/y/api": "y/api"},
        {"/api": "/api", "/srv/x/api": "srv/x/api", "a.example/x/api": "a.example/x/api"},
    ],
)
def test_a_name_is_as_short_as_it_can_be(expected):
    names = RepositoryNames(expected)
    assert {each: names.get(each) for each in expected} == expected


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sets(st.from_regex(r"/?[ab](/[ab]){1,3}", fullmatch=True)))
def test_no_two_repositories_share_a_name(repositories):
    assert len(set(map(RepositoryNames(repositories).get, repositories))) == len(repositories)


@pytest.fixture
def namesakes(tmp_path, monkeypatch):
    """Two repositories named `api`, each with an undefined name on a branch."""
    monkeypatch.setenv("DIFFPROOF_REPO_ROOT", str(tmp_path / "code"))
    found = {}
    for team in ("billing", "search"):
        (tmp_path / "code" / team).mkdir(parents=True)
        found[team] = repo = Repo(tmp_path / "code" / team / "api")
        repo.commit({"ok.py": "OK = 1\n"}).branch().commit({f"in_{team}.py": "print(nothing)\n"})
    return found


def read_choices(response):
    picker = re.search(r'(?s)<select name="repository".*?</select>', response.text)[0]
    return {name: value for value, name in re.findall(r'value="(\w*)"[^>]*>([^<]*)', picker)}


def read_rows(response):
    return words_of("".join(re.findall(r'(?s)<ul class="list">.*</ul>', response.text)))


def test_each_is_picked_and_named_without_its_path(database, namesakes, serve, cli, tmp_path):
    site = serve()
    client, person = site.client(), site.person()
    for team in namesakes:
        client.json("POST", "/v1/repositories", {"url": f"{team}/api"})
        name = client.start(repository=f"{team}/api", base="main", head="feature", no_model=True)
        client.ended(name)
    folder = str(namesakes["search"].path)

    for path in ("/findings", "/sessions"):
        choices = read_choices(person.get(path))
        assert list(choices) == ["Any repository", "billing/api", "search/api"]
        picked = person.get(path, params={"repository": choices["search/api"]})
        assert "search/api" in read_rows(picked) and "billing" not in read_rows(picked)
        assert " selected>search/api<" in picked.text
        for named in (folder, "search/api"):
            assert len(client.items(f"/v1{path}", repository=named)) == 1
            moved = person.get(path, params={"repository": named, "page": 1})
            assert moved.headers["location"] == f"{path}?repository={choices['search/api']}&page=1"
        stranger = site.person(organisation="other").get(picked.url)
        assert list(read_choices(stranger)) == ["Any repository", "Unknown repository"]
        unknown = person.get(f"{path}?repository=%00gone", follow_redirects=True)
        assert (unknown.status_code, read_rows(stranger), read_rows(unknown)) == (200, "", "")

    [finding] = client.items("/v1/findings", repository=folder)
    session = f"/sessions/{name}"
    others = ["/", "/reports", "/learnings", "/start", "/settings/repositories"]
    for path in (session, f"{session}/report", f"/findings/{finding['id']}", *others):
        text = person.get(path).text
        assert "search/api" in words_of(text), path
        addresses = html.unescape(" ".join(re.findall(r'(?:href|action)="([^"]*)"', text)))
        assert tmp_path.name not in addresses, path
    assert identify_repository(folder) in text
    assert re.findall(r"\S*api:", cli("sessions", "list").out) == ["search/api:", "billing/api:"]


def test_linked_repositories_are_told_apart(namesakes, tmp_path):
    def list_names():
        return [link.name for link in freeze_links(folders, tmp_path)]

    folders = [repo.path for repo in namesakes.values()]
    assert list_names() == ["billing/api", "search/api"]
    for owner, repo in zip(("acme", "beta"), namesakes.values(), strict=True):
        repo.git("remote", "add", "origin", f"https://example.com/{owner}/api")
    assert list_names() == ["acme/api", "beta/api"]
    folders.pop()
    assert list_names() == ["api"]


def test_a_clone_goes_by_its_origin_on_both_lists(database, namesakes, serve, cli):
    (clone := namesakes["search"]).git("remote", "add", "origin", "git@example.com:acme/find.git")
    cli("review", "-C", clone.path, "main..feature", "--no-model")
    person = serve(workers=False).person()
    choices = read_choices(person.get("/findings"))
    assert list(choices) == ["Any repository", "acme/find"]
    assert read_choices(person.get("/sessions")) == choices
    for path in ("/findings", "/sessions"):
        for named in (choices["acme/find"], str(clone.path)):
            picked = person.get(path, params={"repository": named}, follow_redirects=True)
            assert "acme/find" in read_rows(picked)


def test_a_registered_clones_link_in_the_settings_finds_its_sessions(namesakes, serve, cli):
    (clone := namesakes["search"]).git("remote", "add", "origin", "git@example.com:acme/find.git")
    cli("review", "-C", clone.path, "main..feature", "--no-model")
    site = serve(workers=False)
    site.client().json("POST", "/v1/repositories", {"url": "search/api", "test": False})
    person = site.person()
    settings = person.get("/settings/repositories").text
    [address] = re.findall(r'href="(/sessions\?repository=\w+)"', settings)
    assert "acme/find" in read_rows(person.get(address))
