import subprocess
import sys

import pytest

from tests.support.samples import CART, FLAWED_CART, cart_claim
from tests.support.server import Error, decision

OPS = "deploy-risk-review"
ALWAYS = 'review.approvals = "always"'


@pytest.fixture
def held(cart, model, review):
    model.says(**{OPS: decision("needs-review")})
    return review()


@pytest.mark.parametrize(
    ("verdict", "confidence", "code"),
    [
        ("safe-to-deploy", 0.8, 0),
        (" Safe-To-Deploy", 0.9, 0),
        ("safe-to-deploy", 0.79, 4),
        ("needs-review", 1, 4),
        ("block", 1, 4),
        ("approved", 1, 4),
        ("pass", 1, 4),
    ],
)
def test_when_a_person_is_asked(cart, model, review, cli, verdict, confidence, code):
    model.says(**{OPS: decision(verdict, confidence)})
    assert review()["exit"] == code
    assert len(cli("approvals", "list", "--format", "json").json) == (code == 4)


@pytest.mark.parametrize(
    ("policy", "answer", "verdict"),
    [
        ("approval_threshold = 0.95", "safe-to-deploy", "needs-human"),
        ('approvals = "always"', "safe-to-deploy", "needs-human"),
        ('approval_paths = ["cart.*"]', "safe-to-deploy", "needs-human"),
        ('approval_paths = ["deploy/**"]', "safe-to-deploy", "approve"),
        ('approvals = "off"', "block", "comment"),
    ],
)
def test_policy(repo, model, review, policy, answer, verdict):
    repo.change({".diffproof.toml": f"[review]\n{policy}"}, {"cart.py": CART})
    model.says(**{OPS: decision(answer)})
    assert review()["verdict"] == verdict


def test_moving_a_guarded_file_away_needs_a_person(repo, review):
    policy = 'review.approval_paths = ["deploy/**"]'
    repo.change(
        {".diffproof.toml": policy, "deploy/a.py": CART}, {"deploy/a.py": None, "b.py": CART}
    )
    assert review("--no-model")["verdict"] == "needs-human"


@pytest.mark.parametrize(
    ("command", "verdict"), [("approve", "comment"), ("reject", "request-changes")]
)
def test_a_decision_updates_the_session_with_no_call(held, cart, model, cli, command, verdict):
    name = held["approval"]["id"]
    cart.git("config", "user.email", "test@example.com")
    assert f"diffproof approvals approve {name}" in " ".join(
        cli("approvals", "show", name).out.split()
    )
    calls = len(model.calls)
    assert cli("approvals", command, name[:6], "--reason", "It is planned.").code == 0
    session = cli("sessions", "show", held["id"], "--format", "json").json
    record = session["approval"]
    assert (session["verdict"], len(model.calls)) == (verdict, calls)
    assert (record["note"], "test@example.com" in record["decided_by"]) == ("It is planned.", True)
    assert record["decided_at"] >= record["created_at"]
    assert cli("sessions", "list", "--format", "json").json[0]["verdict"] == verdict
    assert cli("approvals", "list", "--format", "json").json == []


def test_a_decision_binds_to_the_content(held, cart, review, cli):
    name = held["approval"]["id"]
    assert review()["approval"]["id"] == name
    cli("approvals", "approve", name)
    cart.branch().commit()
    assert review("main..HEAD", "--fresh")["verdict"] == "comment"
    cart.write({"cart.py": FLAWED_CART + "\n"})
    changed = review()
    assert (changed["verdict"], changed["approval"]["id"] != name) == ("needs-human", True)


def test_asking_again_does_not_shake_off_a_hold(held, model, review):
    model.says()
    assert review("--fresh")["verdict"] == "needs-human"


@pytest.mark.parametrize(
    ("answers", "verdict"),
    [({"correctness": [cart_claim()]}, "request-changes"), ({"summary": Error(500)}, "incomplete")],
)
def test_an_approval_clears_no_finding_and_fills_no_gap(cart, model, review, cli, answers, verdict):
    model.says(**answers)
    (policy := cart.path.parent / "policy.toml").write_text(ALWAYS)
    name = review("--policy", policy)["approval"]["id"]
    assert cli("approvals", "approve", name, "--format", "json").json["verdict"] == verdict


def test_two_people_at_once_get_one_winner(held, cli):
    start = [sys.executable, "-m", "diffproof", "approvals"]
    racers = {
        status: subprocess.Popen([*start, command, held["approval"]["id"]])
        for command, status in (("approve", "approved"), ("reject", "rejected"))
    }
    codes = {racer.wait(): status for status, racer in racers.items()}
    [item] = cli("approvals", "list", "--all", "--format", "json").json
    assert (sorted(codes), item["status"]) == ([0, 2], codes[0])


@pytest.mark.parametrize("approved", [True, False])
def test_a_yes_to_the_policy_is_no_answer_to_operations(repo, model, review, cli, approved):
    repo.change({".diffproof.toml": ALWAYS}, {"cart.py": CART})
    first = review("--no-model")["approval"]["id"]
    if approved:
        cli("approvals", "approve", first)
    model.says(**{OPS: decision("block")})
    item = review()["approval"]
    assert (item["status"], "block" in item["reason"]) == ("pending", True)
    assert (item["id"] != first, review("--no-model")["approval"]["id"]) == (approved, item["id"])


def test_a_rejection_holds_in_another_worktree(held, cart, review, cli, tmp_path):
    cli("approvals", "reject", held["approval"]["id"])
    cart.branch().commit().git("worktree", "add", "--detach", tmp_path / "other")
    assert review("-C", tmp_path / "other", "--no-model")["verdict"] == "request-changes"


def test_binaries_that_a_diff_leaves_out_still_count(repo, review):
    repo.commit({".diffproof.toml": ALWAYS, "a.bin": b"\0"})
    diffs = [repo.write({"a.bin": data}).run("diff") for data in (b"\0a", b"\0b")]
    assert len({review("--no-model", "--diff", "-", stdin=d)["approval"]["id"] for d in diffs}) == 2


@pytest.mark.parametrize("target", [[], ["main..HEAD"]])
def test_an_old_branch_does_not_escape_the_policy(repo, review, target):
    repo.commit().commit({".diffproof.toml": ALWAYS}).git("switch", "--create", "old", "HEAD~")
    repo.commit({"cart.py": CART})
    assert review("--no-model", *target)["verdict"] == "needs-human"
