"""Reading the report that `probe/node_events.cjs` and `probe/node_scripts.cjs` write."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from diffproof.domain.text import shorten
from diffproof.testing.parsed_run import ParsedRun, build_failure
from diffproof.testing.reports.tap import is_tap, read_tap
from diffproof.testing.results import TestFailure
from diffproof.testing.runners.node.steps import is_a_static_check, may_run_tests

MAX_STEP_LENGTH = 200
STEP_PREFIX = "the step "
"""The start of the name of a script's step, which is listed only when it fails."""
_OUTSIDE_ANY_FILE = f"{STEP_PREFIX}that runs the tests"
_STEP = re.compile(r"step ([/:\d]{1,300}) (\d{1,3}) (\S*) (.*)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_NOT_FOUND_EXIT_CODE = 127


@dataclass(frozen=True)
class _Event:
    step: str
    outcome: str
    file: str
    title: str
    error: str
    message: str


@dataclass(frozen=True)
class _Step:
    id: str
    exit_code: int
    command: str
    folder: str


def read_events(data: bytes, run: ParsedRun) -> None:
    """Fill in `run`. It is left alone if the command's output says more than the events do."""
    lines = data.decode(errors="replace").split("\n")
    events = list(_parse_events(lines))
    steps = [
        _Step(found[1], int(found[2]), shorten(unquote(found[3]), MAX_STEP_LENGTH), found[4])
        for found in filter(None, map(_STEP.fullmatch, lines))
    ]
    callers = {outer for step in steps for outer in _list_outer_steps(step.id)}
    commands = [step for step in steps if step.id not in callers]
    reporting = {outer for event in events for outer in _list_outer_steps(f"{event.step}/")}
    silent = [step for step in commands if step.id not in reporting and may_run_tests(step.command)]
    if not events and not (silent and len(commands) > 1 and run.exit_code):
        return
    run.runner = run.runner or "node"
    explained = _read_tests(events, run)
    if silent and is_tap(run.lines):
        count = len(run.failures)
        read_tap(run.lines, run)
        if len(run.failures) > count:
            explained |= {step.id for step in silent}
    _read_failed_steps(steps, explained, run)


def _parse_events(lines: Sequence[str]) -> Iterator[_Event]:
    for line in lines:
        # A process that is killed may leave half a line.
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            yield _Event(**{key: str(value) for key, value in json.loads(line).items()})


def _list_outer_steps(step_id: str) -> list[str]:
    return [step_id[: found.start()] for found in re.finditer("/", step_id)]


def _read_tests(events: Sequence[_Event], run: ParsedRun) -> set[str]:
    """Add the tests' outcomes, and return the ids of the steps in which one failed."""
    failed_steps = set()
    running: dict[tuple[str, str, str], _Event] = {}
    for event in events:
        key = (event.step, event.file, event.title)
        running.pop(key, None)
        if event.outcome == "started":
            running[key] = event
        elif event.outcome == "passed":
            run.passed.add(_name_test(event, run))
        elif event.outcome in ("failed", "broken"):
            run.failures.setdefault(_name_test(event, run), _classify(event, run))
            failed_steps.add(event.step)
    for event in running.values():
        run.failures[_name_test(event, run)] = TestFailure(kind="unfinished")
        failed_steps.add(event.step)
    return failed_steps


def _name_test(event: _Event, run: ParsedRun) -> str:
    path, title = run.from_root(event.file), event.title.strip()
    if not title:
        return path or _OUTSIDE_ANY_FILE
    return run.make_unique(f"{path}::{title}" if path else title)


def _classify(event: _Event, run: ParsedRun) -> TestFailure:
    message = _COLOUR.sub("", event.message).strip()
    if event.outcome == "broken":
        said = f"{event.error}: {message}".removeprefix(": ")
        path = "" if event.title else run.from_root(event.file)
        return TestFailure(kind="broken", message=said, path=path)
    return build_failure(event.error, message)


def _read_failed_steps(steps: Sequence[_Step], explained: set[str], run: ParsedRun) -> None:
    """Name each step that failed, unless a test or a step inside it already says why."""
    passed = {step.id for step in steps if not step.exit_code}
    explained |= {outer for each in explained for outer in _list_outer_steps(each)}
    # A step is recorded when it ends, so it comes after the steps inside it.
    for step in steps:
        outer = _list_outer_steps(step.id)
        # A script may expect a step to fail, as in `npm run a || npm run b`.
        if not step.exit_code or step.id in explained or not passed.isdisjoint(outer):
            continue
        explained.update(outer)
        folder = run.from_root(f"{step.folder}/").rstrip("/")
        name = run.make_unique(f"{STEP_PREFIX}'{step.command}'{folder and f' in {folder}'}")
        is_missing = step.exit_code == _NOT_FOUND_EXIT_CODE
        ending = "command not found" if is_missing else f"exit code {step.exit_code}"
        has_checked = is_a_static_check(step.command) and not is_missing
        message = f"{step.command}: {ending}"
        run.failures[name] = TestFailure(
            kind="assertion" if has_checked else "broken", message=message
        )
        if may_run_tests(step.command):
            run.crashed_packages.add(name)
