"""Working out the command that installs a tree's dependencies, from its lock files."""

import posixpath
import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from shlex import join, quote
from typing import Any

from diffproof.domain.paths import is_dependency_file, is_fixture, is_illustration, is_test
from diffproof.git.tree import Tree

MAX_PROJECTS = 8
MAX_TESTS_READ = 20
_TEST_GROUPS = ("test", "tests", "testing")
_DEVELOPMENT_GROUPS = ("dev", "develop", "development")
_REQUIREMENTS = re.compile(
    r"(?:(?:dev|tests?)[-_])?requirements(?:[-_.](?:dev|tests?|testing))?\.txt"
    r"|requirements/(?:base|common|dev|tests?|testing)\.txt|tests?/requirements\.txt"
)
_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "noxfile.py")
_BUILDS = ("pyproject.toml", "setup.py", "setup.cfg")
_VERSION_FROM_TAGS = re.compile(r"hatch-vcs|[-_\"']scm\b|versioneer|dynamic-versioning")


@dataclass(frozen=True)
class _Folder:
    tree: Tree
    path: str

    def has(self, *names: str) -> bool:
        return any(posixpath.join(self.path, name) in self.tree.entries for name in names)

    def read(self, *names: str) -> str:
        versions = self.tree.read_many(posixpath.join(self.path, name) for name in names)
        return "\n".join(version.text for version in versions.values())

    def list_files(self) -> list[str]:
        start = f"{self.path}/" if self.path else ""
        return [path[len(start) :] for path in self.tree.entries if path.startswith(start)]


def infer_setup(tree: Tree) -> str:
    """Return a command that installs what the tree's tests need, or an empty string."""
    return " && ".join(step for _, step in _list_steps(tree))


def build_setup_line(tree: Tree) -> str:
    """Return the inferred setup as it is run.

    A missing package manager for one of several projects must not stop the others' tests.
    """
    steps = list(_list_steps(tree))
    if len(steps) == 1:
        return steps[0][1]
    guarded = (f"if command -v {program} >/dev/null; then {step}; fi" for program, step in steps)
    return " && ".join(guarded) or "true"


def _list_steps(tree: Tree) -> Iterator[tuple[str, str]]:
    """Yield the package manager and the command of each project."""
    manifests = (p for p in tree.entries if is_dependency_file(p) and not is_fixture(p))
    folders = {posixpath.dirname(path) for path in manifests if not _is_a_sample(path)}
    for infer in (_infer_python, _infer_node, _infer_go, _infer_cargo):
        done: list[str] = []
        for path in sorted(folders):
            folder = _Folder(tree, path)
            # A project inside another is a member of its workspace, unless it has its own lock.
            is_a_member = any(not each or path.startswith(f"{each}/") for each in done)
            if len(done) < MAX_PROJECTS and (line := infer(folder, is_a_member)):
                done.append(path)
                program = next(word for word in line.split() if "=" not in word)
                yield program, f"(cd {quote(f'./{path}')} && {line})" if path else line


def _is_a_sample(manifest: str) -> bool:
    """Whether the manifest's folder is among tests, documents or examples."""
    return is_illustration(posixpath.join(posixpath.dirname(manifest), "package.json"))


def _infer_python(folder: _Folder, is_a_member: bool) -> str:
    settings = _parse_toml(folder.read("pyproject.toml"))
    groups = _get_table(settings, "dependency-groups")
    extras = _get_table(settings, "project", "optional-dependencies")
    if folder.has("uv.lock"):
        # uv installs the group `dev` unasked. Nothing can write bytecode once it is read-only.
        options = [*_repeat("--group", _choose(groups, ())), *_repeat("--extra", _choose(extras))]
        return join(["uv", "sync", "--frozen", "--all-packages", "--compile-bytecode", *options])
    if folder.has("poetry.lock"):
        groups |= _get_table(settings, "tool", "poetry", "group")
        extras |= _get_table(settings, "tool", "poetry", "extras")
        options = [*_repeat("--with", _choose(groups)), *_repeat("--extras", _choose(extras))]
        line = join(["poetry", "install", "--no-interaction", "--compile", *options])
        return f"POETRY_VIRTUALENVS_IN_PROJECT=true {line}"
    if is_a_member or not (targets := list(_list_pip_targets(folder, settings))):
        return ""
    installs = [targets]
    if "-e" in targets and len(targets) > 2 and _VERSION_FROM_TAGS.search(folder.read(*_BUILDS)):
        # With no tags the project is version 0.1, which a test tool that needs it may refuse. pip
        # then replaces it with a release, so it is installed once more at the end.
        at = targets.index("-e")
        project, others = targets[at : at + 2], targets[:at] + targets[at + 2 :]
        installs = [project, others, ["--no-deps", "-e", "."]]
    if "--group" in targets:  # Only pip 25.1 and later know dependency groups.
        installs.insert(0, ["pip>=25.1"])
    lines = (join([".venv/bin/pip", "install", *each]) for each in installs)
    return " && ".join(["python3 -m venv .venv", *lines])


def _list_pip_targets(folder: _Folder, settings: dict[str, Any]) -> Iterator[str]:
    files = folder.list_files()
    requirements = list(filter(_REQUIREMENTS.fullmatch, files))
    is_a_package = folder.has("setup.py") or bool({"project", "build-system"} & settings.keys())
    groups = _repeat("--group", _choose(_get_table(settings, "dependency-groups")))
    if not (requirements or is_a_package or groups):
        return
    yield from _repeat("-r", requirements)
    # An application's pyproject.toml often has a name, and nothing that could be built.
    if is_a_package and (folder.has("setup.py") or "build-system" in settings or not requirements):
        extras = {*_get_table(settings, "project", "optional-dependencies")}
        # pip only warns of an extra that does not exist, so setup.py need not be understood.
        extras.update(re.findall(r"""(\w+)["']? *[:=]""", folder.read("setup.py", "setup.cfg")))
        chosen = _choose(extras)
        yield from ("-e", f".[{','.join(chosen)}]" if chosen else ".")
    yield from groups
    # Many projects leave it to tox or to their CI to install pytest.
    has_settings = any(posixpath.basename(path) in ("conftest.py", "pytest.ini") for path in files)
    tests = [path for path in files if path.endswith(".py") and is_test(path)][:MAX_TESTS_READ]
    if has_settings or re.search(r"(?m)pytest|^def test_", folder.read(*_PYTEST_SETTINGS, *tests)):
        yield "pytest"


def _infer_node(folder: _Folder, is_a_member: bool) -> str:
    if not folder.has("package.json"):
        return ""
    if folder.has("pnpm-lock.yaml"):
        return "pnpm install --frozen-lockfile"
    if folder.has("yarn.lock"):
        is_modern = folder.has(".yarnrc.yml") or "__metadata:" in folder.read("yarn.lock")
        return f"yarn install {'--immutable' if is_modern else '--frozen-lockfile'}"
    if folder.has("package-lock.json", "npm-shrinkwrap.json"):
        return "npm ci"
    manifest = folder.read("package.json")
    if is_a_member or not re.search(r'"(?:dependencies|devDependencies|workspaces)"', manifest):
        return ""
    named = re.search(r'"packageManager"\s*:\s*"(pnpm|yarn)@', manifest)
    return f"{named[1] if named else 'npm'} install"


def _infer_go(folder: _Folder, is_a_member: bool) -> str:
    needs_modules = folder.has("go.sum") and not folder.has("vendor/modules.txt")
    return "go mod download" if needs_modules else ""


def _infer_cargo(folder: _Folder, is_a_member: bool) -> str:
    is_needed = folder.has("Cargo.lock") or not is_a_member
    return "cargo fetch" if is_needed and folder.has("Cargo.toml") else ""


def _choose(
    declared: Collection[str], fallback: Collection[str] = _DEVELOPMENT_GROUPS
) -> list[str]:
    """Return the groups or extras for tests or, if there are none, those for development."""
    for_tests = [name for name in _TEST_GROUPS if name in declared]
    return for_tests or [name for name in fallback if name in declared]


def _repeat(option: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


def _parse_toml(text: str) -> dict[str, Any]:
    """A manifest that cannot be read is left to the package manager, which will say why."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}


def _get_table(settings: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return dict(settings) if isinstance(settings, dict) else {}
