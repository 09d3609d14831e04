"""The start-up of the commands that people wait for most: the commit hook and the MCP server."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import DIFFPROOF, isolated, report, run, side_by_side
from tests.support.repo import Repo


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        repo = Repo(Path(scratch, "repo")).change({"a.py": "x = 1\n"}, {"a.py": "x = 2\n"})
        environment, here = isolated(Path(scratch)), ["-C", str(repo.path)]
        commands = [
            [*DIFFPROOF, "review", "--no-model", *here],
            [*DIFFPROOF, "policy", "show", *here],
            [*DIFFPROOF, "mcp"],  # It exits as soon as it is ready, since its input is empty.
        ]
        samples = side_by_side(*(partial(run, each, environment) for each in commands), rounds=9)
    review, policy, mcp = (sample.cpu_seconds for sample in samples)
    print(f"       diffproof mcp / policy show, CPU time: {mcp / policy:.2f} ({mcp:.2f} s)")
    detail = f"{review:.2f} s against {policy:.2f} s"
    return report("review --no-model / policy show, CPU time", review / policy, 2, detail)


if __name__ == "__main__":
    sys.exit(not main())
