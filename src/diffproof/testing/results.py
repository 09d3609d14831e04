"""What a run says about each test, whichever runner it used."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

from diffproof.domain.record import Record
from diffproof.sandbox.run_spec import Stop
from diffproof.testing.error_patterns import names_a_missing_tool

WHOLE = ""
"""The test name that stands for a whole command, when it failed without naming a test."""

_NO_PROGRAM_EXIT_CODES = (126, 127)
_ADDRESS = re.compile(r"0x[0-9a-f]+")


def rename_test(name: str, paths: Mapping[str, str]) -> str:
    """Return the name that a test or a file has after the moves in `paths`."""
    path, separator, rest = name.partition("::")
    return paths.get(path, path) + separator + rest


class TestFailure(Record):
    kind: Literal["assertion", "crash", "broken", "unfinished"]
    """`broken` means that the test never reached the code: it did not import, build or set up."""
    message: str = ""
    path: str = ""
    line: int = 0
    mark: str = ""
    """For a diagnostic, a hash of its error code and of the source line that it is about."""

    @property
    def stable_message(self) -> str:
        """The message without memory addresses, which differ from run to run."""
        return _ADDRESS.sub("", self.message)


class RunResult(Record):
    exit_code: int
    output: str
    """The start and the end of the output, with secrets masked."""
    first_error: str = ""
    """If the run failed, the limit that stopped it or else the first error in its whole output."""
    milliseconds: int = 0
    stop: Stop | None = None
    failed_step: str | None = None
    """The step that failed before the command could run: `sandbox`, `setup` or `build`."""
    fell_back: bool = False
    """Whether this is the run of the command's fallback, because a program is not installed."""
    runner: str | None = None
    """One of a runner's `names`, `junit`, `tap`, or `diagnostics` for the errors of a compiler."""
    found_no_tests: bool = False
    steps_read: int = 0
    """How many runners and TAP streams reported their tests."""
    passed: frozenset[str] = frozenset()
    failures: dict[str, TestFailure] = {}
    crashed_packages: frozenset[str] = frozenset()
    """The packages in which a crash kept the later tests from running."""
    executable: dict[str, frozenset[int]] = {}
    executed: dict[str, frozenset[int]] = {}
    """The watched lines that ran, and in `executable` those that could have run.

    Both are empty if the run could not be traced.
    """

    @property
    def is_ok(self) -> bool:
        return not (self.exit_code or self.stop or self.failed_step or self.failures)

    @property
    def failing(self) -> frozenset[str]:
        return frozenset() if self.is_ok else frozenset(self.failures or [WHOLE])

    @property
    def broken(self) -> frozenset[str]:
        """The tests, files and packages that did not import, build or set up."""
        return frozenset(name for name, each in self.failures.items() if each.kind == "broken")

    @property
    def unfinished(self) -> frozenset[str]:
        """The tests that were running when the run ended."""
        return frozenset(name for name, each in self.failures.items() if each.kind == "unfinished")

    def reached_an_assertion(self, name: str) -> bool:
        """Whether this test failed in an assertion, and so did reach the code."""
        failure = self.failures.get(name)
        return bool(failure and failure.kind == "assertion" and self.runner != "diagnostics")

    def has_passed(self, name: str) -> bool:
        """Whether a test passed. A file, package or class passed if some test in it did."""
        if name == WHOLE or name in self.failures:
            return self.is_ok
        return name in self.passed or any(test.startswith(f"{name}::") for test in self.passed)

    def passes(self, names: Iterable[str]) -> bool:
        """Whether each of these tests passed, and nothing failed."""
        return self.is_ok and all(map(self.has_passed, names))

    def is_free_of(self, name: str) -> bool:
        """Whether the run finished and named its failures, and this name is not among them.

        Use this for things that are named only when they fail, such as a package that does not
        build.
        """
        return not (self.stop or self.failed_step or self.failing & {WHOLE, name})

    @property
    def has_nothing_to_run(self) -> bool:
        return self.found_no_tests or self.exit_code in _NO_PROGRAM_EXIT_CODES

    @property
    def could_not_run(self) -> bool:
        """Whether the run failed before testing any code, say for lack of a program or package."""
        if self.is_ok or self.passed or (self.stop and not self.failed_step):
            return False
        if self.failed_step or (self.has_nothing_to_run and not self.failures):
            return True
        if self.runner is None:
            return names_a_missing_tool(self.first_error)
        if self.runner == "diagnostics":
            return all("GOPROXY=off" in each.message for each in self.failures.values())
        return all(each.kind == "broken" for each in self.failures.values())

    def find_unexecuted(self, path: str) -> frozenset[int]:
        return self.executable.get(path, frozenset()).difference(self.executed.get(path, ()))

    def with_paths(self, paths: Mapping[str, str]) -> "RunResult":
        """Return this result with the tests of moved files renamed."""
        return self.copy_with(
            passed=frozenset(rename_test(name, paths) for name in self.passed),
            failures={
                rename_test(name, paths): each.copy_with(path=paths.get(each.path, each.path))
                for name, each in self.failures.items()
            },
        )
