"""Running RSpec, and reading its JSON report."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from shlex import quote
from typing import Any

from diffproof.sandbox.run_spec import REPORTS
from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun, Report, build_failure
from diffproof.testing.project import Project
from diffproof.testing.results import TestFailure
from diffproof.testing.runners.invocation import find_invocation
from diffproof.testing.runners.options import add_options, build_file_check
from diffproof.testing.runners.ruby.common import (
    OBJECT_ADDRESS,
    add_bundler,
    classify_error,
    read_gem_lists,
)

MAX_ERROR_LINES = 30
_REPORT = f"{REPORTS}/rspec.json"
_OPTIONS = f"--no-fail-fast --format progress --format json --out {_REPORT}"
_OPTIONS_WITH_VALUES = """
    -I -r --require -O --options --order --seed --failure-exit-code --error-exit-code --drb-port -f
    --format -o --out --deprecation-out -p --profile -P --pattern --exclude-pattern -e --example -E
    --example-matches -t --tag --default-path
""".split()
# An example with no title is described by its last matcher, whose values may differ in each run,
# or by its line if it crashed before that.
_UNTITLED = re.compile(r"is expected |example at \S+:\d+")
_OUTSIDE = "the code outside the examples"
_ERROR_OUTSIDE = re.compile(
    r"An error occurred (?:while loading (.+?)\.(?: - Did you mean\?)?|in an? (`.+` hook)\.)"
)
_ERROR_CLASS = re.compile(r"[A-Z][\w:]*:")


def add_reporting(check: Check, project: Project) -> Check | None:
    if direct := add_options(check, "rspec", _OPTIONS):
        return direct
    if check.runs_tests and find_invocation(check.command, "rake") and uses_rspec(project):
        return replace(check, variables={"SPEC_OPTS": _OPTIONS})
    return None


def read_report(report: Report, run: ParsedRun) -> bool:
    if not (report.path.endswith(".json") and b'"summary_line"' in report.data):
        return False
    document = json.loads(report.data.decode(errors="replace"))
    for name, example in _name_examples(document["examples"], run):
        if example["status"] == "passed":
            run.passed.add(name)
        elif example["status"] != "pending":
            run.failures[name] = _classify(example)
    if document["summary"].get("errors_outside_of_examples_count"):
        run.failures[_OUTSIDE] = TestFailure(kind="broken")
    run.runner = "rspec"
    run.found_no_tests = not (document["examples"] or run.passed or run.failures)
    return True


def read_output(lines: list[str], run: ParsedRun) -> None:
    """Name the errors outside the examples. The report counts them, but may leave them out."""
    if _OUTSIDE not in run.failures:
        return
    for number, line in enumerate(lines):
        if found := _ERROR_OUTSIDE.fullmatch(line):
            name = run.from_folder(found[1]) if found[1] else found[2]
            run.failures.pop(_OUTSIDE, None)
            error = _read_error(lines[number + 1 : number + MAX_ERROR_LINES])
            run.failures[run.make_unique(name)] = error


def narrow(command: TestCommand, files: Collection[str]) -> TestCommand | None:
    if not all(each.endswith("_spec.rb") for each in files):
        return None
    # Unlike a path, a pattern may name a file that the tree lacks.
    inside = (posixpath.relpath(f"/{each}", f"/{command.folder}") for each in files)
    options = f"{command.variables.get('SPEC_OPTS', '')} --pattern {','.join(inside)}"
    if "SPEC_OPTS" in command.variables:
        return replace(command, variables={**command.variables, "SPEC_OPTS": options})
    return add_options(command, "rspec", options.strip())


def build_single_test_check(project: Project, path: str) -> Check:
    for check in project.test_commands:
        if call := find_invocation(check.command, "rspec"):
            alone = build_file_check(check, call, project, path, _OPTIONS_WITH_VALUES)
            return replace(alone, reporting=_OPTIONS)
        if (call := find_invocation(check.command, "rake")) and call.words == ("spec",):
            inside = replace(project, folder=check.test_command.folder).inside(path)
            line = call.build_line("spec", f"SPEC={inside}")
            return Check(check.name, line, variables={"SPEC_OPTS": _OPTIONS})
    return build_check(project, quote(project.inside(path))).within(project.folder)


def uses_rspec(project: Project) -> bool:
    """Minitest names its specs in the same way, so the name alone is not enough."""
    specs = [path for path in project.files if path.endswith("_spec.rb")]
    if not specs:
        return False
    text = read_gem_lists(project) + project.text("spec/spec_helper.rb", specs[0])
    return project.has(".rspec") or "rspec" in text.lower()


def build_check(project: Project, arguments: str = "") -> Check:
    return add_bundler(Check("rspec", f"rspec {arguments}".strip(), _OPTIONS), project)


def _name_examples(
    examples: list[dict[str, Any]], run: ParsedRun
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Name each example by its file and title. One with no title gets its number in its group."""
    untitled = Counter[str]()
    # Examples may run in a random order, and equal names must be numbered alike in every run.
    for example in sorted(examples, key=_parse_id):
        file, title = run.from_folder(_parse_id(example)[0]), example["full_description"]
        if _UNTITLED.match(example["description"]):
            group = title.removesuffix(example["description"]).strip()
            untitled[f"{file}::{group}"] += 1
            title = f"{group} (example {untitled[f'{file}::{group}']})"
        yield run.make_unique(f"{file}::{OBJECT_ADDRESS.sub('', title)}"), example


def _parse_id(example: dict[str, Any]) -> tuple[str, list[int]]:
    """An id, such as `./spec/a_spec.rb[1:2]`, names the file that runs even a shared example."""
    file, _, position = example["id"].rpartition("[")
    return file, [int(number) for number in position.removesuffix("]").split(":")]


def _classify(example: dict[str, Any]) -> TestFailure:
    if not (exception := example.get("exception")):
        return TestFailure(kind="unfinished", message="the process exited during this example")
    return classify_error(exception["class"], exception["message"])


def _read_error(lines: list[str]) -> TestFailure:
    """RSpec prints the class of an error on a line of its own, and the message below it."""
    for line, below in pairwise(lines):
        if _ERROR_CLASS.fullmatch(line):
            return build_failure(line[:-1], below.strip(), is_broken=True)
    return TestFailure(kind="broken")
