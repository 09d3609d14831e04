"""The interface that every analyser implements."""

import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from diffproof.checks.base import CheckFailed
from diffproof.checks.diagnostics import find_introduced
from diffproof.domain.change import FileChange, Version
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.secrets import mask
from diffproof.domain.settings import Settings
from diffproof.domain.text import shorten

TIMEOUT_SECONDS = 120
_INHERITED_VARIABLES = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "SYSTEMROOT")


@dataclass(frozen=True)
class Program:
    """An analyser's executable. It runs in a temporary folder, and is given no API keys."""

    path: str
    folder: Path
    """The working directory. The files to analyse are under its `copies/` folder."""
    settings: Settings

    def run(self, *arguments: str, allowed_exit_codes: tuple[int, ...] = ()) -> bytes:
        """Return the standard output. An exit code other than 0 or those allowed is a failure."""
        try:
            done = subprocess.run(
                [self.path, *arguments],
                cwd=self.folder,
                env={name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise CheckFailed(f"no answer in {TIMEOUT_SECONDS} s") from None
        except OSError as error:
            raise CheckFailed(f"it did not start ({error.strerror})") from None
        if done.returncode not in (0, *allowed_exit_codes):
            output = shorten(mask((done.stderr or done.stdout).decode(errors="replace")), 200)
            raise CheckFailed(f"it exited with {done.returncode} ({output})")
        return done.stdout


class Analyser(Protocol):
    """A subclass needs `name`, `choose_copy_name` and `analyse`. The rest have defaults."""

    name: str
    """The executable's name on PATH, which is also its name in settings and in findings."""
    suppression: re.Pattern[str] | None = None
    """Matches the comments that silence it. Only an analyser that can report `high` needs this."""
    is_provable: bool = True
    """False if no test of the project could reproduce its findings, as with a CI workflow."""
    finds_secrets: bool = False
    """If true, it runs first, and also sees the files that are never shown to a model."""
    required_setting: str | None = None
    """The name of a setting without which the analyser does not run."""

    def choose_copy_name(self, file: FileChange) -> str | None:
        """Return the relative path to copy the file to, or None to skip the file.

        The program must not be able to mistake that path for its own configuration.
        """

    def analyse(self, program: Program, copies: list[str]) -> Iterable[Diagnostic]:
        """Run the program on the copies. Each diagnostic's `path` must be that of a copy."""

    def read_contents(self, version: Version) -> bytes:
        """Return the bytes to write to the copy."""
        return version.data

    def select_new(
        self, file: FileChange, old: list[Diagnostic], new: list[Diagnostic]
    ) -> list[Diagnostic]:
        """Given the diagnostics of both versions of a file, return those to report."""
        return find_introduced(file, old, new)
