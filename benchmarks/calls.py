"""How many model calls the default topology makes, and how many of them wait for another.

Also what a push costs beside the first review.
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from benchmarks.measure import DIFFPROOF, isolated, report
from benchmarks.speed import module, one_finding_a_unit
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


def tokens_of_a_push(lines: int, folder: Path) -> tuple[int, int]:
    """The first review of twenty new files, and the next after one of them changes."""
    repo = Repo(folder / f"push-{lines}").commit({"README.md": "Steps."}).branch()
    files = {f"m{n}.py": "".join(module(n, "-").splitlines(True)[:lines]) for n in range(20)}
    with ModelServer() as model:
        model.script = one_finding_a_unit
        environment = isolated(folder, DIFFPROOF_MODEL="instant", DIFFPROOF_BASE_URL=model.url)

        def push(files: dict[str, str]) -> int:
            repo.commit(files)
            review = [*DIFFPROOF, "review", "--format", "json", "-C", str(repo.path)]
            done = subprocess.run(review, env=environment, capture_output=True, check=True)
            usage = json.loads(done.stdout)["usage"]
            return usage["input_tokens"] + usage["output_tokens"]

        return push(files), push({"m3.py": files["m3.py"].replace("* rate", "/ rate")})


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        one, eight = (waves_of(units, Path(scratch)) for units in (1, 8))
        pushes = {lines: tokens_of_a_push(lines, Path(scratch)) for lines in (3, 25, 200)}
    return all(
        [
            report("calls for one unit", sum(one), 9, f"in waves of {one}"),
            report("calls in a row, one unit", len(one), 4),
            report("calls in a row, eight units", len(eight), 4, f"in waves of {eight}"),
            *(
                report(f"a push / the first review, {lines}-line files", b / a, 0.25, f"{b} tokens")
                for lines, (a, b) in pushes.items()
            ),
        ]
    )


if __name__ == "__main__":
    sys.exit(not main())
