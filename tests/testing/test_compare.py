"""When a failure is blamed on a tree, with an executor that runs nothing."""

import asyncio
import random
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import pytest

from diffproof.domain.change import Change, Content, FileChange, Hunk, Status, Version
from diffproof.git.objects import Entry
from diffproof.sandbox.run_spec import SandboxResult
from diffproof.testing.check import TestCommand
from diffproof.testing.compare import Comparer, narrow_to_tests
from diffproof.testing.environment_failures import EnvironmentFailures
from diffproof.testing.readers import read
from diffproof.testing.results import RunResult, TestFailure


@dataclass
class Scripted:
    answer: Any
    time_limit = 300

    async def run(self, tree, test_command, sample=0):
        return self.answer(tree, test_command)

    def listing(self, tree):
        return {}


async def broken(answer):
    return (await Comparer(Scripted(answer), "base", "head").compare(TestCommand("x"))).broken


def slow(runner, fails):
    ran = RunResult(exit_code=int(fails), output="", milliseconds=60_000, runner=runner)
    return (
        ran.copy_with(failures={"f::t": TestFailure(kind="assertion")})
        if fails
        else ran.copy_with(passed=frozenset(["f::t"]))
    )


@pytest.mark.parametrize("runner", ["pytest", "node"])
def test_a_test_that_fails_at_random_is_seldom_convicted(runner):
    toss = random.Random(1).random

    async def convictions():
        return sum([len(await broken(lambda *_: slow(runner, toss() < 0.5))) for _ in range(3000)])

    assert asyncio.run(convictions()) < 35


def test_a_plain_regression_runs_the_whole_suite_once():
    whole_runs = []

    def answer(tree, test_command):
        whole_runs.extend([] if test_command.only else [tree])
        return slow("pytest", tree == "head")

    assert (asyncio.run(broken(answer)), whole_runs) == ({"f::t"}, ["head"])


def test_a_test_that_never_passes_alone_is_compared_in_the_whole_suite():
    assert asyncio.run(
        broken(lambda tree, test_command: slow("pytest", tree == "head" or bool(test_command.only)))
    )


def test_a_failure_that_needs_the_tests_before_it_counts():
    assert asyncio.run(
        broken(lambda tree, test_command: slow("pytest", tree == "head" and not test_command.only))
    )


@pytest.mark.parametrize(
    ("runner", "test_command", "name", "words"),
    [
        ("go", TestCommand("make test"), "m::TestA/sub", "-run=^(TestA)$"),
    ],
)
def test_reruns_are_narrowed(runner, test_command, name, words):
    found = narrow_to_tests(test_command, runner, [name])
    assert (found.variables.get("GOFLAGS", "") + found.reporting).endswith(words)


@pytest.mark.parametrize(
    ("path", "line", "executable", "is_excused"),
    [
        ("a.py", 'load(".env")', [], True),
        ("a.py", 'x = 1  # see ".env"', [], False),
        ("a.py", 'load(".env")', [1], False),
        ("a.js", 'load(".env")', [], False),
    ],
)
def test_only_code_that_may_have_read_a_withheld_file_excuses(path, line, executable, is_excused):
    new, hunk = Version(line.encode()), Hunk(range(1, 1), range(1, 2))
    change = Change((FileChange(path, path, Status.ADDED, Content.TEXT, new=new, hunks=(hunk,)),))
    tree = SimpleNamespace(oid="", entries={".env": Entry("100644", "", b".env")})
    environment = EnvironmentFailures(
        SimpleNamespace(list_withheld=lambda _: [".env"]), change, tree
    )
    after = slow("pytest", True).copy_with(executable={path: frozenset(executable)})
    assert bool(environment.find_causes(["f::t"], after, None, "")) == is_excused


@pytest.mark.parametrize("newer", ["", "FAIL\tm/cmd [build failed]\n"])
def test_a_go_package_with_no_tests_must_still_build(newer):
    well = "--- PASS: TestA (0s)\nok  \tm/lib\t0s\n"
    results = {
        "base": read(SandboxResult(0, f"{well}?   \tm/cmd\t[no test files]\n", {}, 0), "/r"),
        "head": read(
            SandboxResult(1, f"# m/cmd\ncmd/main.go:3:2: undefined: lib.A\n{newer}{well}", {}, 0),
            "/r",
        ),
    }
    assert asyncio.run(broken(lambda tree, _: results[tree])) == {"m/cmd"}
    assert "undefined: lib.A" in results["head"].failures["m/cmd"].message
