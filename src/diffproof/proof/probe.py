"""A pytest plugin that is copied into the sandbox, to run under the repository's own Python.

It reports each outcome as it happens, runs the affected tests first, and notes which of the watched
lines are executed. It needs nothing but pytest, and Python 3.8.
"""

from __future__ import annotations

import dis
import json
import os
import sys
import threading
import traceback
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import pytest

ORDERS = json.loads(Path(__file__).with_name("orders.json").read_text())
ROOT: str = ORDERS["root"]

_unseen: dict[str, set[int]] = {}
_lines_of: dict[CodeType, set[int]] = {}


def _tell(*event: object) -> None:
    # Not through `open`, which a test may have replaced.
    os.write(_REPORT, (_encode(event) + "\n").encode())


def _watch() -> None:
    for path, wanted in ORDERS["watch"].items():
        try:
            pending = [compile(Path(ROOT, path).read_bytes(), path, "exec")]
        except (OSError, SyntaxError, ValueError):
            continue
        lines: set[int] = set()
        for code in pending:
            lines.update(line for _, line in dis.findlinestarts(code) if line)
            pending += [each for each in code.co_consts if isinstance(each, CodeType)]
        _unseen[f"{ROOT}/{path}"] = lines & set(wanted)
        _tell("executable", path, sorted(lines & set(wanted)))
    _trace()


def _trace() -> None:
    if sys.gettrace() not in (None, _on_call):
        _tell("blind")  # A debugger or a coverage tool has the one place.
    elif any(_unseen.values()):
        sys.settrace(_on_call)
        threading.settrace(_on_call)
    else:
        sys.settrace(None)


def _on_call(frame: FrameType, event: str, argument: object) -> Any:
    code = frame.f_code
    unseen = _unseen.get(code.co_filename)
    if not unseen:
        return None
    if code not in _lines_of:
        _lines_of[code] = {line for _, line in dis.findlinestarts(code) if line}
    return None if unseen.isdisjoint(_lines_of[code]) else _on_line


def _on_line(frame: FrameType, event: str, argument: object) -> Any:
    file = frame.f_code.co_filename
    if event == "line" and frame.f_lineno in _unseen[file]:
        _unseen[file].discard(frame.f_lineno)
        _tell("executed", file[len(ROOT) + 1 :], frame.f_lineno)
    return _on_line


class _Reporter:
    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        only, first = set(ORDERS["only"]), {f"{ROOT}/{path}" for path in ORDERS["first"]}
        if only:
            items[:] = [i for i in items if i.nodeid in only or i.nodeid.split("::")[0] in only]
        items.sort(key=lambda item: str(item.fspath) not in first)

    def pytest_collection_finish(self) -> None:
        os.environ.pop("PYTEST_PLUGINS", None)  # A test may start a pytest of its own.

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            _tell("failed", report.nodeid, "collect")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        _tell("started", nodeid)
        _trace()  # Python drops a tracer that meets the recursion limit.

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            _tell("failed", report.nodeid, report.when)
        elif (report.skipped or report.when == "call") and not hasattr(report, "context"):
            # One with a context is a subtest's, and there may be thousands.
            _tell(report.outcome, report.nodeid)

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        error = call.excinfo
        last = str(error.traceback[-1].path) if error.traceback else ""
        raised = error.value
        if error.typename == "CollectError" and raised.__cause__:
            raised = raised.__cause__
        message = traceback.format_exception_only(type(raised), raised)[-1].partition(": ")[2]
        _tell("raised", report.nodeid, type(raised).__name__, message[:300], last[len(ROOT) + 1 :])


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    early_config.known_args_namespace.cov_source = []  # pytest-cov would displace the tracer.
    _tell("pytest")
    _watch()


def pytest_configure(config: Any) -> None:
    # A test or a file that was already failing must not hide the rest.
    config.option.continue_on_collection_errors = True
    config.option.maxfail = 0
    config.pluginmanager.register(_Reporter())


_REPORT = os.open(ORDERS["report"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_encode = json.JSONEncoder().encode
