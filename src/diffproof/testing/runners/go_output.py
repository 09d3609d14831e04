"""Reading the events of `go test -json`, and turning them back into text that people can read.

Some lines are plain text: an older Go's build errors, and all the output when a script or a
Makefile starts `go test` without `-json`. Those lines are read as the events that they stand for.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

from diffproof.testing.parsed_run import DIAGNOSTIC_LINE, ParsedRun
from diffproof.testing.results import TestFailure

_PROGRESS = re.compile(r"=== (RUN|PAUSE|CONT|NAME) +(\S*)")
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(")
_SUMMARY = re.compile(r"(ok  |FAIL)\t(\S+)\s")
_LOG_ENTRY = re.compile(r" +\S+\.go:\d+: ?(.*)")
_CRASHES = ("panic: ", "fatal error: ")
_STATES = ("run", "pause", "cont", "pass", "fail", "skip")
_UNNAMED = ""
"""The package of plain text, until its summary names it, and the test of a package's own output."""


@dataclass
class _Package:
    states: dict[str, str] = field(default_factory=dict)
    """The last action of each test."""
    output: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    current: str = _UNNAMED
    """The test to which plain text belongs."""

    def list_running(self) -> list[str]:
        return [test for test, state in self.states.items() if state in ("run", "cont")]

    def list_lines(self, test: str) -> list[str]:
        lines = "".join(self.output.get(test, ())).splitlines()
        return [line for line in lines if not _PROGRESS.match(line)]


def read_go_output(lines: list[str], run: ParsedRun) -> None:
    reader = _Reader(run)
    for line in lines:
        if event := _parse_event(line):
            reader.read_event(event)
        else:
            reader.read_text(line)
    reader.finish()


def _parse_event(line: str) -> dict[str, str] | None:
    if line.startswith(('{"Time":', '{"ImportPath":', '{"Action":')):
        with suppress(ValueError, RecursionError):
            event = {key: str(value) for key, value in json.loads(line).items()}
            return event if "Action" in event else None
    return None


@dataclass
class _Reader:
    run: ParsedRun
    packages: dict[str, _Package] = field(default_factory=lambda: defaultdict(_Package))
    shown: list[str] = field(default_factory=list)
    """The output as plain `go test` prints it, without the logs of the tests that passed."""
    has_events: bool = False
    has_summaries: bool = False

    def read_event(self, event: dict[str, str]) -> None:
        self.has_events = True
        action, name = event["Action"], event.get("Package", _UNNAMED)
        test, output = event.get("Test", _UNNAMED), event.get("Output", "")
        if action == "build-output":
            self.shown += output.splitlines()
        elif action == "output":
            self.packages[name].output[test].append(output)
            # Go 1.19 misses a result that follows output with no newline at its end.
            if (result := _RESULT.search(output)) and result[2] == test:
                self.packages[name].states[test] = result[1].lower()
        elif test and action in _STATES:
            self.packages[name].states[test] = action
        elif name and action in ("pass", "fail", "skip"):
            package = self.packages.pop(name, _Package())
            self.shown += _render(package)
            self._record(name, package, has_failed=action == "fail")

    def read_text(self, line: str) -> None:
        self.shown.append(line)
        package = self.packages[_UNNAMED]
        if progress := _PROGRESS.match(line):
            package.current = progress[2]
            if progress[1] != "NAME" and progress[2]:
                package.states[progress[2]] = progress[1].lower()
        elif result := _RESULT.search(line):
            package.current = result[2]
            package.states[result[2]] = result[1].lower()
        elif summary := _SUMMARY.match(line):
            self.has_summaries = True
            package.output[_UNNAMED].append(line)
            self._record(summary[2], self.packages.pop(_UNNAMED), has_failed=summary[1] == "FAIL")
        else:
            package.output[package.current].append(f"{line}\n")

    def finish(self) -> None:
        if not (self.has_events or self.has_summaries):
            return
        self.packages.pop(_UNNAMED, None)
        for name, package in self.packages.items():  # A limit stopped these packages.
            self.shown += _render(package)
            self._record(name, package, has_failed=False)
            for test in package.list_running():
                self.run.failures[f"{name}::{test}"] = TestFailure(kind="unfinished")
        self.run.runner, self.run.lines = "go", self.shown
        _read_build_errors(self.shown, self.run)

    def _record(self, name: str, package: _Package, *, has_failed: bool) -> None:
        states = package.states.items()
        self.run.passed.update(f"{name}::{test}" for test, state in states if state == "pass")
        failures = {t: _explain_failure(package, t) for t, state in states if state == "fail"}
        if has_failed:
            failures |= _find_fatal_tests(package)
        for test, failure in list(failures.items()):
            # A test fails when one of its subtests does, and then has no message of its own.
            parent = test
            while parent := parent.rpartition("/")[0]:
                if parent in failures and not failures[parent].message:
                    failures[parent] = failure
        self.run.failures |= {f"{name}::{test}": each for test, each in failures.items()}
        panic = _find_panic([line for test in package.output for line in package.list_lines(test)])
        if has_failed and (panic or package.list_running()):
            self.run.crashed_packages.add(name)
        if has_failed and not failures:
            self.run.failures[name] = _explain_package_failure(package, panic)


def _render(package: _Package) -> Iterator[str]:
    for test, state in package.states.items():
        if state in ("fail", "run", "cont"):
            lines = package.list_lines(test)
            results = [line for line in lines if _RESULT.search(line)]
            yield from results or [f"--- {test} did not finish"]
            yield from (line for line in lines if not _RESULT.search(line))
    yield from (line for line in package.list_lines(_UNNAMED) if line not in ("PASS", "FAIL"))


def _explain_failure(package: _Package, test: str) -> TestFailure:
    lines = package.list_lines(test)
    if panic := _find_panic(lines):
        return TestFailure(kind="crash", message=panic)
    # `t.Log` and `t.Error` print alike. The last entry is the likeliest to be an error.
    entry: list[str] = []
    for line in lines:
        if start := _LOG_ENTRY.fullmatch(line):
            entry = [start[1]]
        elif line.startswith(" " * 8) and not re.search(r"\.go:\d+$|--- [A-Z]{4}: ", line):
            entry.append(line)  # The lines that are left out are testify's stack trace.
    return TestFailure(kind="assertion", message=" ".join(" ".join(entry).split()))


def _find_fatal_tests(package: _Package) -> dict[str, TestFailure]:
    """Return the tests that were running when the process ended, as by `log.Fatal` or a panic."""
    running = package.list_running()
    lines = [line for test in (*running, _UNNAMED) for line in package.list_lines(test)]
    panic = _find_panic(lines)
    if not panic and any(_find_panic(package.list_lines(test)) for test in package.output):
        return {}  # Another test panicked, and these only ran beside it.
    in_the_trace = set(re.findall(r"\.(Test\w*)", "\n".join(lines)))
    suspects = [test for test in running if test.partition("/")[0] in in_the_trace] or running
    message = panic or "it ended the test process"
    return dict.fromkeys(suspects, TestFailure(kind="crash", message=message))


def _explain_package_failure(package: _Package, panic: str) -> TestFailure:
    summary = "".join(package.list_lines(_UNNAMED)[-1:])
    if panic and not summary.endswith("failed]"):
        return TestFailure(kind="crash", message=panic)
    message = "it does not build" if summary.endswith("[build failed]") else ""
    return TestFailure(kind="broken", message=message)


def _find_panic(lines: list[str]) -> str:
    panic = next((line for line in lines if line.startswith(_CRASHES)), "")
    return panic.partition(" [recovered")[0]


def _read_build_errors(lines: list[str], run: ParsedRun) -> None:
    """Read the compiler's errors, which are all that an older Go prints for an untested package."""
    tested = {test.partition("::")[0] for test in run.passed}
    # `go vet` repeats the package's name in brackets.
    for header, line in pairwise(line for line in lines if not line.startswith("# [")):
        package = re.fullmatch(r"# (\S+?)(?:_test)?(?: \[\S+\])?", header)
        error = package and DIAGNOSTIC_LINE.fullmatch(line)
        if package and error and error[1].endswith(".go") and error[2] and package[1] not in tested:
            path, number = run.from_folder(error[1]), int(error[2][:9])
            failure = TestFailure(kind="broken", message=line, path=path, line=number)
            run.failures[package[1]] = failure
