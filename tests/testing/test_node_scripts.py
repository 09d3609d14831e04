"""Reading a package's scripts, and the report that their steps and runners write."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.review.proof.soundness import find_code_flaw
from diffproof.sandbox.run_spec import SandboxResult
from diffproof.testing.check import Check
from diffproof.testing.project import Project, Projects
from diffproof.testing.readers import read
from diffproof.testing.results import RunResult
from diffproof.testing.runners import RUNNERS
from diffproof.testing.runners.node.preload import EVENTS

NODE = RUNNERS["node"]


def build_project(files, path="", policy=""):
    texts = {
        name: json.dumps(text) if isinstance(text, dict) else text for name, text in files.items()
    }

    def read_many(paths):
        return {each: SimpleNamespace(text=texts[each]) for each in paths if each in texts}

    projects = Projects(texts, NODE.ecosystem)
    checks = [Check("test", policy)] if policy else []
    tree = SimpleNamespace(entries=texts, read_many=read_many)
    return Project(tree, projects, projects.around(path), policy_checks=checks)


def find_proof_command(files, path="test/x.test.js", policy=""):
    return NODE.build_single_test_check(build_project(files, path, policy), path, "").command


@pytest.mark.parametrize(
    ("scripts", "command"),
    [
        ({"test": "xo && ava && tsd"}, "npx ava"),
        ({"test": "nyc --reporter=text mocha -R spec --check-leaks test/"}, "npx mocha -R spec --check-leaks"),
        ({"test": "nyc --require ts-node/register mocha"}, "nyc --require ts-node/register --silent --check-coverage=false mocha"),
        ({"test": "cross-env TZ='A B' jest -c a.js src | tee log"}, "TZ='A B' npx jest -c a.js --runTestsByPath"),
        ({"test": "node --expose-gc node_modules/jest/bin/jest.js"}, "node --expose-gc node_modules/jest/bin/jest.js --runTestsByPath"),
        ({"test": "npm run unit -- --globals", "unit": "vitest watch --coverage"}, "npx vitest run --globals"),
        ({"test": "run-s test:*", "test:a": "mocha e2e", "test:b": "ava 'test/**/*.js'"}, "npx ava"),
        ({"pretest": "npm run lint && npm run make", "lint": "x", "make": "tsc", "test": "ava"}, "npm run make && npx ava"),
        ({"pretest": "npm run all", "all": "eslint . && tsc", "test": "ava"}, "npx tsc && npx ava"),
        ({"test": "tsx --test src/*.test.ts"}, "tsx --test"),
        ({"test": "tsc && tape test/*.js"}, "npx tsc && node --test"),
        ({"test": "npm test"}, "node --test"),
    ],
)  # fmt: skip
def test_a_proof_follows_the_test_script(scripts, command):
    assert find_proof_command({"package.json": {"scripts": scripts}}) == f"{command} test/x.test.js"


def test_a_proof_follows_the_policy():
    files = {"package.json": {"scripts": {"test": "jest", "ci": "mocha -r esm"}}}
    assert (
        find_proof_command(files, policy="A=1 npm run ci") == "A=1 npx mocha -r esm test/x.test.js"
    )


@pytest.mark.parametrize(
    ("scripts", "build"),
    [
        ({"test": "pnpm --color -r run test", "pretest": "pnpm run build", "build": "pnpm -r build"}, "pnpm run build"),
        ({"test": "turbo run test"}, "npx turbo run build"),
    ],
)  # fmt: skip
def test_a_proof_in_a_workspace_runs_the_roots_build(scripts, build):
    files = {
        "package.json": {"scripts": scripts, "devDependencies": {"turbo": "2"}},
        "pnpm-workspace.yaml": "",
        "turbo.json": {"tasks": {"test": {"dependsOn": ["^build"]}}},
        "p/a/package.json": {"scripts": {"test": "vitest run", "build": "unbuild"}},
    }
    command = f"cd p/a && (cd ../.. && {build}) && npx vitest run x.test.ts"
    assert find_proof_command(files, "p/a/x.test.ts") == command


@pytest.mark.parametrize(
    ("runner", "path", "is_accepted"),
    [
        ("ava", "test/x.js", True),
        ("ava", "test/_x.js", False),
        ("ava", "src/x.js", False),
        ("mocha", "test/helpers/x.js", False),
        ("jest", "test/x.js", False),
        ("jest", "src/__tests__/x.js", True),
    ],
)
def test_where_a_proof_may_be_saved(runner, path, is_accepted):
    project = build_project({"package.json": {"scripts": {"test": runner}}, "a.test.js": ""})
    assert NODE.accepts_test_path(project, path) == is_accepted


@pytest.mark.parametrize(("script", "commands"), [("eslint .", ["yarn test"]), ("jest", [])])
def test_a_workspace_that_only_lints_leaves_the_tests_to_its_packages(script, commands):
    root = json.dumps({"workspaces": ["a"], "scripts": {"test": script}}, indent=1)
    files = {
        "package.json": "\ufeff" + root.replace("\n", "\r\n"),
        "yarn.lock": "",
        "a/package.json": {"scripts": {"test": "ava"}},
    }
    assert [check.command for check in NODE.detect_checks(build_project(files, "a"))] == commands


WORDS = st.sampled_from("npm run test a && ; || cd .. -r -- ' \" \\ jest A=1 run-s * c8 #".split())
SCRIPT = st.lists(WORDS | st.text(max_size=3), max_size=12).map(" ".join)


@given(st.dictionaries(st.sampled_from(["test", "pretest", "a"]), SCRIPT))
def test_any_scripts_give_a_command_for_the_new_file(scripts):
    assert "x.test." in find_proof_command({"package.json": {"scripts": scripts}})


IDS = st.sampled_from(["", "/1:1", "/1:2", "/1:1/2:1"])
STEP = st.builds("step {} {} {} /r".format, IDS, st.integers(0, 2), st.sampled_from(["xo", "a"]))
OUTCOME = st.sampled_from(["passed", "failed", "broken", "started", 1])
FIELDS = dict.fromkeys(["file", "title", "error", "message"], st.text(max_size=3) | st.none())
EVENT = st.fixed_dictionaries(FIELDS | {"step": IDS, "outcome": OUTCOME}).map(json.dumps)


@given(st.lists(STEP | EVENT | st.text()), st.integers(0, 1))
def test_any_report_gives_a_result_that_keeps_its_failures(lines, exit_code):
    result = read(SandboxResult(exit_code, "", {EVENTS: "\n".join(lines).encode()}, 0), "/r")
    assert RunResult.model_validate_json(result.model_dump_json()) == result
    assert result.failing or not (exit_code or any('"failed"' in line for line in lines))


@pytest.mark.parametrize(
    ("code", "is_refused"),
    [
        ("assert.notEqual(shop.toString, Object.prototype.toString);", False),
        ("assert.equal(Object.prototype.toString.call(shop.list()), '[object Array]');", False),
        ("import {\n  add,\n} from '../shop.js';\nassert(add(readFileSync('a.csv')));", False),
        ("assert(Function.prototype.toString.call(add).includes('+'));", True),
        ("assert(Shop.prototype.add.toString().includes('+'));", True),
        ("assert(readFileSync('../shop.js', 'utf8').includes('+'));", True),
    ],
)
def test_only_a_proof_that_reads_the_source_is_refused(code, is_refused):
    assert bool(find_code_flaw(code, ["shop.js"], NODE.conventions)) == is_refused


@pytest.mark.parametrize(
    ("options", "start"),
    [('"noEmit": true', ""), ('// "noEmit": true', "npx tsc -p ./spec.json && ")],
)
def test_a_proof_skips_a_compiler_that_writes_nothing(options, start):
    files = {
        "package.json": {"scripts": {"test": "tsc -p ./spec.json && vitest"}},
        "spec.json": f'{{"compilerOptions": {{\n{options}\n}}}}',
    }
    assert find_proof_command(files) == f"{start}npx vitest run test/x.test.js"
