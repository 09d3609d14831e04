"""Reading JUnit XML, which most test runners can write."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from diffproof.testing.parsed_run import ParsedRun, Report, build_failure
from diffproof.testing.results import TestFailure


@dataclass(frozen=True)
class JUnitCase:
    name: str
    group: str
    """The test's class, or else the name of the suite around it."""
    file: str
    """The file that the report names for the test, if it names one."""
    outcome: Literal["passed", "skipped", "failure", "error"]
    error: str = ""
    """The type of the error, such as the name of an exception's class."""
    message: str = ""
    details: str = ""
    """The text of the failure, which is usually a stack trace."""


def parse_junit(data: bytes) -> Iterator[JUnitCase]:
    """Yield a report's test cases. Raises `ValueError` or `SyntaxError` if it is not JUnit XML."""
    from junitparser import Error, Failure, JUnitXml, JUnitXmlError, TestCase

    try:
        root = JUnitXml.fromstring(data)._elem
    except JUnitXmlError as error:
        raise ValueError(str(error)) from None
    # The library's own iteration leaves out the cases that are in no suite, as Node's are.
    for suite in root.iter():
        for element in suite.iterfind("testcase"):
            case = TestCase.fromelem(element)
            name, group = element.get("name", ""), case.classname or suite.get("name", "")
            file = element.get("file") or suite.get("file", "")
            if problem := next((r for r in case.result if isinstance(r, Failure | Error)), None):
                details = (problem.text or "").strip()
                outcome: Literal["failure", "error"] = "failure" if case.is_failure else "error"
                message = problem.message or details
                yield JUnitCase(name, group, file, outcome, problem.type or "", message, details)
            else:
                yield JUnitCase(name, group, file, "skipped" if case.is_skipped else "passed")


def name_case(case: JUnitCase, run: ParsedRun) -> str:
    path = run.from_folder(case.file) if case.file else ""
    return "::".join(filter(None, (path, case.group, case.name)))


def classify_case(case: JUnitCase) -> TestFailure:
    failure = build_failure(case.error, case.message)
    is_an_assertion = case.outcome == "failure" and failure.kind != "broken"
    return failure.copy_with(kind="assertion") if is_an_assertion else failure


def read_junit(
    report: Report,
    run: ParsedRun,
    name: Callable[[JUnitCase, ParsedRun], str] = name_case,
    classify: Callable[[JUnitCase], TestFailure] = classify_case,
) -> None:
    """Add a report's outcomes to `run`. A runner may name and classify its cases its own way."""
    for case in list(parse_junit(report.data)):
        test = run.make_unique(name(case, run))
        if case.outcome == "passed":
            run.passed.add(test)
        elif case.outcome != "skipped":
            run.failures[test] = classify(case)
