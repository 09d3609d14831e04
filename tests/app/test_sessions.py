import json
import os
import signal
import sqlite3
import stat
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from tests.support.samples import CART, cart_claim
from tests.support.server import Error, findings


def start(*arguments):
    command = [sys.executable, "-m", "diffproof", *arguments]
    # It would inherit an ignored SIGINT from tests that were started in the background.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    finally:
        signal.signal(signal.SIGINT, before)


def sql(home, statement):
    with closing(sqlite3.connect(home / "diffproof.db")) as database, database:
        return database.execute(statement).fetchall()


def test_a_rerun_is_free_and_fresh_is_not(cart, model, review):
    model.says(correctness=[cart_claim()])
    first, second = review(), review()
    assert (len(model.calls), second["findings"]) == (4, first["findings"])
    assert (second["usage"]["requests"], second["usage"]["replayed"]) == (0, 4)
    assert review("--fresh")["usage"]["requests"] == 4
    assert review("--model", "another")["usage"]["requests"] == 4


def test_the_audit_has_a_row_for_every_run(cart, model, review, cli):
    model.says(correctness=[cart_claim()], security=Error(500))
    result = review("--tier", "thorough")
    runs = {run["role"]: run for run in result["runs"]}
    assert (runs["correctness"]["finding_count"], runs["correctness"]["paths"]) == (1, ["cart.py"])
    assert len(runs["verifier"]["response_sha256"]) == 64
    assert "HTTP 500" in runs["security"]["error"]
    assert {"checks", "plan", "specialists", "verify", "judge"} <= set(result["timings"])

    assert (
        cli("sessions", "show", result["id"][:6], "--format", "json").json | {"exit": 1} == result
    )
    assert "0 findings, confidence 0.80" in cli("sessions", "show", result["id"]).out
    assert result["id"] in cli("sessions", "list").out


@pytest.mark.parametrize(
    ("how", "options"),
    [
        (signal.SIGKILL, []),
        (signal.SIGKILL, ["--fresh"]),
        (signal.SIGINT, []),
        (signal.SIGTERM, []),
    ],
)
def test_resume_repeats_no_finished_call_and_reviews_the_same_thing(cart, model, cli, how, options):
    reached = threading.Event()

    def script(call):
        if call.role == "verifier" and not reached.is_set():
            reached.set()
            model.stopping.wait()
        return findings(cart_claim()) if call.role == "correctness" else None

    model.script = script
    with start("review", *options) as process:
        assert reached.wait(60)
        [session] = cli("sessions", "list", "--format", "json").json
        assert "still running" in cli("sessions", "resume", session["id"]).err
        process.send_signal(how)
        errors = process.communicate(timeout=60)[1]
    if how != signal.SIGKILL:
        assert (process.returncode, f"sessions resume {session['id']}" in errors) == (130, True)
    assert "Traceback" not in errors
    assert cli("sessions", "list", "--format", "json").json[0]["status"] == "interrupted"
    cart.commit({"cart.py": CART, ".diffproof.toml": 'review.gate = "advisory"'})

    resumed = cli("sessions", "resume", session["id"], "--format", "json")

    assert (resumed.code, resumed.json["id"]) == (1, session["id"])
    assert [call.role for call in model.calls[3:]] == ["verifier", "verifier"]


def test_resuming_an_incomplete_review_asks_only_for_what_failed(cart, server, review, cli, home):
    server.says(security=Error(429))
    session = review("--model", "m", "--base-url", server.url)["id"]
    server.says()
    first = len(server.calls)
    del server.calls[:]
    for _ in range(2):
        assert cli("sessions", "resume", session, "--format", "json").json["verdict"] == "approve"
    assert [call.role for call in server.specialists] == ["security"]
    usage = cli("sessions", "show", session, "--format", "json").json["usage"]
    assert usage["requests"] == first + len(server.calls)
    assert list((home / "snapshots").iterdir()) == []


def test_old_journal_entries_and_snapshots_are_pruned(cart, model, review, cli, home):
    model.says(security=Error(429))
    old = review()["id"]
    sql(home, "UPDATE journal SET created_at = '2001-01-01 00:00:00.000000'")
    os.utime(home / "snapshots" / old, (0, 0))
    assert review()["usage"]["replayed"] == 0
    assert "too old to resume" in cli("sessions", "resume", old).err
    assert cli("sessions", "show", old).code == 0


def test_concurrent_first_runs_share_one_store(cart, home):
    processes = [start("review", "--no-model", "--format", "json") for _ in range(4)]
    ids = {json.loads(process.communicate(timeout=120)[0])["id"] for process in processes}
    assert {
        row[0] for row in sql(home, "SELECT id FROM sessions WHERE status = 'completed'")
    } == ids
    assert len(ids) == 4


def test_state_is_private_even_in_an_open_folder(cart, model, review, home):
    home.mkdir(0o755)
    model.says(security=Error(429))
    review()
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in home.iterdir()} == {0}


def test_state_kept_inside_the_checkout_is_not_reviewed(cart, review, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_HOME", str(cart.path / ".state"))
    assert [entry["path"] for entry in review("--no-model")["coverage"]] == ["cart.py"]


def test_a_store_from_the_future_or_in_ruins(cart, review, cli, home):
    review("--no-model")
    sql(home, "UPDATE alembic_version SET version_num = '9999'")
    assert "newer diffproof" in cli("sessions", "list").err
    (home / "diffproof.db").write_bytes(b"not a database" * 100)
    result = cli("review", "--no-model")
    assert (result.code, "move it aside" in result.err) == (2, True)
