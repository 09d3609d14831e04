"""The record that a runner's reader fills in, and helpers that several readers share."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass, field

from diffproof.testing.results import TestFailure

_NEVER_LOADED = re.compile(r"ImportError|ModuleNotFound|MODULE_NOT_")
_ASSERTS = re.compile(r"Assert|ASSERT|^Failed$|expect\(")
# The path may hold a space only in tsc's format, since log lines resemble the other formats.
DIAGNOSTIC_LINE = re.compile(
    r"([\w./@+$()\[\]-]+\.\w+|\S[^:]*(?=\(\d+,\d+\): error TS))"
    r"(?::(\d+)(?::\d+)?:|\((\d+),\d+\):) +(?!warning|note)(\S.*)"
)


@dataclass(frozen=True)
class Report:
    """A file that a command wrote about its tests."""

    path: str
    """The path from the repository's root, or the absolute path of a file outside it."""
    data: bytes


@dataclass
class ParsedRun:
    """Name a test `file::test` where possible, with the file's path from the repository's root."""

    root: str
    """The absolute path of the repository in the sandbox."""
    folder: str
    """The folder in which the command ran, from the repository's root."""
    exit_code: int
    runner: str | None = None
    """A reader sets this to one of its runner's `names` when it recognises the run."""
    lines: list[str] = field(default_factory=list)
    """The output to show. A reader replaces it if it is meant for programs, not for people."""
    passed: set[str] = field(default_factory=set)
    failures: dict[str, TestFailure] = field(default_factory=dict)
    found_no_tests: bool | None = None
    """If this is left as None, the output is searched for the usual messages."""
    steps_read: int = 0
    crashed_packages: set[str] = field(default_factory=set)
    executable: dict[str, frozenset[int]] = field(default_factory=dict)
    executed: dict[str, set[int]] = field(default_factory=dict)
    _seen: Counter[str] = field(default_factory=Counter)

    def make_unique(self, name: str) -> str:
        """Number a repeated name, so that one test's failure is not taken for another's."""
        self._seen[name] += 1
        return name if self._seen[name] == 1 else f"{name} ({self._seen[name]})"

    def from_root(self, path: str) -> str:
        """Return the repository path for a path that is absolute, or relative to the root."""
        return path.removeprefix(f"{self.root}/").removeprefix("./")

    def from_folder(self, path: str) -> str:
        """Return the repository path for a path that is relative to the command's folder."""
        return self.from_root(posixpath.normpath(posixpath.join(self.folder, path)))


def build_failure(error: str, message: str, *, is_broken: bool = False) -> TestFailure:
    """Classify a failure by the name of its error."""
    said = f"{error}: {message}".partition("\n")[0].strip(": ")
    if is_broken or _NEVER_LOADED.search(error):
        return TestFailure(kind="broken", message=said)
    return TestFailure(kind="assertion" if _ASSERTS.search(error) else "crash", message=said)
