"""Finding the package versions that a change requires and its base did not.

The parsing libraries are slow to import, and most changes edit no dependency, so each function
imports what it needs.
"""

import ast
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from diffproof.checks.dependencies import Mention, is_manifest, read_mentions, read_requirements
from diffproof.domain.change import FileChange
from diffproof.domain.paths import is_lock_file
from diffproof.domain.python_source import parse_python
from diffproof.testing.readers import PARSE_ERRORS
from diffproof.testing.runners import detect_ecosystem


class UnreadableRequirements(Exception):
    """The file says what to install in a way that we cannot compare with what is installed."""


@dataclass(frozen=True)
class Requirement:
    ecosystem: str
    name: str
    specifiers: frozenset[str]
    """A file may mention a package several times, for different platforms or groups."""
    path: str

    def accepts(self, version: str) -> bool:
        return any(_allows(self.ecosystem, each, version) for each in self.specifiers)


def find_changed_requirements(file: FileChange) -> tuple[list[Requirement], list[Requirement]]:
    """Return the requirements that only the old file has, and those that only the new one has."""
    import yaml

    ecosystem = detect_ecosystem(file.path)
    if ecosystem not in ("python", "node"):
        raise UnreadableRequirements(file.path)
    try:
        old = _group_by_name(ecosystem, file.path, file.old.text)
        new = _group_by_name(ecosystem, file.path, file.new.text)
    except (*PARSE_ERRORS, yaml.YAMLError):
        raise UnreadableRequirements(file.path) from None

    def list_only_in(ours: dict[str, set[str]], theirs: dict[str, set[str]]) -> list[Requirement]:
        return [
            Requirement(ecosystem, name, frozenset(specifiers), file.path)
            for name in sorted(ours)
            if (specifiers := ours[name] - theirs.get(name, set()))
        ]

    return list_only_in(old, new), list_only_in(new, old)


def normalise_name(ecosystem: str, name: str) -> str:
    from packaging.utils import canonicalize_name

    return canonicalize_name(name) if ecosystem == "python" else name


def _group_by_name(ecosystem: str, path: str, text: str) -> dict[str, set[str]]:
    specifiers: dict[str, set[str]] = {}
    for name, specifier in _read(path, text) if text.strip() else ():
        specifiers.setdefault(normalise_name(ecosystem, name), set()).add(specifier)
    return specifiers


def _read(path: str, text: str) -> Iterable[Mention]:
    if reader := _READERS.get(posixpath.basename(path)):
        return reader(text)
    if is_manifest(path):
        return read_mentions(path, text)
    if path.endswith((".txt", ".in")):
        return read_requirements(text)
    if is_lock_file(path) and path.endswith(".toml"):
        return _read_toml_lock(text)
    raise UnreadableRequirements(path)


def _allows(ecosystem: str, specifier: str, version: str) -> bool:
    """A specifier that names no version, such as a git address, allows none."""
    import nodesemver  # type: ignore[import-untyped]
    from packaging.specifiers import InvalidSpecifier, SpecifierSet
    from packaging.version import InvalidVersion

    if specifier in ("", "*") or specifier.startswith("workspace:"):
        return True
    if ecosystem == "python":
        operator = "==" if specifier[0].isdigit() else ""
        # Poetry's `^1.2` and `~1.2` are not valid here, and mean what they do in npm.
        with suppress(InvalidSpecifier, InvalidVersion):
            allowed = SpecifierSet(operator + specifier.strip("()"))
            return allowed.contains(version, prereleases=True)
    try:
        return bool(nodesemver.satisfies(version, specifier, loose=False))
    except ValueError:
        return False


def _read_toml_lock(text: str) -> Iterator[Mention]:
    """Read a lock file of uv, Poetry or PDM, or pylock.toml, skipping the repository's own code."""
    lock = tomllib.loads(text)
    for package in lock.get("package", []) + lock.get("packages", []):
        if not {"editable", "virtual", "directory"} & {*package, *package.get("source", ())}:
            yield package["name"], package["version"]


def _read_pipfile(text: str) -> Iterator[Mention]:
    tables = tomllib.loads(text)
    return _read_pipenv_tables(tables.get("packages", {}), tables.get("dev-packages", {}))


def _read_pipfile_lock(text: str) -> Iterator[Mention]:
    tables = json.loads(text)
    return _read_pipenv_tables(tables.get("default", {}), tables.get("develop", {}))


def _read_pipenv_tables(*tables: dict[str, Any]) -> Iterator[Mention]:
    for table in tables:
        for name, entry in table.items():
            yield name, entry if isinstance(entry, str) else entry.get("version", str(entry))


def _read_setup_py(text: str) -> Iterator[Mention]:
    """The lists may be built in any way, so every string in a list is a possible requirement."""
    lists = (
        node for node in ast.walk(parse_python(text)) if isinstance(node, ast.List | ast.Tuple)
    )
    items = (item for node in lists for item in node.elts if isinstance(item, ast.Constant))
    return _parse_requirements(str(item.value) for item in items)


def _read_setup_cfg(text: str) -> Iterator[Mention]:
    """Requirements are the indented lines of a list, or one value after `install_requires`."""
    lines = re.findall(r"(?m)^(?:[ \t]+|\w+_requires? *= *)(\S.*)", text)
    return _parse_requirements(line.partition(" #")[0] for line in lines)


def _parse_requirements(candidates: Iterable[str]) -> Iterator[Mention]:
    from packaging.requirements import InvalidRequirement
    from packaging.requirements import Requirement as PythonRequirement

    for candidate in candidates:
        try:
            requirement = PythonRequirement(candidate.strip())
        except InvalidRequirement:
            continue
        yield requirement.name, requirement.url or str(requirement.specifier)


def _read_npm_lock(text: str) -> Iterator[Mention]:
    for place, package in json.loads(text)["packages"].items():
        if "node_modules/" in place and not package.get("link"):
            yield place.rpartition("node_modules/")[2], package["version"]


def _read_pnpm_lock(text: str) -> Iterator[Mention]:
    """Each key is `name@version`, in some versions of the format after a slash or before peers."""
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    for document in yaml.load_all(text, loader):
        for key in document.get("packages", ()):
            name, _, version = key.lstrip("/").partition("(")[0].rpartition("@")
            if not name:
                raise ValueError(key)
            yield name, version


def _read_yarn_lock(text: str) -> Iterator[Mention]:
    """Yarn 1 writes a format of its own and later versions write YAML, with the same layout."""
    entries = re.findall(r'(?m)^"?(@?[^@\s"]+)@.*\n +version:? "?([^\s"]+)', text)
    if not entries and "yarn lockfile" not in text:
        raise ValueError("no entries")
    return (entry for entry in entries if entry[1] != "0.0.0-use.local")


_READERS: dict[str, Callable[[str], Iterable[Mention]]] = {
    "setup.py": _read_setup_py,
    "setup.cfg": _read_setup_cfg,
    "Pipfile": _read_pipfile,
    "Pipfile.lock": _read_pipfile_lock,
    "uv.lock": _read_toml_lock,
    "poetry.lock": _read_toml_lock,
    "pdm.lock": _read_toml_lock,
    "package-lock.json": _read_npm_lock,
    "npm-shrinkwrap.json": _read_npm_lock,
    "pnpm-lock.yaml": _read_pnpm_lock,
    "yarn.lock": _read_yarn_lock,
}
