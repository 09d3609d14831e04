"""The interface of a sandbox engine, with the specification and the result of one run."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal, Protocol

from diffproof.domain.errors import DiffproofError
from diffproof.domain.settings import Settings

INPUT = "/diffproof/in"
HOME = "/diffproof/home"
REPORT = f"{HOME}/.report"
"""Whatever a command writes to this file is returned with its output."""
REPORTS = f"{HOME}/.reports"
"""So is each file that it writes in this folder."""
PROXY_VARIABLES = [
    *"http_proxy https_proxy ftp_proxy all_proxy no_proxy".split(),
    *"HTTP_PROXY HTTPS_PROXY FTP_PROXY ALL_PROXY NO_PROXY".split(),
]


class SandboxFailed(DiffproofError):
    """A command was never started or its engine failed, so nothing is known about it."""


@dataclass(frozen=True)
class Mount:
    """`scratch` is an empty folder in memory, and `link` a symbolic link to `source`.

    `overlay` is like `read`, and also shows what is in the folder `addition`.
    """

    kind: Literal["read", "write", "scratch", "link", "overlay"]
    target: str
    source: str = ""
    addition: str = ""

    @classmethod
    def of(cls, path: Path | str) -> "Mount":
        """Mount a host path read-only, at the same path in the sandbox."""
        return cls("read", str(path), str(path))

    def holds(self, path: str) -> bool:
        # Every mount is compared with every other, and pathlib is too slow for that.
        return f"{path}/".startswith(f"{self.target.rstrip('/')}/")


@dataclass(frozen=True)
class RunSpec:
    name: str
    mounts: tuple[Mount, ...]
    """A mount comes before the mounts inside it."""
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
    reports: dict[str, bytes]
    """The reports that the command wrote, by their absolute paths."""
    milliseconds: int
    stop: Stop | None = None

    @property
    def report(self) -> bytes:
        return self.reports.get(REPORT, b"")

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.stop


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def mounts_host_tools(self) -> bool: ...

    def read_image_id(self) -> str:
        """Return what identifies the contents of the engine's image, if it has one."""

    def ignores_limits(self, probe_output: str) -> bool:
        """Tell whether runs would lack the limits on memory and processes, after a trial run."""

    def build_arguments(self, spec: RunSpec, script: str) -> list[str]:
        """Return the command line that runs a shell script in the sandbox."""

    def build_environment(self) -> dict[str, str]:
        """Return the variables for the engine's own program. None of them reaches the script."""

    def find_exceeded_limit(self, spec: RunSpec, pid: int) -> Stop | None:
        """Return the limit that the run has exceeded, of those that the engine cannot enforce."""

    def end(self, spec: RunSpec, pid: int) -> None:
        """Kill the run's remaining processes, and wait until they are gone."""
