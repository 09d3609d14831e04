"""A store that cannot be used is told its real cause, and only a damaged one is to be replaced."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest
from filelock import FileLock

from diffproof.domain.errors import DiffproofError
from diffproof.store.database import locate_database, open_database
from diffproof.store.graph_cache import CacheError, GraphCache
from diffproof.store.home import Home
from tests.support.pulls import flags_the_flaw
from tests.support.site import running_site, until


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("diffproof.store.database.BUSY_SECONDS", 0.1)
    monkeypatch.setattr("diffproof.store.graph_cache._BUSY_SECONDS", 0.1)


def check(result, cause):
    assert result.code != 0 and cause in result.err and "aside" not in result.err, result.err


@pytest.fixture
def holder(cli, home):
    """Another program's connection to the store."""
    cli("sessions", "list")
    with closing(sqlite3.connect(home / "diffproof.db", check_same_thread=False)) as connection:
        yield connection


def test_a_lock_at_opening(cli, home, holder):
    with FileLock(home / "diffproof.db.lock"):
        check(cli("sessions", "list"), "has it locked")
    holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
    check(cli("sessions", "list"), "has it locked")


def test_a_lock_in_the_middle_of_a_review(cart, cli, model, holder):
    def lock_and_answer(call):
        if call.role == "verifier" and not holder.in_transaction:
            holder.execute("BEGIN IMMEDIATE")
        return flags_the_flaw(call)

    model.script = lock_and_answer
    check(cli("review"), "has it locked")
    holder.rollback()
    [session] = cli("sessions", "list", "--format", "json").json
    model.script = flags_the_flaw
    assert cli("sessions", "resume", session["id"]).code == 1


def test_the_server_gives_the_cause_and_no_path(holder, home):
    with running_site(workers=False) as site:
        client = site.client()
        holder.execute("BEGIN IMMEDIATE")
        answer = client.post("/v1/learnings", json={"text": "A rule."})
        holder.rollback()
    assert (answer.status_code, "locked" in answer.text) == (503, True)
    assert str(home) not in answer.text


def confined(mount, script, home):
    """Run a shell script with the state folder mounted as given, and with no special rights."""
    if not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")
    home.mkdir(exist_ok=True)
    command = ["bwrap", "--dev-bind", "/", "/", "--cap-drop", "ALL", *mount, "sh", "-c"]
    script = f'diffproof() {{ "{sys.executable}" -m diffproof "$@"; }}; {script}'
    return subprocess.run([*command, script], capture_output=True, text=True)


def test_a_full_disk_loses_nothing(cart, home):
    script = """
        diffproof learnings add "Money is in cents."
        cat /dev/zero > "$DIFFPROOF_HOME/filler" 2> /dev/null
        diffproof review --no-model
        rm "$DIFFPROOF_HOME/filler"
        diffproof learnings list --format json
    """
    done = confined(["--size", "2000000", "--tmpfs", home], script, home)
    assert "disk is full" in done.stderr and "aside" not in done.stderr
    assert '"Money is in cents."' in done.stdout


def test_a_disk_that_fills_in_the_middle_of_a_review(cart, home, model, tmp_path):
    asked, filled = tmp_path / "asked", tmp_path / "filled"

    def wait_until_full(call):
        asked.touch()
        until(filled.exists)

    model.script = wait_until_full
    script = f"""
        (until [ -e {asked} ]; do sleep 0.1; done
         cat /dev/zero > "$DIFFPROOF_HOME/filler" 2> /dev/null; touch {filled}) &
        diffproof review; code=$?; touch {asked}; wait; exit $code
    """
    done = confined(["--size", "4000000", "--tmpfs", home], script, home)
    assert (done.returncode, "disk is full" in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("mount", "before", "cause"),
    [
        ("--ro-bind", "true", "read-only"),
        ("--bind", 'chmod 400 "$DIFFPROOF_HOME/diffproof.db"', "read-only"),
        ("--bind", 'chmod 000 "$DIFFPROOF_HOME/diffproof.db"', "no permission"),
        ("--bind", "ulimit -f 8", "a write failed"),
    ],
)
def test_a_store_that_cannot_be_written(cart, cli, home, mount, before, cause):
    cli("sessions", "list")
    done = confined([mount, home, home], f"{before}; diffproof learnings add Cents.", home)
    assert (done.returncode, cause in done.stderr, "aside" in done.stderr) == (2, True, False), (
        done.stderr
    )


def test_only_a_damaged_store_is_to_be_replaced_and_the_cost_is_named(cli, home):
    cli("sessions", "list")
    file = home / "diffproof.db"
    file.write_bytes(file.read_bytes()[:5000])
    assert all(words in cli("sessions", "list").err for words in ("damaged", "backup", "approvals"))


def test_a_locked_graph_cache_is_not_to_be_rebuilt(tmp_path):
    (cache := GraphCache(tmp_path / "graph.db")).put([("a", b"")])
    with closing(sqlite3.connect(cache.file)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        with pytest.raises(CacheError, match=r"locked.*Try again"):
            cache.holds(["a"])


def test_postgresql(postgres_url, cart, cli, monkeypatch):
    cli("sessions", "list")
    name = postgres_url.rpartition("/")[2]
    with psycopg.connect(postgres_url) as holder:
        for table in ("learnings", "alembic_version"):
            holder.execute(f"LOCK TABLE {table}")
            check(cli("learnings", "add", "Cents."), "has it locked")
        holder.execute(f"CREATE ROLE {name} LOGIN")
        holder.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    check(cli("learnings", "add", "Cents."), "it is read-only")
    monkeypatch.setenv("DIFFPROOF_DATABASE_URL", postgres_url.replace("diffproof@", f"{name}@"))
    check(cli("sessions", "list"), "no permission")
    monkeypatch.setenv("DIFFPROOF_DATABASE_URL", f"{postgres_url}_missing")
    check(cli("sessions", "list"), "DIFFPROOF_DATABASE_URL")


@pytest.mark.parametrize(
    ("code", "cause"),
    [("disk_full", "disk is full"), ("io_error", "write failed"), ("data_corrupted", "damaged")],
)
def test_postgresqls_own_codes(postgres_url, home, code, cause):
    where = locate_database(Home.open(home), postgres_url)
    with (
        pytest.raises(DiffproofError, match=cause),
        open_database(where) as engine,
        engine.connect() as connection,
    ):
        connection.exec_driver_sql(f"DO $$ BEGIN RAISE {code}; END $$")
