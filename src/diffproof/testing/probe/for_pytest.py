"""A pytest plugin that reports each outcome, and chooses which tests run and in what order."""

from __future__ import annotations

import os
import posixpath
from functools import lru_cache
from typing import Any

import pytest

from .events import OPTIONS, ROOT, SWITCH, emit, emit_error
from .lines import trace, watch
from .selection import WANTED, is_wanted, may_hold_wanted_tests

_exists = lru_cache(maxsize=None)(os.path.exists)


class _Reporter:
    def __init__(self, rootdir: str) -> None:
        self._folder = rootdir[len(ROOT) + 1 :] if rootdir.startswith(f"{ROOT}/") else ""

    def _name(self, nodeid: str, location: Any = None) -> str:
        """Return the test's name from the tree's root, wherever pytest's rootdir is."""
        file, separator, test = nodeid.partition("::")
        # With `-c other/ci.ini`, the tests are outside the rootdir, and their ids lack the path.
        if location and not (file and _exists(posixpath.join(ROOT, self._folder, file))):
            file = location[0]
        return posixpath.normpath(posixpath.join(self._folder, file)) + separator + test

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        first = {f"{ROOT}/{path}" for path in OPTIONS["first"]}
        if WANTED:
            items[:] = [item for item in items if is_wanted(self._name(item.nodeid, item.location))]
        items.sort(key=lambda item: str(item.fspath) not in first)

    def pytest_collection_finish(self) -> None:
        os.environ.pop(SWITCH, None)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            emit("failed", self._name(report.nodeid), "collect")

    def pytest_runtest_logstart(self, nodeid: str, location: Any) -> None:
        emit("started", self._name(nodeid, location))
        trace()  # Python drops a tracer that meets the recursion limit.

    def pytest_runtest_logreport(self, report: Any) -> None:
        name = self._name(report.nodeid, report.location)
        if report.failed:
            emit("failed", name, report.when)
        elif (report.skipped or report.when == "call") and not hasattr(report, "context"):
            # A report with a context belongs to a subtest. Those are skipped, as there may be
            # thousands.
            emit(report.outcome, name)

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        error = call.excinfo
        last = str(error.traceback[-1].path) if error.traceback else ""
        raised = error.value
        if error.typename == "CollectError" and raised.__cause__:
            raised = raised.__cause__
        location = None if report.when == "collect" else report.location
        emit_error(self._name(report.nodeid, location), raised, last)


class _Selector:
    """pytest 7 renamed this hook's parameter, and pytest 9 dropped the old name."""

    if int(pytest.__version__.partition(".")[0]) >= 7:

        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
            return None if may_hold_wanted_tests(str(collection_path)) else True

    else:

        def pytest_ignore_collect(self, path: Any) -> bool | None:  # type: ignore[misc]
            return None if may_hold_wanted_tests(str(path)) else True


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    early_config.known_args_namespace.cov_source = []  # pytest-cov would displace the tracer.
    emit("pytest")
    watch()


def pytest_configure(config: Any) -> None:
    # A test or a file that was already failing must not hide the rest.
    config.option.continue_on_collection_errors = True
    config.option.maxfail = 0
    config.pluginmanager.register(_Reporter(str(config.rootdir)))
    if WANTED:
        config.pluginmanager.register(_Selector())
        if hasattr(config.option, "dist"):  # For a few tests, xdist's workers only cost time.
            config.option.dist, config.option.tx = "no", []
