"""The runner for Python: pytest, or unittest where pytest is not installed.

Both report their outcomes through the plugins in `testing/probe/`.
"""

import ast
import json
import posixpath
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from fnmatch import fnmatch
from shlex import join
from typing import Any

from diffproof.domain.paths import is_illustration, is_test
from diffproof.sandbox.run_spec import INPUT, REPORT
from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun, Report, build_failure
from diffproof.testing.probe import PROBE_PACKAGE
from diffproof.testing.project import Ecosystem, Project, Projects
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners.base import ProofConventions, ProvingRunner

_DEPENDENCY_FILES = "*.txt *.in *.toml Pipfile* poetry.lock uv.lock pdm.lock environment.yml"
_NO_TESTS_EXIT_CODE = 5
_PYTEST = ("python3", "-m", "pytest", "-q")
_PYTEST_FILES = ("test_*.py", "*_test.py", "conftest.py", "pytest.ini")
_SETTINGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
_INSTALLABLE = ("pyproject.toml", "setup.py", "setup.cfg")
MAX_FILES_READ = 50
MAX_FOLDERS = 8


class PythonRunner(ProvingRunner):
    ecosystem = Ecosystem(
        sources=r"\.py",
        manifests=("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"),
        dependency_files=_DEPENDENCY_FILES.split(),
        test_settings=("pyproject.toml", "setup.cfg", "conftest.py"),
        programs=("python", "python3", "pytest", "uv", "poetry", "tox", "ruff", "mypy"),
        # A package may have a module named setup.py, and tests may list their own requirements.
        is_false_manifest=lambda path, paths: (
            is_test(path) or f"{posixpath.dirname(path)}/__init__.py" in paths
        ),
    )
    names = ("pytest", "unittest")
    conventions = ProofConventions(
        label="pytest",
        file_names=r"test_.*\.py|.*_test\.py",
        example_names=("test_x.py",),
        assertions=r"raises|\.fail\(",
        file_reads="open|read_text|read_bytes",
        reflection=r"\bgetsource(?:lines|file)?\b|\b__code__\b|\b(?:dis|linecache)\.\w+\(",
        module_paths=r"\w\.__file__",
        fallback_hint="there is no pytest, so write a unittest.TestCase",
    )

    def detect_checks(self, project: Project) -> Iterator[Check]:
        # A conftest.py above the projects is loaded only by a pytest that starts there.
        if not any(each.has("conftest.py") for each in project.outer):
            separate = [] if project.has("conftest.py") else project.inner
            with_tests = (each for each in separate if _find_files(each, *_PYTEST_FILES))
            ignored = [f"--ignore={project.inside(each.folder)}" for each in with_tests]
            own = _find_files(project, *_PYTEST_FILES)
            if own and not (ignored and own == ["pytest.ini"]):
                fallback = _build_unittest_command(project, "test_*.py")
                fallback = fallback or _build_unittest_command(project, "*_test.py")
                yield Check("pytest", join([*_PYTEST, *ignored]), fallback=fallback)
        # Django gives each app a tests.py, which pytest skips unless its settings name it.
        line = _build_unittest_command(project, "tests.py")
        if line and "tests.py" not in project.text(*_SETTINGS):
            yield Check("unittest", line)

    def read_report(self, report: Report, run: ParsedRun) -> bool:
        if is_ours := report.path == REPORT and report.data.startswith(b"["):
            _read_events(report.data, run)
        return is_ours

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        return replace(command, only=tests) if name == "pytest" else None

    def build_environment(self, projects: Projects, folder: str, root: str) -> dict[str, str]:
        roots = (f"{root}/{each}".rstrip("/") for each in find_import_roots(projects, folder))
        return {
            "PYTEST_PLUGINS": f"{PROBE_PACKAGE}.for_pytest",
            "PYTHONPATH": ":".join([INPUT, *roots]),
        }

    def tolerate_missing_imports(self, source: bytes) -> bytes | None:
        try:
            module = ast.parse(source)
        except (SyntaxError, ValueError, RecursionError):
            return None
        module.body = [each for statement in module.body for each in _guard_imports(statement)]
        return ast.unparse(module).encode()

    def build_version_check(self, project: Project) -> Check:
        fallback = "" if _needs_pytest(project) else "python3 -m unittest --help"
        return Check("python", "python3 -m pytest --version", fallback=fallback)

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        return f"`test_NAME.py`, run by {'unittest' if version_run.fell_back else 'pytest'}."

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        folder, name = posixpath.split(inside := project.inside(path))
        # pytest takes a bracket in an argument for the start of a test's parameters.
        if "[" in folder:
            line, fallback = join([*_PYTEST, name]), _build_discover_command(".", name)
            return Check("pytest", line, fallback=fallback).within(posixpath.dirname(path))
        fallback = _build_discover_command(folder or ".", name, _find_top_folder(project, folder))
        return Check("pytest", join([*_PYTEST, inside]), fallback=fallback).within(project.folder)


def find_import_roots(projects: Projects, folder: str) -> list[str]:
    """Return the import roots for a command that runs in `folder`, its own project's first.

    With these on PYTHONPATH, tests import the tree and not a copy from `pip install .`.
    """
    own, inside = projects.around(folder), defaultdict[str, set[str]](set)
    for path in (each for each in projects.paths if each.endswith(".py")):
        while path:
            path, name = posixpath.split(path)
            inside[path].add(name)

    def list_packages(root: str) -> set[str]:
        return {n for n in inside[root] if "__init__.py" in inside[posixpath.join(root, n)]}

    def is_safe(root: str) -> bool:
        """Whether the root shadows neither the standard library nor the project's own folders.

        A package anywhere on the path wins over a folder of the same name with no `__init__.py`.
        """
        names = list_packages(root) | {name[:-3] for name in inside[root] if name.endswith(".py")}
        hidden = (inside[own] - list_packages(own)) & list_packages(root)
        is_a_source = posixpath.basename(root) == "src"
        return names.isdisjoint(sys.stdlib_module_names) and (is_a_source or not hidden)

    roots = []
    for project in dict.fromkeys([own, *projects.folders]):
        manifests = projects.manifests.get(project, [])
        is_installable = any(path.endswith(_INSTALLABLE) for path in manifests)
        if project not in (own, "") and (not is_installable or is_illustration(manifests[0])):
            continue
        source = posixpath.join(project, "src")
        is_a_layout = inside[source] and "__init__.py" not in inside[source]
        if is_a_layout and (is_installable or list_packages(source)) and is_safe(source):
            roots.append(source)
        if project in (own, "") or (not is_a_layout and is_safe(project)):
            roots.append(project)
    return [root for root in roots if ":" not in root]


def _needs_pytest(project: Project) -> bool:
    tests = _find_files(project, *_PYTEST_FILES)
    return bool(tests) and "TestCase" not in project.text(*tests[:MAX_FILES_READ])


def _find_files(project: Project, *patterns: str) -> list[str]:
    return [p for p in project.files if any(fnmatch(posixpath.basename(p), n) for n in patterns)]


def _build_unittest_command(project: Project, pattern: str) -> str:
    """Return the command for the files that match, or nothing if they do not use unittest."""
    files = _find_files(project, pattern)
    if "TestCase" not in project.text(*files[:MAX_FILES_READ]):
        return ""
    tops = sorted({_find_top_folder(project, posixpath.dirname(path)) for path in files})
    return "; ".join(_build_discover_command(top, pattern) for top in tops[:MAX_FOLDERS])


def _find_top_folder(project: Project, folder: str) -> str:
    """Return the folder in which discovery must start, since it descends only into packages."""
    while folder and project.has(f"{folder}/__init__.py"):
        folder = posixpath.dirname(folder)
    return folder or "."


def _build_discover_command(start: str, pattern: str, top: str | None = None) -> str:
    options = [] if start == "." else ["-s", start]
    if top not in (None, start):
        options += ["-t", str(top)]
    return join(["python3", "-m", "unittest", "discover", *options, "-p", pattern])


def _read_events(report: bytes, run: ParsedRun) -> None:
    """Read the events that `testing/probe/` wrote from inside pytest or unittest."""
    running, raised = set[str](), dict[str, TestFailure]()
    events = [json.loads(line) for line in report.split(b"\n")[:-1]]
    for event, *about in events:
        match event, about:
            case "pytest" | "unittest", []:
                run.runner = event
                run.found_no_tests = run.exit_code == _NO_TESTS_EXIT_CODE
            case "started", [str(name)]:
                running.add(name)
            case "passed", [str(name)]:
                running.discard(name)
                run.passed.add(name)
            case "skipped", [str(name)]:
                running.discard(name)
            case "failed", [str(name), when]:
                running.discard(name)
                kind = TestFailure(kind="broken" if when in ("collect", "setup") else "assertion")
                run.failures.setdefault(name, kind.copy_with(path=name.partition("::")[0]))
            case "raised", [str(name), str(error), str(message), place]:
                # A SyntaxError means a broken test only in Python. JavaScript's `JSON.parse` throws
                # one at run time.
                is_unparsed = error in ("SyntaxError", "IndentationError")
                is_a_typo = error == "NameError" and name.startswith(f"{place}::")
                raised[name] = build_failure(error, message, is_broken=is_unparsed or is_a_typo)
    _attach_errors(run, raised)
    run.failures |= {name: TestFailure(kind="unfinished") for name in sorted(running)}
    if ["blind"] not in events:
        _read_traced_lines(events, run)


def _read_traced_lines(events: list[Any], run: ParsedRun) -> None:
    for event in events:
        match event:
            case ["executable", str(path), [*lines]]:
                run.executable[path] = frozenset(map(int, lines))
            case ["executed", str(path), int(line)]:
                run.executed.setdefault(path, set()).add(line)


def _attach_errors(run: ParsedRun, raised: dict[str, TestFailure]) -> None:
    for name in raised.keys() & run.failures.keys():
        known = run.failures[name]
        kind = known.kind if known.kind == "broken" else raised[name].kind
        run.failures[name] = known.copy_with(kind=kind, message=raised[name].message)


def _guard_imports(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.Import):
        single: list[ast.stmt] = [ast.Import([name]) for name in statement.names]
    elif isinstance(statement, ast.ImportFrom) and statement.module != "__future__":
        single = [ast.ImportFrom(statement.module, [n], statement.level) for n in statement.names]
    else:
        return [statement]
    handler = ast.ExceptHandler(ast.Name("ImportError"), None, [ast.Pass()])
    return [ast.Try([each], [handler], [], []) for each in single]
