import pytest

from tests.support.pulls import Scene


@pytest.fixture
def stage(repo, cli, model, home, monkeypatch):
    return lambda hosted: Scene(hosted, repo, cli, model, home, monkeypatch)


@pytest.fixture
def scene(stage, github):
    return stage(github)


@pytest.fixture
def on_each(stage, hosted):
    return stage(hosted)
