"""Running an analyser where it can see none of the repository's configuration."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from diffproof.checks.base import CheckFailed, Subject
from diffproof.checks.diagnostics import as_findings, introduced
from diffproof.domain.change import SIDES, FileChange, Version
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.finding import Finding
from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten

TIMEOUT_SECONDS = 120
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "SYSTEMROOT")


@dataclass(frozen=True)
class Program:
    path: str
    folder: Path

    def __call__(self, *arguments: str, also_fine: tuple[int, ...] = ()) -> bytes:
        try:
            done = subprocess.run(
                [self.path, *arguments],
                cwd=self.folder,
                env={name: os.environ[name] for name in _INHERITED if name in os.environ},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise CheckFailed(f"no answer in {TIMEOUT_SECONDS} s") from None
        except OSError as error:
            raise CheckFailed(f"it did not start ({error.strerror})") from None
        if done.returncode not in (0, *also_fine):
            said = shorten(mask((done.stderr or done.stdout).decode(errors="replace")), 200)
            raise CheckFailed(f"it exited with {done.returncode} ({said})")
        return done.stdout


class Analyser(Protocol):
    name: str

    def copy_name(self, file: FileChange) -> str | None:
        """The path of the file's copy, which must not pass for configuration. None skips it."""

    def analyse(self, run: Program, copies: list[str]) -> Iterable[Diagnostic]:
        """Its diagnostics, each under the path of a copy."""

    def files(self, subject: Subject) -> Iterable[FileChange]:
        return subject.readable

    def contents(self, version: Version) -> bytes:
        return version.data

    def new(
        self, file: FileChange, old: list[Diagnostic], new: list[Diagnostic]
    ) -> list[Diagnostic]:
        return introduced(file, old, new)


def run_analyser(analyser: Analyser, program: str, subject: Subject) -> Iterator[Finding]:
    files = [
        (f, name) for f in analyser.files(subject) if f.hunks and (name := analyser.copy_name(f))
    ]
    found: dict[str, list[Diagnostic]] = {}
    with tempfile.TemporaryDirectory(prefix="diffproof-") as scratch:
        folder, copies = Path(scratch).resolve(), []
        for number, (file, name) in enumerate(files):
            for side in (side for side in SIDES if file.version(side).data):
                copies.append(f"copies/{number}-{side}/{name}")
                (folder / copies[-1]).parent.mkdir(parents=True)
                (folder / copies[-1]).write_bytes(analyser.contents(file.version(side)))
        try:
            for each in analyser.analyse(Program(program, folder), copies) if copies else ():
                key = each.path.removeprefix(f"{folder}/").partition("copies/")[2].partition("/")[0]
                found.setdefault(key, []).append(each)
        except (ValueError, LookupError, TypeError, OSError) as error:
            raise CheckFailed(f"its output could not be read ({type(error).__name__})") from None

    for number, (file, _) in enumerate(files):
        old, new = found.get(f"{number}-old", []), found.get(f"{number}-new", [])
        for secret in {each.secret for each in old + new if each.secret}:
            file.old.hide(secret)
            file.new.hide(secret)
        yield from as_findings(file, analyser.new(file, old, new))
