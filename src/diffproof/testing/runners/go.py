"""The runner for Go modules."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from shlex import quote

from diffproof.domain.change import Status
from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import DIAGNOSTIC_LINE, ParsedRun
from diffproof.testing.project import Ecosystem, Project, Projects
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners.base import MAX_NAMES, ProofConventions, ProvingRunner

MAX_PACKAGES_FIRST = 20
_FLAGS = "-v -buildvcs=false"


class GoRunner(ProvingRunner):
    ecosystem = Ecosystem(
        sources=r"\.go",
        manifests=("go.mod",),
        dependency_files=("go.*",),
        programs=("go",),
        is_compiled=True,
    )
    names = ("go",)
    conventions = ProofConventions(
        label="Go",
        file_names=r".*_test\.go",
        example_names=("x_test.go",),
        assertions=r"\bt\.(?:Error|Fatal|Fail)|\brequire\.",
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
            yield Check("go test", f"go test {' '.join([*packages, './...'])}")

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        _read_tests(lines, run)
        if run.runner == "go":
            _read_build_errors(lines, run)
            crashes = (name for name, each in run.failures.items() if each.kind == "crash")
            run.crashed_packages = {name.partition("::")[0] for name in crashes}

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        functions = sorted({test.partition("::")[2].partition("/")[0] for test in tests})
        if len(tests) > MAX_NAMES or not all(re.fullmatch(r"\w+", each) for each in functions):
            return None
        return replace(command, variables={"GOFLAGS": f"{_FLAGS} -run=^({'|'.join(functions)})$"})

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
        tests = "|".join(re.findall(r"(?m)^func (Test\w*)\(", code))
        package = quote("./" + posixpath.dirname(project.inside(path)))
        line = f"go test -run {quote(f'^({tests})$')} {package}"
        return Check("go test", line).within(project.folder)


def _is_built_by_go(folder: str) -> bool:
    return not re.search(r"(?:^|/)(?:[._]|(?:testdata|vendor)(?:/|$))", folder)


def _read_tests(lines: list[str], run: ParsedRun) -> None:
    """Read the output of `go test -v`, which names each package after listing its tests."""
    outcomes: dict[str, str] = {}
    panic = ""
    for line in lines:
        if test := re.match(r" *--- (PASS|FAIL): (\S+) \(", line):
            outcomes[test[2]] = test[1]
        elif line.startswith(("panic: ", "fatal error: ")):
            panic = line
        elif package := re.match(r"(ok  |FAIL)\t(\S+)\s", line):
            run.runner = "go"
            failure = TestFailure(kind="crash" if panic else "assertion", message=panic)
            run.passed |= {f"{package[2]}::{n}" for n, how in outcomes.items() if how == "PASS"}
            failed = [f"{package[2]}::{n}" for n, how in outcomes.items() if how == "FAIL"]
            run.failures |= dict.fromkeys(failed, failure)
            if package[1] == "FAIL" and not failed:
                is_a_crash = panic and not line.endswith("failed]")
                message = "it does not build" if line.endswith("[build failed]") else ""
                build_failure = TestFailure(kind="broken", message=message)
                run.failures[package[2]] = failure if is_a_crash else build_failure
            outcomes, panic = {}, ""


def _read_build_errors(lines: list[str], run: ParsedRun) -> None:
    """Read the compiler's errors, which are all that an older Go prints for an untested package."""
    for header, line in pairwise(lines):
        package = re.fullmatch(r"# (\S+?)(?:_test)?(?: \[\S+\])?", header)
        error = DIAGNOSTIC_LINE.fullmatch(line)
        if not (package and error and error[1].endswith(".go") and error[2]):
            continue
        if not any(test.startswith(f"{package[1]}::") for test in run.passed):
            path, number = run.from_folder(error[1]), int(error[2][:9])
            failure = TestFailure(kind="broken", message=line, path=path, line=number)
            run.failures[package[1]] = failure
