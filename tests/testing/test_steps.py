"""Commands that run several suites, directly or through make targets and shell scripts."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.sandbox.run_spec import REPORT, SandboxResult
from diffproof.testing.readers import read
from diffproof.testing.runners.invocation import split_steps
from diffproof.testing.runners.node.preload import EVENTS
from diffproof.testing.steps import MAX_STEPS, count_test_steps
from tests.support.runner_reviews import find_checks, get_broken_tests, read_tree

LIBRARY = "add() { echo $(($1 + $2)); }\n"
FILES = {
    "lib.sh": LIBRARY,
    "sums.sh": ". ./lib.sh\n[ $(add 1 2) = 3 ] && echo ok 1 - adds || echo not ok 1 - adds\n",
    "test_a.py": "def test_old(): assert 0\ndef test_good(): pass\n",
}
MAKEFILE = """\
\ufefftest: build unit\r
\t@echo running pytest\r
# A comment between the lines of a recipe.\r
\t-$(MAKE) -C sub \\\r
\t  check\r
build: ; ./configure && pip install pytest\r
unit: build\r
\tA=1 pytest -q\r
loop: loop\r
\tfor t in tests/*.sh; do sh $$t || exit 1; done\r
all:\r
\tfor t in tests/*.sh; do sh $$t; done\r
"""


@pytest.mark.parametrize(
    ("command", "steps"),
    [
        ("./build.sh && ruff check . && coverage run -m pytest && coverage report", 1),
        ("pytest; go test ./... | tee log && (cd sub && mix test)", 3),
        ("sh sums.sh && ./ci && python tests/run.py", 4),
        ("make -j2 test", 2),
        ("make all", 1),
        ("make loop", MAX_STEPS),
        ("sh itself.sh", 0),
    ],
)
def test_the_steps_that_run_tests_are_counted(repo, command, steps):
    files = {
        "Makefile": MAKEFILE,
        "sub/Makefile": "check:\n\t./run_tests\n",
        "ci": "#!/bin/bash\n# It's run by CI.\nprove t\ncargo test\n",
        "itself.sh": "sh itself.sh\nsh itself.sh\n",
    }
    assert count_test_steps(command, read_tree(repo.commit(FILES | files))) == steps


@given(st.text(alphabet="ab '\"\\$()\n;&|#>2"))
def test_any_script_can_be_split(script):
    assert all(word and word in script for words in split_steps(script) for word in words)


@pytest.mark.parametrize(
    ("recipe", "names"),
    [
        ("pytest && sh sums.sh", ["pytest", "make test"]),
        ("./scripts/test.sh", ["pytest"]),
        ("docker compose run app", ["pytest"]),
    ],
)
def test_a_makefile_is_used_beside_a_runner_if_it_has_tests_of_its_own(repo, recipe, names):
    files = {"Makefile": f"test:\n\t{recipe}\n", "scripts/test.sh": "exec python -m pytest\n"}
    assert [check.name for check in find_checks(repo.commit(FILES | files))] == names


def test_tap_is_read_beside_the_output_of_go():
    output = "=== RUN   TestA\n--- PASS: TestA (0.00s)\nok  \tshop\t0.1s\n1..1\nnot ok 1 - adds"
    result = read(SandboxResult(1, output, {}, 0), "/r", has_several_steps=True)
    assert (result.passed, result.failing, result.steps_read) == ({"shop::TestA"}, {"adds"}, 2)


def test_each_runners_report_counts_as_a_step():
    event = dict.fromkeys(["step", "error", "message"], "")
    event |= {"outcome": "passed", "file": "a.js", "title": "b"}
    reports = {REPORT: b'["pytest"]\n["passed", "a.py::b"]\n', EVENTS: json.dumps(event).encode()}
    assert read(SandboxResult(0, "", reports, 0), "/r", has_several_steps=True).steps_read == 2


def review_with(repo, review, command, library):
    policy = {".diffproof.toml": f'[checks]\ntest = "{command}"'}
    repo.change(FILES | policy, {"lib.sh": library})
    return review("--no-model")


def test_one_runners_old_failure_does_not_hide_anothers_new_one(repo, sandbox, review):
    result = review_with(repo, review, "python3 -m pytest; sh sums.sh", LIBRARY.replace("+", "-"))
    assert get_broken_tests(result)[1] == ["adds"]


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("python3 -m pytest && sh sums.sh", "comment"),
        ("sh sums.sh && python3 -m pytest", "approve"),
    ],
)
def test_an_old_failure_is_only_a_note_if_every_step_ran(repo, sandbox, review, command, verdict):
    assert review_with(repo, review, command, f"# Sums.\n{LIBRARY}")["verdict"] == verdict


@pytest.mark.parametrize(("sign", "verdict"), [("-", "request-changes"), (" + ", "approve")])
def test_a_test_whose_name_differs_in_each_run(repo, sandbox, review, sign, verdict):
    script = (
        "echo ok 1 - starts\n. ./lib.sh\nid=$(date +%N)\necho not ok 2 - old $id\necho '#' $id\n"
    )
    script += "[ $(add 1 2) = 3 ] && echo ok 3 - adds $id || echo not ok 3 - adds $id\n"
    files = {"Makefile": "test:\n\t@sh sums.sh\n", "sums.sh": script, "lib.sh": LIBRARY}
    repo.change(files, {"lib.sh": LIBRARY.replace("+", sign)})
    assert review("--no-model")["verdict"] == verdict
