"""Node's runner, Jest, Vitest, Mocha and AVA, under npm, pnpm and Yarn, run for real."""

import asyncio
import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from diffproof.git.tree import Tree
from diffproof.testing.compare import narrow_to_tests
from diffproof.testing.detect import detect_checks
from diffproof.testing.executor import TestExecutor
from diffproof.testing.proof_runners import ProofRunners
from tests.support.samples import new_test, patch
from tests.support.sandboxed import Sandboxed
from tests.support.server import claim

TOOLS = "jest vitest mocha ava c8 tape run-s pnpm yarn".split()
pytestmark = pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason=f"needs {TOOLS}")

ADD = "exports.add = (a, b) => a + b;\n"
FAILING_LINTER = {"lint.js": "console.log('the linter ran'); process.exit(1);\n"}
# For each runner: what a test file starts with, and how it compares two values.
APIS = {
    "node": ('const { test, before } = require("node:test");', 'require("assert").equal(%s, %s)'),
    "jest": ("", "expect(%s).toBe(%s)"),
    "vitest": ('import { test, expect, beforeAll as before } from "vitest";', "expect(%s).toBe(%s)"),
    "mocha": ("const test = it;", 'require("assert").equal(%s, %s)'),
    "ava": ('const ava = require("ava"), test = ava.default ?? ava, { before } = test;', "t.is(%s, %s)"),
}  # fmt: skip
SCRIPTS = {
    "node": "node --test",
    "jest": "NODE_OPTIONS=--no-warnings jest --bail --coverage",
    "vitest": "node wrapper.js",
    "mocha": "c8 mocha --bail test",
    "ava": "ava --fail-fast",
}


def write_tests(runner, **tests):
    """Each test is a statement, or a pair of values that must be equal."""
    start, comparison = APIS[runner]
    parameter = "t" if runner == "ava" else ""
    bodies = {
        n: comparison % body if isinstance(body, tuple) else body for n, body in tests.items()
    }
    lines = (f'test("{name}", ({parameter}) => {{ {body}; }});' for name, body in bodies.items())
    return "\n".join([start, *lines, ""])


def package(test=None, scripts=None, **fields):
    scripts = ({"test": test} if test else {}) | (scripts or {})
    return json.dumps({"version": "1.0.0", "scripts": scripts} | fields)


@pytest.fixture
def installed(repo, sandbox):
    """A repository whose `node_modules` links to the runners on PATH."""
    packages = Path(shutil.which("ava")).parents[1]
    repo.write({".gitignore": "node_modules\ndist\n", "node_modules/.vite-temp/.keep": ""})
    for name in ("ava", "vitest", "tape"):
        (repo.path / "node_modules" / name).symlink_to(packages / name)
    return repo


class Checks:
    """Runs the first check of the repository's working tree, or a proof, in the sandbox."""

    def __init__(self, repo, policy=None):
        sandbox = Sandboxed(repo, policy).sandbox
        journal = SimpleNamespace(recall=lambda key: None, record=lambda key, value: None)
        self.executor = TestExecutor(sandbox, journal)
        self.tree = Tree(sandbox.objects, sandbox.snapshot.head)
        self.command = detect_checks(sandbox.policy, self.tree, {})[0].test_command
        self.proof_runners = ProofRunners(self.tree, sandbox.policy)

    def run(self, command=None):
        return asyncio.run(self.executor.run(self.tree.oid, command or self.command))

    def rerun(self, *names):
        return self.run(narrow_to_tests(self.command, "node", names))

    def prove(self, path, code):
        check = self.proof_runners.get_for_test(path).build_check(path, code)
        return self.run(replace(check.test_command, files={path: code}))


def list_kinds(result):
    return {name: failure.kind for name, failure in result.failures.items()}


@pytest.mark.parametrize("runner", APIS)
def test_each_outcome_is_named_and_classed_after_a_linter_fails(installed, runner):
    tests = write_tests(runner, asserts=(1, 2), crashes="null.x", passes=(1, 1))
    wrapper = 'require("child_process").execSync("vitest run", { stdio: "inherit" });'
    installed.commit(
        FAILING_LINTER
        | {
            "package.json": package(f"node lint.js && {SCRIPTS[runner]}"),
            "wrapper.js": wrapper,
            "vitest.config.mjs": "export default {};",
            "test/a.test.js": tests,
            "test/_.txt": "",
            "test/broken.test.js": write_tests(runner, never=(1, 1)) + 'require("./absent");',
        }
    )
    checks = Checks(installed)
    result = checks.run()
    failures = {"test/a.test.js::asserts": "assertion", "test/a.test.js::crashes": "crash"}
    # A file that fails as it loads may already have declared its tests.
    others = {n: kind for n, kind in list_kinds(result).items() if "broken.test.js" not in n}
    assert others == failures | {"the step 'node lint.js'": "assertion"}, result.output
    assert "test/a.test.js::passes" in result.passed and result.exit_code
    assert "absent" in result.failures["test/broken.test.js"].message
    assert result.failures["test/broken.test.js"].kind == "broken"
    assert result.failures["test/a.test.js::crashes"].message.startswith("TypeError: Cannot read")

    rerun = checks.rerun("test/a.test.js::asserts", "test/gone.test.js::x")
    assert list_kinds(rerun) == failures, rerun.output
    assert "the linter ran" not in rerun.output and "% Stmts" not in rerun.output


@pytest.mark.parametrize("runner", ["node", "vitest", "mocha", "ava"])
def test_a_test_whose_set_up_fails_is_broken(installed, runner):
    tests = write_tests(runner, waits=(1, 1)) + 'before(() => { throw new Error("no database"); });'
    start, _, rest = tests.partition("\n")
    if runner == "node":
        tests = f'{start}\nrequire("node:test").describe("", () => {{ {rest} }});'
    script = "vitest run" if runner == "vitest" else SCRIPTS[runner].removeprefix("c8 ")
    installed.commit({"package.json": package(script), "test/a.test.js": tests})
    result = Checks(installed).run()
    assert set(list_kinds(result).values()) == {"broken"} and not result.passed, result.output
    assert any(name.endswith("waits") for name in result.failures)


@pytest.mark.parametrize("script", ["mocha", "jest -i", "node --test"])
def test_an_old_failure_does_not_hide_a_test_that_ends_the_process(installed, script):
    tests = write_tests(script.split()[0], old=(1, 2))
    # The wait lets Node's runner report the old failure first.
    tests += 'test("exits", () => new Promise(() => setTimeout(process.exit, 100, 1)));'
    installed.commit({"package.json": package(script), "test/a.test.js": tests})
    result = Checks(installed).run()
    assert result.failures.keys() & {"test/a.test.js", "test/a.test.js::exits"}, result.output


def test_a_runner_that_make_starts(installed):
    files = {"Makefile": "check:\n\tmocha\n", "test/a.js": write_tests("mocha", fails=(1, 2))}
    assert list_kinds(Checks(installed.commit(files)).run()) == {"test/a.js::fails": "assertion"}


def test_an_old_mocha_under_an_old_nyc(repo, sandbox):
    packages = Path(shutil.which("ava")).parents[2] / "old/node_modules"
    shutil.copytree(packages, repo.path / "node_modules", symlinks=True)
    repo.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": package("nyc --reporter=text-summary mocha --reporter dot --recursive"),
            "test/a.js": 'require("./absent");',
            "test/b.js": write_tests("mocha", fails=(1, 2), passes=("shared", 1)),
            "test/c.js": "before(() => { global.shared = 1; });",
        }
    )
    checks = Checks(repo)
    result = checks.run()
    assert list_kinds(result) == {"test/a.js": "broken", "test/b.js::fails": "assertion"}
    rerun = checks.rerun("test/b.js::fails")
    assert (rerun.failing, rerun.passed) == ({"test/b.js::fails"}, {"test/b.js::passes"})


def test_mocha_in_parallel(installed):
    tests = {f"test/{name}.js": write_tests("mocha", fails=(1, 2), passes=(1, 1)) for name in "ab"}
    checks = Checks(installed.commit({"package.json": package("mocha -p -j 2")} | tests))
    assert checks.run().passed == {"test/a.js::passes", "test/b.js::passes"}
    assert list_kinds(checks.rerun("test/b.js::fails")) == {"test/b.js::fails": "assertion"}


def test_npm_stands_in_for_a_missing_package_manager(installed, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(shutil.which("npm")).parent) + ":/usr/bin:/bin")
    tests = {"test/a.js": write_tests("node", passes=(1, 1)), "pnpm-lock.yaml": ""}
    checks = Checks(installed.commit({"package.json": package("node --test")} | tests))
    result = checks.run()
    assert result.passed == {"test/a.js::passes"}
    assert checks.command.command_of(result) == (
        "pnpm test" if shutil.which("pnpm") else "npm test"
    )


WORKSPACE_SCRIPTS = {
    "npm": "npm test --workspaces",
    "pnpm": "pnpm -r --workspace-concurrency=1 run test",
    "yarn": "yarn workspaces run test",
    "berry": "yarn workspaces foreach --all --topological --exclude root run test",
}


@pytest.mark.parametrize("manager", WORKSPACE_SCRIPTS)
def test_a_workspace_reports_every_package_and_builds_for_proofs(installed, manager, monkeypatch):
    script = (
        f"node lint.js && {'yarn build && ' * (manager == 'berry')}{WORKSPACE_SCRIPTS[manager]}"
    )
    scripts = {
        "pretest": "npm run build && node lint.js",
        "build": "mkdir -p dist && cp add.js dist",
    }
    uses_the_build = ('require("../../../dist/add").add(1, 2)', 4)
    files = FAILING_LINTER | {
        "package.json": package(script, scripts, name="root", private=True, workspaces=["p/*"]),
        "add.js": ADD,
    }
    for name in "ab":
        own_script = "node ../../lint.js && NODE_OPTIONS=--no-warnings node --test"
        files[f"p/{name}/package.json"] = package(own_script, name=name)
        files[f"p/{name}/test/x.js"] = write_tests("node", adds=uses_the_build)
    files |= {"pnpm": {"pnpm-workspace.yaml": "packages: [p/*]"}, "npm": {}}.get(
        manager, {"yarn.lock": ""}
    )
    installed.write(files)
    if manager == "berry":
        programs = Path(shutil.which("ava")).parents[2] / "berry/node_modules/.bin"
        monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
        settings = {"YARN_ENABLE_IMMUTABLE_INSTALLS": "0", "YARN_ENABLE_TELEMETRY": "0"}
        subprocess.run(["yarn", "install"], env=os.environ | settings, check=True)
    checks = Checks(installed.commit())
    assert checks.command.command == f"{'yarn' if manager == 'berry' else manager} test"
    result = checks.run()
    linters = [
        "'node lint.js'",
        *["'node lint.js' (2)"] * (manager != "berry"),
        *(f"'node ../../lint.js' in p/{name}" for name in "ab"),
    ]
    names = ["p/a/test/x.js::adds", "p/b/test/x.js::adds", *(f"the step {n}" for n in linters)]
    assert list_kinds(result) == dict.fromkeys(names, "assertion"), result.output
    assert result.exit_code == 1
    assert list_kinds(checks.rerun(names[1])) == {names[1]: "assertion"}
    proof = checks.prove("p/b/test/new.js", write_tests("node", proves=uses_the_build))
    assert list_kinds(proof) == {"p/b/test/new.js::proves": "assertion"}, proof.output


@pytest.mark.parametrize(
    ("script", "policy"),
    [
        ("run-s lint one two", None),
        ("true", {"test": "node lint.js && npm run one && npm run two"}),
    ],
)
def test_several_runners_in_one_command(installed, script, policy):
    scripts = {"lint": "node lint.js", "one": "node one.js", "two": "tape two.js"}
    installed.commit(
        FAILING_LINTER
        | {
            "package.json": package(script, scripts),
            "one.js": write_tests("node", first=(1, 2)),
            "two.js": 'require("tape")("second", (t) => { t.fail("no"); t.end(); });',
        }
    )
    result = Checks(installed, policy).run()
    assert result.failures.keys() == {"the step 'node lint.js'", "one.js::first", "second > no"}
    assert result.exit_code == 1


def test_a_script_may_expect_a_step_to_fail(installed):
    script = "cd test && (npm run lint || echo 'a && b') && node --test"
    tests = {"test/a.test.js": write_tests("node", passes=(1, 1))}
    manifest = {"package.json": package(script, {"lint": "node lint.js"})}
    result = Checks(installed.commit(FAILING_LINTER | tests | manifest)).run()
    assert result.is_ok and result.passed == {"test/a.test.js::passes"}


def test_an_old_failure_that_names_no_test_is_never_approved(installed, review):
    files = {"package.json": package("node old.js && node --test"), "old.js": "process.exit(1)"}
    tests = {"test/a.js": write_tests("node", passes=(1, 1))}
    installed.change(files | tests | {"add.js": ADD}, {"add.js": f"// A note.\n{ADD}"})
    result = review("--no-model")
    assert result["verdict"] == "comment" and "node old.js" in result["summary"]


def test_a_new_failure_of_a_step_blocks_beside_an_old_failure(installed, review):
    files = {"package.json": package("node --test && node lint.js"), "lint.js": ""}
    installed.change(files | {"test/a.js": write_tests("node", old=(1, 2))}, FAILING_LINTER)
    [finding] = review("--no-model")["findings"]
    assert "node lint.js" in finding["title"] and "old" not in finding["title"]


@pytest.mark.parametrize(
    ("runner", "script", "files"),
    [
        ("jest", "jest --setupFiles ./load.js --coverage test", {}),
        ("vitest", "node wrapper.js", {"wrapper.js": 'require("child_process").execSync("vitest run -c own.mjs");', "own.mjs": 'export default { test: { setupFiles: "./load.js" } };'}),
        ("mocha", "c8 --100 mocha --recursive", {".mocharc.json": '{"spec": "test", "require": "./load.js"}'}),
        ("mocha", "mocha 'test/**/*.js'", {"test/setup.js": 'before(() => { require("../load"); });'}),
        ("node", "mkdir dist && cp -r test dist && node -r ./load.js --test dist/test/*.js", {}),
    ],
)  # fmt: skip
def test_a_proof_runs_alone_with_the_projects_settings(installed, runner, script, files):
    installed.commit(
        FAILING_LINTER
        | files
        | {
            "package.json": package(f"node lint.js && {script}", devDependencies={runner: "*"}),
            "load.js": "globalThis.loaded = 1;",
            "test/old.test.js": write_tests(runner, old=(1, 2)),
        }
    )
    result = Checks(installed).prove("test/new.test.js", write_tests(runner, new=("loaded", 1)))
    [name] = result.passed or [result.output]
    assert result.is_ok and name.endswith("test/new.test.js::new")


def test_an_ava_test_proves_a_claim_and_its_patch(installed, model, review):
    before = {
        "package.json": package("node lint.js && ava"),
        "add.js": ADD,
        "test/old.js": write_tests("ava", old=(1, 2), fine=(1, 1)),
    }
    wrong = ADD.replace("+", "-").strip()
    installed.change(FAILING_LINTER | before, {"add.js": f"{wrong}\n"})
    code = write_tests("ava", adds=('require("../add").add(1, 2)', 3))
    model.says(correctness=[claim("add.js", wrong)])
    fix = patch(wrong, wrong.replace("a - b", "b + a"), "add.js")
    model.says_in_turn(prover=[new_test(code, "test/add.js")], fixer=[fix])
    [finding] = review()["findings"]
    [proof] = [each["proof"] for each in finding["evidence"] if each["proof"]]
    assert (finding["standing"], finding["fix"]["status"]) == ("reproduced", "tested")
    assert (proof["command"], proof["tests"]) == ("npx ava test/add.js", ["test/add.js::adds"])
    assert "`test/NAME.js`, run by AVA" in model.calls_to("prover")[0].text
