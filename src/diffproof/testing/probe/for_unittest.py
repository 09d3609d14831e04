"""Reporting unittest's outcomes under the names that pytest would give them."""

from __future__ import annotations

import os
import re
import sys
import traceback
import unittest
from pathlib import Path
from typing import Any

from .events import ROOT, SWITCH, emit, emit_error
from .lines import trace, watch

_RAISED = re.compile(r"(?m)^(?:\w+\.)*(\w+): (.*)")


def instrument() -> None:
    runner: Any = unittest.TextTestRunner
    run = runner.run

    def run_and_report(self: Any, tests: Any) -> Any:
        if SWITCH not in os.environ:
            return run(self, tests)
        switch = os.environ.pop(SWITCH)
        self.failfast = False  # A test that was already failing must not hide the rest.
        make_result = self._makeResult
        self._makeResult = lambda: _attach_listeners(make_result())
        try:
            return run(self, tests)
        finally:
            self._makeResult = make_result
            os.environ[SWITCH] = switch

    runner.run = run_and_report
    _watch_if_main()


def _watch_if_main() -> None:
    """Trace lines only under `python -m unittest`.

    Under a script or `manage.py`, the code under test may have been imported already.
    """
    program: Any = unittest.TestProgram
    parse = program.parseArgs

    def watch_and_parse(self: Any, argv: Any) -> Any:
        if SWITCH in os.environ and sys.modules["__main__"].__package__ == "unittest":
            watch()
        return parse(self, argv)

    program.parseArgs = watch_and_parse


def _attach_listeners(result: Any) -> Any:
    def listen(method: str, listener: Any) -> None:
        original = getattr(result, method)

        def both(test: Any, *more: Any) -> Any:
            listener(test, *more)
            return original(test, *more)

        setattr(result, method, both)

    emit("unittest")
    listen("startTest", _on_start)
    listen("addSuccess", lambda test: emit("passed", _name_test(test)))
    listen("addSkip", lambda test, _: emit("skipped", _name_test(test)))
    listen("addExpectedFailure", lambda test, _: emit("skipped", _name_test(test)))
    listen("addUnexpectedSuccess", lambda test: emit("failed", _name_test(test), "call"))
    listen("addFailure", _on_failure)
    listen("addError", _on_failure)
    listen("addSubTest", lambda test, _, error: _on_failure(test, error) if error else None)
    return result


def _on_start(test: Any) -> None:
    emit("started", _name_test(test))
    trace()


def _on_failure(test: Any, raised: Any) -> None:
    name, (_, error, stack) = _name_test(test), raised
    if type(test).__name__ == "_FailedTest":  # The loader keeps only the traceback's text.
        emit("failed", name, "collect")
        for kind, message in _RAISED.findall(str(error))[-1:]:
            emit("raised", name, kind, message[:300], "")
        return
    frames = [frame.f_code for frame, _ in traceback.walk_tb(stack)]
    in_setup = any(code.co_name in ("setUp", "setUpClass", "setUpModule") for code in frames)
    emit("failed", name, "setup" if in_setup else "call")
    emit_error(name, error, frames[-1].co_filename if frames else "")


def _name_test(test: Any) -> str:
    if type(test).__name__ == "_SubTest":
        test = test.test_case
    dotted = test.id()
    if type(test).__name__ == "_FailedTest":
        return _find_module_file(test._testMethodName)
    if type(test).__name__ == "_ErrorHolder":  # As in "setUpClass (module.Class)".
        dotted = dotted.partition("(")[2].rstrip(")")
    parts = dotted.split(".")
    for end in range(len(parts), 0, -1):
        file = getattr(sys.modules.get(".".join(parts[:end])), "__file__", None) or ""
        if file.startswith(f"{ROOT}/"):
            return "::".join([file[len(ROOT) + 1 :], *parts[end:]])
    return str(dotted)


def _find_module_file(module: str) -> str:
    for folder in sys.path:
        for ending in (".py", "/__init__.py"):
            file = Path(folder, module.replace(".", "/") + ending).absolute()
            if str(file).startswith(f"{ROOT}/") and file.is_file():
                return str(file)[len(ROOT) + 1 :]
    return module
