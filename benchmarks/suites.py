"""What running a project's tests costs in a review, beside running them by hand.

Every round edits another function, as a new push would. Both sides start warm: the developer has
run the tests before, and diffproof has reviewed an earlier change to the same base.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import DIFFPROOF, isolated, report
from tests.support.lean_python import create_lean_python
from tests.support.repo import Repo

ROUNDS = 3
SIZES = {"small": 10, "large": 200}
"""The number of functions, each with a test that computes for about 25 ms."""
LIMITS = {"pass": 1.5, "fail": 3}


@dataclass(frozen=True)
class Language:
    name: str
    command: str
    files: dict[str, str]
    source: str
    test: str
    render: Callable[[str, str], dict[str, str]]
    """Given the functions and the tests, returns their files."""


LANGUAGES = (
    Language(
        "pytest",
        "python3 -m pytest -q",
        {"pyproject.toml": '[project]\nname = "sums"\nversion = "1"\n'},
        "def sum_{n}(limit):\n    return sum(each % 7 for each in range(limit)) + {extra}\n\n\n",
        "def test_{n}():\n    assert sums.sum_{n}(700_000) == 2_100_000\n\n\n",
        lambda code, tests: {"sums.py": code, "test_sums.py": f"import sums\n\n\n{tests}"},
    ),
    Language(
        "Go",
        "go test ./...",
        {"go.mod": "module sums\n\ngo 1.19\n"},
        "func Sum{n}(limit int) int {{\n\ttotal := {extra}\n"
        "\tfor each := 0; each < limit; each++ {{\n\t\ttotal += each % 7\n\t}}\n"
        "\treturn total\n}}\n\n",
        "func Test{n}(t *testing.T) {{\n"
        "\tif Sum{n}(28000000) != 84000000 {{\n\t\tt.Fail()\n\t}}\n}}\n\n",
        lambda code, tests: {
            "sums.go": f"package sums\n\n{code}",
            "sums_test.go": f'package sums\n\nimport "testing"\n\n{tests}',
        },
    ),
    Language(
        "Cargo",
        "cargo test --offline",
        {"Cargo.toml": '[package]\nname = "sums"\nversion = "1.0.0"\nedition = "2021"\n'},
        "pub fn sum_{n}(limit: u64) -> u64 {{\n"
        "    (0..limit).map(|each| each % 7).sum::<u64>() + {extra}\n}}\n\n",
        "#[test]\nfn test_{n}() {{\n    assert_eq!(sums::sum_{n}(1_400_000), 4_200_000);\n}}\n\n",
        lambda code, tests: {"src/lib.rs": code, "tests/sums.rs": tests},
    ),
)


def write_project(language: Language, size: int, edited: int = -1, extra: str = "") -> dict:
    code = (language.source.format(n=n, extra=extra if n == edited else "0") for n in range(size))
    tests = (language.test.format(n=n) for n in range(size))
    ignored = {".gitignore": "target\nCargo.lock\n__pycache__\n"}
    return language.files | ignored | language.render("".join(code), "".join(tests))


def time_command(command: list[str], repo: Repo, environment: dict[str, str]) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(command, cwd=repo.path, env=environment, capture_output=True, check=False)
    return time.perf_counter() - started, done.stdout.decode()


def measure(language: Language, size: str, folder: Path) -> bool:
    environment = isolated(folder, DIFFPROOF_ANALYSERS="none")
    environment["RUSTUP_HOME"] = str(Path.home() / ".rustup")
    create_lean_python(folder / "python")
    environment["PATH"] = f"{folder}/python/bin:{environment['PATH']}"
    repo = Repo(folder / "project").commit(write_project(language, SIZES[size]))
    review = [*DIFFPROOF, "review", "--no-model", "--format", "json"]
    functions, met = iter(range(SIZES[size])), True
    # The harmless edit must alter the compiled code, or Go would reuse its last result by hand.
    for outcome, extra in (("pass", "(limit >> 40)"), ("fail", "1")):
        samples = []
        for _ in range(ROUNDS + 1):
            repo.write(write_project(language, SIZES[size], next(functions), extra))
            by_hand, _ = time_command(language.command.split(), repo, environment)
            start_up, _ = time_command([*review, "--no-run"], repo, environment)
            whole, printed = time_command(review, repo, environment)
            [check] = json.loads(printed)["checks"]
            if check["status"] != f"{outcome}ed":
                sys.exit(f"{language.name}: {check}")
            samples.append((whole - start_up, by_hand))
        ours, theirs = map(statistics.median, zip(*samples[1:], strict=True))
        detail = f"{ours:.2f} s against {theirs:.2f} s; the first review took {samples[0][0]:.2f} s"
        name = f"{language.name}, {size}, when tests {outcome}"
        met &= report(name, ours / theirs, LIMITS[outcome], detail)
    return met


def main() -> None:
    results = []
    for language in LANGUAGES:
        for size in SIZES if language.name in sys.argv[1:] or not sys.argv[1:] else ():
            with tempfile.TemporaryDirectory() as folder:
                Path(folder).chmod(0o755)
                results.append(measure(language, size, Path(folder)))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
