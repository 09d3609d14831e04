"""What a package's `package.json` and lock file say."""

import json
import re
from contextlib import suppress

from diffproof.testing.project import Project

_TEST_SCRIPTS = ("test", "test:unit")
_MANAGERS_BY_FILE = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "package-lock.json": "npm",
    "yarn.lock": "yarn",
}


def read_field(project: Project, key: str) -> object:
    with suppress(ValueError, AttributeError, RecursionError):
        return json.loads(project.text("package.json").removeprefix("\ufeff")).get(key)
    return None


def read_table(project: Project, key: str) -> dict[str, str]:
    table = read_field(project, key)
    entries = table.items() if isinstance(table, dict) else ()
    return {name: value for name, value in entries if isinstance(value, str)}


def list_packages_around(project: Project) -> list[Project]:
    """Return the package and those that hold it, the nearest first."""
    return [project, *reversed(project.outer)]


def list_dependencies(project: Project) -> list[str]:
    """Return the packages that this one, or one that holds it, asks for."""
    return [
        name
        for package in list_packages_around(project)
        for key in ("devDependencies", "dependencies")
        for name in read_table(package, key)
    ]


def is_a_workspace(project: Project) -> bool:
    return project.has("pnpm-workspace.yaml") or bool(read_field(project, "workspaces"))


def detect_package_manager(project: Project) -> str:
    for package in list_packages_around(project):
        if declared := re.match(r"(npm|pnpm|yarn)@", str(read_field(package, "packageManager"))):
            return declared[1]
        if lock_file := next(filter(package.has, _MANAGERS_BY_FILE), None):
            return _MANAGERS_BY_FILE[lock_file]
    return "npm"


def uses_yarn_berry(project: Project) -> bool:
    """Whether the package manager is Yarn 2 or later, which may keep no `node_modules`."""
    locks = (package.text("yarn.lock") for package in list_packages_around(project))
    return detect_package_manager(project) == "yarn" and any("\n__metadata:" in t for t in locks)


def find_test_command(project: Project) -> str:
    """Return the command that runs the package's test script, or nothing if it has none."""
    scripts = read_table(project, "scripts")
    for name in _TEST_SCRIPTS:
        if scripts.get(name) and "no test specified" not in scripts[name]:
            arguments = name if name == "test" else f"run {name}"
            return f"{detect_package_manager(project)} {arguments}"
    return ""
