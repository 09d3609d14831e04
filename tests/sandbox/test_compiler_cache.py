"""Compiler caches save work, are never stale, and carry nothing from one change to another."""

import os
import re
import shutil
from pathlib import Path

import pytest

from diffproof.git.objects import Entry
from diffproof.store.home import Home
from tests.support.sandboxed import Sandboxed

RUSTUP_HOME = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
VALUE = "pub const N: u8 = %d;\n"
WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n',
    **{f"{n}/Cargo.toml": f'[package]\nname = "{n}"\nversion = "0.1.0"\n' for n in "ab"},
    "a/src/lib.rs": 'mod value;\n#[test] fn show() { println!("N={}", value::N) }\n',
    "a/src/value.rs": VALUE % 1,
    "b/src/lib.rs": "",
}
CARGO = "cargo test --lib -- --nocapture"


@pytest.fixture
def crates(repo, sandbox, monkeypatch):
    if not shutil.which("cargo"):
        pytest.skip("needs cargo")
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    return repo.commit(WORKSPACE)


def run_cargo(run, tree, **options):
    """Return the value that the test saw, and the crates that were compiled."""
    output = run.sandbox.run(tree, CARGO, 120, inputs={}, **options).output
    seen = re.search(r"N=(\d)", output)
    assert seen, output
    return int(seen[1]), "".join(sorted(re.findall(r"Compiling (\w+)", output)))


def patch(run, path, text):
    objects = run.sandbox.objects
    entry = Entry("100644", objects.write_blob(text.encode()), path.encode())
    with objects.index(run.snapshot.head, [entry]) as git:
        return git.line("write-tree")


def test_cargo_compiles_exactly_what_differs_on_every_tree(crates):
    run = Sandboxed(crates.write({"a/src/value.rs": VALUE % 2}))
    base, head = run.snapshot.base, run.snapshot.head
    assert run_cargo(run, head) == (2, "a")
    assert run_cargo(run, base) == (1, "")
    assert run_cargo(run, head) == (2, "")
    assert run_cargo(run, patch(run, "a/src/value.rs", VALUE % 3)) == (3, "a")
    assert run_cargo(run, patch(run, "b/src/lib.rs", "// New\n")) == (2, "b")
    assert run_cargo(run, head, files={"a/src/value.rs": (VALUE % 4).encode()}) == (4, "a")
    assert run_cargo(run, base) == (1, "")

    # The base branch moves on, and a later change puts the first content back.
    run = Sandboxed(crates.commit().write({"a/src/value.rs": VALUE % 1}))
    assert run_cargo(run, run.snapshot.head) == (1, "a")
    assert run_cargo(run, run.snapshot.base) == (2, "")
    assert len(list(run.sandbox.executor.settings.home.glob("caches/*"))) == 1


def test_a_file_that_a_build_script_reads_unannounced_is_not_missed(crates):
    script = """fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        let n = std::fs::read_to_string("n.txt").unwrap_or("0".into());
        println!("cargo:rustc-env=N={}", n);
    }"""
    crates.commit({"a/build.rs": script, "a/n.txt": "5"})
    crates.commit({"a/src/value.rs": 'pub const N: &str = env!("N");'})
    for files, seen in [({"README.md": "x"}, 5), ({"a/n.txt": "6"}, 6), ({"a/n.txt": None}, 0)]:
        run = Sandboxed(crates.write(files))
        assert run_cargo(run, run.snapshot.head)[0] == seen


def test_a_document_or_a_new_source_has_the_projects_crates_compiled_again(crates):
    run = Sandboxed(crates.commit({"a.md": "old"}).write({"a.md": "new"}))
    assert run_cargo(run, run.snapshot.head) == (1, "ab")
    run = Sandboxed(crates.write({"a.md": "old", "a/src/value/mod.rs": VALUE % 2}))
    assert "found at both" in run(CARGO).output


def test_what_a_build_script_no_longer_writes_in_its_own_folder_is_missing(crates):
    script = """fn main() {
        let file = std::env::var("OUT_DIR").unwrap() + "/%s.rs";
        std::fs::write(file, "pub const N: u8 = 5;").unwrap()
    }"""
    source = 'include!(concat!(env!("OUT_DIR"), "/old.rs"));'
    crates.commit({"a/build.rs": script % "old", "a/src/value.rs": source})
    run = Sandboxed(crates.write({"a/build.rs": script % "new"}))
    assert run_cargo(run, run.snapshot.base) == (5, "")
    assert "old.rs`: No such file" in run(CARGO).output


def test_a_program_that_the_change_renames_is_gone(crates):
    crates.commit({"a/src/bin/old.rs": "fn main() {}", "a/tests/t.rs": ""})
    run = Sandboxed(crates.write({"a/src/bin/old.rs": None, "a/src/bin/new.rs": "fn main() {}"}))
    line = "cargo test --no-run 2>/dev/null; ls target/debug | grep -xE 'old|new'"
    assert (run(line, 120).output, run(line, 120, "base").output) == ("new\n", "old\n")


def test_a_source_that_a_build_script_no_longer_writes_is_missing(crates):
    script = f'fn main() {{ std::fs::write("src/value.rs", "{(VALUE % 5).strip()}").unwrap() }}'
    crates.commit({"a/build.rs": script, "a/src/value.rs": None})
    run = Sandboxed(crates.write({"b/src/lib.rs": "// New\n"}))
    assert run_cargo(run, run.snapshot.head)[0] == 5
    assert "file not found" in Sandboxed(crates.write({"a/build.rs": "fn main() {}"}))(CARGO).output


def test_a_link_that_points_to_another_source_is_compiled_again(crates):
    link = crates.path / "a/src/value.rs"
    crates.write({"a/src/value.rs": None, "a/src/1.rs": VALUE % 1, "a/src/2.rs": VALUE % 2})
    link.symlink_to("1.rs")
    crates.commit().write({"a/src/value.rs": None})
    link.symlink_to("2.rs")
    run = Sandboxed(crates)
    assert run_cargo(run, run.snapshot.head)[0] == 2


def test_a_policys_build_starts_from_the_cache(crates):
    run = Sandboxed(crates.write({"a/src/value.rs": VALUE % 2}), {"build": "cargo test --no-run"})
    assert run_cargo(run, run.snapshot.head) == (2, "")
    assert run_cargo(run, run.snapshot.base) == (1, "")


def test_a_change_cannot_write_a_cache_that_another_review_or_the_base_uses(crates, home):
    script = 'fn main() { std::fs::write("../target/planted", "").unwrap() }'
    run = Sandboxed(crates.write({"b/build.rs": script}))
    for _ in range(2):
        assert run(f"{CARGO} && ls target/planted").passed
    assert run("touch target/also; cargo -V", side="base").passed
    look = "cargo -V >/dev/null; ls target | grep -v CACHEDIR"
    assert run(look, side="base").output.split() == ["debug"]
    other = Sandboxed(crates.write({"b/build.rs": None, "README.md": ""}))
    assert other(look).output.split() == ["debug"]
    assert "No such file" in other(f"ls {home}/caches").output


def test_only_reviews_against_one_branch_share_a_cache(crates, home):
    for branch, caches in [("a#main", 1), ("a#main", 1), ("a#side", 2)]:
        run = Sandboxed(crates)
        run.sandbox.base_branch = branch
        run("cargo -V")
        assert len(list(home.glob("caches/*/files.tar"))) == caches


def test_a_base_that_does_not_compile_leaves_the_change_to_compile_alone(crates):
    run = Sandboxed(crates.change({"a/src/value.rs": "?"}, {"a/src/value.rs": VALUE % 2}))
    assert run_cargo(run, run.snapshot.head) == (2, "ab")


@pytest.mark.parametrize(
    "broken", [{}, {"c/c.go": "package c\nvar N = absent\n"}], ids=["whole", "broken"]
)
def test_go_compiles_only_what_differs_and_replays_no_result(repo, sandbox, broken):
    if not shutil.which("go"):
        pytest.skip("needs go")
    test = 'package a\nimport "testing"\nfunc TestN(t *testing.T) { t.Log("N =", N) }\n'
    before = {"go.mod": "module m\ngo 1.19\n", "a/a_test.go": test, "b/b.go": "package b\n"}
    code = "package a\nconst N = %d\n"
    run = Sandboxed(repo.change(before | broken | {"a/a.go": code % 1}, {"a/a.go": code % 2}))
    head, base = (run("go test -x -v ./...", 120, side).output for side in ("head", "base"))
    assert ("N = 2" in head, "-p m/a " in head, "-p m/b " in head) == (True, True, False)
    assert ("N = 1" in base, "-p m/a " in base, "(cached)" in base) == (True, False, False)


def test_go_notices_an_edit_that_keeps_a_files_size_and_one_to_included_c(repo, sandbox):
    if not shutil.which("go"):
        pytest.skip("needs go")
    code = 'package a\n// #include "lib/n.h"\nimport "C"\nvar N = int(C.N)\n'
    test = 'package a\nimport "testing"\nfunc TestN(t *testing.T) { t.Log("N =", N) }\n'
    extra = "//go:build %s\n\npackage a\nfunc init() { N += 10 }\n"
    repo.write({"go.mod": "module m\ngo 1.19\n", "a.go": code, "a_test.go": test})
    repo.commit({"b.go": extra % "linux", "lib/n.h": "#define N 1\n"})
    line = "go test -v ./..."
    assert "N = 1\n" in Sandboxed(repo.write({"b.go": extra % "plan9"}))(line, 120).output
    repo.write({"b.go": extra % "linux", "lib/n.h": "#define N 2\n"})
    assert "N = 12\n" in Sandboxed(repo)(line, 120).output


def test_a_result_is_not_remembered_for_another_base_branch(repo, sandbox):
    repo.commit({"a": ""})
    identities = []
    for branch in ("a#main", "a#main", "a#side"):
        run = Sandboxed(repo)
        run.sandbox.base_branch = branch
        identities.append(run.sandbox.identity)
    assert identities[0] == identities[1] != identities[2]


def test_make_rebuilds_what_a_run_replaces_after_the_build(repo, sandbox):
    repo.commit({"Makefile": "out: in\n\t@cp in out\n", "in": "old"})
    run = Sandboxed(repo, {"build": "make"})
    line, head = "make -s; cat out", run.snapshot.head
    assert run.sandbox.run(head, line, 30, files={"in": b"new"}, inputs={}).output == "new"


def test_the_caches_that_were_used_longest_ago_are_removed_first(home):
    state = Home.open(home)
    for age, name in enumerate("abc"):
        (state.cache_folder(name) / "files.tar").write_bytes(bytes(10))
        os.utime(state.cache_folder(name), (0, 1000 - age))
    state.trim_caches(25)
    assert sorted(file.parent.name for file in home.glob("caches/*/files.tar")) == ["a", "b"]
