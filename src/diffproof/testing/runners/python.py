"""The commands that test a Python project."""

import posixpath
from collections.abc import Iterator
from fnmatch import fnmatch
from shlex import join

from diffproof.testing.check import Check
from diffproof.testing.project import Project

_PYTEST = ("python3", "-m", "pytest", "-q")
_PYTEST_FILES = ("test_*.py", "*_test.py", "conftest.py", "pytest.ini")
_SETTINGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
MAX_FILES_READ = 50
MAX_FOLDERS = 8


def detect_checks(project: Project) -> Iterator[Check]:
    # A conftest.py above the projects is loaded only by a pytest that starts there.
    if not any(each.has("conftest.py") for each in project.outer):
        apart = [] if project.has("conftest.py") else project.inner
        ignored = [
            f"--ignore={project.inside(e.folder)}" for e in apart if _named(e, *_PYTEST_FILES)
        ]
        own = _named(project, *_PYTEST_FILES)
        if own and not (ignored and own == ["pytest.ini"]):
            fallback = _unittest(project, "test_*.py") or _unittest(project, "*_test.py")
            yield Check("pytest", join([*_PYTEST, *ignored]), fallback=fallback)
    # pytest passes over a file of this name, which Django gives each app, unless it is told of it.
    if (line := _unittest(project, "tests.py")) and "tests.py" not in project.text(*_SETTINGS):
        yield Check("unittest", line)


def build_single_test_check(project: Project, path: str) -> Check:
    folder, name = posixpath.split(inside := project.inside(path))
    if "[" in folder:  # pytest takes a bracket in an argument for the start of a test's parameters.
        line, fallback = join([*_PYTEST, name]), _discover(".", name)
        return Check("pytest", line, fallback=fallback).within(posixpath.dirname(path))
    fallback = _discover(folder or ".", name, _top(project, folder))
    return Check("pytest", join([*_PYTEST, inside]), fallback=fallback).within(project.folder)


def needs_pytest(project: Project) -> bool:
    tests = _named(project, *_PYTEST_FILES)
    return bool(tests) and "TestCase" not in project.text(*tests[:MAX_FILES_READ])


def _named(project: Project, *patterns: str) -> list[str]:
    return [p for p in project.files if any(fnmatch(posixpath.basename(p), n) for n in patterns)]


def _unittest(project: Project, pattern: str) -> str:
    """Nothing, if the files of that name are not written for it."""
    files = _named(project, pattern)
    if "TestCase" not in project.text(*files[:MAX_FILES_READ]):
        return ""
    tops = sorted({_top(project, posixpath.dirname(path)) for path in files})
    return "; ".join(_discover(top, pattern) for top in tops[:MAX_FOLDERS])


def _top(project: Project, folder: str) -> str:
    """Where discovery must start, as it goes down only into packages."""
    while folder and project.has(f"{folder}/__init__.py"):
        folder = posixpath.dirname(folder)
    return folder or "."


def _discover(start: str, pattern: str, top: str | None = None) -> str:
    options = [] if start == "." else ["-s", start]
    if top not in (None, start):
        options += ["-t", str(top)]
    return join(["python3", "-m", "unittest", "discover", *options, "-p", pattern])
