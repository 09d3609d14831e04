"""Turning a command's output into a `RunResult`. The repository wrote it, so it may be junk."""

import re
from collections.abc import Iterable
from contextlib import suppress

from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten
from diffproof.sandbox.run_spec import SandboxResult
from diffproof.testing.diagnostics import read_diagnostics
from diffproof.testing.first_error import find_first_error
from diffproof.testing.parsed_run import ParsedRun, Report
from diffproof.testing.reports.junit import read_junit
from diffproof.testing.reports.tap import is_tap, read_tap
from diffproof.testing.results import RunResult
from diffproof.testing.runners import RUNNERS
from diffproof.testing.runners.base import TestRunner
from diffproof.testing.terminal_codes import strip_terminal_codes

_KEPT_START, _KEPT_END = 1500, 6500
MAX_LINE_LENGTH = 2000
MAX_MESSAGE_LENGTH = 300
PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, SyntaxError, RecursionError)
# Jest, Vitest, Node's runner and Cargo print these. Only the first two may then exit with an error.
_NONE_FOUND = re.compile(
    r"(?m)^(?:No test(?:s| files) found, exiting with code (\d)|. tests 0|running 0 tests)$"
)
_SOME_FOUND = re.compile(r"[1-9]\d* (?:pass|fail|ignored|skipped)|tests [1-9]|\[…\]")


def read(
    outcome: SandboxResult, root: str, folder: str = "", *, has_several_steps: bool = False
) -> RunResult:
    """The output of a lone runner is not read beside its report, as tests may print anything."""
    lines = _split_lines(outcome.output)
    run = ParsedRun(root, folder, outcome.exit_code, lines=lines)
    _offer_to_runners(outcome, run, has_several_steps)
    if run.lines is not lines:
        lines = _split_lines("\n".join(run.lines))
    if run.runner is None or has_several_steps:
        _read_tap_output(lines, run)
    if run.runner is None and outcome.exit_code:
        read_diagnostics(lines, run)
    result = RunResult(
        exit_code=outcome.exit_code,
        output=_truncate("\n".join(lines).strip()),
        milliseconds=outcome.milliseconds,
        stop=outcome.stop,
        runner=run.runner,
        steps_read=run.steps_read,
        passed=frozenset(map(_sanitise, run.passed - run.failures.keys())),
        failures={
            _sanitise(name): failure.copy_with(message=_shorten_message(failure.message))
            for name, failure in run.failures.items()
        },
        crashed_packages=frozenset(map(_sanitise, run.crashed_packages)),
        executable=run.executable,
        executed={path: frozenset(seen) for path, seen in run.executed.items()},
    )
    is_empty = _says_no_tests(result) if run.found_no_tests is None else run.found_no_tests
    first_error = "" if result.is_ok else _describe_error(outcome, lines)
    return result.copy_with(found_no_tests=is_empty, first_error=first_error)


def read_log(outcome: SandboxResult, root: str, folder: str = "") -> str:
    """Return the whole output as plain, masked text. A runner's JSON events are made readable."""
    lines = _split_lines(outcome.output)
    run = ParsedRun(root, folder, outcome.exit_code, lines=lines)
    _offer_to_runners(outcome, run)
    return _sanitise(outcome.output if run.lines is lines else "\n".join(run.lines)).strip("\n")


def _offer_to_runners(outcome: SandboxResult, run: ParsedRun, reads_all: bool = False) -> None:
    reported, plain = set[TestRunner](), []
    for path, data in outcome.reports.items():
        report = Report(run.from_root(path), data)
        known = len(run.passed) + len(run.failures)
        if not (taker := _offer_report(report, run)):
            plain.append(report)
        elif run.runner in taker.names or len(run.passed) + len(run.failures) > known:
            reported.add(taker)
    run.steps_read += len(reported)
    _read_plain_reports(plain, run)
    reads_all = reads_all or run.runner is None
    for runner in RUNNERS.values():
        if runner.always_reads_output if runner in reported else reads_all:
            runner.read_output(run.lines, run)
            run.steps_read += runner not in reported and run.runner in runner.names


def _offer_report(report: Report, run: ParsedRun) -> TestRunner | None:
    for runner in RUNNERS.values():
        with suppress(*PARSE_ERRORS):
            if runner.read_report(report, run):
                return runner
    return None


def _read_plain_reports(reports: list[Report], run: ParsedRun) -> None:
    found = ParsedRun(run.root, run.folder, run.exit_code)
    for report in reports:
        try:
            read_junit(report, found)
        except PARSE_ERRORS:
            _read_as_tap(_split_lines(report.data.decode("utf-8-sig", "replace")), found)
        else:
            found.runner = found.runner or "junit"
            found.steps_read += 1
    _add_unless_repeated(found, run)


def _read_tap_output(lines: list[str], run: ParsedRun) -> None:
    found = ParsedRun(run.root, run.folder, run.exit_code)
    _read_as_tap(lines, found)
    _add_unless_repeated(found, run)


def _read_as_tap(lines: list[str], run: ParsedRun) -> None:
    if is_tap(lines):
        read_tap(lines, run)
        run.runner = run.runner or "tap"


def _add_unless_repeated(found: ParsedRun, run: ParsedRun) -> None:
    """A runner that reports to us may also write the same tests as JUnit XML or TAP."""

    def list_titles(names: Iterable[str]) -> set[str]:
        return {name.rpartition("::")[2] for name in names}

    pairs = ((found.passed, run.passed), (found.failures, run.failures))
    if run.runner and all(list_titles(new) <= list_titles(known) for new, known in pairs):
        return
    run.runner = run.runner or found.runner
    run.passed |= found.passed
    run.failures |= found.failures
    run.steps_read += found.steps_read


def _describe_error(outcome: SandboxResult, lines: list[str]) -> str:
    error = outcome.stop or find_first_error(lines) or f"exit code {outcome.exit_code}"
    return _shorten_message(error)


def _shorten_message(text: str) -> str:
    return shorten(_sanitise(text), MAX_MESSAGE_LENGTH)


def _split_lines(text: str) -> list[str]:
    return [line[:MAX_LINE_LENGTH].rstrip() for line in strip_terminal_codes(text).split("\n")]


def _says_no_tests(result: RunResult) -> bool:
    # One command may start several runs, such as one for each package of a workspace.
    message = _NONE_FOUND.search(result.output)
    if not message or result.passed or result.stop or _SOME_FOUND.search(result.output):
        return False
    return result.exit_code == int(message[1] or 0)


def _sanitise(text: str) -> str:
    return mask(strip_terminal_codes(str(text))).encode(errors="replace").decode()


def _truncate(text: str) -> str:
    """Keep the start and the end. Secrets are masked first, as half of one is not recognised."""
    margin = 4 * (_KEPT_START + _KEPT_END)
    text = mask(text if len(text) < 2 * margin else f"{text[:margin]}\n{text[-margin:]}")
    if len(text) <= _KEPT_START + _KEPT_END:
        return text
    return f"{text[:_KEPT_START]}\n[…]\n{text[-_KEPT_END:]}"
