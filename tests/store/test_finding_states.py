"""Which review may change a finding's state, and which reviews a dismissal reaches."""

import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from diffproof.app.context import open_store
from diffproof.app.settings import load_settings
from diffproof.store import schema
from diffproof.store.daily_stats import DailyStats
from tests.support.pulls import flags_the_flaw
from tests.support.samples import (
    CART,
    CART_PROOF,
    FLAWED_CART,
    FLAWED_LINE,
    cart_claim,
    imported_claim,
    new_test,
    patch,
)
from tests.support.server import Error, claim, findings

FLAW, LEAK = "The total is wrong", "Any code is run"
UNSAFE = "def run(text):\n    return eval(text)\n"
CHECKS = '[checks]\ntest = "{}"\nlint = "true"\n'


def flags_both(call):
    if call.role == "security" and "+     return eval(text)" in call.text:
        fields = {"title": LEAK, "body": "It evaluates input.", "category": "security"}
        return findings(claim("run.py", "return eval(text)", severity="critical", **fields))
    return flags_the_flaw(call)


def failing(role):
    return lambda call: Error(400) if call.role == role else flags_both(call)


@pytest.fixture
def states(cli, model):
    model.script = flags_both

    def states():
        listed = cli("findings", "list", "--all", "--format", "json").json
        return sorted((each["title"], each["state"]) for each in listed)

    return states


def test_resuming_an_older_review_leaves_the_newer_ones_states(
    database, cart, model, review, cli, states
):
    cart.branch().commit()
    model.script = failing("security")
    older = review("--tier", "security")
    assert older["gaps"]
    model.script = flags_both
    for push in ({"cart.py": CART}, {"run.py": UNSAFE}):
        cart.commit(push)
        review("--tier", "security")
    assert states() == (before := [(LEAK, "open"), (FLAW, "fixed")])
    assert not cli("sessions", "resume", older["id"], "--format", "json").json["gaps"]
    assert states() == before


@pytest.mark.parametrize(("flags", "state"), [((), "gone"), (("--no-model",), "open")])
def test_what_an_older_review_finds_late_is_judged_by_the_newer_one(
    cart, model, review, cli, states, flags, state
):
    cart.branch().commit()
    model.script = failing("correctness")
    older = review("--tier", "security")["id"]
    model.script = flags_both
    cart.commit({"cart.py": CART + "\n"})
    review(*flags)
    cli("sessions", "resume", older)
    assert states() == [(FLAW, state)]


def test_an_audit_closes_only_the_findings_of_its_own_ref_and_paths(repo, cli, states):
    repo.commit({"cart.py": FLAWED_CART, "tax.py": "RATE = 1\n"})
    for change in (lambda: None, repo.branch, lambda: repo.commit({"cart.py": CART})):
        change()
        cli("audit", "--yes")
    assert states() == [(FLAW, "gone"), (FLAW, "open")]
    repo.git("switch", "main")
    cli("audit", "--yes", "tax.py")
    assert states() == [(FLAW, "gone"), (FLAW, "open")]


def test_staged_changes_close_only_what_they_cover(cart, review, states):
    def stage(files):
        cart.write(files).git("add", *files)
        review("--staged")

    cart.branch()
    stage({"cart.py": FLAWED_CART})
    cart.git("restore", "--staged", "cart.py")
    stage({"tax.py": "RATE = 1\n"})
    cart.commit().git("switch", "--create", "other", "main")
    stage({"cart.py": CART + "X = 1\n"})
    cart.commit().git("switch", "feature")
    stage({"cart.py": FLAWED_CART + "Y = 1\n"})
    assert states() == [(FLAW, "open")]
    stage({"cart.py": CART})
    assert states() == [(FLAW, "gone")]


def test_a_review_that_skips_the_file_or_only_proves_closes_nothing(
    cart, review, cli, states, tmp_path
):
    review()
    (policy := tmp_path / "policy.toml").write_text('[review]\nskip = ["cart.py"]\n')
    assert review("--policy", policy)["coverage"][0]["status"] == "skipped"
    assert cli("prove", "-", "--format", "json", stdin=b'{"findings": []}').json["mode"] == "prove"
    assert states() == [(FLAW, "open")]


def test_a_branchs_dismissal_holds_however_its_base_is_named(cart, review, cli, states):
    cart.git("tag", "v1")
    cart.branch().commit()
    [finding] = review("v1..HEAD")["findings"]
    review("main..feature")
    cli("findings", "dismiss", finding["id"], "--scope", "pull-request")
    assert states() == [(FLAW, "dismissed")] * 2
    for target in ("v1..feature", "v1..HEAD", f"{cart.git('rev-parse', 'main').strip()}..HEAD"):
        assert review(target)["exit"] == 0
    cart.branch("copy")
    assert review("v1..HEAD")["exit"] == 1


def test_what_was_stored_under_a_key_with_no_ref_keeps_applying(repo, cli, states, home):
    repo.commit({"cart.py": FLAWED_CART, "run.py": UNSAFE})
    first = cli("audit", "--yes", "--tier", "security", "--format", "json").json
    [name] = [each["id"] for each in first["findings"] if FLAWED_LINE in each["quote"]]
    cli("findings", "dismiss", name, "--scope", "pull-request")
    with closing(sqlite3.connect(home / "diffproof.db")) as database, database:
        for table, column in (("sessions", "line"), ("findings", "line"), ("learnings", "owner")):
            database.execute(f"UPDATE {table} SET {column} = replace({column}, ' on main', '')")
    repo.commit({"run.py": "def run(text):\n    return text\n"})
    assert cli("audit", "--yes").code == 0
    assert states() == [(LEAK, "gone"), (FLAW, "dismissed")]
    cli("findings", "reopen", name)
    assert cli("audit", "--yes").code == 1


def test_a_stored_review_is_shown_with_later_dismissals(cart, review, cli, states):
    def show(session):
        return cli("sessions", "show", session["id"], "--format", "json").json

    def list_counts():
        return [each["finding_count"] for each in cli("sessions", "list", "--format", "json").json]

    first = review()
    name = first["findings"][0]["id"]
    cli("findings", "dismiss", name, "--reason", "A gift.")
    assert list_counts() == [0]
    shown, second = show(first), review()
    assert (shown["verdict"], shown["findings"]) == ("request-changes", [])
    assert shown["withheld"][0]["reason_detail"].endswith("A gift.")
    assert "1 blocking" not in shown["summary"] and "1 finding dismissed since" in shown["summary"]
    assert shown["teams"][0]["reasoning"].startswith("Before the dismissal")
    assert "gift." in cli("findings", "list", "--all").out

    cli("findings", "reopen", name)
    assert show(first)["findings"] == first["findings"] and list_counts() == [1, 1]
    [listed] = cli("findings", "list", "--format", "json").json
    assert (listed["reason"], listed["blocking"], listed["standing"]) == (None, True, "verified")
    assert [each["id"] for each in show(second)["findings"]] == [name]
    assert show(second)["teams"][0]["reasoning"].startswith("Before the reopening")
    assert "dismissed" not in json.dumps(listed)


def test_reviews_that_end_together_see_each_other(postgres_url, cart, review, states, monkeypatch):
    names = [review()["id"]]
    cart.write({"cart.py": CART + "\n"})
    names.append(review()["id"])
    both = threading.Barrier(2)

    def wait_before_committing(*_):
        with suppress(threading.BrokenBarrierError):
            both.wait(1)

    monkeypatch.setattr(DailyStats, "add", wait_before_committing)
    with open_store(load_settings()) as store, ThreadPoolExecutor() as pool:
        endings = [(store.review(name), None, store.inputs(name), ()) for name in names]
        with store.engine.begin() as connection:
            connection.execute(schema.findings.delete())
            connection.exec_driver_sql("UPDATE sessions SET review = NULL")
        list(pool.map(lambda ending: store.complete(*ending), endings))
    assert states() == [(FLAW, "gone")]


def test_only_its_own_check_closes_a_failing_test(repo, sandbox, model, review, cli, tmp_path):
    def list_states():
        return [each["state"] for each in cli("findings", "list", "--all", "--format", "json").json]

    repo.change({"cart.py": CART, "tests/test_cart.py": CART_PROOF}, {"cart.py": FLAWED_CART})
    (policy := tmp_path / "policy.toml").write_text(CHECKS.format("python -m pytest"))
    assert review("--policy", policy)["exit"] == 1
    policy.write_text(CHECKS.format("not-installed"))
    checks = review("--policy", policy)["checks"]
    assert sorted(each["status"] for each in checks) == ["not-run", "passed"]
    assert list_states() == ["open"]
    repo.write({"cart.py": CART})
    review()
    assert list_states() == ["gone"]


def test_silence_about_the_same_code_does_not_close_what_a_test_showed(
    tested_cart, model, review, cli
):
    claims = json.dumps({"findings": [imported_claim(**new_test())]}).encode()
    cli("prove", "-", stdin=claims)
    review()
    [listed] = cli("findings", "list", "--all", "--format", "json").json
    assert (listed["standing"], listed["state"]) == ("reproduced", "open")
    tested_cart.write({"cart.py": CART + "\n"})
    review()
    assert cli("findings", "list", "--format", "json").json == []


def test_a_stored_review_ignores_what_became_of_another_fault_on_its_line(cart, model, review, cli):
    def raise_only(**fields):
        model.says(correctness=[cart_claim(**fields)])
        return review("--fresh")

    def is_unchanged(session):
        shown = cli("sessions", "show", session["id"], "--format", "json").json
        return (shown["summary"], shown["findings"]) == (session["summary"], session["findings"])

    mild = {"severity": "medium", "title": "Slicing copies a list", "body": "That wastes memory."}
    severe = raise_only(severity="critical")
    [finding] = raise_only(**mild)["findings"]
    assert finding["id"] == severe["findings"][0]["id"]
    cli("findings", "dismiss", finding["id"])
    assert is_unchanged(severe)
    hidden = raise_only(**mild)
    assert raise_only(severity="critical")["exit"] == 1
    assert is_unchanged(hidden)


def test_a_dismissed_findings_patch_is_not_applied(tested_cart, review, cli, model):
    claims = json.dumps({"findings": [imported_claim(**new_test(), **patch())]}).encode()
    session = cli("prove", "-", "--format", "json", stdin=claims).json
    name = session["repair"]["mends"][0]["id"]
    cli("findings", "dismiss", name, "--reason", "A gift.")
    refused = cli("fix", session["id"], "--apply")
    assert refused.code == 1 and "A gift." in refused.err
    assert (tested_cart.path / "cart.py").read_text() == FLAWED_CART
    assert "diffproof fix" not in cli("sessions", "show", session["id"]).out
    cli("findings", "reopen", name)
    assert cli("fix", session["id"], "--apply").code == 0


def test_a_dismissed_patch_that_was_tested_with_another_is_marked(repo, sandbox, cli):
    right, wrong = "    return 1", "    return 2"
    before = {"cart.py": CART, "tax.py": f"def rate():\n{right}\n"}
    repo.change(before, {"cart.py": FLAWED_CART, "tax.py": f"def rate():\n{wrong}\n"})
    proof = "from tax import rate\n\n\ndef test_rate():\n    assert rate() == 1\n"
    tax = {"title": "The rate doubled", "path": "tax.py", "quote": wrong}
    tax |= new_test(proof, "tests/test_tax.py") | patch(wrong, right, "tax.py")
    claims = [imported_claim(**new_test(), **patch()), imported_claim(**tax)]
    stdin = json.dumps({"findings": claims}).encode()
    session = cli("prove", "-", "--format", "json", stdin=stdin).json
    first, _ = session["repair"]["mends"]
    cli("findings", "dismiss", first["id"])
    shown = cli("fix", session["id"]).out
    assert shown.count("dismissed") == 1 and f"{first['title']} (dismissed since)" in shown
