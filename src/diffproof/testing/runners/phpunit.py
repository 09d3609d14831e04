"""The runner for PHPUnit, which writes JUnit XML. A test is named `Namespace\\Class::method`."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from shlex import quote

from diffproof.sandbox.run_spec import REPORTS
from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun, Report, build_failure
from diffproof.testing.project import Ecosystem, Project
from diffproof.testing.reports.junit import JUnitCase, parse_junit
from diffproof.testing.results import WHOLE, RunResult, TestFailure
from diffproof.testing.runners.base import MAX_NAMES, ProofConventions, ProvingRunner
from diffproof.testing.runners.invocation import Invocation, find_invocation
from diffproof.testing.runners.options import add_options, build_file_check

_PROGRAM = r"(?:simple-)?phpunit(?:\.phar)?"
_REPORT = f"{REPORTS}/phpunit.xml"
_OPTIONS = f"--no-coverage --log-junit {_REPORT}"
_SETTINGS = ("phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist")
"""PHPUnit reads the first of these that exists."""
_OPTIONS_WITH_VALUES = """
    -c --configuration -d --bootstrap --include-path --testsuite --exclude-testsuite --group
    --exclude-group --filter --test-suffix --order-by --random-order-seed --columns --printer
    --cache-directory --cache-result-file --log-junit --coverage-clover --coverage-cobertura
    --coverage-html --coverage-xml --coverage-php --coverage-filter --default-time-limit --extension
""".split()
_STOPS_EARLY = r"stopOn[A-Za-z]{1,20} *= *.true."
_EDITED_SETTINGS = ".phpunit.diffproof.xml"
_DATA_SET = re.compile(r"(?s)^(\w+) with data set (.*)")
_NEVER_LOADED = re.compile(r'ParseError|^Error: (?:Class|Interface|Trait) ["\'].* not found')
_FATAL_ERROR = re.compile(
    r"(?:PHP )?(?:Fatal|Parse) error: +(.*) in (/.*?)(?::| on line )(\d{1,9})"
)
_INVALID_PROVIDER = re.compile(r"The data provider .*specified for ([\w\\]+)::\w+ is invalid\.?")


class PHPUnitRunner(ProvingRunner):
    ecosystem = Ecosystem(
        sources=r"\.php",
        manifests=("composer.json", *_SETTINGS),
        programs=("php", "phpunit"),
        dependency_files=("composer.lock",),
    )
    names = ("phpunit",)
    command_pattern = _PROGRAM
    always_reads_output = True
    conventions = ProofConventions(
        label="PHPUnit",
        file_names=r"\w+Test\.php",
        example_names=("XTest.php",),
        assertions=r"->fail\(",
        file_reads="file_get_contents|file|fopen|readfile",
        module_paths=r"\bgetFileName\(",
    )

    def detect_checks(self, project: Project) -> Iterator[Check]:
        if _find_settings(project):
            if not any(_runs_tests_of(outer, project) for outer in project.outer):
                yield _build_check(project)
        elif "phpunit" in project.text("composer.json"):
            tests = (path for path in project.files if path.endswith("Test.php") and "/" in path)
            if first := min(tests, default=""):
                yield _build_check(project, quote(first.partition("/")[0]))

    def add_reporting(self, check: Check, project: Project) -> Check | None:
        if script := _find_composer_script(check, project):
            return replace(check, run_as=script.start, reporting=_OPTIONS)
        return add_options(check, _PROGRAM, _OPTIONS)

    def read_report(self, report: Report, run: ParsedRun) -> bool:
        if report.path != _REPORT:
            return False
        run.runner = "phpunit"
        if not report.data:  # The file is opened before the first test, and written after the last.
            message = "PHP exited before the last test had run"
            run.failures[WHOLE] = TestFailure(kind="crash", message=message)
            return True
        cases = list(parse_junit(report.data))
        run.found_no_tests = not cases
        for case in cases:
            # A test with no assertion is logged as an error, though it does not fail the run.
            if case.outcome == "passed" or "Risky" in case.error:
                run.passed.add(run.make_unique(_name_case(case)))
            elif case.outcome != "skipped" and not _INVALID_PROVIDER.search(case.details):
                run.failures[run.make_unique(_name_case(case))] = _classify(case)
        return True

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        """Read what the report lacks: data providers that threw, and files that did not load."""
        if run.runner == "phpunit":
            _read_invalid_providers(lines, run)
        elif run.runner is None and run.exit_code:
            _read_load_error(lines, run)

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        methods = sorted({test.partition("[")[0] for test in tests})
        is_plain = all(re.fullmatch(r"[\w\\]+(?:::\w+)?", each) for each in methods)
        if len(methods) > MAX_NAMES or not is_plain:
            return None
        option = "--filter " + quote(rf"/^(?:{'|'.join(map(re.escape, methods))})\b/")
        if _OPTIONS in command.reporting:
            return replace(command, reporting=f"{command.reporting} {option}")
        return add_options(command, _PROGRAM, option)

    def needs_fallback(self, result: RunResult) -> bool:
        return result.has_nothing_to_run and not result.runner and "/phpunit: " in result.output

    def loaded_before(
        self, name: str, failure: TestFailure, before: RunResult, is_an_old_file: bool
    ) -> bool:
        return is_an_old_file and before.is_free_of(name) and not before.could_not_run

    def build_version_check(self, project: Project) -> Check:
        tester = _find_tester(project)
        for check in project.test_commands:
            if call := find_invocation(check.command, _PROGRAM):
                line = f"cd {quote('./' + project.inside(''))} && {call.build_line('--version')}"
                return Check("phpunit", line)
        if not any(self.detect_checks(tester)):  # Its maintainers would not keep such a test.
            return Check("phpunit", "false")
        check = replace(_build_check(tester, "--version"), reporting="")
        return check.within(project.inside(tester.folder))

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        version = re.search(r"PHPUnit \d+", version_run.output)
        runner = version[0] if version else "PHPUnit"
        return f"`NameTest.php`, beside other tests, run by {runner}. Name the class as the file."

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        for check in project.test_commands:
            start = replace(project, folder=check.test_command.folder)
            if call := find_invocation(check.command, _PROGRAM) or _find_composer_script(
                check, start
            ):
                alone = build_file_check(check, call, project, path, _OPTIONS_WITH_VALUES)
                return replace(alone, reporting=_OPTIONS)
        tester = _find_tester(project)
        return _build_check(tester, quote(tester.inside(path))).within(tester.folder)


def _build_check(project: Project, arguments: str = "") -> Check:
    manifest, settings = project.text("composer.json"), _find_settings(project)
    configuration = project.text(settings) if settings else ""
    on_path, options = "phpunit", _OPTIONS
    # Composer's copy of PHPUnit loads the project's autoloader by itself. Any other must be told.
    if '"autoload' in manifest and not re.search(r"\bbootstrap *=", configuration):
        on_path += " --bootstrap vendor/autoload.php"
    # No option undoes these settings, by which an old failure would hide the tests after it.
    if re.search(_STOPS_EARLY, configuration):
        edit = f"sed -E 's/{_STOPS_EARLY}//g' {settings} >{_EDITED_SETTINGS}"
        options += f" --configuration $({edit}; echo {_EDITED_SETTINGS})"
    line = f"{on_path} {arguments}".strip()
    if not manifest:
        return Check("phpunit", line, options)
    folder = re.search(r'"bin-dir"\s*:\s*"(\w[\w./-]*)"', manifest)
    installed = posixpath.join(folder[1] if folder else "vendor/bin", "phpunit")
    return Check("phpunit", f"{installed} {arguments}".strip(), options, fallback=line)


def _find_settings(project: Project) -> str | None:
    return next(filter(project.has, _SETTINGS), None)


def _find_tester(project: Project) -> Project:
    """Return the project whose suite holds this one's tests."""
    return next((outer for outer in project.outer if _runs_tests_of(outer, project)), project)


def _runs_tests_of(outer: Project, inner: Project) -> bool:
    """Whether one suite covers the packages of a repository, as its folders suggest."""
    suites = outer.text(*_SETTINGS).partition("<testsuite")[2].rpartition("</testsuite>")[0]
    folders = re.findall(r"<directory[^<>]*>\s*(?:\./)?([^/<]+)", suites)
    return outer.inside(inner.folder).partition("/")[0] in folders


def _find_composer_script(check: Check, project: Project) -> Invocation | None:
    """Return a command such as `composer test` as a call of PHPUnit, if that is all it runs."""
    if not (call := find_invocation(check.command, "composer")) or call.rest:
        return None
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        script = json.loads(project.text("composer.json"))["scripts"][call.words[-1]]
        inner = find_invocation(script, _PROGRAM) if isinstance(script, str) else None
        if inner and not inner.rest:
            return Invocation(f"{check.command} --", inner.program, (), "")
    return None


def _name_case(case: JUnitCase) -> str:
    method = _DATA_SET.sub(r"\1[\2]", case.name)
    return case.group.replace(".", "\\") + f"::{method}"


def _classify(case: JUnitCase) -> TestFailure:
    """The text of a failure starts with a line that names the test, and ends with a stack trace."""
    said = re.split(r"\n\n(?=/)", case.details.partition("\n")[2])[0]
    if case.outcome == "failure":
        return TestFailure(kind="assertion", message=" ".join(said.split()))
    is_broken = bool(_NEVER_LOADED.search(said))
    return build_failure(case.error, said.removeprefix(f"{case.error}: "), is_broken=is_broken)


def _read_invalid_providers(lines: list[str], run: ParsedRun) -> None:
    for line, below in pairwise(lines):
        if provider := _INVALID_PROVIDER.fullmatch(line):
            failure = TestFailure(kind="broken", message=f"{line} {below}")
            run.failures[run.make_unique(provider[1])] = failure


def _read_load_error(lines: list[str], run: ParsedRun) -> None:
    error = next(filter(None, map(_FATAL_ERROR.fullmatch, lines)), None)
    if error and any("PHPUnit\\TextUI" in line for line in lines):
        path = run.from_root(error[2])
        failure = TestFailure(kind="broken", message=error[1], path=path, line=int(error[3]))
        run.runner, run.failures[path] = "phpunit", failure
