"""The runner for Go modules."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from shlex import quote

from diffproof.domain.change import Status
from diffproof.sandbox.run_spec import REPORTS
from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun, Report
from diffproof.testing.project import Ecosystem, Project, Projects
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners.base import MAX_NAMES, ProofConventions, ProvingRunner
from diffproof.testing.runners.go_output import read_go_output
from diffproof.testing.runners.invocation import Argument, Invocation, find_invocation

MAX_PACKAGES_FIRST = 20
_PROGRAM = "go +test"
_EVENTS_FILE = f"{REPORTS}/go-test.json"
# `-count=1` turns off the cache of test results. `-v` names the tests when a script starts Go.
# `-json` cannot go here, as it would also change what `go list` and `go env` print.
_FLAGS = "-v -count=1 -buildvcs=false"
_SWITCHES = """
    a artifacts asan benchmem buildvcs c cover failfast fullpath json linkshared modcacherw msan n
    race short trimpath v work x
""".split()
"""The flags of `go test` that take no value."""


class GoRunner(ProvingRunner):
    ecosystem = Ecosystem(
        sources=r"\.go",
        manifests=("go.mod",),
        dependency_files=("go.*",),
        programs=("go",),
        is_compiled=True,
    )
    names = ("go",)
    command_pattern = _PROGRAM
    conventions = ProofConventions(
        label="Go",
        file_names=r".*_test\.go",
        example_names=("x_test.go",),
        assertions=r"\bt\.(?:Error|Fatal|Fail)|\brequire\.|// Output:",
        file_reads="ReadFile|ParseFile|Open",
        are_built_together=True,
    )

    def detect_checks(self, project: Project) -> Iterator[Check]:
        if project.has("go.mod") and any(path.endswith("_test.go") for path in project.files):
            # Go runs packages in the order in which they are named.
            own = {project.inside(path) for path in project.changed if path.endswith(".go")}
            folders = {posixpath.dirname(path) for path in own.intersection(project.files)}
            # The base runs this command too, and Go runs nothing if a package in it is missing.
            new = (path for path, file in project.changed.items() if file.status != Status.MODIFIED)
            old = set(project.files).difference(map(project.inside, new))
            folders &= {posixpath.dirname(path) for path in old if path.endswith(".go")}
            first = sorted(filter(_is_built_by_go, folders))[:MAX_PACKAGES_FIRST]
            packages = [quote(f"./{folder}") for folder in first]
            check = Check("go test", f"go test {' '.join([*packages, './...'])}")
            yield self.add_reporting(check, project) or check

    def add_reporting(self, check: Check, project: Project) -> Check | None:
        call = find_invocation(check.command, _PROGRAM)
        if not call or call.rest:
            return None
        flags, passed_on = _parse_arguments(call)
        # A test that was already failing must not hide the rest.
        flags = [each for each in flags if _name_flag(each) not in ("failfast", "json")]
        line = call.build_line("-json", *flags, *passed_on)
        return replace(check, run_as=line, reporting=f">{_EVENTS_FILE}")

    def read_report(self, report: Report, run: ParsedRun) -> bool:
        if is_ours := report.path == _EVENTS_FILE:
            read_go_output([*run.lines, *report.data.decode(errors="replace").split("\n")], run)
        return is_ours

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        read_go_output(lines, run)

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        packages = sorted({test.partition("::")[0] for test in tests})
        functions = sorted({test.partition("::")[2].partition("/")[0] for test in tests})
        are_plain = all(re.fullmatch(r"\w*", each) for each in functions)
        # Go runs a list of files as the package `command-line-arguments`, which cannot be named.
        are_importable = all(re.fullmatch(r"(?!command-line-a)\w[\w./~+-]*", p) for p in packages)
        if not 0 < len(functions) + len(packages) <= MAX_NAMES or not are_plain:
            return None
        # A package that failed as a whole is rerun as a whole.
        selection = [f"-run=^({'|'.join(functions)})$"] if all(functions) else []
        call = find_invocation(command.run_as, _PROGRAM)
        if call and are_importable:
            return replace(command, run_as=_select_tests(call, *selection, *packages))
        variables = {**command.variables, "GOFLAGS": " ".join([_FLAGS, *selection])}
        return replace(command, variables=variables) if selection else None

    def build_environment(self, projects: Projects, folder: str, root: str) -> dict[str, str]:
        return {"GOFLAGS": _FLAGS}

    def loaded_before(
        self, name: str, failure: TestFailure, before: RunResult, is_an_old_file: bool
    ) -> bool:
        is_a_build_error = failure.kind == "broken" and bool(failure.message)
        is_in_a_test = failure.path.endswith("_test.go")
        return is_a_build_error and not is_in_a_test and before.is_free_of(name)

    def build_version_check(self, project: Project) -> Check:
        return Check("go", "go version")

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        return (
            "`NAME_test.go`, beside the package, run by `go test`. "
            "Give its functions names of their own."
        )

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        call, folder = _find_own_command(project)
        tests = "|".join(re.findall(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(", code))
        package = "./" + posixpath.dirname(replace(project, folder=folder).inside(path))
        check = Check("go test", _select_tests(call, f"-run=^({tests})$", package))
        return self.add_reporting(check, project) or check


def _find_own_command(project: Project) -> tuple[Invocation, str]:
    """Return the `go test` that covers this module, and the folder in which it runs."""
    default = Check("go test", "go test").within(project.folder)
    for check in (*project.test_commands, default):
        folder = check.test_command.folder
        is_in_reach = folder == project.folder or replace(project, folder=folder).has("go.work")
        if is_in_reach and (call := find_invocation(check.command, _PROGRAM)):
            return call, folder
    raise AssertionError("the default command starts in the module's folder")


def _select_tests(call: Invocation, *selection: str) -> str:
    """Return the line with other packages and, if `selection` has one, another `-run`."""
    flags, passed_on = _parse_arguments(call)
    dropped = ("", "run") if selection[0].startswith("-run") else ("",)
    kept = [each for each in flags if _name_flag(each) not in dropped]
    # Go takes the packages only before the first flag that it does not know.
    return call.build_line(*selection, *kept, *passed_on)


def _parse_arguments(call: Invocation) -> tuple[list[Argument], list[Argument]]:
    """Return the arguments for Go, and those from `-args` on, which are for the tests."""
    arguments = call.parse_arguments(lambda option, _: option.lstrip("-") not in _SWITCHES)
    end = next((n for n, each in enumerate(arguments) if _name_flag(each) == "args"), None)
    return (arguments, []) if end is None else (arguments[:end], arguments[end:])


def _name_flag(argument: Argument) -> str:
    return argument.option.lstrip("-")


def _is_built_by_go(folder: str) -> bool:
    return not re.search(r"(?:^|/)(?:[._]|(?:testdata|vendor)(?:/|$))", folder)
