"""A scripted fixer's patches, tested for real."""

import asyncio
import subprocess
import venv
from types import SimpleNamespace

import pytest

from diffproof.domain.finding import Fix, Proof
from diffproof.domain.policy import Policy
from diffproof.git.patch import Edit
from diffproof.review.proof.patch_states import (
    GaveUp,
    Passed,
    PatchPhase,
    Proposed,
    Rejected,
    transition,
)
from diffproof.review.proof.verify_patch import PatchTester
from diffproof.testing.proof_runners import ProofRunners
from diffproof.testing.protected_files import find_objections
from diffproof.testing.results import RunResult
from tests.support.samples import (
    CART,
    CART_PROOF,
    FLAWED_CART,
    FLAWED_LINE,
    GITHUB_TOKEN,
    cart_claim,
    new_test,
    patch,
)
from tests.support.server import claim, indexed

GOOD = patch()
WRONG = patch(new="    for item in items[:1]:")
OTHER_WRONG = patch(new="    for item in items[:0]:")


@pytest.fixture
def fixing(model, sandbox, review):
    def fixing(*patches):
        model.says(correctness=[cart_claim()], prover=new_test())
        model.says_in_turn(fixer=patches)
        result = review()
        finding = result["findings"][0]
        return finding | {"said": finding["evidence"][-1]["detail"], "review": result}

    return fixing


def also(path, old, new):
    other = (
        patch(old, new, path)["patch"]
        if old
        else f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{new}\n"
    )
    return {"patch": GOOD["patch"] + other}


@pytest.mark.parametrize(
    ("phase", "event", "attempts", "following"),
    [
        ("VERIFY", Passed(Fix(patch="", status="tested"), ""), 3, "DONE"),
        ("VERIFY", Rejected("no"), 2, "PATCH_GEN"),
        ("VERIFY", Rejected("no"), 3, "FAILED"),
        ("PATCH_GEN", GaveUp("no"), 0, "FAILED"),
        ("TRIAGE", Proposed(""), 0, "FAILED"),
    ],
)
def test_transitions(phase, event, attempts, following):
    assert transition(PatchPhase(phase), event, attempts) == following


def test_the_fixer_is_told_of_every_site(tested_cart, model, review):
    tested_cart.write({"basket.py": FLAWED_CART})
    duplicate = cart_claim(confidence=0.5) | {"path": "basket.py"}
    tests = indexed("tests", new_test(CART_PROOF.replace("cart", "basket")), new_test())
    model.says(correctness=[cart_claim(), duplicate], prover=tests, fixer=GOOD)
    review()
    assert "The same fault is also at basket.py:3" in model.calls_to("fixer")[0].text


def test_a_pass_on_the_third_attempt_is_a_pass(tested_cart, fixing, model):
    finding = fixing({"patch": "Just remove the slice."}, WRONG, GOOD)
    fix = finding["fix"]
    assert (fix["status"], fix["checks"], fix["is_revert"]) == ("tested", ["pytest"], False)
    assert finding["said"] == f"TRIAGE → ANALYSIS{' → PATCH_GEN → VERIFY' * 3} → DONE."
    _, second, third = (call.text for call in model.calls_to("fixer"))
    assert "it does not apply" in second and "still does not pass" in third
    tested_cart.run("apply", stdin=fix["patch"].encode())


@pytest.mark.parametrize(
    ("patches", "calls", "why"),
    [
        ([WRONG, OTHER_WRONG, patch(new="    for item in []:"), GOOD], 3, "still does not pass"),
        ([WRONG, {"patch": WRONG["patch"].replace("40", "3")}, GOOD], 2, "repeated a patch"),
    ],
)
def test_it_stops(tested_cart, fixing, model, patches, calls, why):
    finding = fixing(*patches)
    assert (finding["fix"], finding["standing"], len(model.calls_to("fixer"))) == (
        None,
        "reproduced",
        calls,
    )
    assert why in finding["said"] and finding["review"]["gaps"] == []


@pytest.mark.parametrize(
    ("bad", "why"),
    [
        (
            also("cart.py", '    return ", ".join(item.name for item in items)', '    return ""'),
            "breaks pytest tests/test_cart.py::test_names",
        ),
        (
            also(
                "cart.py",
                "def describe(items):",
                "def describe(items):\n    __import__('pytest').skip()",
            ),
            "1 test fewer",
        ),
        (
            patch(new="    for item in list(items) if items or True else absent:"),
            "Undefined name `absent`",
        ),
        (patch(new="    for item in list(items):  # noqa"), "silences"),
        (patch(new=f"    for item in list(items):\n        key = '{GITHUB_TOKEN}'"), "secret"),
        (
            also("tests/test_total.py", "", "def test_every_item_counts(): pass"),
            "may not touch tests",
        ),
        (
            also("tests/test_cart.py", "    assert total([]) == 0", "    pass"),
            "may not touch tests",
        ),
        (also(".env", "", "x = 1"), "may not touch"),
        *(
            (also(path, "", "x = 1"), "does not apply")
            for path in (".git/hooks/pre-commit", "../outside.py", "cart.py/x.py")
        ),
    ],
)
def test_what_is_never_tested(tested_cart, fixing, model, bad, why):
    finding = fixing(bad, {"patch": ""})
    assert (finding["fix"], finding["review"]["repair"]) == (None, None)
    assert why in model.calls_to("fixer")[1].text.partition("It did not count:")[2]


@pytest.mark.parametrize(
    "path",
    [
        "conftest.py",
        "pytest.ini",
        "pyproject.toml",
        "pytest.py",
        ".diffproof.toml",
        ".github/workflows/ci.yml",
    ],
)
def test_files_that_a_patch_may_not_add(path):
    [objection] = find_objections([Edit.of(path, None, None, b"x = 1\n")], [], [])
    assert "may not touch" in objection


def test_a_patch_that_only_undoes_the_change_is_called_a_revert(tested_cart, fixing, cli):
    finding = fixing(patch(new="    for item in items:"))
    assert finding["fix"]["is_revert"]
    assert "Tested revert" in cli("sessions", "show", finding["review"]["id"]).out
    assert "a revert" in cli("fix", finding["review"]["id"]).out


def test_the_repositorys_own_failure_is_fixed_too(repo, sandbox, model, review):
    repo.change(
        {"cart.py": CART, "test_cart.py": CART_PROOF, "test_old.py": "def test_it(): assert 0"},
        {"cart.py": FLAWED_CART},
    )
    model.says(fixer=GOOD)
    [finding] = review()["findings"]
    assert (finding["sources"], finding["fix"]["status"], model.calls_to("prover")) == (
        ["tests"],
        "tested",
        [],
    )


def test_a_check_that_fails_unreadably_leaves_a_patch_untested(repo, fixing):
    policy = '[checks]\ntest = "echo 1 of 9 wrong; exit 1"'
    repo.change({"cart.py": CART, ".diffproof.toml": policy}, {"cart.py": FLAWED_CART})
    finding = fixing(GOOD)
    assert finding["fix"] is None and "names no test" in finding["said"]


UNITTESTS = """\
import unittest, calc
class T(unittest.TestCase):
    def test_mul(self): self.assertEqual(calc.mul(2, 3), 6)
    def test_old(self): open("/absent")
"""


def test_unittest_alone_proves_and_sees_past_an_old_failure(repo, sandbox, model, review):
    code = "def add(a, b):\n    return a + b\n\n\ndef mul(a, b):\n    return a * b\n"
    before = {"calc.py": code, "tests/test_calc.py": UNITTESTS, ".gitignore": ".venv"}
    repo.change(before, {"calc.py": code.replace("+", "-")})
    venv.create(repo.path / ".venv", symlinks=True)
    test = new_test(
        UNITTESTS.partition("    def test_old")[0].replace("calc.mul(2, 3)", "calc.add(3, 3)")
    )
    good = patch("    return a - b", "    return b + a", "calc.py")
    harmful = {
        "patch": good["patch"] + patch("    return a * b", "    return 0", "calc.py")["patch"]
    }
    model.says(correctness=[claim("calc.py", "return a - b")], prover=test)
    model.says_in_turn(fixer=[harmful, good])
    result = review()
    [finding] = result["findings"]
    assert (result["checks"][0]["name"], finding["fix"]["status"]) == ("unittest", "tested")
    assert "tests/test_calc.py::T::test_mul" in model.calls_to("fixer")[1].text


def test_fix_prints_a_diff_and_applies_it(tested_cart, fixing, cli):
    session = fixing(GOOD)["review"]["id"]
    printed = cli("fix", session)
    assert printed.code == 0 and "python3 -m pytest -q tests/test_total.py" in printed.out
    assert tested_cart.git("apply", "--numstat", stdin=printed.out.encode()).split()[2::3] == [
        "cart.py",
        "tests/test_total.py",
    ]
    assert tested_cart.read("cart.py").decode() == FLAWED_CART
    assert cli("fix", session, "--apply").code == 0
    assert "already applied" in cli("fix", session, "--apply").err
    assert tested_cart.git("diff", "--cached") == ""
    assert (
        b"3 passed" in subprocess.run(["python3", "-m", "pytest", "-q"], capture_output=True).stdout
    )


@pytest.mark.parametrize(
    "moved",
    [{"cart.py": FLAWED_CART + "# more\n"}, {"cart.py": None}, {"tests/test_total.py": "mine"}],
)
def test_apply_refuses_files_that_have_moved_on(tested_cart, fixing, cli, moved):
    session = fixing(GOOD)["review"]["id"]
    before = tested_cart.write(moved).git("status", "--porcelain"), tested_cart.git("diff")
    refused = cli("fix", session, "--apply")
    assert refused.code == 2 and f"{next(iter(moved))} changed since" in refused.err
    assert "+    for item in list(items):" in refused.out
    assert (tested_cart.git("status", "--porcelain"), tested_cart.git("diff")) == before


@pytest.mark.parametrize(
    ("saved", "autocrlf"),
    [
        (lambda text: text.replace("\n", "\r\n").encode(), "false"),
        (lambda text: text.replace("\n", "\r\n").encode(), "true"),
        (lambda text: text.replace("    ", "\t").encode("utf-8-sig"), "false"),
        (
            lambda text: f"# coding: latin-1\n{text}".replace("= 0", "= 0  # é").encode("latin-1"),
            "false",
        ),
    ],
)
def test_a_files_own_bytes_are_kept(repo, fixing, cli, saved, autocrlf):
    repo.git("config", "core.autocrlf", autocrlf)
    repo.change({"cart.py": saved(CART)}, {"cart.py": saved(FLAWED_CART)})
    session = fixing(GOOD)["review"]["id"]
    repo.run("apply", "--check", stdin=cli("fix", session).out.encode())
    assert cli("fix", session, "--apply").code == 0
    assert repo.read("cart.py") == saved(CART.replace("in items:", "in list(items):"))


def test_patches_are_checked_together(repo, sandbox, model, review, cli):
    """The first two need the one switch set differently. The third is fixed by the first's patch."""
    code = "SWITCH = 0\n" + "".join(f"\n\n\n\ndef f{n}():\n    return {n}0\n" for n in range(4))
    repo.change({"notes.txt": ""}, {"m.py": code})
    wanted = ["m.SWITCH == 1", "m.SWITCH == 2", "m.SWITCH > 0", "m.f3() == 4"]
    patches = [patch("SWITCH = 0", f"SWITCH = {n}", "m.py") for n in (1, 2, 3)] + [
        patch("    return 30", "    return 4", "m.py")
    ]
    claims = [
        claim("m.py", f"return {n}0", title=f"Fault number{n}", body=f"word{n}") for n in range(4)
    ]
    model.says(correctness=claims)
    usual = model.script

    def script(call):
        tests = [new_test(f"import m\ndef test_it(): assert {x}", "test_m.py") for x in wanted]
        answers = {"prover": indexed("tests", *tests), "fixer": indexed("patches", *patches)}
        return answers.get(call.role) or usual(call)

    model.script = script
    printed = cli("fix", review()["id"], "--apply", "--format", "json").json
    assert [each["title"][-1] for each in printed["mends"]] == ["0", "2", "3"]
    assert printed["left_out"] == ["Fault number1: it overlaps an earlier patch"]
    assert (
        b"3 passed" in subprocess.run(["python3", "-m", "pytest", "-q"], capture_output=True).stdout
    )


def test_go_tests_are_built_together():
    async def run(tree, test_command, sample):
        is_redeclared = len(test_command.files) > 1
        return RunResult(exit_code=int(is_redeclared), output="")

    runners = ProofRunners(SimpleNamespace(entries={}), Policy())
    suite = SimpleNamespace(test_executor=SimpleNamespace(run=run), proof_runners=runners)
    tester = PatchTester(suite, lambda _: [])
    proofs = [Proof(contract="", test_path=f"{n}_test.go", test_code="func TestA(") for n in "ab"]
    assert not isinstance(asyncio.run(tester.run_proofs("", proofs[:1])), Rejected)
    assert isinstance(asyncio.run(tester.run_proofs("", proofs)), Rejected)


def test_a_session_with_no_tested_patch(tested_cart, fixing, cli):
    result = cli("fix", fixing(WRONG)["review"]["id"], "--apply")
    assert (result.code, result.out) == (1, "") and "repeated a patch" in result.err


def test_from_a_bug_report_to_a_tested_patch(tested_cart, model, cli):
    tested_cart.commit()
    model.says_in_turn(
        prover=[new_test(CART_PROOF.replace("== 3", "> 0")), new_test()], fixer=[GOOD]
    )
    report = "`total()` forgets the last item"
    printed = cli("fix", "--issue", report)
    assert printed.code == 0 and "+    for item in list(items):" in printed.out
    assert all(FLAWED_LINE in call.text and report in call.text for call in model.calls)
    calls = len(model.calls)
    assert cli("fix", "--issue", "-", "--apply", stdin=report.encode()).code == 0
    assert (len(model.calls), tested_cart.read("tests/test_total.py").decode()) == (
        calls,
        CART_PROOF,
    )


def test_a_report_that_no_test_confirms_gets_no_patch(tested_cart, model, cli):
    model.says(prover=new_test(CART_PROOF.replace("== 3", "> 0")), fixer=GOOD)
    result = cli("fix", "--issue", "It is wrong")
    assert (result.code, model.calls_to("fixer")) == (
        1,
        [],
    ) and "no test reproduces it" in result.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "either"),
        (["abc", "--issue", "x"], "either"),
        (["abc"], "abc"),
        (["--issue", " "], "Describe"),
        (["--issue", "x"], "no sandbox"),
    ],
)
def test_wrong_calls(cart, model, cli, arguments, words):
    result = cli("fix", *arguments)
    assert (result.code, model.calls) == (2, []) and words in result.err


def test_a_linter_that_is_broken_anyway_stops_no_patch(tested_cart, model, review, tmp_path):
    (policy := tmp_path / "policy.toml").write_text('[checks]\ntest = "pytest"\nlint = "false"')
    model.says(correctness=[cart_claim()], prover=new_test() | patch())
    [finding] = review("--policy", policy)["findings"]
    assert (finding["fix"]["status"], finding["fix"]["checks"]) == ("tested", ["test"])
