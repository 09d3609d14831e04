"""The repository's own checks, and the command that would run one new test."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from shlex import quote

from diffproof.domain.paths import is_fixture
from diffproof.domain.policy import PREPARING_STEPS, Policy
from diffproof.git.tree import Tree
from diffproof.sandbox.cell import REPORT

_REPORTING = {
    "jest": f"--json --outputFile={REPORT}",
    "vitest": f"--reporter=default --reporter=json --outputFile.json={REPORT}",
}
_ENDS_IN_A_RUNNER = re.compile(r"(?:^|\s)(jest|vitest)(?:\s[^&|;]*)?$")
_PYTEST_FILES = ("test_*.py", "*_test.py", "conftest.py", "pytest.ini")
_ESLINT_FILES = ("eslint.config.*", ".eslintrc*")
_ABOUT_STYLE = re.compile(r"lint|format|fmt|style|prettier|ruff|black|flake8", re.IGNORECASE)
_MOST_PACKAGES_FIRST = 20


@dataclass(frozen=True)
class Check:
    name: str
    command: str
    reporting: str = ""
    ecosystem: str | None = None

    @property
    def is_about_style(self) -> bool:
        return bool(_ABOUT_STYLE.search(self.name))


def checks_of(policy: Policy, tree: Tree, changed: Collection[str]) -> list[Check]:
    """The policy's, else those that the tree's files suggest."""
    named = [Check(n, line) for n, line in policy.checks.items() if n not in PREPARING_STEPS]
    found = named or list(_detected(tree, changed))
    return found or [Check("build", "true")] * bool(policy.build)


def _detected(tree: Tree, changed: Collection[str]) -> Iterator[Check]:
    paths = tree.entries
    names = {posixpath.basename(path) for path in paths if not is_fixture(path)}
    if any(fnmatch(name, pattern) for name in names for pattern in _PYTEST_FILES):
        yield Check("pytest", "python3 -m pytest -q", ecosystem="python")
    script = _test_script(tree, "")
    if script and "no test specified" not in script:
        runner = _ENDS_IN_A_RUNNER.search(script)
        yield Check("npm test", "npm test", f"-- {_REPORTING[runner[1]]}" if runner else "", "node")
    if "tsconfig.json" in paths:
        yield Check("tsc", "tsc --noEmit", "--pretty false", "node")
    if any(
        fnmatch(path, pattern) for path in paths if "/" not in path for pattern in _ESLINT_FILES
    ):
        yield Check("eslint", "eslint .", ecosystem="node")
    if "go.mod" in paths and any(name.endswith("_test.go") for name in names):
        # Go runs packages in the order in which they are named.
        folders = {posixpath.dirname(p) for p in changed if p.endswith(".go") and p in paths}
        first = sorted(f for f in folders if not _nearest(tree, f, "go.mod") and _is_built(f))
        packages = [quote(f"./{folder}") for folder in first[:_MOST_PACKAGES_FIRST]]
        yield Check("go test", f"go test {' '.join([*packages, './...'])}", ecosystem="go")
    if "Cargo.toml" in paths:
        yield Check("cargo test", "cargo test --no-fail-fast", ecosystem="rust")


def _is_built(folder: str) -> bool:
    return not re.search(r"(?:^|/)(?:[._]|(?:testdata|vendor)(?:/|$))", folder)


def ecosystem_of(path: str) -> str | None:
    """That of a test file, if a proof can be written in its language."""
    suffix = posixpath.splitext(path)[1]
    is_a_script = re.fullmatch(r"\.[cm]?[jt]sx?", suffix)
    return "node" if is_a_script else {".py": "python", ".go": "go"}.get(suffix)


def check_for_a_test(tree: Tree, path: str, code: str = "") -> Check:
    """The check that runs the test in this new file, and no other."""
    folder, ecosystem = posixpath.dirname(path), ecosystem_of(path)
    marker = {"python": "pyproject.toml", "go": "go.mod"}.get(ecosystem or "", "package.json")
    project = _nearest(tree, folder, marker)
    inside, reporting = posixpath.relpath(path, project or "."), ""
    if ecosystem == "python":
        line = f"python3 -m pytest -q {quote(inside)}"
    elif ecosystem == "go":
        tests = "|".join(re.findall(r"(?m)^func (Test\w*)\(", code))
        line = f"go test -run {quote(f'^({tests})$')} {quote('./' + posixpath.dirname(inside))}"
    elif runner := script_runner(tree, folder):
        line = f"npx {runner}{' run' * (runner == 'vitest')} {quote(inside)}"
        reporting = _REPORTING[runner]
    else:
        uses_tsx = any(
            "tsx" in _manifest(tree, f).get("devDependencies", ()) for f in (project, "")
        )
        line = f"node {'--import tsx ' * uses_tsx}--test --test-reporter=tap {quote(inside)}"
    return Check(path, f"cd {quote(project)} && {line}" if project else line, reporting, ecosystem)


def script_runner(tree: Tree, folder: str) -> str | None:
    """Jest or Vitest, if the package uses either."""
    script = _test_script(tree, _nearest(tree, folder, "package.json")) or _test_script(tree, "")
    return next((name for name in ("vitest", "jest") if name in script), None)


def _nearest(tree: Tree, folder: str, name: str) -> str:
    while folder and f"{folder}/{name}" not in tree.entries:
        folder = posixpath.dirname(folder)
    return folder


def _test_script(tree: Tree, folder: str) -> str:
    return str(_manifest(tree, folder).get("scripts", {}).get("test", ""))


def _manifest(tree: Tree, folder: str) -> dict[str, dict[str, object]]:
    with suppress(ValueError, AttributeError, RecursionError):
        if version := tree.read(posixpath.join(folder, "package.json")):
            return {k: v for k, v in json.loads(version.text).items() if isinstance(v, dict)}
    return {}
