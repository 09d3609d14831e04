"""What a Python project's files say about how its tests are run."""

import posixpath
import re
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cached_property
from shlex import join, quote

from diffproof.domain.paths import is_ci, is_illustration
from diffproof.testing.project import Project

MAX_FILES_READ = 500
MAX_FOLDERS = 8
TEST_FILES = ("test_*.py", "*_test.py")
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
_TASK_FILES = "tox.ini tox.toml noxfile.py Makefile makefile GNUmakefile justfile Justfile".split()
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "*requirements*")
_SCRIPTS = ("runtests.py", "run_tests.py", "tests/runtests.py")
_PYTEST_SECTION = re.compile(r"(?m)^\[(?:tool[.:])?pytest\b.*(?:\n(?!\[).*)*")
PYTEST_STYLE = re.compile(
    r"(?m)^(?:(?:async )?def test|class Test\w*(?:\((?:object)?\))?:|(?:import|from) pytest\b)"
)
_RUNS_PYTEST = re.compile(r"(?m)^(?!.*\binstall\b)[^#\n]*?(?<![\w\[.-])py\.?test(?![\w.=<>~\]-])")
_NAMED_SETTINGS = re.compile(
    r"""(?:DJANGO_SETTINGS_MODULE|--settings|--ds)[ \t"',:?=\]]{1,9}([A-Za-z_][\w.]*\w)"""
)


@dataclass(frozen=True)
class PythonSetup:
    project: Project

    def find_files(self, *patterns: str) -> list[str]:
        files = self.project.files
        return [p for p in files if any(fnmatch(posixpath.basename(p), n) for n in patterns)]

    def find_top_folder(self, folder: str) -> str:
        """Return the folder in which discovery must start, since it descends only into packages."""
        while folder and self.project.has(f"{folder}/__init__.py"):
            folder = posixpath.dirname(folder)
        return folder or "."

    def list_top_folders(self, files: list[str]) -> list[str]:
        tops = {self.find_top_folder(folder) for folder in set(map(posixpath.dirname, files))}
        return sorted(tops)[:MAX_FOLDERS]

    def uses_test_case(self, files: list[str]) -> bool:
        return any("TestCase" in self._tests.get(path, "") for path in files)

    @cached_property
    def pytest_style_files(self) -> list[str]:
        """The test files that hold tests which only pytest can find."""
        files = self.find_files(*TEST_FILES)
        return [path for path in files if PYTEST_STYLE.search(self._tests.get(path, ""))]

    @cached_property
    def pytest_settings(self) -> str:
        sections = _PYTEST_SECTION.findall(self.project.text(*_SHARED_FILES))
        return "\n".join(filter(None, [self.project.text(*_PYTEST_FILES), *sections]))

    @cached_property
    def prefers_unittest(self) -> bool:
        """Whether the project's own commands run unittest, and nothing in it calls for pytest."""
        if "-m unittest" not in self._commands or self.find_files("conftest.py", *_PYTEST_FILES):
            return False
        is_whole = len(self.find_files(*TEST_FILES)) < MAX_FILES_READ
        return is_whole and not (
            self._runs_pytest or self.pytest_settings or self.pytest_style_files
        )

    @cached_property
    def pytest_command(self) -> str:
        """pytest-django needs the settings in a variable, unless pytest's own files name them."""
        own = self.pytest_settings + self._conftests
        is_configured = re.search(r"DJANGO_SETTINGS_MODULE|--ds\b|settings\.configure\(", own)
        settings = self._named_settings or self._find_settings(
            self.project.text(self._manage_script)
        )
        variables = "" if is_configured or not settings else _set_variables(*settings)
        return f"{variables}python3 -m pytest -q"

    @cached_property
    def django_command(self) -> str:
        """The command of Django's own runner, or nothing if the project does not use that."""
        command = self._build_django_command()
        if not command:
            return ""
        own = self.pytest_settings + self._conftests
        manifests = [p for p in self.project.files if any(fnmatch(p, n) for n in _MANIFESTS)]
        listed = self.project.text(*manifests[:MAX_FILES_READ]) + self._commands
        has_the_plugin = re.search(r"(?i)pytest[-_]django", listed)
        return "" if has_the_plugin or self._runs_pytest or "django" in own.lower() else command

    def build_tests_py_command(self) -> str:
        """Return Django's command for each app's `tests.py`, which pytest does not collect."""
        command = self._build_django_command()
        return f"{command} --pattern=tests.py" if command and "runtests" not in command else ""

    def _build_django_command(self) -> str:
        tests, settings = self.find_files("test*.py"), self._named_settings
        for script in _SCRIPTS:
            if "django" in (text := self.project.text(script).lower()) and "pytest" not in text:
                variables = _set_variables(*settings) if settings else ""
                return f"{variables}python3 {script}"
        if manage := self._manage_script:
            folder = posixpath.dirname(manage)
            options = [f"--settings={settings[0]}"] if settings else []
            # Django looks for tests in the current folder.
            if not folder or all(path.startswith(f"{folder}/") for path in tests):
                start = f"cd {quote(f'./{folder}')} && " if folder else ""
                return start + join(["python3", "manage.py", "test", *options])
            return join(["python3", manage, "test", *options, *self.list_top_folders(tests)])
        if not settings and any("django.test" in text for text in self._tests.values()):
            settings = self._locate_module("tests.settings")
        if not settings:
            return ""
        module, root = settings
        options = [f"--settings={module}", *([f"--pythonpath={root}"] if root else [])]
        tops = self.list_top_folders(tests)
        return join(["python3", "-m", "django", "test", *options, *(tops if tops != ["."] else [])])

    @cached_property
    def _manage_script(self) -> str:
        near = (path for path in self.find_files("manage.py") if path.count("/") <= 1)
        scripts = sorted((path for path in near if not is_illustration(path)), key=len)
        # Flask projects have a manage.py too.
        return next((path for path in scripts if "django" in self.project.text(path).lower()), "")

    @cached_property
    def _named_settings(self) -> tuple[str, str] | None:
        """The settings for tests that tox, a task runner or CI names."""
        lines = [line for line in self._commands.split("\n") if _NAMED_SETTINGS.search(line)]
        for_tests = [line for line in lines if re.search(r"test|\bci\b", line)]
        # With a manage.py, the others may be for a deployment, and the script has a default.
        others = self.project.text("tox.ini") if self._manage_script else "\n".join(lines)
        return self._find_settings("\n".join([*for_tests, others]))

    def _find_settings(self, text: str) -> tuple[str, str] | None:
        modules = _NAMED_SETTINGS.findall(re.sub(r"(?m)^[ \t]*#.*", "", text))
        return next(filter(None, map(self._locate_module, modules)), None)

    def _locate_module(self, module: str) -> tuple[str, str] | None:
        """Return the module with the folder from which it is imported, if the project has it."""
        stem = module.replace(".", "/")
        for root in ("", posixpath.dirname(self._manage_script), "src", "tests"):
            path = posixpath.join(root, stem)
            if self.project.has(f"{path}.py") or self.project.has(f"{path}/__init__.py"):
                return module, root
        return None

    @cached_property
    def _commands(self) -> str:
        """The text of the files in which the project keeps its commands, with CI's last."""
        root = replace(self.project, folder="")
        workflows = sorted(p for p in root.tree.entries if p.endswith(("yml", "yaml")) and is_ci(p))
        # In a repository of several projects, a workflow counts for those that it names.
        versions = root.tree.read_many(workflows[:MAX_FILES_READ]).values()
        own = [each.text for each in versions if self.project.folder in each.text]
        return "\n".join([self.project.text(*_TASK_FILES), *own])

    @cached_property
    def _runs_pytest(self) -> bool:
        lines = (line[:500] for line in self._commands.split("\n") if "test" in line)
        return any(map(_RUNS_PYTEST.match, lines))

    @cached_property
    def _conftests(self) -> str:
        return self.project.text(*self.find_files("conftest.py")[:MAX_FILES_READ])

    @cached_property
    def _tests(self) -> dict[str, str]:
        """The text of the test files. In a large project, the changed ones and the first others."""
        project = self.project
        paths = [
            posixpath.join(project.folder, p) for p in self.find_files("test*.py", "*_test.py")
        ]
        paths.sort(key=lambda path: path not in project.changed)
        versions = project.tree.read_many(paths[:MAX_FILES_READ])
        return {project.inside(path): version.text for path, version in versions.items()}


def _set_variables(module: str, root: str) -> str:
    path = f"PYTHONPATH={quote(root)}:$PYTHONPATH " if root else ""
    return f"{path}DJANGO_SETTINGS_MODULE={module} "


def build_discover_command(start: str, pattern: str, top: str | None = None) -> str:
    return join(["python3", "-m", "unittest", *list_discover_arguments(start, pattern, top)])


def list_discover_arguments(start: str, pattern: str, top: str | None) -> list[str]:
    options = [] if start == "." else ["-s", start]
    if top not in (None, start):
        options += ["-t", str(top)]
    return ["discover", *options, "-p", pattern]
