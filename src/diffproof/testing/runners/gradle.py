"""The runner for Gradle builds, whose test tasks write JUnit XML unasked."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import takewhile
from shlex import quote

from diffproof.sandbox.run_spec import INPUT
from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun, Report
from diffproof.testing.probe import PROBE_PACKAGE
from diffproof.testing.project import Ecosystem, Project
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners import jvm
from diffproof.testing.runners.base import ProvingRunner
from diffproof.testing.runners.invocation import find_invocation
from diffproof.testing.runners.options import add_options

MAX_REASON_LINES = 10
_PROGRAM = "gradlew?"
_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_MANIFESTS = (*_SETTINGS, "build.gradle", "build.gradle.kts")
_INIT_SCRIPT = f"{INPUT}/{PROBE_PACKAGE}/for_gradle.gradle"
# The build cache would replay a test's earlier result, where a rerun is wanted.
_OPTIONS = f"--offline --continue --no-daemon --no-build-cache --init-script {_INIT_SCRIPT}"
_CLASSES_VARIABLE = "DIFFPROOF_TEST_CLASSES"
_REPORT = re.compile(r"(?:^|/)build/test-results/(?:.*/)?TEST-[^/]*\.xml$")
_FAILED_TASK = re.compile(r"Execution failed for task '(:[^']*)'.*")
_TASK = "task "


def _is_beside_a_pom(path: str, paths: Collection[str]) -> bool:
    """A project that has both builds is tested once, by Maven."""
    return posixpath.join(posixpath.dirname(path), "pom.xml") in paths


class GradleRunner(ProvingRunner):
    ecosystem = Ecosystem(
        sources=jvm.SOURCES,
        manifests=_MANIFESTS,
        programs=("gradle", "java"),
        dependency_files=("libs.versions.toml", "gradle.lockfile"),
        test_settings=_MANIFESTS,
        report_files=("*build/test-results/*TEST-*.xml",),
        is_compiled=True,
        is_false_manifest=_is_beside_a_pom,
    )
    names = ("gradle",)
    command_pattern = _PROGRAM
    always_reads_output = True
    conventions = jvm.build_conventions("Gradle")

    def detect_checks(self, project: Project) -> Iterator[Check]:
        is_a_build = project.folder in project.projects.manifests
        if is_a_build and _find_top(project).folder == project.folder and jvm.has_tests(project):
            yield _build_check(project, "test")

    def add_reporting(self, check: Check, project: Project) -> Check | None:
        return add_options(check, _PROGRAM, _OPTIONS) if check.runs_tests else None

    def read_report(self, report: Report, run: ParsedRun) -> bool:
        if not _REPORT.search(report.path):
            return False
        # A plugin's tests run sample builds inside `build`, and some are meant to fail.
        if not re.search(r"(?:^|/)build/tmp/", report.path):
            jvm.read_results(report, run)
            run.runner = "gradle"
        return True

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        """Read the failures that no report holds: tasks that did not build, and dead JVMs."""
        if run.runner not in (None, "gradle") or not run.exit_code:
            return
        has_failed_tests = bool(run.failures)
        errors = _read_compiler_errors(lines, run)
        for number, line in enumerate(lines):
            if not (task := _FAILED_TASK.fullmatch(line)):
                continue
            below = takewhile(bool, lines[number + 1 : number + MAX_REASON_LINES])
            reason = " ".join(each.lstrip("> ") for each in below)
            if not (has_failed_tests and "There were failing tests" in reason):
                has_died = "Gradle Test Executor" in reason
                failure = TestFailure(kind="crash" if has_died else "broken", message=reason)
                run.runner = "gradle"
                jvm.add_build_failure(_TASK + task[1], errors.get(task[1], failure), run)

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        if _INIT_SCRIPT not in command.line or not (classes := jvm.list_classes(tests)):
            return None
        variables = {**command.variables, _CLASSES_VARIABLE: ",".join(classes)}
        return replace(command, variables=variables)

    def loaded_before(
        self, name: str, failure: TestFailure, before: RunResult, is_an_old_file: bool
    ) -> bool:
        return name.startswith(_TASK) and jvm.was_built_before(name, before)

    def build_version_check(self, project: Project) -> Check:
        top = _find_top(project)
        return Check("gradle", jvm.build_version_command(project, top, _choose_program(top)[1]))

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        return jvm.describe_test_class("Gradle")

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        name = jvm.find_class_name(path, code)
        variables = {_CLASSES_VARIABLE: name}
        for check in project.test_commands:
            if call := find_invocation(check.command, _PROGRAM):
                arguments = call.parse_arguments(lambda option, _: option == "--tests")
                line = call.build_line(*(each for each in arguments if each.option != "--tests"))
                return Check(check.name, line, _OPTIONS, variables=variables)
        top = _find_top(project)
        # A subproject need not have a build file, since the root's can configure it.
        module, has_sources, _ = f"/{top.inside(path)}".partition("/src/")
        place = f"--project-dir {quote('.' + module)} " if module and has_sources else ""
        check = _build_check(top, f"{place}test --tests {quote(name)}")
        return replace(check, variables=variables).within(top.folder)


def _build_check(project: Project, arguments: str) -> Check:
    shown, started = _choose_program(project)
    return Check("gradle test", f"{shown} {arguments}", _OPTIONS, run_as=f"{started} {arguments}")


def _choose_program(project: Project) -> tuple[str, str]:
    settings = "gradle/wrapper/gradle-wrapper.properties"
    return jvm.choose_program(project, "gradlew", settings, "gradle")


def _find_top(project: Project) -> Project:
    """Return the root of the build, which is the nearest folder that has a settings file."""
    around = (project, *reversed(project.outer))
    return next((each for each in around if any(map(each.has, _SETTINGS))), project)


def _read_compiler_errors(lines: list[str], run: ParsedRun) -> dict[str, TestFailure]:
    """Return the first error of each task. A task's output follows a line that names it."""
    errors: dict[str, TestFailure] = {}
    task = ""
    for line in lines:
        if line.startswith("> Task :"):
            task = line.split()[2]
        elif error := jvm.read_compiler_error(line, run):
            errors.setdefault(task, error)
    return errors
