"""Reporting unittest's outcomes under the names that pytest would give them."""

from __future__ import annotations

import os
import re
import sys
import traceback
import unittest
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from .events import ROOT, SWITCH, emit, emit_error
from .lines import trace, watch
from .selection import WANTED, WANTED_PATHS, is_wanted, may_hold_wanted_tests

_RAISED = re.compile(r"(?m)^(?:\w+\.)*(\w+): (.*)")


def instrument() -> None:
    _report_outermost_suite()
    _watch_if_main()
    if WANTED:
        _load_only_wanted_tests()


def _report_outermost_suite() -> None:
    """Every runner calls its suite with a result, even one that replaces `TextTestRunner.run`."""
    suite: Any = unittest.BaseTestSuite
    call = suite.__call__

    def call_and_report(self: Any, result: Any, *more: Any, **options: Any) -> Any:
        if SWITCH not in os.environ:
            return call(self, result, *more, **options)
        switch = os.environ.pop(SWITCH)
        # A test that was already failing must not hide the rest.
        result.failfast = self.failfast = False
        try:
            return call(self, _attach_listeners(result), *more, **options)
        finally:
            os.environ[SWITCH] = switch

    suite.__call__ = call_and_report


def _load_only_wanted_tests() -> None:
    """Tests are left out as they are loaded, so Django creates no database that they alone need."""
    suite: Any = unittest.BaseTestSuite
    loader: Any = unittest.TestLoader
    add, match = suite.addTest, loader._match_path

    def add_if_wanted(self: Any, test: Any) -> None:
        # A module that does not import may be the package of a wanted test, so it is kept.
        is_a_test = isinstance(test, unittest.TestCase) and type(test).__name__ != "_FailedTest"
        if SWITCH not in os.environ or not is_a_test or is_wanted(_name_test(test)):
            add(self, test)

    def match_if_wanted(self: Any, name: str, path: str, pattern: str) -> bool:
        # A doctest, for one, is loaded by another file than its own.
        are_test_files = all(fnmatch(Path(each).name, pattern) for each in WANTED_PATHS)
        is_left_out = SWITCH in os.environ and are_test_files and not may_hold_wanted_tests(path)
        return not is_left_out and bool(match(self, name, path, pattern))

    suite.addTest, loader._match_path = add_if_wanted, match_if_wanted


def _watch_if_main() -> None:
    """Trace lines under `python -m unittest`. A script may have imported the code already."""
    program: Any = unittest.TestProgram
    parse = program.parseArgs

    def watch_and_parse(self: Any, argv: Any) -> Any:
        if SWITCH in os.environ and sys.modules["__main__"].__package__ == "unittest":
            watch()
        return parse(self, argv)

    program.parseArgs = watch_and_parse


def _attach_listeners(result: Any) -> Any:
    def listen(method: str, listener: Any) -> None:
        original = getattr(result, method, None)
        if original is None:
            return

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
    # For a module that was asked for by name, the loader keeps only the name's last part.
    for path in WANTED_PATHS:
        if path.endswith(f"/{module}.py") and len(WANTED_PATHS) == 1:
            return path[len(ROOT) + 1 :]
    for folder in sys.path:
        for ending in (".py", "/__init__.py"):
            file = Path(folder, module.replace(".", "/") + ending).absolute()
            if str(file).startswith(f"{ROOT}/") and file.is_file():
                return str(file)[len(ROOT) + 1 :]
    return module
