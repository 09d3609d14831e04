"""Go's commands, and what is read from Debian's Go and from a current one."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.sandbox.run_spec import REPORTS, SandboxResult
from diffproof.testing.check import TestCommand
from diffproof.testing.readers import read
from diffproof.testing.results import RunResult
from tests.support.runs import Runs

TESTS = """\
package a
import ("fmt"; "testing")
func TestQuiet(t *testing.T) { fmt.Print("chatter with no newline") }
func TestTable(t *testing.T) {
    t.Run("bad one", func(t *testing.T) { t.Log("trying"); t.Errorf("got 1,\\nwant 2") })
    t.Run("good", func(t *testing.T) {})
}
func TestSkipped(t *testing.T) { t.Skip() }
func TestPanics(t *testing.T) { var m map[int]int; m[1] = 1 }
"""
EXITS = """\
package exits
import ("os"; "testing")
func TestWaits(t *testing.T) { t.Parallel() }
func TestExits(t *testing.T) { os.Exit(3) }
"""
MODULE = {
    "go.mod": "module m\n",
    "a/a_test.go": TESTS,
    "exits/a_test.go": EXITS,
    "typo/a.go": "package typo\nvar A = b\n",
    "typo/a_test.go": "package typo\n",
}


@pytest.fixture(params=["usual", "current"])
def go(request, monkeypatch, tmp_path_factory):
    """Return a function that runs a command outside the sandbox, where Go's cache stays warm."""
    folder = os.environ.get("CURRENT_GO", "") if request.param == "current" else None
    if not (program := shutil.which("go", path=folder)):
        pytest.skip(f"needs the {request.param} Go")
    cache = Path(folder).with_name("cache") if folder else tmp_path_factory.getbasetemp() / "go"
    monkeypatch.setenv("PATH", str(Path(program).parent), prepend=os.pathsep)
    monkeypatch.setenv("GOCACHE", str(cache))
    monkeypatch.setenv("GOFLAGS", "-v -count=1 -buildvcs=false")

    def run(test_command):
        events = tmp_path_factory.mktemp("reports") / "go-test.json"
        line = test_command.line.replace(REPORTS, str(events.parent))
        done = subprocess.run(f"({line}) 2>&1", shell=True, capture_output=True, text=True)
        reports = {f"{REPORTS}/{events.name}": events.read_bytes()} if events.exists() else {}
        return read(SandboxResult(done.returncode, done.stdout, reports, 0), str(Path.cwd()))

    return run


@pytest.mark.parametrize(
    "command", [None, "go test ./... | cat; false", "go test -json ./... | cat"]
)
def test_each_outcome_is_read(repo, go, command):
    result = go(Runs(repo, MODULE, command).checks[0].test_command)
    assert result.passed == {"m/a::TestQuiet", "m/a::TestTable/good"}
    assert {name: (each.kind, each.message) for name, each in result.failures.items()} == {
        "m/a::TestTable": ("assertion", "got 1, want 2"),
        "m/a::TestTable/bad_one": ("assertion", "got 1, want 2"),
        "m/a::TestPanics": ("crash", "panic: assignment to entry in nil map"),
        "m/exits::TestExits": ("crash", "it ended the test process"),
        "m/typo": ("broken", "typo/a.go:2:9: undefined: b"),
    }
    assert result.crashed_packages == {"m/a", "m/exits"}
    assert "--- FAIL: TestTable/bad_one" in result.output and '"Action"' not in result.output
    assert command or "chatter" not in result.output


def test_a_rerun_builds_and_runs_only_what_failed(repo, go):
    result = go(Runs(repo, MODULE).narrow("go", "m/a::TestTable/bad_one"))
    assert result.failures.keys() == {"m/a::TestTable", "m/a::TestTable/bad_one"}
    assert result.passed == {"m/a::TestTable/good"}


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_a_proof_has_the_policys_build_tags_and_no_cached_result(repo, sandbox):
    files = {"go.mod": "module m\n", "a/a.go": "//go:build extra\n\npackage a\nconst A = 1\n"}
    runs = Runs(repo, files, "go test -tags extra -run Old ./b/...")
    code = 'package a\nimport "testing"\nfunc TestNew(t *testing.T) { t.Log(A) }\n'
    proof = runs.build_proof("a/new_test.go", code)
    assert proof.command == "go test '-run=^(TestNew)$' ./a -tags extra"
    twice = runs.run(TestCommand(f"{proof.command} && {proof.command}", proof.files))
    assert twice.passed == {"m/a::TestNew"} and "cached" not in twice.output
    assert runs.run(proof).passes(["m/a::TestNew"])


@pytest.mark.parametrize(
    ("command", "tests", "line"),
    [
        (
            "go vet && CGO_ENABLED=0 go test -race ./... -coverpkg ./... -failfast -args -v x",
            ["m/a::TestA", "m/b::TestB/c"],
            "go vet && CGO_ENABLED=0 go test '-run=^(TestA|TestB)$' m/a m/b -json -race "
            "-coverpkg ./... -args -v x",
        ),
        ("go test -run Unit $(go list ./...)", ["m/a"], "go test m/a -json -run Unit"),
    ],
)
def test_the_rerun_of_a_policys_command(repo, command, tests, line):
    assert Runs(repo, {"go.mod": ""}, command).narrow("go", *tests).run_as == line


def test_a_test_that_a_limit_stopped_is_unfinished():
    events = b'{"Action":"run","Package":"m","Test":"TestHangs"}\n{"Action":"out'
    result = read(SandboxResult(137, "", {f"{REPORTS}/go-test.json": events}, 0), "/r")
    assert result.unfinished == {"m::TestHangs"}


VALUES = st.sampled_from(["", "m", "T/a", "panic: x\n", "--- FAIL: T/a (", 1, None, "\ud800"])
ACTIONS = st.sampled_from("run pause cont pass fail skip output build-output".split())
EVENTS = st.fixed_dictionaries(
    {"Action": ACTIONS}, optional=dict.fromkeys(["Package", "Test", "Output"], VALUES)
)


@given(st.lists(EVENTS.map(json.dumps) | st.sampled_from(["=== RUN", "FAIL\tm 0s", "{"])))
def test_any_events_give_a_failed_result_that_can_be_stored(lines):
    result = read(SandboxResult(1, "\n".join(lines), {}, 0), "/r")
    assert result.failing and RunResult.model_validate_json(result.model_dump_json()) == result
