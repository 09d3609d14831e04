"""How many model calls the default topology makes, and how many of them wait for another."""

import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from benchmarks.measure import DIFFPROOF, isolated, report
from benchmarks.speed import one_finding_a_unit
from tests.support.repo import Repo
from tests.support.server import Call, ModelServer

FILES_IN_A_UNIT = 12
QUIET_SECONDS = 3


class Waves:
    """A model that holds every call until no more arrive, and then answers them together.

    So the number of waves is the longest chain of calls, whatever the machine's speed.
    """

    def __init__(self) -> None:
        self.sizes: list[int] = []
        self._waiting, self._last = 0, 0.0
        self._changed = threading.Condition()

    def __call__(self, call: Call) -> object:
        with self._changed:
            wave, self._last = len(self.sizes), time.monotonic()
            self._waiting += 1
            while len(self.sizes) == wave:
                if time.monotonic() - self._last < QUIET_SECONDS:
                    self._changed.wait(0.1)
                else:
                    self.sizes.append(self._waiting)
                    self._waiting = 0
        return one_finding_a_unit(call)


def waves_of(units: int, folder: Path) -> list[int]:
    files = {
        f"package_{unit}/module_{n}.py": f"def step_{unit}_{n}(scaled):\n    return scaled - 0\n"
        for unit in range(units)
        for n in range(FILES_IN_A_UNIT)
    }
    repo = Repo(folder / str(units)).change({"REVIEW.md": "Name things plainly."}, files)
    with ModelServer() as model:
        model.script = waves = Waves()
        environment = isolated(folder, DIFFPROOF_MODEL="waves", DIFFPROOF_BASE_URL=model.url)
        review = [*DIFFPROOF, "review", "-C", str(repo.path)]
        subprocess.run(review, env=environment, capture_output=True, check=True)
    return waves.sizes


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        one, eight = (waves_of(units, Path(scratch)) for units in (1, 8))
    return all(
        [
            report("calls for one unit", sum(one), 9, f"in waves of {one}"),
            report("calls in a row, one unit", len(one), 4),
            report("calls in a row, eight units", len(eight), 4, f"in waves of {eight}"),
        ]
    )


if __name__ == "__main__":
    sys.exit(not main())
