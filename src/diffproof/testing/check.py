"""A check, such as a test suite or a linter, and the command that runs it once."""

import posixpath
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from shlex import quote, split

from diffproof.testing.results import RunResult

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ABOUT_STYLE = re.compile(
    r"\b(?:\w*(?:lint(?:s|ers?|ing)?|fmt)|format(?:ter|ting)?|(?:check|\w*code|\w*doc)?style"
    r"|prettier|ruff|black(?! box)|flake)\b"
)
_ABOUT_COMPILING = re.compile(r"\b(?:tsc|types?|typing|typecheck|mypy|pyright|vet|clippy|build)\b")
_ABOUT_TESTS = re.compile(r"test|\bspecs?\b")


@dataclass(frozen=True)
class TestCommand:
    command: str
    files: Mapping[str, str] = field(default_factory=dict)
    """Files to add to the tree for this run, by path."""
    reporting: str = ""
    """Options that ask for a report. They are left out of the command that users are shown."""
    first: Collection[str] = ()
    only: Collection[str] = ()
    watch: Mapping[str, Collection[int]] = field(default_factory=dict)
    """The lines whose execution to record.

    This field, `first` (files to run first) and `only` (the only tests to run) are for the Python
    probe.
    """
    seconds: float | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    """These override the environment variables that the runners set."""
    fallback: str = ""
    """The command to run if a runner's `needs_fallback` says so."""
    run_as: str = ""
    """The line that is run in place of `command`, which users are still shown."""
    report_files: tuple[str, ...] = ()
    """Patterns for the reports that the command writes in the tree, from the repository's root."""
    test_steps: int = 0
    """How many of its steps run tests, if it is the policy's command or a make target."""

    @property
    def line(self) -> str:
        return f"{self.run_as or self.command} {self.reporting}".strip()

    @property
    def folder(self) -> str:
        """The folder that the command changes to with a leading `cd`, if it has one."""
        with suppress(ValueError):
            match split(self.command):
                case ["cd", folder, "&&", *_]:
                    return posixpath.normpath(f"/{folder}").strip("/")
        return ""

    def command_of(self, result: RunResult) -> str:
        return self.fallback if result.fell_back else self.command


@dataclass(frozen=True)
class Check:
    name: str
    command: str
    reporting: str = ""
    ecosystem: str | None = None
    fallback: str = ""
    """The command to run if a runner's `needs_fallback` says so."""
    skipped: str = ""
    """The reason why the check is not run. It is empty for a check that is run."""
    run_as: str = ""
    variables: Mapping[str, str] = field(default_factory=dict, hash=False)
    report_files: tuple[str, ...] = ()
    test_steps: int = 0
    """This field and the three above it are those of `TestCommand`."""

    @property
    def is_about_style(self) -> bool:
        return bool(_ABOUT_STYLE.search(self._words))

    @property
    def runs_tests(self) -> bool:
        """A check is taken to run tests unless its name says that it does something else."""
        is_static = self.is_about_style or _ABOUT_COMPILING.search(self._words)
        return not is_static or bool(_ABOUT_TESTS.search(self._words))

    @property
    def _words(self) -> str:
        return " ".join(_WORD.findall(self.name.partition(" (")[0])).lower()

    @property
    def test_command(self) -> TestCommand:
        return TestCommand(
            self.command,
            reporting=self.reporting,
            variables=self.variables,
            fallback=self.fallback,
            run_as=self.run_as,
            report_files=self.report_files,
            test_steps=self.test_steps,
        )

    def within(self, folder: str) -> "Check":
        if not folder:
            return self
        prefix = f"cd {quote(f'./{folder}' if folder.startswith('-') else folder)} && "
        return replace(
            self,
            name=f"{self.name} ({folder})",
            command=prefix + self.command,
            run_as=self.run_as and prefix + self.run_as,
            fallback=self.fallback and prefix + self.fallback,
        )
