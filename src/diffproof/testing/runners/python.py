"""The runner for Python: pytest, unittest or Django's runner.

All of them report their outcomes through the plugins in `testing/probe/`.
"""

import ast
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from shlex import quote

from diffproof.domain.paths import is_illustration, is_test
from diffproof.domain.python_source import parse_python
from diffproof.sandbox.run_spec import INPUT, REPORT
from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun, Report
from diffproof.testing.probe import PROBE_PACKAGE
from diffproof.testing.project import Ecosystem, Project, Projects
from diffproof.testing.results import RunResult
from diffproof.testing.runners.base import ProofConventions, ProvingRunner
from diffproof.testing.runners.python_events import read_events
from diffproof.testing.runners.python_proofs import (
    ANY_RUNNER,
    build_proof_check,
    list_policy_commands,
)
from diffproof.testing.runners.python_setup import TEST_FILES, PythonSetup, build_discover_command

_DEPENDENCY_FILES = "*.txt *.in *.toml Pipfile* poetry.lock uv.lock pdm.lock environment.yml"
_PYTEST_FILES = (*TEST_FILES, "conftest.py", "pytest.ini")
_INSTALLABLE = ("pyproject.toml", "setup.py", "setup.cfg")
_NO_PYTEST = re.compile(r"(?m)^\S.*: No module named pytest$")
_UNITTEST_VERSION = "python3 -m unittest --help"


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
    command_pattern = f"{ANY_RUNNER}|tox|nox"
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
        setup = PythonSetup(project)
        if not setup.find_files("test*.py", *_PYTEST_FILES):
            return
        if setup.django_command:
            yield Check("django test", setup.django_command)
            if files := setup.pytest_style_files:  # Django's runner would pass over these.
                # The base runs this command too, and pytest stops if a file that it names is new.
                others = sorted(set(setup.find_files(*TEST_FILES)).difference(files))
                ignored = (quote(f"--ignore={path}") for path in others)
                yield Check("pytest", " ".join([setup.pytest_command, *ignored]))
            return
        yield from _detect_pytest(setup)
        # Django gives each app a tests.py, which pytest skips unless its settings name it.
        line = _build_unittest_command(setup, "tests.py")
        if line and "tests.py" not in setup.pytest_settings:
            django = setup.build_tests_py_command()
            yield Check("django test", django) if django else Check("unittest", line)

    def read_report(self, report: Report, run: ParsedRun) -> bool:
        if is_ours := report.path == REPORT and report.data.startswith(b"["):
            read_events(report.data, run)
        return is_ours

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        return replace(command, only=tests)

    def build_environment(self, projects: Projects, folder: str, root: str) -> dict[str, str]:
        roots = (f"{root}/{each}".rstrip("/") for each in find_import_roots(projects, folder))
        return {
            "PYTEST_PLUGINS": f"{PROBE_PACKAGE}.for_pytest",
            "PYTHONPATH": ":".join([INPUT, *roots]),
        }

    def tolerate_missing_imports(self, source: bytes) -> bytes | None:
        try:
            module = parse_python(source)
        except (SyntaxError, ValueError, RecursionError):
            return None
        module.body = [each for statement in module.body for each in _guard_imports(statement)]
        return ast.unparse(module).encode()

    def needs_fallback(self, result: RunResult) -> bool:
        return not result.runner and bool(_NO_PYTEST.search(result.output))

    def build_version_check(self, project: Project) -> Check:
        setup = PythonSetup(project)
        if list_policy_commands(project):  # Such a command may bring its own Python.
            return Check("python", "true")
        if setup.django_command:
            return Check("python", "python3 -m django --version")
        if setup.prefers_unittest:
            return Check("python", _UNITTEST_VERSION)
        tests = setup.find_files(*_PYTEST_FILES)
        fallback = "" if tests and not setup.uses_test_case(tests) else _UNITTEST_VERSION
        return Check("python", "python3 -m pytest --version", fallback=fallback)

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        setup = PythonSetup(project)
        if checks := list_policy_commands(project):
            return f"`test_NAME.py`, beside the other tests, run like `{checks[0].command}`."
        if setup.django_command:
            return (
                "`test_NAME.py`, with a `django.test.TestCase`, run by Django with the project's "
                "settings. Put it in a `tests` package, or else beside the app's `tests.py`."
            )
        is_unittest = version_run.fell_back or setup.prefers_unittest
        return f"`test_NAME.py`, run by {'unittest' if is_unittest else 'pytest'}."

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        return build_proof_check(project, path, code)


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


def _detect_pytest(setup: PythonSetup) -> Iterator[Check]:
    project = setup.project
    # A conftest.py above the projects is loaded only by a pytest that starts there.
    if any(each.has("conftest.py") for each in project.outer):
        return
    separate = [] if project.has("conftest.py") else project.inner
    with_tests = (each for each in separate if PythonSetup(each).find_files(*_PYTEST_FILES))
    ignored = [quote(f"--ignore={project.inside(each.folder)}") for each in with_tests]
    own = setup.find_files(*_PYTEST_FILES)
    # Settings alone are enough if they make pytest collect each app's tests.py.
    own = own or (setup.find_files("tests.py") if "tests.py" in setup.pytest_settings else [])
    if own and not (ignored and own == ["pytest.ini"]):
        unittest = _build_unittest_command(setup, *TEST_FILES)
        if unittest and setup.prefers_unittest:
            yield Check("unittest", unittest)
        else:
            yield Check("pytest", " ".join([setup.pytest_command, *ignored]), fallback=unittest)


def _build_unittest_command(setup: PythonSetup, *patterns: str) -> str:
    """Return the command for the files that match, or nothing if they do not use unittest."""
    return "; ".join(
        build_discover_command(top, pattern)
        for pattern in patterns
        if setup.uses_test_case(files := setup.find_files(pattern))
        for top in setup.list_top_folders(files)
    )


def _guard_imports(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.Import):
        single: list[ast.stmt] = [ast.Import([name]) for name in statement.names]
    elif isinstance(statement, ast.ImportFrom) and statement.module != "__future__":
        single = [ast.ImportFrom(statement.module, [n], statement.level) for n in statement.names]
    else:
        return [statement]
    handler = ast.ExceptHandler(ast.Name("ImportError"), None, [ast.Pass()])
    return [ast.Try([each], [handler], [], []) for each in single]
