"""What a test runner provides. `RUNNERS`, in `__init__.py`, lists the ones that exist."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun
from diffproof.testing.project import Ecosystem, Project, Projects
from diffproof.testing.results import RunResult, TestFailure

MAX_NAMES = 100
"""The most test names that `narrow` should put on a command line."""


class TestRunner(Protocol):
    """Finds the test commands of one ecosystem's projects, and reads their results.

    Subclass it, and define `ecosystem`, `names`, `detect_checks` and one of the two readers.
    The other members are refinements, and their defaults are safe.
    """

    ecosystem: Ecosystem
    names: tuple[str, ...]
    """The values that this runner's readers give to `ParsedRun.runner`."""
    may_omit_file_names: bool = False
    """Whether a test's name may lack the `file::` prefix."""
    has_inline_tests: bool = False
    """Whether source files may hold tests. If so, define `restore_inline_tests`."""

    def detect_checks(self, project: Project) -> Iterator[Check]:
        """Yield the project's checks, as commands to run in the project's folder."""

    def read_report(self, report: bytes, run: ParsedRun) -> None:
        """Fill in `run` from the file that the command wrote to `REPORT`, if it is this runner's.

        Every runner is offered every report, since a policy may name any command.
        """
        return

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        """Fill in `run` from the command's output. This is called only if no report was read."""
        return

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        """Return a command that runs only these tests, or None to rerun them all.

        `name` is the one of `names` that the first run reported.
        """
        return None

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

    def build_version_check(self, project: Project) -> Check:
        """Return a quick command that succeeds if the runner is installed."""

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        """Return the sentence that tells the prover how to name its file, and what will run it."""

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        """Return the check that runs only the new file at `path`, from the repository's root."""
