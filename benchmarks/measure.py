"""Timing whole processes, and printing a figure beside its target."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

DIFFPROOF = [sys.executable, "-m", "diffproof"]
_KILOBYTE = 1024 if sys.platform == "darwin" else 1


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float
    """The peak of its largest process."""
    cores: float

    @property
    def cpu_seconds(self) -> float:
        return self.seconds * self.cores


def isolated(home: Path, **variables: str) -> dict[str, str]:
    """An environment with none of the user's settings or keys, and bytecode cached as usual."""
    kept = {name: os.environ[name] for name in ("PATH", "LANG", "PYTHONPATH") if name in os.environ}
    return kept | {"HOME": str(home), "DIFFPROOF_HOME": str(home / "state")} | variables


def run(command: list[str], environment: dict[str, str], exit_code: int = 0) -> Sample:
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, env=environment, stdin=quiet, stdout=quiet, stderr=quiet
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if (code := os.waitstatus_to_exitcode(status)) != exit_code:
        sys.exit(f"{' '.join(command)} exited with {code}")
    seconds = time.perf_counter() - started
    busy = usage.ru_utime + usage.ru_stime
    return Sample(seconds, usage.ru_maxrss / _KILOBYTE / 1024, busy / seconds)


def side_by_side(*subjects: Callable[[], Sample], rounds: int = 5) -> list[Sample]:
    """Each one's median time and peak memory, taken in turns after one round to warm up."""
    samples = [[subject() for subject in subjects] for _ in range(rounds + 1)][1:]
    return [
        Sample(
            statistics.median(sample.seconds for sample in each),
            max(sample.megabytes for sample in each),
            statistics.median(sample.cores for sample in each),
        )
        for each in zip(*samples, strict=True)
    ]


def report(name: str, value: float, limit: float, detail: str = "") -> bool:
    met = value <= limit
    print(f"{'met   ' if met else 'MISSED'} {name}: {value:.2f} (at most {limit:g}) {detail}")
    return met


def ratio(name: str, ours: Sample, theirs: Sample, limit: float) -> bool:
    detail = f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s"
    return report(name, ours.seconds / theirs.seconds, limit, detail)
