"""The runner for Maven builds, whose Surefire and Failsafe plugins write JUnit XML unasked."""

import posixpath
import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from shlex import quote

from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun, Report
from diffproof.testing.project import Ecosystem, Project, Projects
from diffproof.testing.results import WHOLE, RunResult, TestFailure
from diffproof.testing.runners import jvm
from diffproof.testing.runners.base import ProvingRunner
from diffproof.testing.runners.invocation import find_invocation
from diffproof.testing.runners.options import add_options

_PROGRAM = "mvnw?"
_OPTIONS = "--offline --batch-mode --fail-at-end"
# Surefire 3 reads the first of these, and Surefire 2 the second.
_ALLOW_NO_TESTS = "-Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
_PHASES_AFTER_TEST = ("package", "integration-test", "verify", "install")
_REPORT = re.compile(r"(?:^|/)(?:surefire|failsafe)-reports/TEST-[^/]*\.xml$")
_FAILED_GOAL = re.compile(
    r"\[ERROR\] Failed to execute goal (?:\S+ \(\S+\) )?on project (\S+):(.*)"
)
# Surefire says this two lines after its verdict, whenever a test fails or its JVM dies.
_TESTS_FAILED = re.compile(
    r"(?:\[ERROR\] )?(?:See|Please refer to) /.* for the individual test results\."
)
_FORK_DIED = re.compile(
    r"(?:\[ERROR\] (?:Failed to execute .*?: )?)?(?:\S+Exception: )?"
    r"(The forked VM terminated without properly saying goodbye"
    r"|There was (?:an error in the forked process|a timeout (?:or other error )?in the fork))"
)
_MODULE = "module "


class MavenRunner(ProvingRunner):
    ecosystem = Ecosystem(
        sources=jvm.SOURCES,
        manifests=("pom.xml",),
        programs=("mvn", "java"),
        test_settings=("pom.xml",),
        report_files=("*surefire-reports/TEST-*.xml", "*failsafe-reports/TEST-*.xml"),
        is_compiled=True,
    )
    names = ("maven",)
    command_pattern = _PROGRAM
    always_reads_output = True
    conventions = jvm.build_conventions("Maven")

    def detect_checks(self, project: Project) -> Iterator[Check]:
        is_top = project.has("pom.xml") and _find_top(project).folder == project.folder
        if is_top and jvm.has_tests(project):
            yield _build_check(project, "test")

    def add_reporting(self, check: Check, project: Project) -> Check | None:
        return add_options(check, _PROGRAM, _choose_options(project)) if check.runs_tests else None

    def read_report(self, report: Report, run: ParsedRun) -> bool:
        if not _REPORT.search(report.path):
            return False
        # A plugin's tests run sample builds inside `target`, and some are meant to fail.
        if report.path.split("/").count("target") < 2:
            jvm.read_results(report, run)
            run.runner = "maven"
        return True

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        """Read the failures that no report holds: modules that did not build, and dead forks."""
        if run.runner not in (None, "maven"):
            return
        _read_crashed_classes(lines, run)
        _read_failed_modules(lines, run)
        # Maven exits with 0 when it is told to go on after a failure, so none may be overlooked.
        if not run.failures and any(map(_TESTS_FAILED.fullmatch, lines)):
            message = "Maven says that tests failed, and wrote no report of them"
            run.runner, run.failures[WHOLE] = "maven", TestFailure(kind="crash", message=message)

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        if not (classes := jvm.list_classes(tests)):
            return None
        return add_options(command, _PROGRAM, f"-Dtest={','.join(classes)} {_ALLOW_NO_TESTS}")

    def build_environment(self, projects: Projects, folder: str, root: str) -> dict[str, str]:
        # Maven notes which server each file came from, and refuses the file offline if that server
        # is not in its settings. The sandbox has no settings, so it is told to read no such notes.
        names = ("aether.enhancedLocalRepository", "aether.lrm.enhanced")
        options = " ".join(f"-D{name}.trackingFilename=none" for name in names)
        return {"MAVEN_OPTS": f"{options} -XX:TieredStopAtLevel=1"} if projects.manifests else {}

    def loaded_before(
        self, name: str, failure: TestFailure, before: RunResult, is_an_old_file: bool
    ) -> bool:
        return name.startswith(_MODULE) and jvm.was_built_before(name, before)

    def build_version_check(self, project: Project) -> Check:
        top = _find_top(project)
        return Check("maven", jvm.build_version_command(project, top, _choose_program(top)[1]))

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        return jvm.describe_test_class("Maven")

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        selection = f"-Dtest={quote(jvm.find_class_name(path, code))}"
        top = _find_top(project)
        for check in project.test_commands:
            call = find_invocation(check.command, _PROGRAM)
            if call and not re.search(r"skipTests|test\.skip", " ".join(call.words)):
                # Later phases would run the integration tests, and fail on low coverage.
                words = ("test" if word in _PHASES_AFTER_TEST else word for word in call.words)
                kept = " ".join(word for word in words if not word.startswith("-Dtest="))
                line = f"{call.start} {kept} {selection} {_ALLOW_NO_TESTS}"
                return Check(check.name, line, _choose_options(top))
        if top.folder != project.folder:
            module = quote(top.inside(project.folder))
            selection = f"--projects {module} --also-make {selection} {_ALLOW_NO_TESTS}"
        return _build_check(top, f"test {selection}").within(top.folder)


def _build_check(project: Project, arguments: str) -> Check:
    shown, started = _choose_program(project)
    options = _choose_options(project)
    return Check("mvn test", f"{shown} {arguments}", options, run_as=f"{started} {arguments}")


def _choose_program(project: Project) -> tuple[str, str]:
    return jvm.choose_program(project, "mvnw", ".mvn/wrapper/maven-wrapper.properties", "mvn")


def _choose_options(project: Project) -> str:
    """A module's old failure must not stop the tests of the modules that depend on it."""
    pom = project.text("pom.xml")
    # ScalaTest's plugin obeys this property too, but need not leave any sign of a failure.
    may_go_on = "<module>" in pom and "scalatest" not in pom
    return f"{_OPTIONS} -Dmaven.test.failure.ignore=true" if may_go_on else _OPTIONS


def _find_top(project: Project) -> Project:
    """Return the outermost project that builds this one as a module, or else this one."""
    for outer in reversed(project.outer):
        pom = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", outer.text("pom.xml"))
        listed = re.findall(r"<(?:module|subproject)>([^<]*)", pom)
        modules = {posixpath.normpath(each.strip().removesuffix("/pom.xml")) for each in listed}
        if outer.inside(project.folder) in modules:
            project = outer
    return project


def _read_crashed_classes(lines: list[str], run: ParsedRun) -> None:
    if not (died := next(filter(None, map(_FORK_DIED.match, lines)), None)):
        return
    crashed = [
        found[1]
        for header, line in pairwise(lines)
        if header.endswith("Crashed tests:")
        and (found := re.fullmatch(r"(?:\[ERROR\] )?([\w.$]+)", line))
    ]
    run.runner = "maven"
    for name in crashed or ["the JVM that runs the tests"]:
        failure = TestFailure(kind="crash", message=died[1])
        jvm.add_build_failure(name.replace("$", "::"), failure, run)


def _read_failed_modules(lines: list[str], run: ParsedRun) -> None:
    for number, line in enumerate(lines):
        if not (goal := _FAILED_GOAL.fullmatch(line)):
            continue
        below = lines[number + 1 : number + 3]
        if _FORK_DIED.match(line) or any(map(_TESTS_FAILED.fullmatch, below)):
            continue
        error = jvm.read_compiler_error("".join(below[:1]), run)
        failure = error or TestFailure(kind="broken", message=goal[2].strip())
        run.runner = "maven"
        jvm.add_build_failure(_MODULE + goal[1], failure, run)
