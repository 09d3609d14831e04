"""One run as an engine sees it: what is mounted, what is allowed, and what came of it."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import Literal, Protocol

from diffproof.domain.errors import DiffproofError
from diffproof.domain.settings import Settings

INPUT = "/diffproof/in"
HOME = "/diffproof/home"
REPORT = f"{HOME}/.report"
"""What a command writes to this file comes back with its output."""


class SandboxFailed(DiffproofError):
    """A command was never started, so nothing is known about it."""


@dataclass(frozen=True)
class Mount:
    """`scratch` is an empty folder in memory, and `link` a symbolic link to `source`."""

    kind: Literal["read", "write", "scratch", "link"]
    target: str
    source: str = ""

    @classmethod
    def of(cls, path: Path | str) -> "Mount":
        """A host path, read-only, at its own place."""
        return cls("read", str(path), str(path))

    def holds(self, path: str) -> bool:
        return PurePosixPath(path).is_relative_to(self.target)


@dataclass(frozen=True)
class RunSpec:
    name: str
    mounts: tuple[Mount, ...]
    """Those further out come first."""
    network: bool
    settings: Settings


class Stop(StrEnum):
    TIME = "it ran out of time"
    MEMORY = "it used too much memory"
    PROCESSES = "it started too many processes"
    OUTPUT = "it wrote too much output"


@dataclass(frozen=True)
class SandboxResult:
    exit_code: int
    output: str
    report: bytes
    milliseconds: int
    stop: Stop | None = None

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.stop


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def lends_the_hosts_tools(self) -> bool: ...

    def arguments(self, cell: RunSpec, script: str) -> list[str]:
        """The command that runs a shell script in the cell."""

    def environment(self) -> dict[str, str]:
        """What the engine's own program needs. None of it reaches the script."""

    def excess(self, cell: RunSpec, pid: int) -> Stop | None:
        """The limit that the run has passed, among those that the engine does not enforce."""

    def end(self, cell: RunSpec, pid: int) -> None:
        """Kill all of a run that is still going, and wait until it is gone."""
