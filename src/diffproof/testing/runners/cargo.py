"""The runner for Rust crates and workspaces."""

import posixpath
import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import replace

from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun
from diffproof.testing.project import Ecosystem, Project
from diffproof.testing.protected_files import find_inline_tests
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners.base import MAX_NAMES, ProofConventions, ProvingRunner
from diffproof.testing.runners.cargo_output import BUILD, DOCTESTS, read_cargo_output, split_name
from diffproof.testing.runners.invocation import Argument, Invocation, find_invocation

_PROGRAM = r"cargo(?: +\+\S+)? +t(?:est)?"
_REPORTING = ("--no-fail-fast", "--message-format=json-render-diagnostics")
_TARGET_OPTIONS = """
    --lib --bin --bins --example --examples --test --tests --bench --benches --all-targets --doc
""".split()
_PACKAGE_OPTIONS = ("-p", "--package")
_OPTIONS_WITH_VALUES = """
    -p --package --exclude --bin --example --test --bench -F --features -j --jobs --profile --target
    --target-dir --manifest-path --message-format --color --config -Z --skip --test-threads --format
""".split()


class CargoRunner(ProvingRunner):
    ecosystem = Ecosystem(
        sources=r"\.rs",
        manifests=("Cargo.toml",),
        dependency_files=("Cargo.*",),
        programs=("cargo", "rustc"),
        is_compiled=True,
    )
    names = ("cargo",)
    command_pattern = _PROGRAM
    has_inline_tests = True
    conventions = ProofConventions(
        label="Cargo",
        file_names=r"[\w-]+\.rs",
        example_names=("tests/x.rs",),
        assertions=r"panic!|\.unwrap(?:_err)?\(",
        file_reads="read_to_string|read|open|include_str!|include_bytes!",
    )

    def detect_checks(self, project: Project) -> Iterator[Check]:
        if not project.has("Cargo.toml"):
            return
        if _is_a_workspace(project):
            yield _ask_for_artifacts(Check("cargo test", "cargo test --workspace --no-fail-fast"))
        elif not any(map(_is_a_workspace, project.outer)):
            yield _ask_for_artifacts(Check("cargo test", "cargo test --no-fail-fast"))

    def add_reporting(self, check: Check, project: Project) -> Check | None:
        reporting = _ask_for_artifacts(check)
        return reporting if reporting.run_as else None

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        read_cargo_output(lines, run)

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        call = find_invocation(command.run_as, _PROGRAM)
        if not call or BUILD in tests or not 0 < len(tests) <= MAX_NAMES:
            return None
        targets, filters = (sorted(set(each)) for each in zip(*map(split_name, tests), strict=True))
        options = [word for target in targets for word in target.split()]
        # rustdoc splits a filter at its spaces, so a doctest is chosen by a part of its name.
        exact = [] if DOCTESTS in targets else ["--exact"]
        if DOCTESTS in targets and len(targets) > 1:
            options = []  # Cargo refuses `--doc` beside another target, and runs all by default.
        # A target that failed as a whole is rerun as a whole.
        selection = [*exact, *filters] if all(filters) else []
        return replace(command, run_as=_select_tests(call, options, selection))

    def loaded_before(
        self, name: str, failure: TestFailure, before: RunResult, is_an_old_file: bool
    ) -> bool:
        return name == BUILD and before.is_free_of(name)

    def restore_inline_tests(self, path: str, old: bytes, new: bytes) -> bytes | None:
        """Rust keeps unit tests in the file that they test."""
        old_tests = list(find_inline_tests(path, old))
        new_tests = list(find_inline_tests(path, new))
        if not old_tests or (old_tests == new_tests and b"#[ignore" not in new):
            return None
        for test in new_tests:
            new = re.sub(rb"(?:#\[.*\]\s*)?" + re.escape(test), b"", new, count=1)
        return b"\n".join([new, *old_tests])

    def accepts_test_path(self, project: Project, path: str) -> bool:
        folder, name = posixpath.split(project.inside(path))
        return folder == "tests" and bool(re.fullmatch(self.conventions.file_names, name))

    def build_version_check(self, project: Project) -> Check:
        # With `autotests = false`, Cargo runs only the test files that its manifest lists.
        can_add_a_test = _read_package(project).get("autotests") is not False
        return Check("cargo", "cargo --version" if can_add_a_test else "false")

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        path = posixpath.join(project.folder, "tests/NAME.rs")
        if project.has("src/lib.rs") or "[lib]" in project.text("Cargo.toml"):
            return f"`{path}`, run by `cargo test`. It can use only the crate's public items."
        return (
            f"`{path}`, run by `cargo test`. The crate has no library, so run its program with "
            '`std::process::Command::new(env!("CARGO_BIN_EXE_<name>"))`, or include a module that '
            'stands alone with `#[path = "../src/<module>.rs"] mod <module>;`.'
        )

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        call = _find_own_command(project)
        options = ["--test", posixpath.basename(path).removesuffix(".rs")]
        # Another choice of packages may turn on other features, and so build everything again.
        if not {"--workspace", "--all"}.intersection(call.words):
            package = _read_package(project).get("name")
            options = ["-p", package, *options] if isinstance(package, str) else options
        return _ask_for_artifacts(Check("cargo test", _select_tests(call, options, [])))


def _is_a_workspace(project: Project) -> bool:
    return bool(re.search(r"(?m)^\[workspace[].]", project.text("Cargo.toml")))


def _read_package(project: Project) -> dict[str, object]:
    try:
        package = tomllib.loads(project.text("Cargo.toml")).get("package")
    except (ValueError, RecursionError):
        return {}
    return package if isinstance(package, dict) else {}


def _find_own_command(project: Project) -> Invocation:
    """Return the `cargo test` that covers this crate: the policy's, or the one that is detected."""
    workspaces = [each for each in (*project.outer, project) if _is_a_workspace(each)]
    folder = workspaces[-1].folder if workspaces else project.folder
    default = Check("cargo test", "cargo test --workspace" if workspaces else "cargo test")
    manifest = posixpath.join(folder, "Cargo.toml")
    for check in (*project.test_commands, default.within(folder)):
        is_near = check.test_command.folder in (folder, project.folder)
        names_the_manifest = folder and manifest in check.command
        if (is_near or names_the_manifest) and (call := find_invocation(check.command, _PROGRAM)):
            return call
    raise AssertionError("the default command starts in the workspace's folder")


def _ask_for_artifacts(check: Check) -> Check:
    """Make Cargo say which file each test program comes from, and go on after one fails."""
    call = find_invocation(check.command, _PROGRAM)
    if not call or call.rest:
        return check
    own, passed_on = _parse_arguments(call)
    # Quiet output names neither the targets nor the tests that pass.
    dropped = ("--no-fail-fast", "--message-format", "-q", "--quiet")
    kept = [each for each in own if each.option not in dropped]
    passed_on = [each for each in passed_on if each.option not in dropped]
    return replace(check, run_as=call.build_line(*kept, *_REPORTING, *passed_on))


def _select_tests(call: Invocation, options: list[str], filters: list[str]) -> str:
    """Return the line with other targets and filters. It keeps features, profiles and the like."""
    own, passed_on = _parse_arguments(call)
    dropped = ("", *_TARGET_OPTIONS, *(_PACKAGE_OPTIONS if "-p" in options else ()))
    kept = [each for each in own if each.option not in dropped]
    for_tests = [each for each in passed_on if each.option not in ("", "--", "--exact")]
    separator = ["--"] if for_tests or filters else []
    return call.build_line(*kept, *options, *separator, *for_tests, *filters)


def _parse_arguments(call: Invocation) -> tuple[list[Argument], list[Argument]]:
    """Return the arguments for Cargo, and those from `--` on, which are for the tests."""
    arguments = call.parse_arguments(lambda option, _: option in _OPTIONS_WITH_VALUES)
    end = next((n for n, each in enumerate(arguments) if each.option == "--"), len(arguments))
    return arguments[:end], arguments[end:]
