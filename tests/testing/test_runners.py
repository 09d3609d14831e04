"""A new test runner is one file and one line."""

import pytest

from diffproof.testing.runners import RUNNERS, detect_ecosystem
from tests.support.samples import new_test, patch
from tests.support.server import claim
from tests.support.shell_runner import ShellRunner

CODE = 'add() {\n  echo "$(($1 + $2))"\n}\n'
FLAWED_LINE = '  echo "$(($1 - $2))"'
FLAWED_CODE = CODE.replace("+", "-")


def adds(a, b):
    return f'#!/bin/sh\n. ./add.sh\ntest "$(add {a} {b})" = {a + b}\n'


@pytest.fixture
def shell_runner(monkeypatch):
    monkeypatch.setitem(RUNNERS, "shell", ShellRunner())


def test_a_new_runner_names_the_test_that_a_change_breaks(shell_runner, sandbox, repo, review):
    files = {"shell.project": "", "add.sh": CODE, "zero_test.sh": adds(1, 0)}
    files |= {"sum_test.sh": adds(1, 2), "old_test.sh": "exit 1\n"}
    repo.change({f"lib/{name}": text for name, text in files.items()}, {"lib/add.sh": FLAWED_CODE})
    result = review("--no-model")
    [finding] = [each for each in result["findings"] if "tests" in each["sources"]]
    assert (result["exit"], finding["title"]) == (1, "This change breaks `lib/sum_test.sh`")


def test_a_new_runner_proves_and_fixes_a_finding(shell_runner, sandbox, repo, model, review):
    repo.change({"add.sh": CODE, "zero_test.sh": adds(1, 0)}, {"add.sh": FLAWED_CODE})
    model.says(correctness=[claim("add.sh", FLAWED_LINE, start_line=2, end_line=2)])
    model.says_in_turn(
        prover=[new_test(adds(1, 2), "sum_test.sh")],
        fixer=[patch(FLAWED_LINE, '  echo "$(($2 + $1))"', "add.sh")],
    )
    [finding] = [each for each in review()["findings"] if "correctness" in each["sources"]]
    [proof] = [each["proof"] for each in finding["evidence"] if each["proof"]]
    assert (finding["standing"], finding["fix"]["status"]) == ("reproduced", "tested")
    assert (proof["tests"], proof["passes_on"]) == (["sum_test.sh"], "base")
    assert "It can be:\n\n- `NAME_test.sh`, run by `sh`." in model.calls_to("prover")[0].text


@pytest.mark.parametrize(
    ("path", "ecosystem"),
    [
        ("a/Cargo.toml", "rust"),
        ("Cargo.lock", "rust"),
        ("requirements/dev.txt", "python"),
        ("pnpm-lock.yaml", "node"),
        ("go.sum", "go"),
        ("notes.txt", None),
    ],
)
def test_the_ecosystem_of_a_file(path, ecosystem):
    assert detect_ecosystem(path) == ecosystem
