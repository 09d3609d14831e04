"""What the sandbox adds to each run, in a small repository and in a large one."""

import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.support.repo import Repo
from tests.support.sandboxed import Sandboxed

TEST = "import json\ndef test_it(): assert json.loads('1') == 1\n"
PYTEST = (
    f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q -p no:cacheprovider test_it.py"
)


def median(work: Callable[[], object]) -> float:
    times = []
    for _ in range(8):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def measure(name: str, repo: Repo) -> None:
    run = Sandboxed(repo.commit({"test_it.py": TEST}), {"test": sys.executable})
    if not (outcome := run(PYTEST)).passed:
        sys.exit(outcome.output)
    empty, inside = median(lambda: run("true")), median(lambda: run(PYTEST))
    outside = median(
        lambda: subprocess.run(PYTEST, shell=True, cwd=repo.path, check=True, capture_output=True)
    )
    print(
        f"{name}: an empty run takes {empty * 1000:.0f} ms; one pytest test takes "
        f"{inside / outside:.2f} times as long as outside ({inside:.2f} s against {outside:.2f} s)"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DIFFPROOF_HOME", f"{folder}/state")
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
        measure("one file", Repo(Path(folder, "small")))
        large = Repo(Path(folder, "large"))
        unwanted = shutil.ignore_patterns("site-packages", "__pycache__", "*.so", "*.a")
        shutil.copytree(sysconfig.get_path("stdlib"), large.path / "lib", ignore=unwanted)
        files = [each for each in (large.path / "lib").rglob("*") if each.is_file()]
        megabytes = sum(each.stat().st_size for each in files) / 2**20
        measure(f"{len(files):,} files, {megabytes:.0f} MB", large)


if __name__ == "__main__":
    main()
