"""Cargo's commands, and what is read from them."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.sandbox.run_spec import SandboxResult
from diffproof.testing.locate import find_test
from diffproof.testing.readers import read
from diffproof.testing.results import RunResult
from tests.support.runs import Runs
from tests.support.samples import new_test, patch
from tests.support.server import claim

MANIFEST = '[package]\nname = "%s"\nversion = "0.1.0"\nedition = "2021"\n'
LIBRARY = """\
/// ```
/// assert_eq!(one::add(1, 2), 4);
/// ```
pub fn add(a: u8, b: u8) -> u8 {
    a + b
}
#[test] fn same() { println!("test fake ... ok"); assert_eq!(add(1, 1), 3, "why") }
#[test] fn overflows() { add(255, 1); }
#[test] #[should_panic] fn panics() { panic!() }
#[test] #[ignore] fn ignored() {}
"""
WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["one", "two"]\nresolver = "2"\n',
    "one/Cargo.toml": MANIFEST % "one",
    "one/src/lib.rs": LIBRARY,
    "one/tests/it.rs": "#[test] fn same() {}\n",
    "two/Cargo.toml": MANIFEST % "two" + '[[test]]\nname = "all"\npath = "tests/it.rs"\n',
    "two/src/main.rs": '#[test] fn deep() { deep() }\nfn main() { print!("hi") }\n',
    "two/tests/it.rs": "#[test] fn same() -> Result<(), u8> { Err(7) }\n#[test] fn other() {}\n",
}


@pytest.fixture
def cargo(sandbox, monkeypatch):
    if not (program := shutil.which("cargo")):
        pytest.skip("needs Cargo")
    rustup = Path(program).parents[2] / ".rustup"
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(rustup)))


def test_each_outcome_is_read_and_can_be_rerun_alone(repo, cargo):
    runs = Runs(repo, WORKSPACE)
    result = runs.run()
    renamed, doctest = "two/tests/it.rs::(--test all)", "one/src/lib.rs::(--doc)::add"
    assert result.passed == {"one/src/lib.rs::panics", "one/tests/it.rs::same", f"{renamed}::other"}
    compared = "assertion `left == right` failed"
    assert {name: (each.kind, each.message) for name, each in result.failures.items()} == {
        "one/src/lib.rs::same": ("assertion", f"{compared}: why; left: 2; right: 3"),
        "one/src/lib.rs::overflows": ("crash", "attempt to add with overflow"),
        doctest: ("assertion", f"{compared}; left: 3; right: 4"),
        "two/src/main.rs::deep": ("crash", "the stack overflowed"),
        f"{renamed}::same": ("assertion", "Error: 7"),
    }
    assert result.crashed_packages == {"two/src/main.rs"} and '"reason"' not in result.output
    for tests in ({f"{renamed}::same", "one/src/lib.rs::same"}, {doctest}):
        again = runs.run(runs.narrow("cargo", *tests))
        assert (again.failures.keys(), again.passed) == (tests, set())


def test_a_crash_names_its_signal_and_a_build_error_its_line(repo, cargo):
    runs = Runs(repo, {"Cargo.toml": MANIFEST % "one", "src/lib.rs": ""})
    aborts = runs.run(runs.build_proof("tests/a.rs", "#[test] fn a() { std::process::abort() }"))
    [(name, failure)] = aborts.failures.items()
    assert name.startswith("tests/a.rs") and "SIGABRT" in failure.message
    [failure] = runs.run(runs.build_proof("tests/a.rs", "\nuse one::absent;")).failures.values()
    assert (failure.kind, failure.path, failure.line) == ("broken", "tests/a.rs", 2)


def test_a_finding_in_a_workspaces_program_is_proved_and_fixed(repo, cargo, model, review):
    flawed, path = '    print!("{}", 2 - 1);', "one/src/main.rs"
    code = "fn main() {\n%s\n}\n"
    files = {"Cargo.toml": '[workspace]\nmembers = ["one"]\n', "one/Cargo.toml": MANIFEST % "one"}
    repo.change(files | {path: code % flawed.replace("-", "+")}, {path: code % flawed})
    test = """#[test] fn adds() {
        let run = std::process::Command::new(env!("CARGO_BIN_EXE_one")).output().unwrap();
        assert_eq!(run.stdout, b"3");
    }"""
    model.says(correctness=[claim(path, flawed, start_line=2, end_line=2)])
    model.says_in_turn(
        prover=[new_test(test, "one/tests/adds.rs")],
        fixer=[patch(flawed, '    print!("{}", 1 + 2);', path)],
    )
    [finding] = review()["findings"]
    [proof] = [each["proof"] for each in finding["evidence"] if each["proof"]]
    assert (proof["command"], proof["passes_on"]) == ("cargo test --workspace --test adds", "base")
    assert finding["fix"]["status"] == "tested"
    assert "The crate has no library" in model.calls_to("prover")[0].text


def test_a_policys_features_reach_proofs_and_reruns(repo):
    command = "cargo +nightly test -q -p two --features 'a b' --lib unit -- --test-threads 1 slow"
    runs = Runs(repo, WORKSPACE, command)
    assert runs.build_proof("one/tests/new.rs").command == (
        "cargo +nightly test -q --features 'a b' -p one --test new -- --test-threads 1"
    )
    assert runs.narrow("cargo", "two/tests/x/main.rs::a::b").run_as == (
        "cargo +nightly test -p two --features 'a b' --no-fail-fast "
        "--message-format=json-render-diagnostics --test x -- --test-threads 1 --exact a::b"
    )
    assert runs.narrow("cargo") is runs.narrow("cargo", "cargo build") is None
    assert runs.proof_runners.find_for_test("one/src/tests/new.rs") is None


def test_a_test_is_found_in_the_file_of_its_module(repo, change_of):
    code = "#[test]\nfn same() {\n    %s\n}\n"
    paths = ("a/src/lib.rs", "a/src/x/y.rs", "b/src/x/y.rs")
    repo.change(dict.fromkeys(paths, code % "old()"), dict.fromkeys(paths, code % "new()"))
    change = SimpleNamespace(by_path=change_of(repo))
    source = find_test("a/src/lib.rs::x::y::tests::same", change, "new")
    assert (source.file.path, source.lines) == ("a/src/x/y.rs", range(2, 5))


def test_output_that_splits_a_line_hides_no_outcome():
    output = """\
     Running tests/a.rs (target/debug/deps/a-0123456789abcdef)
running 3 tests
test loud ... hello
ok
tesnoiset bad ... FAILED
failures:
    bad

test result: FAILED. 1 passed; 1 failed
     Running tests/b.rs (target/debug/deps/b-0123456789abcdef)
running 1 test
test hangs ... """
    result = read(SandboxResult(137, output, {}, 0), "/r")
    assert result.passed == {"tests/a.rs::loud"}
    assert (result.failing - result.unfinished, result.unfinished) == (
        {"tests/a.rs::bad"},
        {"tests/b.rs::hangs"},
    )


PIECES = [
    "  Running a.rs (deps/a-1)",
    "  Doc-tests a",
    "running 1 test",
    "test a ... FAILED",
    "test a.rs - (line 1) ...",
    "---- a stdout ----",
    "thread 'a' panicked at a.rs:1:1:",
    "thread '' has overflowed its stack",
    "failures:",
    "    a",
    "test result: FAILED.",
    "error: test failed, to rerun pass",
    "error: could not compile `a`",
    '{"reason":"x","target":{"kind":[]},"executable":null}',
]


@given(st.lists(st.sampled_from(PIECES) | st.text()))
def test_any_output_gives_a_failed_result_that_can_be_stored(lines):
    result = read(SandboxResult(1, "\n".join(lines), {}, 0), "/r")
    assert result.failing and RunResult.model_validate_json(result.model_dump_json()) == result
