"""The ways in which an open finding could stop gating while its fault is still there."""

import venv

import pytest

from tests.support.pulls import flags_the_flaw
from tests.support.recheck import fixed_in
from tests.support.samples import CART, FLAWED_CART, FLAWED_LINE, cart_claim, new_test
from tests.support.server import Error, claim, verdicts

MENDED = CART.replace("in items:", "in list(items):")
REWRITTEN = CART.replace("in items:", "in items[0 : len(items) - 1]:")


def test_a_finding_is_open_until_its_last_site_is_mended(branch, model):
    model.says(correctness=[cart_claim(), claim("b.py", FLAWED_LINE)])
    [finding] = branch({"cart.py": FLAWED_CART, "b.py": FLAWED_CART})["findings"]
    first, second = finding["path"], finding["sites"][0]["path"]

    model.says(correctness=[claim(second, FLAWED_LINE, title="It skips one", body="Other words.")])
    [same] = branch({second: "import os\n" + FLAWED_CART})["findings"]
    assert (same["id"], [site["start_line"] for site in same["sites"]]) == (finding["id"], [4])

    model.says(verifier=verdicts({"action": "drop", "fixed_in": first}, "keep"))
    [left] = branch({first: MENDED})["findings"]
    assert (left["id"], left["path"], left["sites"]) == (finding["id"], second, [])
    model.says(verifier=fixed_in(second))
    assert [f["reason"] for f in branch({second: MENDED})["withheld"]] == ["fixed"]


def test_neither_a_move_to_a_helper_nor_an_unread_rewrite_closes_it(branch, model):
    [before] = branch({"cart.py": FLAWED_CART})["findings"]
    model.script = lambda call: None
    helper = FLAWED_CART.replace("def total", "def _sum")
    result = branch({"cart.py": f"def total(items):\n    return _sum(items)\n\n\n{helper}"})
    assert [f["id"] for f in result["findings"]] == [before["id"]]
    model.says(correctness=Error(400))
    assert branch({"cart.py": REWRITTEN})["exit"] == 1


@pytest.mark.parametrize("padding", ["\0", "#" * 200], ids=["binary", "too large"])
def test_making_its_file_unreadable_does_not_close_it(branch, model, monkeypatch, padding):
    [before] = branch({"cart.py": FLAWED_CART})["findings"]
    monkeypatch.setattr("diffproof.review.prepare.triage.MAX_SOURCE_BYTES", len(FLAWED_CART))
    model.script = lambda call: fixed_in("cart.py") if call.role == "verifier" else None
    [after] = branch({"cart.py": FLAWED_CART + padding})["findings"]
    assert (after["id"], after["blocking"], after["quote"]) == (before["id"], True, "")


def test_it_is_open_while_its_test_fails_though_its_code_is_gone(branch, model, sandbox):
    model.says(correctness=[cart_claim()], prover=new_test(), fixer=Error(400))
    [before] = branch({"cart.py": FLAWED_CART})["findings"]
    model.script = lambda call: None
    moved = {"cart.py": None, "cart/__init__.py": "def total(items):\n    return items[0].price\n"}
    for result in (branch(moved), branch()):
        assert [(f["id"], f["blocking"]) for f in result["findings"]] == [(before["id"], True)]


def test_a_fault_that_is_put_back_is_found_again(branch, model):
    branch({"cart.py": FLAWED_CART})
    model.script = lambda call: Error(400)
    branch({"cart.py": None, "other.py": "x = 1\n"})
    model.script = flags_the_flaw
    assert branch({"cart.py": FLAWED_CART, "other.py": None})["exit"] == 1


def test_a_fix_in_another_file_can_be_undone(branch, model):
    branch({"cart.py": FLAWED_CART})
    model.script = lambda call: fixed_in("caller.py") if call.role == "verifier" else None
    assert branch({"caller.py": "# It pads the list.\n"})["exit"] == 0
    assert branch()["read"] == set()
    model.script = flags_the_flaw
    assert branch({"caller.py": None})["exit"] == 1


TESTS = """\
import lib


def test_used():
    assert lib.used() == 1


def test_unused():
    assert lib.unused() == 2
"""


def test_broken_tests_gate_until_they_pass_or_are_dismissed(branch, repo, sandbox, cli):
    repo.git("switch", "main")
    repo.commit({"test_lib.py": TESTS}).git("switch", "-C", "feature")
    lib = repo.read("lib.py").decode()
    [finding] = branch({"lib.py": lib.replace("1", "7")})["findings"]
    lib = lib.replace("1", "3 + 4")
    assert branch({"lib.py": lib}, "--no-run")["exit"] == 1
    cli("findings", "dismiss", finding["id"])
    assert branch(None, "--no-run")["exit"] == 0
    assert branch({"lib.py": lib.replace("2", "8")})["exit"] == 1


def test_a_test_that_always_fails_does_not_keep_a_mended_one_open(branch, repo, sandbox):
    repo.git("switch", "main")
    chronic = "\n\ndef test_chronic():\n    assert lib.unused() == 0\n"
    unloadable = {"test_other.py": "import beta\n", "requirements.txt": "beta\n"}
    repo.commit({"test_lib.py": TESTS + chronic} | unloadable).git("switch", "-C", "feature")
    lib = repo.read("lib.py").decode()
    [finding] = branch({"lib.py": lib.replace("1", "7")})["findings"]
    result = branch({"lib.py": lib.replace("1", "3 - 2")})
    assert [(f["id"], f["reason"]) for f in result["withheld"]] == [(finding["id"], "fixed")]


@pytest.mark.parametrize("kept", [{}, {"conftest.py": ""}], ids=["no check", "an empty check"])
def test_a_failing_new_test_closes_when_it_is_taken_out(branch, repo, sandbox, kept):
    [finding] = branch(kept | {"test_new.py": "def test_it():\n    assert 0\n"})["findings"]
    result = branch({"test_new.py": None, "more.py": "def more():\n    return 1\n"})
    assert [(f["id"], f["reason"]) for f in result["withheld"]] == [(finding["id"], "fixed")]


def test_a_test_that_unittest_ran_closes_when_it_passes(branch, repo, sandbox):
    venv.create(repo.path / ".venv", symlinks=True)
    test = "import lib, unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        assert lib.used() == 1\n"
    repo.git("switch", "main")
    repo.commit({".gitignore": ".venv", "test_lib.py": test}).git("switch", "-C", "feature")
    lib = repo.read("lib.py").decode()
    [finding] = branch({"lib.py": lib.replace("1", "7")})["findings"]
    result = branch({"lib.py": lib.replace("1", "3 - 2")})
    assert result["checks"][0]["name"] == "unittest"
    assert [(f["id"], f["reason"]) for f in result["withheld"]] == [(finding["id"], "fixed")]
