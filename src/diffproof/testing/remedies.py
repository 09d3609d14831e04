"""What to do about tests that did not run, down to the line of configuration that fixes it."""

import posixpath
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from diffproof.domain.paths import is_dependency_file, is_fixture
from diffproof.domain.settings import Settings
from diffproof.domain.toml import format_setting
from diffproof.git.tree import Tree
from diffproof.policy.load import POLICY_FILE
from diffproof.sandbox.checkout import Checkout
from diffproof.sandbox.dependencies import is_within
from diffproof.sandbox.infer_setup import infer_setup
from diffproof.sandbox.run_spec import Stop
from diffproof.sandbox.sandbox import Sandbox
from diffproof.testing import error_patterns as patterns
from diffproof.testing.check import Check
from diffproof.testing.results import RunResult

ANY_COMMAND = "COMMAND"
_ALLOW_SETUP = "`DIFFPROOF_ALLOW_SETUP=true`"
_DJANGO_SETTINGS_FILE = re.compile(r"(?:^|/)(?:\w+_)?settings(?:_\w+|/\w+)?\.py$")
_NOT_BUILT = re.compile(r"Failed to resolve entry for package|No rule to make target")
_VERSION_PLUGINS = ("hatch-vcs", "setuptools-scm", "setuptools_scm")
# The usual ways to build a project, by one of its files and some text that the file must hold.
_BUILD_COMMANDS = {
    "package.json": ('"build"', "npm run build"),
    "setup.py": ("ext_modules", "python3 setup.py build_ext --inplace"),
    "go.mod": ("", "go generate ./..."),
    "Makefile": ("", "make"),
}
_LIMITS = {
    Stop.TIME: "check_timeout",
    Stop.MEMORY: "sandbox_memory_mb",
    Stop.PROCESSES: "sandbox_processes",
}


class Remedy(StrEnum):
    """The start of some advice. `Adviser.complete` adds the configuration for the project."""

    INSTALL = "Install the project's dependencies in the checkout"
    INSTALL_CHANGED = "Install the change's dependencies in the checkout"
    GENERATE = "Generate it before the tests run"
    REPLACE = "The sandbox takes no credential file or submodule, so make a stand-in"
    SKIP = "Have such tests skip themselves when that is missing"
    FIX_THE_BASE = "Fix that failure on the base branch"
    SPLIT = "Fix that failure on the base branch, or run each step as a check of its own"
    CHECK_THE_TOOLCHAIN = (
        "If it passes outside the sandbox, check that the toolchain on PATH and the installed "
        "dependencies suit the project. Otherwise fix it on the base branch"
    )


def suggest_line(key: str = "test", command: str = ANY_COMMAND) -> str:
    return f"`{format_setting(key, command)}` under [checks] in {POLICY_FILE}"


@dataclass(frozen=True)
class Adviser:
    """Writes the remedies for one check."""

    sandbox: Sandbox
    tree: Tree
    check: Check

    def complete(self, remedy: str, error: str = "", output: str = "") -> str:
        """Turn a `Remedy` into whole sentences. Any other text is returned as it is."""
        match remedy:
            case Remedy.INSTALL | Remedy.INSTALL_CHANGED:
                return self._advise_installing(remedy)
            case Remedy.GENERATE:
                return f"{remedy}, with {suggest_line('build', self._guess_build())}."
            case Remedy.REPLACE:
                return f"{remedy} with {suggest_line('build')}."
            case Remedy.SKIP if variable := patterns.find_missing_variable(error, output):
                return f"{remedy}, or set it with {self._suggest_prefix(f'{variable}=VALUE')}."
            case Remedy.SKIP | Remedy.FIX_THE_BASE:
                return f"{remedy}, or leave them out with {self._suggest_command()}."
            case Remedy.SPLIT:
                return f"{remedy}, as with {suggest_line('unit')}."
            case Remedy.CHECK_THE_TOOLCHAIN:
                return f"{remedy}, or name a command that works with {self._suggest_command()}."
        return remedy

    def advise(self, result: RunResult, error: str, otherwise: Remedy) -> str:
        """Return the remedy for a run's first error."""
        if result.failed_step == "sandbox":
            return "Run `diffproof doctor`."
        if result.stop:
            return self._advise_on_limit(result.stop, result.failed_step)
        if "No space left on device" in error or "ENOSPC" in error:
            return self._advise_raising("sandbox_disk_mb")
        if result.failed_step == "setup":
            return self._advise_on_setup(error)
        if patterns.NO_DJANGO_SETTINGS.search(error):
            return f"Name Django's settings with {self._suggest_django_command()}."
        program = patterns.find_missing_program(error)
        if program and not self._is_a_dependency(program):
            return self._advise_on_program(program, result.failed_step)
        remedy = Remedy.INSTALL if program else self._classify(error, result.output)
        if result.failed_step == "build" and remedy is not Remedy.INSTALL:
            return f"The build must work offline. Correct it with {suggest_line('build')}."
        return self.complete(remedy or otherwise, error, result.output)

    def _classify(self, error: str, output: str) -> Remedy | None:
        modules, packages = patterns.NO_MODULE.findall(error), patterns.NO_PACKAGE.findall(error)
        is_own_code = any(map(self._is_own_module, modules)) or any(
            name.startswith((".", "/")) and not re.search(r"node_modules/(?!.*/dist/)", name)
            for name in packages
        )
        # These plugins write a version module when the project is installed.
        if is_own_code and "version" in error and any(map(self._is_declared, _VERSION_PLUGINS)):
            return Remedy.INSTALL
        if is_own_code or _NOT_BUILT.search(error):
            return Remedy.GENERATE
        if packages or patterns.NOT_INSTALLED.search(error):
            return Remedy.INSTALL
        if patterns.NO_NETWORK.search(error) or patterns.find_missing_variable(error, output):
            return Remedy.SKIP
        return Remedy.GENERATE if patterns.NO_FILE.search(error) else None

    def _advise_installing(self, start: str) -> str:
        setup = self.sandbox.policy.setup or infer_setup(self.tree)
        if self.sandbox.installs_per_tree:
            longer = suggest_line("setup", f"{setup} && {ANY_COMMAND}")
            return f"Have the setup install it, with {longer}."
        checkout = Checkout(Path(self.sandbox.root), self.sandbox.objects, self.sandbox.snapshot)
        # An inferred setup does not run where something is installed, so the policy must name it.
        if self.sandbox.policy.setup or (setup and not checkout.has_dependencies):
            line = format_setting("setup", setup)
            return f"{start}, or set {_ALLOW_SETUP}, so that the sandbox runs `{line}`."
        permission = "" if self._settings.allow_setup else f", and set {_ALLOW_SETUP}"
        return f"{start}, or add {suggest_line('setup', setup or ANY_COMMAND)}{permission}."

    def _advise_on_setup(self, error: str) -> str:
        if patterns.NO_NETWORK.search(error):
            return (
                "If the package index needs a proxy or a mirror, pass its variables to the setup, "
                "as in `DIFFPROOF_SETUP_VARIABLES=HTTPS_PROXY`."
            )
        if program := patterns.find_missing_program(error):
            return self._advise_on_program(program, "setup")
        return f"Name a command that installs the dependencies with {suggest_line('setup')}."

    def _advise_on_program(self, program: str, step: str | None) -> str:
        line = suggest_line(step) if step else self._suggest_command()
        if self.sandbox.executor.engine.mounts_host_tools:
            return f"Put `{program}` on PATH, or name another command with {line}."
        return f"Set `DIFFPROOF_SANDBOX_IMAGE` to an image that has `{program}`, or add {line}."

    def _advise_on_limit(self, stop: Stop, step: str | None) -> str:
        line = suggest_line(step) if step else self._suggest_command()
        if stop is Stop.OUTPUT:
            return f"Name a quieter command with {line}."
        if stop is Stop.TIME and step == "setup":
            return self._advise_raising("setup_timeout")
        return f"{self._advise_raising(_LIMITS[stop])} Or name a smaller job with {line}."

    def _advise_raising(self, setting: str) -> str:
        doubled = f"{2 * getattr(self._settings, setting):.15g}"
        return f"Raise the limit, as in `DIFFPROOF_{setting.upper()}={doubled}`."

    def _suggest_command(self, command: str = ANY_COMMAND) -> str:
        name = self.check.name if self.check.name in self.sandbox.policy.checks else "test"
        return suggest_line(name, self._place(command))

    def _suggest_prefix(self, assignment: str) -> str:
        command = self.check.command.partition("&& ")[2] if self._folder else self.check.command
        has_several_parts = re.search(r"[;&|\n]", command)
        prefix = f"export {assignment};" if has_several_parts else assignment
        return self._suggest_command(f"{prefix} {command}")

    def _suggest_django_command(self) -> str:
        paths = (p for p in self.tree.entries if is_within(p, self._folder) and not is_fixture(p))
        found = [p for p in paths if _DJANGO_SETTINGS_FILE.search(p)]
        best = min(found, key=lambda path: ("test" not in path, len(path)), default="MODULE")
        inside = best.removeprefix(f"{self._folder}/").removeprefix("src/")
        module = inside.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        if "pytest" in self.check.command and self._is_declared("pytest-django"):
            return self._suggest_prefix(f"DJANGO_SETTINGS_MODULE={module}")
        return self._suggest_command(f"python3 -m django test --settings={module}")

    def _guess_build(self) -> str:
        if build := self.sandbox.policy.build:
            return f"{build} && {ANY_COMMAND}"
        for name, (sign, command) in _BUILD_COMMANDS.items():
            file = self.tree.read(posixpath.join(self._folder, name))
            if file and sign in file.text:
                return self._place(command)
        return ANY_COMMAND

    def _is_own_module(self, module: str) -> bool:
        package = f"/{module.partition('.')[0]}/__init__.py"
        return "." in module and any(f"/{path}".endswith(package) for path in self.tree.entries)

    def _is_a_dependency(self, program: str) -> bool:
        """Whether installing the project's packages brings this program."""
        if re.search(r"(?:^|/)(?:node_modules|vendor|\.?venv)/", program):
            return True
        return program not in self.sandbox.programs and self._is_declared(program)

    def _is_declared(self, name: str) -> bool:
        places = ("", self._folder)
        paths = (p for p in self.tree.entries if posixpath.dirname(p) in places)
        manifests = self.tree.read_many(filter(is_dependency_file, paths)).values()
        mention = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])")
        return any(mention.search(each.text) for each in manifests)

    def _place(self, command: str) -> str:
        return Check("", command).within(self._folder).command

    @property
    def _folder(self) -> str:
        return self.check.test_command.folder

    @property
    def _settings(self) -> Settings:
        return self.sandbox.executor.settings
