"""The runner for RSpec, which reports in its own JSON."""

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
from diffproof.testing.project import Ecosystem, Project
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners.base import MAX_NAMES, ProofConventions, ProvingRunner
from diffproof.testing.runners.invocation import find_invocation
from diffproof.testing.runners.options import add_options, build_file_check

MAX_ERROR_LINES = 30
_REPORT = f"{REPORTS}/rspec.json"
_OPTIONS = f"--no-fail-fast --format progress --format json --out {_REPORT}"
_GEMFILES = ("Gemfile", "gems.rb")
_OPTIONS_WITH_VALUES = """
    -I -r --require -O --options --order --seed --failure-exit-code --error-exit-code --drb-port -f
    --format -o --out --deprecation-out -p --profile -P --pattern --exclude-pattern -e --example -E
    --example-matches -t --tag --default-path
""".split()
# An example with no title is described by its last matcher, whose values may differ in each run,
# or by its line if it crashed before that.
_UNTITLED = re.compile(r"is expected |example at \S+:\d+")
_OBJECT_ADDRESS = re.compile(r":0x[0-9a-f]{8,}")
_OUTSIDE = "the code outside the examples"
_ERROR_OUTSIDE = re.compile(
    r"An error occurred (?:while loading (.+?)\.(?: - Did you mean\?)?|in an? (`.+` hook)\.)"
)
_BUNDLER_FAILED = re.compile(
    r"bundler: (?:command not found|failed to load command)|Could not find gem|bundle: not found"
)
_ERROR_CLASS = re.compile(r"[A-Z][\w:]*:")


class RSpecRunner(ProvingRunner):
    ecosystem = Ecosystem(
        sources=r"\.(?:rb|rake)",
        manifests=(*_GEMFILES, ".rspec"),
        programs=("ruby", "bundle", "rspec"),
        dependency_files=("Gemfile*.lock", "gems.locked", "*.gemspec"),
    )
    names = ("rspec",)
    command_pattern = "rspec"
    always_reads_output = True
    conventions = ProofConventions(
        label="RSpec",
        file_names=r".*_spec\.rb",
        example_names=("x_spec.rb",),
        file_reads=r"read|readlines|foreach|open",
        module_paths=r"\bsource_location\b",
    )

    def detect_checks(self, project: Project) -> Iterator[Check]:
        if _uses_rspec(project):
            yield _build_check(project)

    def add_reporting(self, check: Check, project: Project) -> Check | None:
        if direct := add_options(check, "rspec", _OPTIONS):
            return direct
        if check.runs_tests and find_invocation(check.command, "rake") and _uses_rspec(project):
            return replace(check, variables={"SPEC_OPTS": _OPTIONS})
        return None

    def read_report(self, report: Report, run: ParsedRun) -> bool:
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
        run.runner, run.found_no_tests = "rspec", not (document["examples"] or run.failures)
        return True

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        """Name the errors outside the examples. The report counts them, but may leave them out."""
        if _OUTSIDE not in run.failures:
            return
        for number, line in enumerate(lines):
            if found := _ERROR_OUTSIDE.fullmatch(line):
                name = run.from_folder(found[1]) if found[1] else found[2]
                run.failures.pop(_OUTSIDE, None)
                error = _read_error(lines[number + 1 : number + MAX_ERROR_LINES])
                run.failures[run.make_unique(name)] = error

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        """Rerun whole files, since an example's id and its line may differ between the trees."""
        files = sorted({test.partition("::")[0] for test in tests})
        is_plain = all(re.fullmatch(r"[\w./-]+_spec\.rb", each) for each in files)
        if len(files) > MAX_NAMES or not is_plain:
            return None
        # Unlike a path, a pattern may name a file that the tree lacks.
        inside = (posixpath.relpath(f"/{each}", f"/{command.folder}") for each in files)
        options = f"{command.variables.get('SPEC_OPTS', '')} --pattern {','.join(inside)}"
        if "SPEC_OPTS" in command.variables:
            return replace(command, variables={**command.variables, "SPEC_OPTS": options})
        return add_options(command, "rspec", options.strip())

    def needs_fallback(self, result: RunResult) -> bool:
        return not result.runner and bool(_BUNDLER_FAILED.search(result.output))

    def loaded_before(
        self, name: str, failure: TestFailure, before: RunResult, is_an_old_file: bool
    ) -> bool:
        is_a_new_spec = name.endswith("_spec.rb") and not is_an_old_file
        could_have_loaded = not ("::" in name or is_a_new_spec or before.could_not_run)
        return could_have_loaded and before.is_free_of(name)

    def build_version_check(self, project: Project) -> Check:
        if not _uses_rspec(project):  # Its maintainers would not keep such a test.
            return Check("rspec", "false")
        return replace(_build_check(project, "--version"), reporting="")

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        folder = posixpath.join(project.folder, "spec")
        return f"`{folder}/NAME_spec.rb`, run by RSpec. Require the helper that other specs do."

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        for check in project.test_commands:
            if call := find_invocation(check.command, "rspec"):
                alone = build_file_check(check, call, project, path, _OPTIONS_WITH_VALUES)
                return replace(alone, reporting=_OPTIONS)
            if (call := find_invocation(check.command, "rake")) and call.words == ("spec",):
                inside = replace(project, folder=check.test_command.folder).inside(path)
                line = call.build_line("spec", f"SPEC={inside}")
                return Check(check.name, line, variables={"SPEC_OPTS": _OPTIONS})
        return _build_check(project, quote(project.inside(path))).within(project.folder)


def _uses_rspec(project: Project) -> bool:
    """Minitest names its specs in the same way, so the name alone is not enough."""
    specs = [path for path in project.files if path.endswith("_spec.rb")]
    gemspecs = (path for path in project.files if path.endswith(".gemspec"))
    sources = (*_GEMFILES, *gemspecs, "spec/spec_helper.rb", *specs[:1])
    return bool(specs) and (project.has(".rspec") or "rspec" in project.text(*sources).lower())


def _build_check(project: Project, arguments: str = "") -> Check:
    line = f"rspec {arguments}".strip()
    around = (project, *project.outer)
    if not any(each.has(name) for each in around for name in _GEMFILES):
        return Check("rspec", line, _OPTIONS)
    check = Check("rspec", f"bundle exec {line}", _OPTIONS)
    if any(each.has("Gemfile.lock") or each.has("gems.locked") for each in around):
        return check
    # Bundler starts nothing unless every gem is installed, even a linter. With no versions locked,
    # the installed gems are as good as any.
    return replace(check, fallback=line)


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
        yield run.make_unique(f"{file}::{_OBJECT_ADDRESS.sub('', title)}"), example


def _parse_id(example: dict[str, Any]) -> tuple[str, list[int]]:
    """An id, such as `./spec/a_spec.rb[1:2]`, names the file that runs even a shared example."""
    file, _, position = example["id"].rpartition("[")
    return file, [int(number) for number in position.removesuffix("]").split(":")]


def _classify(example: dict[str, Any]) -> TestFailure:
    if not (exception := example.get("exception")):
        return TestFailure(kind="unfinished", message="the process exited during this example")
    error, message = exception["class"], _OBJECT_ADDRESS.sub("", exception["message"])
    if re.match(r"RSpec::(?:Expectations|Mocks|Core::Pending)|Minitest::Assertion", error):
        return TestFailure(kind="assertion", message=" ".join(message.split()))
    is_missing = error == "NameError" and message.startswith("uninitialized constant")
    is_broken = is_missing or error in ("LoadError", "SyntaxError")
    return build_failure(error, message.strip(), is_broken=is_broken)


def _read_error(lines: list[str]) -> TestFailure:
    """RSpec prints the class of an error on a line of its own, and the message below it."""
    for line, below in pairwise(lines):
        if _ERROR_CLASS.fullmatch(line):
            return build_failure(line[:-1], below.strip(), is_broken=True)
    return TestFailure(kind="broken")
