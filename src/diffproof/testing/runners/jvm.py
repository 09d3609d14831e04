"""What Maven and Gradle share: the names and kinds of JUnit's outcomes, and the rules of proofs.

Their reports give a test's class and not its file, so a test is named `package.Class::method`.
"""

import posixpath
import re
from collections.abc import Collection
from shlex import quote

from diffproof.domain.paths import is_fixture, is_test
from diffproof.sandbox.dependencies import is_within
from diffproof.testing.parsed_run import ParsedRun, Report, build_failure
from diffproof.testing.project import Project
from diffproof.testing.reports.junit import JUnitCase, read_junit
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners.base import MAX_NAMES, ProofConventions

SOURCES = r"\.(?:java|kt|groovy|scala)"
_CLASS_NAME = re.compile(r"\w+(?:\.\w+)*")
# These stand for a class whose set-up or clean-up failed.
_CLASS_FAILURES = ("", "initializationError", "executionError", "classMethod")
_PARAMETER_TYPES = re.compile(r"^(\w+)[({][\w\s.,$\[\]]*?[)}](?=\[|$)")
_OBJECT_ADDRESS = re.compile(r"(?<=[\w;])@[0-9a-f]{5,8}\b|(?<=\$\$Lambda)[$\d]*/0x[0-9a-f]+")
_ASSERTS = re.compile(
    r"Assert|ComparisonFailure|opentest4j|mockito\.exceptions\.verification|spockframework"
    r"|TestFailedException"
)
_NEVER_LOADED = re.compile(r"NoClassDefFound|ClassNotFound|UnsupportedClassVersion")
# The first format is Maven's. The others are those of javac and of the Kotlin compiler.
_COMPILER_ERROR = re.compile(
    rf"(?:\[ERROR\] |e: )?(?:file://)?(/[^:]+{SOURCES}): ?[\[(]?(\d{{1,9}})(?:[,:] ?\d+)?[\])]?:? "
    r"(?!warning)(?:error: )?(.+)"
)


def build_conventions(label: str) -> ProofConventions:
    return ProofConventions(
        label=label,
        file_names=rf"(?:Test\w+|\w+(?:Tests?|TestCase)){SOURCES}",
        example_names=("XTest.java",),
        assertions=r"\b(?:fail|verify)\(",
        file_reads="readString|readAllLines|readAllBytes|readText|lines|FileReader|FileInputStream",
        are_built_together=True,
    )


def describe_test_class(runner: str) -> str:
    return (
        f"`NameTest.java` (or `.kt`), in its package's folder among the module's tests, run by "
        f"{runner}. Name the class as the file, and use the test library that the module has."
    )


def has_tests(project: Project) -> bool:
    """Whether the project, or any of its modules, has a test."""
    paths = (project.inside(p) for p in project.tree.entries if is_within(p, project.folder))
    is_source = project.projects.ecosystem.is_source
    return any(is_source(path) and is_test(path) and not is_fixture(path) for path in paths)


def choose_program(project: Project, wrapper: str, settings: str, program: str) -> tuple[str, str]:
    """Return the program to show to users, and the shell text that starts it.

    A wrapper cannot download its distribution in the sandbox. If that is missing and the program
    is on PATH, the program runs in the wrapper's place.
    """
    if not project.has(wrapper):
        return program, program
    address = re.search(
        r"(?m)^distributionUrl *=.*/([\w.-]+?)(?:-bin)?\.zip", project.text(settings)
    )
    store = ".m2" if program == "mvn" else ".gradle"
    downloaded = f"~/{store}/wrapper/dists/{address[1] if address else ''}*"
    lacks_it = f"! ls -d {downloaded} >/dev/null 2>&1 && command -v {program}"
    return f"./{wrapper}", f"$({lacks_it} || echo ./{wrapper})"


def build_version_command(project: Project, top: Project, program: str) -> str:
    """Return a command that runs in `project`, and fails if the tree has no build there."""
    if project.folder not in project.projects.manifests:
        return "false"
    return f"cd {quote('./' + project.inside(top.folder))} && {program} --version"


def find_class_name(path: str, code: str) -> str:
    package = re.search(r"(?m)^[ \t]*package +([\w.]+)", code)
    name = posixpath.splitext(posixpath.basename(path))[0]
    return f"{package[1]}.{name}" if package else name


def list_classes(tests: Collection[str]) -> list[str] | None:
    """Return the classes that hold these tests, or None if they cannot be selected by class."""
    classes = sorted({name.partition("::")[0] for name in tests})
    is_plain = len(classes) <= MAX_NAMES and all(map(_CLASS_NAME.fullmatch, classes))
    return classes if is_plain else None


def read_results(report: Report, run: ParsedRun) -> None:
    read_junit(report, run, _name_case, _classify_case)


def add_build_failure(name: str, failure: TestFailure, run: ParsedRun) -> None:
    """Record a failure that kept some tests from running."""
    run.failures[name] = failure
    run.crashed_packages.add(name)


def read_compiler_error(line: str, run: ParsedRun) -> TestFailure | None:
    if not (error := _COMPILER_ERROR.fullmatch(line)):
        return None
    path = run.from_root(error[1])
    return TestFailure(kind="broken", message=f"{path}: {error[3]}", path=path, line=int(error[2]))


def was_built_before(name: str, before: RunResult) -> bool:
    """Whether a module or a task, which is named only when it fails, worked in the earlier run."""
    return before.is_free_of(name) and not before.could_not_run


def _name_case(case: JUnitCase, run: ParsedRun) -> str:
    group = case.group.replace("$", "::")
    if case.name in (*_CLASS_FAILURES, case.group):
        return group
    method = _PARAMETER_TYPES.sub(r"\1", case.name)
    return f"{group}::{_OBJECT_ADDRESS.sub('', method)}"


def _classify_case(case: JUnitCase) -> TestFailure:
    """Gradle calls every outcome a failure, so the type of the exception decides."""
    message = case.message.removeprefix(case.error).lstrip(": \n")
    failure = build_failure(case.error.rpartition(".")[2], _OBJECT_ADDRESS.sub("", message))
    if _ASSERTS.search(case.error):
        return failure.copy_with(kind="assertion")
    # After a class's static code has thrown, each use of the class says that it was not found.
    never_loaded = _NEVER_LOADED.search(case.error) and "Could not initialize" not in message
    is_broken = never_loaded or case.name in (*_CLASS_FAILURES, case.group)
    return failure.copy_with(kind="broken" if is_broken else "crash")
