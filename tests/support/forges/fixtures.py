"""`hosted` runs a test on each forge; `github`, `gitlab` and `gitea` run it on one."""

import os

import pytest

from tests.support.forges.front import Front
from tests.support.forges.gitea import Gitea
from tests.support.forges.gitea_server import running_gitea
from tests.support.forges.github import GitHub
from tests.support.forges.gitlab import GitLab


@pytest.fixture
def waits(monkeypatch):
    """The pauses that a forge's client would have made. No real token is left in the environment."""
    for name in os.environ:
        if name.startswith(("GITHUB_", "GH_", "GITLAB_", "GITEA_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr("diffproof.forges.api._sleep", (waits := []).append)
    return waits


@pytest.fixture
def github(tmp_path, waits):
    with Front() as front:
        yield (github := GitHub(front, tmp_path / "github.git"))
    assert github.violations == []


@pytest.fixture
def gitlab(tmp_path, waits):
    with Front() as front:
        yield (gitlab := GitLab(front, tmp_path / "gitlab.git"))
    assert gitlab.violations == []


@pytest.fixture(scope="session")
def gitea_server():
    with running_gitea() as server:
        yield server


@pytest.fixture
def gitea(gitea_server, waits):
    return Gitea(gitea_server)


@pytest.fixture(params=["github", "gitlab", "gitea"])
def hosted(request):
    return request.getfixturevalue(request.param)
