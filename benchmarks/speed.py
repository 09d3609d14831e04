"""Start-up, memory and scaling of `diffproof review`, with a model that answers at once."""

import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import DIFFPROOF, isolated, ratio, report, run, side_by_side
from tests.support.repo import Repo
from tests.support.server import ModelServer, claim, findings

STACK = """
import alembic.command, langgraph.graph, pydantic_ai, pydantic_ai.models.openai
import rich.console, sqlalchemy, tree_sitter, typer
"""
TUNED_STACK = f"import gc; gc.disable(){STACK}gc.freeze()"
HEAVY = {"pydantic_ai", "openai", "anthropic", "langgraph", "tree_sitter", "sqlalchemy", "alembic"}


def module(number: int, operator: str) -> str:
    return "".join(
        f"def step_{number}_{n}(total, rate):\n    scaled = total * rate\n"
        f"    return scaled {operator if n % 10 == 0 else '+'} {n}\n\n\n"
        for n in range(40)
    )


def changed_repository(folder: Path, files: int) -> Path:
    """Files of 200 lines, with four lines changed in each."""
    before, after = (
        {f"package_{n // 20}/module_{n}.py": module(n, operator) for n in range(files)}
        for operator in "+-"
    )
    return Repo(folder / str(files)).change(before, after).path


def one_finding_a_unit(call):
    if call.role != "correctness":
        return None
    path = call.paths[0]
    fix = "return scaled + 0"
    return findings(
        claim(path, "return scaled - 0", title=path, severity="medium", suggested_fix=fix)
    )


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch, ModelServer() as model:
        folder = Path(scratch)
        model.script = one_finding_a_unit
        environment = isolated(
            folder,
            DIFFPROOF_MODEL="instant",
            DIFFPROOF_BASE_URL=model.url,
            DIFFPROOF_MAX_TOKENS="100000000",
        )

        def review(files: int):
            path = changed_repository(folder, files)
            return partial(run, [*DIFFPROOF, "review", "--fresh", "-C", str(path)], environment)

        traced = [sys.executable, "-X", "importtime", *DIFFPROOF[1:], "--help"]
        imports = subprocess.run(traced, capture_output=True, text=True, check=True).stderr
        heavy = HEAVY & set(re.findall(r"\| +(\w+)", imports))
        one, bare, tuned = side_by_side(
            review(1),
            partial(run, [sys.executable, "-c", STACK], environment),
            partial(run, [sys.executable, "-c", TUNED_STACK], environment),
        )
        tens, hundreds, thousands = side_by_side(review(50), review(500), review(5000), rounds=1)
    # diffproof tunes the garbage collector, which flatters it beside a plain import.
    stricter = one.seconds / tuned.seconds
    print(f"       one-file review / an import with the collector off: {stricter:.2f}")
    return all(
        [
            report("heavy libraries imported by --help", len(heavy), 0),
            ratio("one-file review / bare import", one, bare, 1.3),
            report("one-file review, MB", one.megabytes, 250),
            ratio("500 files / 50 files", hundreds, tens, 12),
            ratio("5,000 files / 500 files", thousands, hundreds, 12),
        ]
    )


if __name__ == "__main__":
    sys.exit(not main())
