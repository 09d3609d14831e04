"""What a test runner provides. `RUNNERS`, in `__init__.py`, lists the ones that exist."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from diffproof.domain.paths import is_test
from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun, Report
from diffproof.testing.project import Ecosystem, Project, Projects
from diffproof.testing.results import RunResult, TestFailure

MAX_NAMES = 100
"""The most test names that `narrow` should put on a command line."""


class TestRunner(Protocol):
    """Finds the test commands of one ecosystem's projects, and reads their results.

    Subclass it, and define `ecosystem`, `names` and `detect_checks`. Unless the runner writes
    TAP or JUnit XML, also define one of the two readers. The other members are refinements, and
    their defaults are safe.
    """

    ecosystem: Ecosystem
    names: tuple[str, ...]
    """The values that this runner's readers give to `ParsedRun.runner`."""
    command_pattern: str = ""
    """A regular expression for the words that start it, by which it is found in a script."""
    may_omit_file_names: bool = False
    """Whether a test's name may lack the `file::` prefix."""
    has_inline_tests: bool = False
    """Whether source files may hold tests. If so, define `restore_inline_tests`."""
    always_reads_output: bool = False
    """Whether `read_output` is also called after its reports, which leave some failures out."""
    is_a_last_resort: bool = False
    """Whether its checks are used only if they run tests that no other runner finds."""

    def detect_checks(self, project: Project) -> Iterator[Check]:
        """Yield the project's checks, as commands to run in the project's folder."""

    def add_reporting(self, check: Check, project: Project) -> Check | None:
        """Make a policy's command report its tests, or return None if it is not this runner's.

        `project` is the one around the folder in which the command starts.
        """
        return None

    def read_report(self, report: Report, run: ParsedRun) -> bool:
        """Add a report's outcomes to `run` and return True, if the report is this runner's.

        Every runner is offered every report, since a policy may name any command. A report that
        none of them takes is read as plain JUnit XML or TAP.
        """
        return False

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        """Fill in `run` from the command's output. By default, only if no report was read."""
        return

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        """Return a command that runs only these tests, or None to rerun them all.

        `name` is the one of `names` that the first run reported.
        """
        return None

    def needs_fallback(self, result: RunResult) -> bool:
        """Whether the run shows that its program is missing, so the check's fallback should run."""
        return False

    def build_environment(self, projects: Projects, folder: str, root: str) -> dict[str, str]:
        """Return variables to set for every command that runs in `folder` of the tree at `root`."""
        return {}

    def loaded_before(
        self, name: str, failure: TestFailure, before: RunResult, is_an_old_file: bool
    ) -> bool:
        """Whether this file or package imported or built successfully in the earlier run.

        Define it if the runner names a file or a package only when that fails to load.
        """
        return False

    def tolerate_missing_imports(self, source: bytes) -> bytes | None:
        """Rewrite a test file so that it loads although some names that it imports are gone."""
        return None

    def restore_inline_tests(self, path: str, old: bytes, new: bytes) -> bytes | None:
        """Return the new source file with the old one's inline tests, if the tests differ."""
        return None


@dataclass(frozen=True)
class ProofConventions:
    """What a runner's test files look like. The patterns are regular expressions."""

    label: str
    """The runner's name in messages."""
    file_names: str
    """A pattern for the whole name of a test file."""
    example_names: tuple[str, ...]
    """These are shown to a prover that chose another name."""
    assertions: str = ""
    """A pattern for ways to fail a test, besides the words `assert`, `expect` and `should`."""
    file_reads: str = ""
    """A pattern for the names of functions that read a file."""
    reflection: str = ""
    """A pattern for code that gets hold of source text. Such a test proves nothing."""
    module_paths: str = ""
    """A pattern for code that finds the file of a module."""
    are_built_together: bool = False
    """Whether test files are compiled as one, so that two which work alone may clash."""
    fallback_hint: str = ""
    """What to tell the prover when its test was run by the check's fallback command."""


@runtime_checkable
class ProvingRunner(TestRunner, Protocol):
    """A runner that can also run one new test file, which is what a proof needs."""

    conventions: ProofConventions

    def accepts_test_path(self, project: Project, path: str) -> bool:
        """Whether the project's runner would take a new file at this path for a test."""
        name = posixpath.basename(path)
        return bool(re.fullmatch(self.conventions.file_names, name)) and is_test(path)

    def build_version_check(self, project: Project) -> Check:
        """Return a quick command that succeeds if the runner is installed."""

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        """Return the sentence that tells the prover how to name its file, and what will run it."""

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        """Return the check that runs only the new file at `path`, from the repository's root.

        It should follow `project.test_commands`, so that the test runs as the project's own do.
        """
