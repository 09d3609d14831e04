"""A session can be resumed, yet no secret of an uncommitted file is stored for it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from contextlib import suppress

import pytest

from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.working_tree import read_working_tree
from diffproof.store.home import Home
from tests.support.repo import Repo
from tests.support.samples import CART
from tests.support.server import Error

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
UNKNOWN = "plum-orchard-at-dusk"
PASSWORD = "Xk9mQ2vLp7z"
SECRETS = (TOKEN, UNKNOWN, PASSWORD)
ENV = f"MOTTO={UNKNOWN}\nGITHUB_TOKEN={TOKEN}\n"
SETTINGS = f'DEBUG = True\nTOKEN = "{TOKEN}"\n'


def find_leaks(folder):
    """The files that hold any of the secrets, as it is or as git compresses it."""
    leaks = []
    for file in (path for path in folder.rglob("*") if path.is_file()):
        data = file.read_bytes()
        with suppress(zlib.error):
            data = zlib.decompress(data)
        if any(secret.encode() in data.replace(b"\0", b"") for secret in SECRETS):
            leaks.append(file)
    return leaks


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture
def unfinished(cart, model, review):
    """Run a review in which one specialist fails, and let that specialist answer next time."""

    def unfinished(*arguments, **options):
        model.says(security=Error(429))
        result = review(*arguments, **options)
        assert result["gaps"]
        model.says()
        del model.calls[:]
        return result

    return unfinished


@pytest.fixture
def resume(cli):
    def resume(session):
        result = cli("sessions", "resume", session, "--format", "json")
        assert result.out, result.err
        return result.json

    return resume


@pytest.mark.parametrize(
    ("path", "content", "how"),
    [
        (".env", ENV, "untracked"),
        (".env", ENV, "untracked and left alone"),
        (".env", ENV, "edited"),
        (".env", ENV, "staged"),
        (".env", ENV, "in a diff"),
        (".env", ENV.encode("utf-16"), "untracked"),
        ("credentials.json", json.dumps({"motto": UNKNOWN, "token": TOKEN}), "untracked"),
        ("secrets.toml", f'motto = "{UNKNOWN}"\ntoken = "{TOKEN}"\n', "untracked"),
        ("settings.py", SETTINGS, "untracked"),
        ("settings.py", SETTINGS, "in a diff"),
    ],
)
def test_a_secret_is_found_and_never_stored(
    cart, model, unfinished, resume, home, temporary, path, content, how
):
    if how == "edited":
        cart.write({path: "A=1\n"}).git("add", path)
        cart.git("commit", "--message", "Add it")
    cart.write({path: content})
    arguments, diff = {"staged": ["--staged"], "in a diff": ["--diff", "-"]}.get(how, []), b""
    if how == "staged":
        cart.git("add", "--all")
    elif how == "in a diff":
        cart.git("add", "--intent-to-add", path)
        diff = cart.run("diff")
        cart.git("reset", "--hard")
    first = unfinished(*arguments, stdin=diff)
    assert [(each["path"], each["blocking"]) for each in first["findings"]] == [(path, True)]
    assert find_leaks(home) == find_leaks(temporary) == []
    if how != "untracked and left alone":
        cart.write({path: "", "cart.py": CART})

    second = resume(first["id"])

    assert (second["verdict"], second["gaps"]) == ("request-changes", [])
    assert second["findings"] == first["findings"]
    assert {call.role for call in model.specialists} == {"security"}
    is_masked = any("masked copies" in note for note in second["notes"])
    assert is_masked == (how not in ("staged", "untracked and left alone"))
    assert find_leaks(home) == []


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ({}, {".env": f"MOTTO={UNKNOWN}\n"}, "approve"),
        ({"settings.py": SETTINGS}, {"settings.py": SETTINGS + "PORT = 1\n"}, "approve"),
        (
            {"settings.py": SETTINGS.replace("aB3", "zY9")},
            {"settings.py": SETTINGS},
            "request-changes",
        ),
        ({".env": ENV}, {".env": None, "notes.txt": ENV + "A=1\n"}, "approve"),
        ({}, {".env": f"#!/bin/sh\necho {UNKNOWN}\n"}, "incomplete"),
    ],
)
def test_a_stand_in_changes_no_verdict(cart, unfinished, resume, home, before, after, verdict):
    if before:
        cart.write(before).git("add", *before)
        cart.git("commit", "--message", "Add it")
    cart.write(after)
    session = unfinished()["id"]
    assert find_leaks(home) == []
    cart.write(dict.fromkeys(after, ""))
    assert resume(session)["verdict"] == verdict


def test_a_secret_behind_a_notebooks_escapes_is_not_stored(cart, unfinished, home):
    cell = {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": []}
    cells = [cell | {"source": [f'password = "{PASSWORD}"\n']}]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    cart.write({"a.ipynb": json.dumps(notebook, indent=1)})
    unfinished()
    assert find_leaks(home) == []


def test_a_credential_file_beside_a_diff_is_not_stored(cart, unfinished, resume, home):
    diff = cart.write({".env": ENV}).run("diff")
    session = unfinished("--diff", "-", stdin=diff)["id"]
    assert find_leaks(home) == []
    cart.write({".env": None})
    assert [(each["path"], each["status"]) for each in resume(session)["coverage"]] == [
        ("cart.py", "reviewed")
    ]


def test_a_killed_review_leaves_no_secret(cart, model, cli, resume, home, temporary):
    reached = threading.Event()

    def script(_):
        reached.set()
        model.stopping.wait()

    model.script = script
    cart.write({".env": ENV, "settings.py": SETTINGS})
    command = [sys.executable, "-m", "diffproof", "review"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        assert reached.wait(60)
        leaks = find_leaks(home)
        os.killpg(process.pid, signal.SIGKILL)
    deadline = time.monotonic() + 60
    while any(temporary.glob("diffproof-*.*")) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert leaks == find_leaks(home) == find_leaks(temporary) == []
    model.says()
    cart.write({".env": None, "settings.py": None})
    [session] = cli("sessions", "list", "--format", "json").json
    assert {each["path"] for each in resume(session["id"])["findings"]} == {".env", "settings.py"}


def test_what_a_crash_left_in_the_temporary_folder_is_swept(home, temporary):
    state = Home.open(home)
    state.snapshot_folder("dead").mkdir()
    for name in ("dead", "live", "elsewhere"):
        (temporary / f"diffproof-{name}.x").mkdir()
    with state.claim("live"):
        state.sweep()
    assert {path.name for path in temporary.iterdir()} == {
        "diffproof-live.x",
        "diffproof-elsewhere.x",
    }


def store_unfiltered(repo, folder):
    """Replace a session's folder with one as the first release wrote it."""
    shutil.rmtree(folder)
    repository = Repository.find(repo.path)
    read_working_tree(repository, Objects(repository, folder))
    assert find_leaks(folder)


@pytest.mark.parametrize("after_another_review", [False, True])
def test_an_earlier_versions_snapshot_resumes_and_loses_its_secrets(
    cart, model, unfinished, resume, review, home, after_another_review
):
    cart.write({".env": ENV})
    first = unfinished()
    store_unfiltered(cart, home / "snapshots" / first["id"])
    cart.write({".env": None, "cart.py": CART})
    if after_another_review:
        review("--no-model")
    else:
        model.says(security=Error(429))
        assert resume(first["id"])["gaps"]
        model.says()
    assert find_leaks(home) == []
    assert resume(first["id"])["findings"] == first["findings"]


def test_an_earlier_snapshot_that_cannot_be_resumed_is_deleted(
    cart, unfinished, review, home, tmp_path, monkeypatch
):
    cart.write({".env": ENV})
    folder = home / "snapshots" / unfinished()["id"]
    store_unfiltered(cart, folder)
    shutil.copytree(folder, home / "snapshots" / "nosession")
    monkeypatch.chdir(Repo(tmp_path / "another").path)
    shutil.rmtree(cart.path)
    review("--no-model")
    assert list((home / "snapshots").iterdir()) == []
