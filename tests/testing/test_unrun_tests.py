"""Test files for which no runner is detected."""

import pytest

from diffproof.testing.unrun_tests import UnrunTests, find_unrun_tests
from tests.support.runner_reviews import read_tree

ELIXIR = {"mix.exs": "", "lib/a.ex": "", "test/a_test.exs": "", "test/test_helper.exs": ""}
CAUSE = "no runner was found for test files such as test/a_test.exs."
REMEDY = 'test = "mix test"'


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("app/mix.exs app/test/a_test.exs", ("app/test/a_test.exs", "cd app && mix test")),
        ("A.sln A.Tests/CartTests.cs test/run.sh", ("A.Tests/CartTests.cs", "dotnet test")),
        ("t/basic.t", ("t/basic.t", "prove -lr t")),
        ("Tests/ATests/CartTests.swift", ("Tests/ATests/CartTests.swift", "swift test")),
        ("tests/main.c tests/test_cart.c", ("tests/test_cart.c", "COMMAND")),
        ("go.mod a_test.go tests/data.js", None),
        ("go.mod a_test.go t/basic.t", ("t/basic.t", "prove -lr t")),
        ("tests/data.json tests/__init__.py spec/api.md test/fixtures/a_test.exs", None),
        ("vendor/x/t/basic.t examples/a_test.exs lib/a.ex", None),
    ],
)
def test_a_file_and_its_usual_command_are_named(repo, paths, expected):
    tree = read_tree(repo.commit(dict.fromkeys(paths.split(), "")))
    assert find_unrun_tests(tree) == (expected and UnrunTests(*expected))


def test_a_review_says_that_no_runner_was_found_and_its_verdict_stands(repo, review):
    repo.change(ELIXIR, {"lib/a.ex": "# A note.\n"})
    result = review("--no-model")
    assert result["verdict"] == "approve" and "none were found" not in result["summary"]
    assert CAUSE in result["summary"] and REMEDY in result["summary"]


@pytest.mark.parametrize(("command", "exit_code"), [("test", 3), ("init", 0)])
def test_other_commands_say_so_too(repo, cli, command, exit_code):
    repo.commit(ELIXIR)
    result = cli(command)
    said = " ".join(result.out.split())
    assert result.code == exit_code and CAUSE in said and REMEDY in said
