"""Reading the events that `testing/probe/` writes from inside pytest or unittest."""

import json
from typing import Any

from diffproof.testing.parsed_run import ParsedRun, build_failure
from diffproof.testing.results import TestFailure

_NO_TESTS_EXIT_CODE = 5


def read_events(report: bytes, run: ParsedRun) -> None:
    running, raised = set[str](), dict[str, TestFailure]()
    events = [json.loads(line) for line in report.split(b"\n")[:-1]]
    for event, *about in events:
        match event, about:
            case "pytest" | "unittest", []:
                run.runner = event
                run.found_no_tests = run.exit_code == _NO_TESTS_EXIT_CODE
            case "started", [str(name)]:
                running.add(name)
            case "passed", [str(name)]:
                running.discard(name)
                run.passed.add(name)
            case "skipped", [str(name)]:
                running.discard(name)
            case "failed", [str(name), when]:
                running.discard(name)
                kind = TestFailure(kind="broken" if when in ("collect", "setup") else "assertion")
                run.failures.setdefault(name, kind.copy_with(path=name.partition("::")[0]))
            case "raised", [str(name), str(error), str(message), place]:
                # A SyntaxError means a broken test only in Python. JavaScript's `JSON.parse` throws
                # one at run time.
                is_unparsed = error in ("SyntaxError", "IndentationError")
                is_a_typo = error == "NameError" and name.startswith(f"{place}::")
                raised[name] = build_failure(error, message, is_broken=is_unparsed or is_a_typo)
    # Django, and unittest before Python 3.12, succeed when they find no tests.
    if run.runner == "unittest" and not run.exit_code:
        run.found_no_tests = not any(event[0] in ("started", "skipped") for event in events)
    _attach_errors(run, raised)
    run.failures |= {name: TestFailure(kind="unfinished") for name in sorted(running)}
    if ["blind"] not in events:
        _read_traced_lines(events, run)


def _read_traced_lines(events: list[Any], run: ParsedRun) -> None:
    for event in events:
        match event:
            case ["executable", str(path), [*lines]]:
                run.executable[path] = frozenset(map(int, lines))
            case ["executed", str(path), int(line)]:
                run.executed.setdefault(path, set()).add(line)


def _attach_errors(run: ParsedRun, raised: dict[str, TestFailure]) -> None:
    for name in raised.keys() & run.failures.keys():
        known = run.failures[name]
        kind = known.kind if known.kind == "broken" else raised[name].kind
        run.failures[name] = known.copy_with(kind=kind, message=raised[name].message)
