"""The runner for Rust crates. It runs a project's suite, and does not support proofs."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from shlex import join

from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun
from diffproof.testing.project import Ecosystem, Project
from diffproof.testing.protected_files import find_inline_tests
from diffproof.testing.results import TestFailure
from diffproof.testing.runners.base import MAX_NAMES, TestRunner

_PLAIN_CARGO = re.compile(r"(?:^|&& )cargo test(?: --[a-z-]+)*$")


class CargoRunner(TestRunner):
    ecosystem = Ecosystem(
        sources=r"\.rs",
        manifests=("Cargo.toml",),
        dependency_files=("Cargo.*",),
        programs=("cargo", "rustc"),
        is_compiled=True,
    )
    names = ("cargo",)
    has_inline_tests = True

    def detect_checks(self, project: Project) -> Iterator[Check]:
        def is_a_workspace(each: Project) -> bool:
            return bool(re.search(r"(?m)^\[workspace[].]", each.text("Cargo.toml")))

        if project.has("Cargo.toml") and is_a_workspace(project):
            yield Check("cargo test", "cargo test --workspace --no-fail-fast")
        elif project.has("Cargo.toml") and not any(map(is_a_workspace, project.outer)):
            yield Check("cargo test", "cargo test --no-fail-fast")

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        if any(re.fullmatch(r"test \S+ \.\.\. ignored.*", line) for line in lines):
            run.runner = "cargo"
        for test in (re.fullmatch(r"test (.+) \.\.\. (ok|FAILED)", line) for line in lines):
            if test:
                run.runner, name = "cargo", run.make_unique(re.sub(r" \(line \d+\)", "", test[1]))
                if test[2] == "ok":
                    run.passed.add(name)
                else:
                    run.failures[name] = TestFailure(kind="assertion")

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        if len(tests) > MAX_NAMES or not _PLAIN_CARGO.search(command.command):
            return None
        return replace(command, reporting=join(["--", "--exact", *sorted(tests)]))

    def restore_inline_tests(self, path: str, old: bytes, new: bytes) -> bytes | None:
        """Rust keeps unit tests in the file that they test."""
        old_tests = list(find_inline_tests(path, old))
        new_tests = list(find_inline_tests(path, new))
        if not old_tests or (old_tests == new_tests and b"#[ignore" not in new):
            return None
        for test in new_tests:
            new = re.sub(rb"(?:#\[.*\]\s*)?" + re.escape(test), b"", new, count=1)
        return b"\n".join([new, *old_tests])
