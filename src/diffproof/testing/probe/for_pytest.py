"""A pytest plugin that reports each outcome, and runs the affected tests first."""

from __future__ import annotations

import os
import posixpath
from typing import Any

import pytest

from .events import OPTIONS, ROOT, SWITCH, emit, emit_error
from .lines import trace, watch


class _Reporter:
    def __init__(self, rootdir: str) -> None:
        self._folder = rootdir[len(ROOT) + 1 :] if rootdir.startswith(f"{ROOT}/") else ""

    def _name(self, nodeid: str) -> str:
        """Return the test's name from the tree's root, wherever pytest's rootdir is."""
        return posixpath.join(self._folder, nodeid)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        only, first = set(OPTIONS["only"]), {f"{ROOT}/{path}" for path in OPTIONS["first"]}
        if only:
            named = ((self._name(item.nodeid), item) for item in items)
            items[:] = [i for name, i in named if name in only or name.split("::")[0] in only]
        items.sort(key=lambda item: str(item.fspath) not in first)

    def pytest_collection_finish(self) -> None:
        os.environ.pop(SWITCH, None)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            emit("failed", self._name(report.nodeid), "collect")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        emit("started", self._name(nodeid))
        trace()  # Python drops a tracer that meets the recursion limit.

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            emit("failed", self._name(report.nodeid), report.when)
        elif (report.skipped or report.when == "call") and not hasattr(report, "context"):
            # A report with a context belongs to a subtest. Those are skipped, as there may be
            # thousands.
            emit(report.outcome, self._name(report.nodeid))

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        error = call.excinfo
        last = str(error.traceback[-1].path) if error.traceback else ""
        raised = error.value
        if error.typename == "CollectError" and raised.__cause__:
            raised = raised.__cause__
        emit_error(self._name(report.nodeid), raised, last)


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
