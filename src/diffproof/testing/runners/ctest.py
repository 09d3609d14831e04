"""The runner for CMake projects. It runs a project's suite, and does not support proofs.

It reads the `Test.xml` that CTest writes for dashboards. CTest's JUnit XML leaves out the signal of
a crash, and calls a test skipped if its program is missing.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from xml.etree.ElementTree import Element, fromstring

from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun, Report
from diffproof.testing.project import Ecosystem, Project
from diffproof.testing.results import TestFailure
from diffproof.testing.runners.base import MAX_NAMES, TestRunner
from diffproof.testing.runners.options import add_options

MAX_JOBS = 8
MAX_LISTS = 500
MAX_OUTPUT_BYTES = 300_000
_LISTS = "CMakeLists.txt"
_BUILD = "build-diffproof"
_OPTIONS = f"-T Test --no-compress-output --test-output-size-passed {MAX_OUTPUT_BYTES}"
_ENABLES_TESTS = re.compile(r"(?im)^[ \t]*(?:enable_testing *\(|include *\( *CTest\b)")
_TEST_OPTION = re.compile(
    r"(?im)^[ \t]*(?:cmake_dependent_)?option *\(\s*(\w+TEST(?:S|ING)?)\s([^)]*)"
)
_VENDORED = re.compile(r"(?i)(?:^|/)(?:third[_-]?party|3rd[_-]?party|vendor|deps|extern(?:al)?)/")
_SIGNALS = {
    "SEGFAULT": "SIGSEGV (segmentation fault)",
    "NUMERICAL": "SIGFPE (arithmetic error)",
    "ILLEGAL": "SIGILL (illegal instruction)",
    "INTERRUPT": "SIGINT",
    "Bus error": "SIGBUS (bus error)",
    "Subprocess aborted": "SIGABRT (aborted)",
    "Subprocess killed": "SIGKILL",
    "Subprocess terminated": "SIGTERM",
}
# One of CTest's tests may be a program of many cases. These are Unity's and GoogleTest's lines.
_CASES = (
    re.compile(r"\S+:\d+:(?P<name>\w+):(?P<outcome>PASS|FAIL)(?:: ?(?P<message>.*))?"),
    re.compile(r"\[ +(?P<outcome>OK|FAILED) +\] (?P<name>[\w./]+)(?:, where .*)? \(\d+ ms\)"),
)


def _is_a_subfolder_list(path: str, paths: Collection[str]) -> bool:
    folders = path.split("/")[:-1]
    above = ("/".join([*folders[:depth], _LISTS]) for depth in range(len(folders)))
    return bool(_VENDORED.search(path)) or any(each in paths for each in above)


class CTestRunner(TestRunner):
    ecosystem = Ecosystem(
        sources=r"\.(?:c|cc|cpp|cxx|h|hh|hpp|hxx)",
        manifests=(_LISTS,),
        programs=("cmake", "ctest", "make", "ninja", "cc", "c++"),
        report_files=("*Testing/*/Test.xml",),
        is_compiled=True,
        is_false_manifest=_is_a_subfolder_list,
    )
    names = ("ctest",)
    command_pattern = "ctest"

    def detect_checks(self, project: Project) -> Iterator[Check]:
        lists = [
            p for p in project.files if posixpath.basename(p) == _LISTS or p.endswith(".cmake")
        ]
        own = sorted((p for p in lists if not _VENDORED.search(p)), key=lambda p: p.count("/"))
        if not (project.has(_LISTS) and _ENABLES_TESTS.search(project.text(*own[:MAX_LISTS]))):
            return
        configure = " ".join([f"cmake -S . -B {_BUILD}", *_list_test_options(project.text(_LISTS))])
        build = f"{configure} && cmake --build {_BUILD}"
        test = f"ctest --test-dir {_BUILD} --output-on-failure"
        # Without this file, CTest starts its output with a complaint that looks like an error.
        quiet = f"touch {_BUILD}/DartConfiguration.tcl"
        yield Check(
            "ctest",
            f"{build} && {test}",
            _OPTIONS,
            run_as=f"{build} && {quiet} && {test}",
            variables={"CMAKE_BUILD_PARALLEL_LEVEL": str(min(os.cpu_count() or 1, MAX_JOBS))},
        )

    def add_reporting(self, check: Check, project: Project) -> Check | None:
        return add_options(check, "ctest", _OPTIONS)

    def read_report(self, report: Report, run: ParsedRun) -> bool:
        if not report.path.endswith("/Test.xml"):
            return False
        tests = fromstring(report.data).findall("Testing/Test")
        for test in tests:
            _read_test(test, run)
        run.runner, run.found_no_tests = "ctest", not tests
        return True

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        # A name may be that of a case in a test, or may itself hold `::`.
        names = sorted({*tests, *(test.rpartition("::")[0] or test for test in tests)})
        if len(names) > MAX_NAMES or any("'" in each for each in names):
            return None
        pattern = "|".join(re.sub(r"[][\\^$.|?*+()]", r"\\\g<0>", each) for each in names)
        return add_options(command, "ctest", f"--tests-regex '^({pattern})$'")


def _list_test_options(text: str) -> Iterator[str]:
    """Yield the flags that turn on the tests, in a project that leaves them out by default."""
    project = re.search(r"(?im)^[ \t]*project *\(\s*(\w+)", text)
    prefix = rf"(?:\w+_)?(?:BUILD|ENABLE|WITH)|{project[1] if project else 'UNIT'}"
    for name, rest in _TEST_OPTION.findall(text):
        is_for_all_tests = re.fullmatch(rf"(?i)(?:{prefix})_?(?:UNIT_?)?TEST(?:S|ING)?", name)
        if is_for_all_tests and not re.search(r'(?i)"\s+ON\s*$', rest):
            yield f"-D{name}=ON"


def _read_test(test: Element, run: ParsedRun) -> None:
    name = run.make_unique(test.findtext("Name", ""))
    facts = {each.get("name"): each.findtext("Value", "") for each in test.iter("NamedMeasurement")}
    status, ending = test.get("Status"), facts.get("Exit Code", "")
    lines = test.findtext("Results/Measurement/Value", "").split("\n")
    completion = facts.get("Completion Status", "")
    if status == "notrun":
        if not completion.startswith(("SKIP_", "Disabled")):
            run.failures[name] = TestFailure(kind="broken", message=lines[0] or completion)
        return
    has_failed_cases = _read_cases(name, lines, status == "passed", run)
    if status == "passed":
        run.passed.add(name)
    elif ending not in ("Failed", ""):
        run.failures[name] = _describe_crash(ending, lines)
        run.crashed_packages.add(name)
    elif not has_failed_cases:
        said = next((line for line in reversed(lines) if line.strip()), "")
        message = f"it exits with {facts.get('Exit Value', 0)}: {said}".strip(": ")
        run.failures[name] = TestFailure(kind="assertion", message=message)


def _read_cases(test: str, lines: list[str], has_passed: bool, run: ParsedRun) -> bool:
    """Add the cases that a test's program lists, and return whether any of them failed."""
    cases = [found for line in lines for each in _CASES if (found := each.fullmatch(line.rstrip()))]
    has_failed = False
    # GoogleTest's own CMake module registers each case as a test of that name.
    for case in (each for each in cases if each["name"] != test):
        name = run.make_unique(f"{test}::{case['name']}")
        if not case["outcome"].startswith("FAIL"):
            run.passed.add(name)
        elif not has_passed:
            message = case.groupdict().get("message") or ""
            run.failures[name], has_failed = TestFailure(kind="assertion", message=message), True
    return has_failed


def _describe_crash(ending: str, lines: list[str]) -> TestFailure:
    if ending == "Timeout":
        return TestFailure(kind="crash", message="it ran out of time")
    message = f"it was killed by {_SIGNALS.get(ending, ending)}"
    if failed := re.search(r"Assertion .* failed", "\n".join(lines[-3:])):
        return TestFailure(kind="assertion", message=f"{failed[0]}, and {message}")
    return TestFailure(kind="crash", message=message)
