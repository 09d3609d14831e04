"""`diffproof init`."""

import os
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.app.init.ci_recipe import read_recipe
from diffproof.domain.toml import format_setting
from tests.support.samples import CART, CART_TESTS

POLICY, WORKFLOW = ".diffproof.toml", ".github/workflows/diffproof.yml"
TESTED = {"cart.py": CART, "tests/test_cart.py": CART_TESTS}


def words_of(result):
    return " ".join(result.out.split())


@pytest.fixture
def hosted(repo):
    repo.commit(TESTED).git("remote", "add", "origin", "git@github.com:shop/cart.git")
    return repo


@pytest.fixture
def answering(monkeypatch):
    monkeypatch.setattr("diffproof.cli.init.is_interactive", lambda: True)


def test_it_tries_the_checks_from_a_subfolder_before_any_commit(repo, cli, sandbox):
    repo.write(TESTED)
    result = cli("init", "-C", "tests")
    assert result.code == 0
    assert "python3 -m pytest -q" in result.out and "passed: 2 tests" in result.out
    assert "takes effect once merged" in words_of(result)
    assert repo.git("status", "--porcelain").split()[1::2] == [POLICY, "cart.py", "tests/"]


def test_with_no_sandbox_it_says_so_and_still_writes(hosted, cli):
    result = cli("init")
    assert result.code == 0 and "DIFFPROOF_SANDBOX=auto" in result.out
    assert hosted.read(POLICY).count(b"\n") < 25


def test_the_policy_changes_nothing_and_each_commented_line_loads(hosted, cli):
    hosted.commit({'a "b"/pyproject.toml': "", 'a "b"/test_a.py': ""})

    def show():
        return cli("policy", "show", "--policy", POLICY, "--format", "json").json

    before = cli("policy", "show", "--format", "json").json
    cli("init")
    assert show()["commands"] == before["commands"]
    assert not any(tomllib.loads(hosted.read(POLICY).decode()).values())
    hosted.write({POLICY: re.sub(r'(?m)^# (?=(?:\w+|".*") = )', "", hosted.read(POLICY).decode())})
    commands = show()["commands"]
    assert {each["source"] for each in commands} == {"policy"}
    assert [e["command"] for e in commands[2:]] == [e["command"] for e in before["commands"]]


@given(st.text(), st.text())
def test_any_command_can_be_written_as_one_line_of_toml(key, value):
    line = format_setting(key, value)
    assert tomllib.loads(line) == {key: value} and tomllib.loads(f"# {line}") == {}


@pytest.mark.parametrize("name", [POLICY, ".Diffproof.TOML"])
def test_files_are_replaced_only_with_force(hosted, cli, tmp_path, name):
    hosted.write({name: "not toml", WORKFLOW: "mine"})
    os.link(hosted.path / name, tmp_path / "twin")
    result = cli("init", "--yes")
    assert (result.code, result.out.count("Kept")) == (0, 2)
    assert (hosted.read(name), hosted.read(WORKFLOW)) == (b"not toml", b"mine")
    assert cli("init", "--force").code == 0
    assert b"[checks]" in hosted.read(name) and b"pull_request" in hosted.read(WORKFLOW)
    assert (tmp_path / "twin").read_text() == "not toml"
    assert len(list(hosted.path.glob(".[dD]iff*"))) == 1


@pytest.mark.parametrize("link", [POLICY, ".github"])
@pytest.mark.parametrize("target", ["absent", "."])
def test_nothing_is_written_through_a_link(hosted, cli, tmp_path, link, target):
    (outside := tmp_path / "outside").mkdir()
    (hosted.path / link).symlink_to(outside / target)
    result = cli("init", "--yes", "--force")
    assert result.code == 2 and f"{link} is a symbolic link" in result.err
    assert not list(outside.iterdir()) and (hosted.path / link).is_symlink()


def test_with_no_terminal_an_offer_is_only_described(hosted, cli):
    result = cli("init", stdin=b"y\n")
    assert f"`diffproof init --yes` writes {WORKFLOW}" in words_of(result)
    assert not (hosted.path / ".github").exists()


@pytest.mark.parametrize(("answers", "is_written"), [(b"\n\n", False), (b"y\ny\n", True)])
def test_in_a_terminal_it_asks_and_the_default_is_no(hosted, cli, answering, answers, is_written):
    hosted.write({POLICY: "# Mine."})
    assert cli("init", stdin=answers).code == 0
    assert (hosted.read(POLICY) != b"# Mine.") == (hosted.path / WORKFLOW).exists() == is_written


@pytest.mark.parametrize(
    ("remote", "files", "forge", "path"),
    [
        ("https://github.com/a/b", {}, "github", WORKFLOW),
        ("git@github.com-work:a/gitlab.git", {".gitlab-ci.yml": "a: 1"}, "github", WORKFLOW),
        ("ssh://git@gitlab.example.com:2222/a/b.git", {}, "gitlab", ".gitlab-ci.yml"),
        ("https://git.example.com/a/b", {".gitlab-ci.yml": "a: 1"}, "gitlab", ".gitlab/diffproof.yml"),
        ("git@code.example.com:a/b", {}, "gitea", ".gitea/workflows/diffproof.yml"),
        ("https://gitea.com/a/b", {".github/workflows/test.yml": "a: 1"}, "gitea", WORKFLOW),
    ],
)  # fmt: skip
def test_the_recipe_suits_the_remote(repo, cli, monkeypatch, remote, files, forge, path):
    monkeypatch.setenv("DIFFPROOF_GITEA_URL", "https://code.example.com")
    repo.commit(files).git("remote", "add", "origin", remote)
    cli("init", "--yes", "--force")
    assert repo.read(path).decode() == read_recipe(forge)
    written = repo.git("status", "--porcelain", "-uall")
    assert written.split()[1::2] == [POLICY, path]
    cli("init", "--yes")
    assert repo.git("status", "--porcelain", "-uall") == written


def test_an_unknown_forge_can_be_named(repo, cli):
    assert "`--forge gitlab`" in words_of(cli("init", "--yes"))
    cli("init", "--yes", "--forge", "GitLab")
    assert repo.read(".gitlab-ci.yml").decode() == read_recipe("gitlab")


def test_a_workflow_that_runs_diffproof_is_not_doubled(hosted, cli):
    hosted.write({".github/workflows/review.yaml": read_recipe("github")})
    assert "review.yaml already runs diffproof" in cli("init", "--yes").out
    assert not (hosted.path / WORKFLOW).exists()


def test_the_manual_shows_the_same_recipes():
    page = (Path(__file__).parents[2] / "docs/ci.md").read_text("utf-8")
    shown = re.findall(r"(?s)```yaml\n(.*?)```", page)
    assert shown == [read_recipe(forge) for forge in ("github", "gitlab", "gitea")]
