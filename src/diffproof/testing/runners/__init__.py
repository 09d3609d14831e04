"""The test runners. To add one, write a file like `go.py` and add a line to `RUNNERS`."""

import posixpath
from fnmatch import fnmatch

from diffproof.domain.paths import is_dependency_file
from diffproof.testing.runners import (
    cargo,
    ctest,
    go,
    gradle,
    make,
    maven,
    node,
    phpunit,
    python,
    ruby,
)
from diffproof.testing.runners.base import TestRunner

RUNNERS: dict[str, TestRunner] = {
    "python": python.PythonRunner(),
    "node": node.NodeRunner(),
    "go": go.GoRunner(),
    "rust": cargo.CargoRunner(),
    "maven": maven.MavenRunner(),
    "gradle": gradle.GradleRunner(),
    "ruby": ruby.RubyRunner(),
    "php": phpunit.PHPUnitRunner(),
    "cmake": ctest.CTestRunner(),
    "make": make.MakeRunner(),
}
"""The keys are the names of the ecosystems. Checks run in this order."""


def list_programs() -> list[str]:
    """Return the programs that the runners need in the sandbox."""
    return [program for each in RUNNERS.values() for program in each.ecosystem.programs]


def find_runner_for_source(path: str) -> TestRunner | None:
    return next((each for each in RUNNERS.values() if each.ecosystem.is_source(path)), None)


def get_runner_ecosystem(name: str | None) -> str | None:
    """Return the ecosystem for a value of `RunResult.runner`, such as `pytest`."""
    return next((ecosystem for ecosystem, each in RUNNERS.items() if name in each.names), None)


def get_runner(name: str | None) -> TestRunner | None:
    """Return the runner for a value of `RunResult.runner`."""
    return RUNNERS.get(get_runner_ecosystem(name) or "")


def detect_ecosystem(path: str) -> str | None:
    """Return the ecosystem of a source file or a dependency file."""
    file = posixpath.basename(path)
    # Exact names go first, since `Cargo.toml` also matches Python's `*.toml`.
    for name, runner in RUNNERS.items():
        if runner.ecosystem.is_source(path) or file in runner.ecosystem.manifests:
            return name
    for name, runner in RUNNERS.items():
        globs = runner.ecosystem.dependency_files
        if any(fnmatch(file, glob) for glob in globs) and is_dependency_file(path):
            return name
    return None
