"""How many model calls the default topology makes, and how many of them wait for another.

Also what a push costs beside the first review, and what a review costs beside the released version,
which is read from this clone's history. That part needs a sandbox.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import claims
from benchmarks.measure import DIFFPROOF, isolated, report
from benchmarks.speed import module, one_finding_a_unit
from tests.support.prompt_cache import PromptCache
from tests.support.repo import Repo
from tests.support.server import Call, ModelServer

FILES_IN_A_UNIT = 12
QUIET_SECONDS = 3
RELEASED = "5475a86"
ROOT = Path(__file__).parents[1]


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


def unpack_released_source(folder: Path) -> Path:
    archive = subprocess.check_output(["git", "-C", str(ROOT), "archive", RELEASED, "src"])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "released", filter="data")
    return folder / "released" / "src"


def review_with(source: Path, repo: Repo, script: Callable[[Call], object]) -> dict[str, Any]:
    """Review with the diffproof in `source`, against a stand-in for Anthropic's API and cache."""
    with ModelServer() as model, tempfile.TemporaryDirectory() as home:
        model.script, model.cache = script, PromptCache()
        environment = isolated(
            Path(home),
            PYTHONPATH=str(source),
            PATH=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            DIFFPROOF_MODEL="anthropic:claude-sonnet-5-6",
            DIFFPROOF_ANALYSERS="none",
            ANTHROPIC_API_KEY="unused",
            ANTHROPIC_BASE_URL=model.origin,
        )
        review = [*DIFFPROOF, "review", "--format", "json", "-C", str(repo.path)]
        done = subprocess.run(review, env=environment, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stdout + done.stderr)
    result = json.loads(done.stdout)
    return result["usage"] | {
        "cached_tokens": sum(call.cached.read for call in model.calls),
        "patches": sum(f["fix"]["status"] == "tested" for f in result["findings"] if f["fix"]),
    }


def compare_with_released(folder: Path) -> bool:
    sources, met = (ROOT / "src", unpack_released_source(folder)), []
    before = {"shop.py": claims.BEFORE, "tests/test_shop.py": claims.TESTS, "conftest.py": ""}
    for name, edits, script, most_calls, patches in (
        ("four claims", claims.EDITS, claims.make_four_claims, 9, 3),
        ("a clean change", claims.EDITS[-1:], claims.find_nothing, 5, 0),
    ):
        repo = Repo(folder / str(patches)).change(before, {"shop.py": claims.apply_edits(*edits)})
        ours, theirs = (review_with(source, repo, script) for source in sources)
        beside = f"against {theirs['requests']} at {RELEASED}"
        met.append(report(f"calls for {name}", ours["requests"], most_calls, beside))
        met.append(report(f"tested patches short of {patches}", abs(patches - ours["patches"]), 0))
        for kind in ("input_tokens", "cached_tokens", "output_tokens", "cost_usd"):
            ratio = f"{ours[kind] / theirs[kind]:.2f}" if theirs[kind] else "no ratio"
            print(
                f"       {kind} / {RELEASED}'s: {ratio} ({ours[kind]:,} against {theirs[kind]:,})"
            )
    return all(met)


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        beside_released = compare_with_released(Path(scratch))
        one, eight = (waves_of(units, Path(scratch)) for units in (1, 8))
        pushes = {lines: tokens_of_a_push(lines, Path(scratch)) for lines in (3, 25, 200)}
    return all(
        [
            beside_released,
            report("calls for one unit", sum(one), 9, f"in waves of {one}"),
            report("calls in a row, one unit", len(one), 6),
            report("calls in a row, eight units", len(eight), 6, f"in waves of {eight}"),
            *(
                report(f"a push / the first review, {lines}-line files", b / a, 0.25, f"{b} tokens")
                for lines, (a, b) in pushes.items()
            ),
        ]
    )


if __name__ == "__main__":
    sys.exit(not main())
