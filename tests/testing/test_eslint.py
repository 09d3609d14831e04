"""Linting as a project does, also where only one side has a generated file."""

import json

import pytest

from tests.support.runner_reviews import find_checks, needs
from tests.support.samples import patch

# Like eslint-plugin-import, the rule `built` complains of a file that is missing.
CONFIGURATION = """
const built = { create: (context) => ({ Program(node) {
  if (!require("fs").existsSync("index.js")) context.report({ node, message: "Unresolved" });
} }) };
const rules = { eqeqeq: "error", "own/built": "error" };
module.exports = [{ plugins: { own: { rules: { built } } }, rules }];
"""
ADD = "exports.add = (a, b) => a + b;\n"
PROJECT = {
    ".gitignore": "/index.js\n",
    "eslint.config.js": CONFIGURATION,
    "src/index.js": ADD,
    "test/a.js": 'require("node:test")("adds", () => {\n'
    '  require("assert").equal(require("../src").add(1, 2), 3);\n});\n',
}


def write_project(**scripts):
    return PROJECT | {"package.json": json.dumps({"main": "index.js", "scripts": scripts})}


@pytest.mark.parametrize(
    ("scripts", "commands"),
    [
        ({}, ["eslint ."]),
        ({"lint": "next lint"}, ["eslint ."]),
        ({"lint": "npx eslint --fix -f json --ext .ts 'src/**'"}, ["eslint --ext .ts 'src/**'"]),
        ({"test": "A=1 eslint lib && tsc && mocha"}, ["A=1 eslint lib"]),
        ({"lint": "run-s lint:*", "lint:a": "eslint a", "lint:b": "eslint b"}, ["eslint a", "eslint b"]),
        ({"lint": "eslint src", "pretest": "npm run build && npm run lint", "test": "ava"}, ["npm run build; eslint src"]),
    ],
)  # fmt: skip
def test_the_command_follows_the_scripts(repo, scripts, commands):
    repo.commit(write_project(**scripts))
    assert [check.command for check in find_checks(repo) if check.is_about_style] == commands


@needs("eslint")
def test_a_file_that_only_the_base_gets_makes_no_complaint_new(repo, sandbox, review):
    repo.commit(write_project())
    repo.write({"index.js": ADD})
    repo.commit({"src/index.js": ADD + "exports.same = 1 == 2;\n"})
    # The checkout is at the base, where index.js is up to date.
    repo.git("branch", "change")
    repo.git("reset", "--hard", "HEAD^")
    [finding] = review("HEAD..change", "--no-model")["findings"]
    assert finding["title"] == "`eslint` has 1 new complaint" and "eqeqeq" in finding["body"]


@needs("eslint")
def test_a_patch_is_not_refused_for_outdating_a_generated_file(repo, sandbox, review, model):
    flawed = ADD.replace("+", "-")
    repo.change(write_project(test="node --test test/a.js"), {"src/index.js": flawed})
    repo.write({"index.js": flawed})
    model.says_in_turn(fixer=[patch(flawed.strip(), ADD.strip(), "src/index.js")])
    [finding] = review()["findings"]
    assert finding["fix"]["status"] == "tested"


@needs("eslint")
def test_the_style_of_a_generated_file_is_not_blamed_on_the_change(repo, sandbox, review):
    repo.change(write_project(), {"src/index.js": ADD + "// A note.\n"})
    repo.write({"index.js": "exports.same = 1 == 2;\n"})
    result = review("--no-model")
    assert not result["findings"] and "index.js is generated" in result["checks"][0]["detail"]
