"""The ecosystems that are known, and the folders in which a tree's projects stand."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property

from diffproof.domain.paths import is_dependency_file, is_fixture, is_test


@dataclass(frozen=True)
class _Ecosystem:
    sources: str
    manifests: str
    """Each marks a project's folder."""
    other_files: str
    """The rest of those that say what to install."""
    runners: str


_ECOSYSTEMS = {
    "node": _Ecosystem(
        r"\.[cm]?[jt]sx?",
        "package.json",
        "package*.json npm-shrinkwrap.json yarn.lock pnpm-* bun.lock* deno.lock",
        "node",
    ),
    "go": _Ecosystem(r"\.go", "go.mod", "go.*", "go"),
    "rust": _Ecosystem(r"\.rs", "Cargo.toml", "Cargo.*", "cargo"),
    "python": _Ecosystem(
        r"\.py",
        "pyproject.toml setup.py setup.cfg requirements.txt Pipfile",
        "*.txt *.in *.toml Pipfile* poetry.lock uv.lock pdm.lock environment.yml",
        "pytest unittest",
    ),
}
MAX_FOLDERS = 500


def detect_ecosystem(path: str) -> str | None:
    """That of a dependency file, or of source code."""
    name, suffix = posixpath.basename(path), posixpath.splitext(path)[1]
    for ecosystem, known in _ECOSYSTEMS.items():
        globs = f"{known.manifests} {known.other_files}".split()
        if re.fullmatch(known.sources, suffix) or (
            any(fnmatch(name, glob) for glob in globs) and is_dependency_file(path)
        ):
            return ecosystem
    return None


def get_runner_ecosystem(runner: str | None) -> str | None:
    return next((name for name, e in _ECOSYSTEMS.items() if runner in e.runners.split()), None)


def is_within(path: str, folder: str) -> bool:
    """The tree's root is the folder with no name."""
    return not folder or f"{path}/".startswith(f"{folder}/")


@dataclass(frozen=True)
class Projects:
    paths: Collection[str]

    @cached_property
    def _dependency_files(self) -> list[str]:
        return sorted(filter(is_dependency_file, self.paths))

    @property
    def places(self) -> list[str]:
        """Every folder in which dependencies of any kind may be installed."""
        return sorted({"", *map(posixpath.dirname, self._dependency_files)})[:MAX_FOLDERS]

    @cached_property
    def manifests(self) -> dict[str, dict[str, list[str]]]:
        """By ecosystem, and then by the project's folder."""
        found: dict[str, dict[str, list[str]]] = {name: {} for name in _ECOSYSTEMS}
        for path in self._dependency_files:
            ecosystem = detect_ecosystem(path)
            if ecosystem and self._marks_a_project(path, ecosystem):
                found[ecosystem].setdefault(posixpath.dirname(path), []).append(path)
        return found

    def folders(self, ecosystem: str) -> list[str]:
        """The root is always one, as code needs no manifest."""
        return sorted({"", *self.manifests[ecosystem]})[:MAX_FOLDERS]

    def around(self, path: str, ecosystem: str) -> str:
        """The folder of the innermost project that a file or a folder belongs to."""
        while path and path not in self.manifests[ecosystem]:
            path = posixpath.dirname(path)
        return path

    def _marks_a_project(self, path: str, ecosystem: str) -> bool:
        folder, name = posixpath.split(path)
        if name not in _ECOSYSTEMS[ecosystem].manifests.split() or is_fixture(path):
            return False
        # A package may have a module named setup.py, and tests a list of their own requirements.
        is_a_part = is_test(path) or f"{folder}/__init__.py" in self.paths
        return not (ecosystem == "python" and is_a_part)
