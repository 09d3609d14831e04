import threading
from contextlib import ExitStack

import pytest

from tests.support.pulls import flags_the_flaw
from tests.support.site import Processes, running_site


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path):
    monkeypatch.setenv("DIFFPROOF_REPO_ROOT", str(tmp_path / "repo"))
    monkeypatch.setenv("DIFFPROOF_DEBOUNCE_SECONDS", "0")
    monkeypatch.setenv("DIFFPROOF_DRAIN_SECONDS", "0")
    monkeypatch.setenv("DIFFPROOF_SECRET_KEY", "a key for the tests alone")


@pytest.fixture
def serve(model):
    """Starts a server in this process, with the settings as they then are."""
    model.script = flags_the_flaw
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(running_site(**options))


@pytest.fixture
def processes(tmp_path):
    yield (started := Processes(tmp_path))
    started.close()


@pytest.fixture
def change(cart):
    """What to post to have the flawed cart reviewed."""
    cart.branch().commit()
    return {"repository": str(cart.path), "base": "main", "head": "feature"}


@pytest.fixture
def held(model):
    """An event for which the verifier waits, after the specialists have answered."""
    release = threading.Event()

    def hold():
        model.script = lambda call: (
            release.wait(60) and None if call.role == "verifier" else flags_the_flaw(call)
        )
        return release

    yield hold
    release.set()
