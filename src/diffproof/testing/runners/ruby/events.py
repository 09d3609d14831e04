"""Preloading `probe/for_ruby.rb`, and reading what it reports about Minitest and test-unit."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from diffproof.sandbox.run_spec import INPUT, REPORTS
from diffproof.testing.parsed_run import ParsedRun
from diffproof.testing.probe import PROBE_PACKAGE
from diffproof.testing.results import TestFailure
from diffproof.testing.runners.ruby.common import OBJECT_ADDRESS, classify_error

REPORT = f"{REPORTS}/ruby.tsv"
VARIABLES = {"RUBYOPT": f"-r{INPUT}/{PROBE_PACKAGE}/for_ruby.rb", "DIFFPROOF_RUBY_REPORT": REPORT}
# Files may load in a random order, so the one that fails first would not be a stable name.
_LOADING = "the loading of the tests"
# Minitest numbers the examples of a spec, so adding one would rename those below it.
_SPEC_NUMBER = re.compile(r"^test_\d{4}_")


class _Test(NamedTuple):
    file: str
    line: int
    group: str
    method: str


def select_files(paths: Iterable[str]) -> dict[str, str]:
    """Return the variables that leave out the tests of every other file."""
    return {"DIFFPROOF_RUBY_FILES": "\n".join(paths)}


def read_events(text: str, run: ParsedRun) -> None:
    seen: dict[_Test, set[str]] = {}
    failures: dict[_Test, TestFailure] = {}
    runner = ""
    for row in text.split("\n")[:-1]:  # The last row is empty, or was cut short.
        event, framework, file, line, group, method, error, message = row.split("\t")
        test = _Test(run.from_root(file), int(line or 0), group, method)
        runner = runner or framework
        if event == "unloaded":
            run.failures[_LOADING] = classify_error(error, message).copy_with(kind="broken")
        elif event != "began":
            seen.setdefault(test, set()).add(event)
        if event in ("failed", "raised"):
            cause = "Minitest::Assertion" if event == "failed" else error
            failures.setdefault(test, classify_error(cause, message))
    # Tests run in a random order, and equal names must be numbered alike in every run.
    for test, events in sorted(seen.items()):
        parts = (test.file, test.group, _SPEC_NUMBER.sub("", test.method))
        name = run.make_unique(OBJECT_ADDRESS.sub("", "::".join(filter(None, parts))))
        if test in failures:
            run.failures[name] = failures[test]
        elif events == {"started"}:
            message = "the process exited during this test"
            run.failures[name] = TestFailure(kind="unfinished", message=message)
        elif "skipped" not in events:
            run.passed.add(name)
    run.runner = run.runner or runner or "minitest"
    run.found_no_tests = not (seen or run.passed or run.failures)
