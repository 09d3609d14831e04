"""The repository's own checks, run for real."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from tests.support.samples import CART, CART_PROOF, CART_TESTS, FLAWED_CART, GITHUB_TOKEN

pytestmark = pytest.mark.usefixtures("sandbox")
TESTED = {"cart.py": CART, "tests/test_cart.py": CART_TESTS, "tests/test_total.py": CART_PROOF}
HARMLESS = {"cart.py": CART + "\n\nLIMIT = 5\n"}


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {programs}")


def outcome(result):
    [check] = result["checks"]
    return check["status"], len([f for f in result["findings"] if f["sources"] == ["tests"]])


def test_broken_tests_make_one_reproduced_finding_with_no_model(repo, review, cli):
    again = CART_PROOF.replace("every_item", "each_item")
    other = FLAWED_CART.replace('", "', "', '")
    repo.change(TESTED | {"tests/test_again.py": again}, {"cart.py": "LIMIT = 5\n\n\n" + other})
    result = review("--no-model")
    [finding] = result["findings"]
    assert (result["exit"], finding["severity"], finding["standing"]) == (1, "high", "reproduced")
    assert (finding["title"], finding["quote"]) == (
        "This change breaks 2 tests",
        "    for item in items[:-1]:",
    )
    proof = finding["evidence"][0]["proof"]
    assert (proof["command"], len(proof["tests"])) == ("python3 -m pytest -q", 2)
    assert "assert 1 == 3" in proof["output"] and "2 passed" in proof["passing_output"]
    assert (
        "Reproduced: it fails on the change, and passes on the base"
        in cli("review", "--no-model").out
    )
    assert repo.git("status", "--porcelain", "--ignored") == "M cart.py"


def test_a_broken_build_blocks_whichever_check_meets_it(repo, review, model):
    policy = '[checks]\nbuild = "test ! -e a.txt"\nlint = "true"\ntest = "true"'
    repo.commit({".diffproof.toml": policy}).branch().commit({"a.txt": "a\n"})
    for result in (review(), review("--no-run")):
        assert [(f["rule_ids"], f["blocking"]) for f in result["findings"]] == [(["build"], True)]


OWN_LOCK = '[[package]]\nname = "cart"\nversion = "%s"\nsource = { editable = "." }\n'
FAILS = "def test_it():\n    assert False\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"tests/test_a.py": FAILS, "pytest.ini": "[pytest]\naddopts = -x"}, {}),
        ({"tests/test_a.py": "import absent\n"}, {}),
        ({}, {"tests/test_total.py": None, "tests/unit/test_total.py": CART_PROOF}),
        ({"uv.lock": OWN_LOCK % 1}, {"uv.lock": OWN_LOCK % 2}),
        ({}, {"cart.py": "raise OSError\n" + CART}),
        ({"conftest.py": "import cart\n"}, {"cart.py": "raise OSError\n" + CART}),
        (
            {"yarn.lock": "1", "pyproject.toml": "[project]\nversion = '1'\n"},
            {"yarn.lock": "2", "pyproject.toml": "[project]\nversion = '2'\n"},
        ),
        (
            {".diffproof.toml": '[checks]\nunit = "python3 -m pytest -q -n2 tests"'},
            {".diffproof.toml": '[checks]\nunit = "true"'},
        ),
        ({".diffproof.toml": '[checks]\nown = "! grep -F [:-1] cart.py >/dev/null"'}, {}),
        (
            {
                "data.bin": b"\0\1",
                "test_data.py": "def test_it(): assert open('data.bin').read() == '\\0\\1'",
            },
            {"data.bin": b"\0\2", "cart.py": CART},
        ),
    ],
)
def test_what_does_not_hide_a_regression(repo, review, before, after):
    repo.change(TESTED | before, {"cart.py": FLAWED_CART} | after)
    assert outcome(review("--no-model")) == ("failed", 1)


def test_what_the_sandbox_leaves_out_is_not_the_changes_fault(repo, review):
    reads = {
        "a": "open('defaults.env')",
        "b": "import _version",
        "c": "import subprocess; subprocess.check_output(['git', 'describe'])",
    }
    before = {f"{n}.py": "" for n in reads} | {".gitignore": "_version.py", "defaults.env": "A=1"}
    before |= {f"test_{n}.py": f"def test_it(): import {n}\n" for n in reads}
    after = {f"{n}.py": code for n, code in reads.items()} | {"_version.py": ""}
    repo.change(before, after | {"a.py": "open('defaults' + '.env')"})
    result = review("--no-model")
    assert outcome(result) == ("inconclusive", 0)
    assert (
        "2 failures" in result["checks"][0]["detail"]
        and "leaves out" in result["checks"][0]["detail"]
    )


@needs("tsc")
def test_a_package_that_is_not_installed_is_not_the_changes_fault(repo, review):
    options = '{"compilerOptions": {"composite": true, "types": [], "lib": ["es5"]}}'
    repo.change(
        {
            "package.json": '{"dependencies": {"react": "18"}}',
            "tsconfig.json": '{"files": [], "references": [{"path": "./tsconfig.app.json"}]}',
            "tsconfig.app.json": options,
            "a.ts": "export const a = 1;\n",
        },
        {"b.ts": 'import R from "react";\nexport const b = R;\n'},
    )
    result = review("--no-model")
    assert outcome(result) == ("inconclusive", 0)
    assert "react is not installed" in result["checks"][0]["detail"]


def test_a_hang_is_the_changes_fault_but_a_slow_suite_is_not(repo, review, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_CHECK_TIMEOUT", "1")
    repo.change(
        {".diffproof.toml": '[checks]\ntest = "sh run.sh"', "run.sh": "true\n"},
        {"run.sh": "sleep 99\n"},
    )
    assert outcome(review("--no-model")) == ("failed", 1)
    repo.commit().write({"a.txt": "more\n"})
    result = review("--no-model")
    assert (outcome(result), result["verdict"]) == (("inconclusive", 0), "comment")
    assert "DIFFPROOF_CHECK_TIMEOUT" in result["summary"]


def test_the_affected_tests_run_first(repo, review):
    exits = "import os\ndef test_it(): os._exit(9)\n"  # As a time limit would, it ends the run.
    repo.change(TESTED | {"tests/test_aaa.py": exits}, {"cart.py": FLAWED_CART})
    assert outcome(review("--no-model")) == ("failed", 1)


def test_qa_is_told_which_changed_lines_no_test_executes(repo, model, review):
    more = "\n\ndef tax(n):\n    # Rounded down.\n    n *= 2\n    return n // 10\n"
    repo.change(TESTED, {"cart.py": CART.replace("+= item.price", "+= int(item.price)") + more})
    assert review()["checks"][0]["unexecuted"] == {"cart.py": [14, 15]}
    [call] = model.calls_to("qa-verdict")
    assert (
        "pytest: passed. 3 tests" in call.text and "changed lines of cart.py: 14-15." in call.text
    )


def test_the_checks_run_while_the_specialists_do(repo, model, review, home):
    repo.change({".diffproof.toml": '[checks]\ntest = "sleep 2"', "cart.py": CART}, HARMLESS)
    seen = []

    def script(call):
        deadline = time.monotonic() + 20
        while call.role == "correctness" and not seen and time.monotonic() < deadline:
            seen.extend(home.glob("snapshots/*/sandbox/*/in/options.json"))
            time.sleep(0.02)

    model.script = script
    assert (review()["verdict"], bool(seen)) == ("approve", True)


def test_a_run_is_journaled_until_the_dependencies_change(repo, review):
    policy = '[checks]\ntest = "od -An -N8 -tx8 /dev/urandom; test ! -e bad"'
    repo.change(
        {".diffproof.toml": policy, ".gitignore": "node_modules"},
        {"bad": "x\n", "node_modules/a/b": ""},
    )

    def output(*flags):
        return review("--no-model", *flags)["findings"][0]["evidence"][0]["proof"]["output"]

    first = output()
    assert output() == first != output("--fresh")
    second = output()
    repo.write({"node_modules/c/d": ""})
    assert output() != second


def test_secrets_in_the_output_are_masked(repo, review, home):
    loud = f"print('ghp' + '{GITHUB_TOKEN[3:]}')\nraise OSError('ghp' + '{GITHUB_TOKEN[3:]}')\n"
    repo.change(TESTED, {"cart.py": loud + CART})
    result = review("--no-model")
    assert outcome(result) == ("failed", 1) and GITHUB_TOKEN not in json.dumps(result)
    assert not [
        f for f in home.rglob("*") if f.is_file() and GITHUB_TOKEN.encode() in f.read_bytes()
    ]


def test_no_run_runs_nothing(tested_cart, review):
    assert outcome(review("--no-model", "--no-run")) == ("not-run", 0)


ADD = "exports.add = (a, b) => a + b;\n"
SUBTRACT = {"add.js": ADD.replace("+", "-")}
NODE_TESTS = """\
const { describe, it } = require("node:test");
const assert = require("assert");
describe("add", () => {
  it("adds", () => assert.equal(require("./add").add(1, 2), 3));
  it("was always wrong", () => assert.equal(1, 2));
});
"""
OTHER_TESTS = 'test("adds", () => expect(require("./add").add(1, 2)).toBe(3));\ntest("was always wrong", () => expect(1).toBe(2));\n'


@needs("npm", "jest", "vitest")
@pytest.mark.parametrize(
    ("script", "tests"),
    [
        ("node --test", NODE_TESTS),
        ("node --test --test-reporter=spec", NODE_TESTS),
        ("jest", OTHER_TESTS),
        ("vitest --globals", OTHER_TESTS),
    ],
    ids=["tap", "spec", "jest", "vitest"],
)
def test_the_packages_test_script(repo, review, script, tests):
    package = json.dumps({"scripts": {"test": script}})
    repo.change({"package.json": package, "add.js": ADD, "add.test.js": tests}, SUBTRACT)
    result = review("--no-model")
    assert outcome(result) == ("failed", 1), result["checks"]
    [finding] = result["findings"]
    assert finding["title"].endswith("adds`") and "always" not in finding["body"]


@needs("node", "tsc", "jest", "eslint")
def test_new_complaints_of_tsc_and_eslint(repo, review):
    before = {
        "tsconfig.json": '{"compilerOptions": {"types": [], "lib": ["es5"]}}',
        "eslint.config.js": 'module.exports = [{rules: {eqeqeq: "error"}}];',
        "old.ts": 'export const wrong: number = "all along";\n',
        "c.ts": "const o = { a: 1 };\nexport const n = o.z;\n",
        "a.ts": "export const a: number = 1;\n",
        "b.js": "export const old = 1 == 2;\n",
    }
    after = {
        "old.ts": None,
        "c.ts": "const o = { a: 1, b: 2 };\nexport const n = o.z;\n",
        "moved.ts": before["old.ts"],
        "a.ts": "\nexport const a: boolean = 1;\n",
        "b.js": "\n" + before["b.js"] + "export const b = 1 != 2;\n",
    }
    repo.change(before, after)
    found = [
        (f["title"], f["path"], f["start_line"], f["severity"])
        for f in review("--no-model")["findings"]
    ]
    assert found == [
        ("`tsc` has 1 new complaint", "a.ts", 2, "high"),
        ("`eslint` has 1 new complaint", "b.js", 3, "medium"),
    ]


@needs("go")
@pytest.mark.parametrize("body", ["a - b", "a + c"])
def test_go(repo, review, body):
    code = "package add\n\nfunc Add(a, b int) int {\n\treturn %s\n}\n"
    test = 'package add\nimport "testing"\nfunc TestAdd(t *testing.T) { if Add(1, 2) != 3 { t.Fatal() } }\nfunc TestOld(t *testing.T) { t.Fatal() }\n'
    repo.change(
        {"go.mod": "module example.com/m\n", "add/add.go": code % "a + b", "add/add_test.go": test},
        {"add/add.go": code % body},
    )
    [finding] = review("--no-model")["findings"]
    assert (finding["path"], finding["start_line"]) == (
        "add/add.go",
        4,
    ) and "TestOld" not in finding["body"]


@needs("cargo")
def test_cargo(repo, review, monkeypatch):
    monkeypatch.setenv(
        "RUSTUP_HOME",
        os.environ.get("RUSTUP_HOME", str(Path(shutil.which("cargo")).parents[2] / ".rustup")),
    )
    code = "pub fn add(a: i32, b: i32) -> i32 {\n    %s\n}\n#[test]\nfn adds() { assert_eq!(add(1, 2), 3) }\n"
    repo.change(
        {
            "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
            "src/lib.rs": code % "a + b",
        },
        {"src/lib.rs": code % "a - b"},
    )
    [check] = review("--no-model")["checks"]
    assert check["detail"] == "1 failure (src/lib.rs::adds), and passed on the base"
