"""Describes how the dependencies change in a manifest, such as package.json, or in a lock file."""

import json
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatch
from typing import Any

from diffproof.domain.change import FileChange

Mention = tuple[str, str]
"""A package and its version. A package may appear several times, by table or by platform."""
Reader = Callable[[str], Iterable[Mention]]

_REQUIREMENT = re.compile(r"(?m)^[ \t]*([A-Za-z0-9][\w.-]*)(?:\[[^]\n]*\])?[ \t]*([^;#\n\\]*)")
_SOURCE_KEYS = "package git rev tag branch subdirectory path url registry source".split()

MAX_CHANGES_NAMED = 20
# Each pattern finds a package's name and version. Unlike a parser, it also reads a broken file.
_LOCKED_PACKAGES = {
    ("package-lock.json", "npm-shrinkwrap.json", "Pipfile.lock"): (
        r'(?m)^[ \t]*+"(?>[^"\n]*node_modules/)?+([^"\n]++)": \{\s*+'
        r'(?:"(?:name|index|markers)": "[^\n]*+\s*+|"(?:hashes|extras)": \[[^][]*+\],\s*+)*+'
        r'"version": "=*([^"\n]+)"'
    ),
    ("composer.lock",): r'"name": "([^"\n]+)",\s+"version": "([^"\n]+)"',
    ("Cargo.lock", "poetry.lock", "pdm.lock", "uv.lock", "pylock.toml"): (
        r'(?m)^name = "([^"\n]+)"\s+version = "([^"\n]+)"'
    ),
    ("yarn.lock",): r'(?m)^"?(@?[^\s@"]++)@.*+\n +version:? "?([^"\s]+)',
    ("pnpm-lock.yaml",): r"(?m)^  '?/?(@?[^\s@']++)@(\d[^\s(':]*)",
    ("go.sum",): r"(?m)^(\S++) (v[^\s/]+)",
    ("Gemfile.lock",): r"(?m)^ {4}(\S++) \(([^)\n]+)\)",
}
_DOWNLOAD_HOST = re.compile(
    r"\b(?:resolved|resolution|tarball|remote|registry|source)\b[^\n/]{1,80}//"
    r"(?:[^\s/@]{0,200}@)?([\w.-]+)"
)


def is_manifest(path: str) -> bool:
    return _find_reader(path) is not None


def read_mentions(path: str, text: str) -> Iterable[Mention]:
    """Return the packages that a manifest names. Raise ValueError if it cannot be parsed."""
    reader = _find_reader(path)
    assert reader
    return reader(text) if text.strip() else ()


def describe_dependency_changes(path: str, before: str, after: str) -> Iterator[str]:
    try:
        old, new = (_group_by_name(read_mentions(path, text)) for text in (before, after))
    except (ValueError, RecursionError):
        yield "changed, and could not be read"
        return
    for name in sorted(old.keys() | new.keys()):
        removed, added = old[name] - new[name], new[name] - old[name]
        if removed and added:
            was, now = (_join_versions(each) or "any" for each in (removed, added))
            yield f"changes {name} from {was} to {now}"
        elif added:
            yield f"adds {name} {_join_versions(added)}".strip()
        elif removed:
            yield f"removes one mention of {name}" if new[name] else f"removes {name}"


def _group_by_name(mentions: Iterable[Mention]) -> defaultdict[str, Counter[str]]:
    versions = defaultdict[str, Counter[str]](Counter)
    for name, version in mentions:
        versions[name][version] += 1
    return versions


def _join_versions(versions: Iterable[str]) -> str:
    return " and ".join(filter(None, versions))


def read_requirements(text: str) -> list[Mention]:
    return [(name.lower(), version.strip()) for name, version in _REQUIREMENT.findall(text)]


def _read_tables(value: Any, inside: bool = False) -> Iterator[Mention]:
    """Yield the packages under any key such as `dependencies` or `require`, at any depth."""
    if isinstance(value, list) and inside:
        yield from read_requirements("\n".join(item for item in value if isinstance(item, str)))
    for key, item in value.items() if isinstance(value, dict) else ():
        if inside and not isinstance(item, list):
            yield key, _format_version(item)
        else:
            lists_packages = bool(re.search(r"(?i)dependenc|^require\b", key))
            yield from _read_tables(item, inside or lists_packages)


def _format_version(item: object) -> str:
    """Return the version, followed by the package's source if the manifest gives one."""
    if not isinstance(item, dict):
        return str(item)
    source = (f"{key}={item[key]}" for key in _SOURCE_KEYS if key in item)
    return " ".join([str(item.get("version", "")), *source]).strip()


def _find_reader(path: str) -> Reader | None:
    name = path.rpartition("/")[2]
    matching = (r for globs, r in _READERS.items() if any(fnmatch(name, g) for g in globs.split()))
    return next(matching, None)


def describe_lock_change(file: FileChange) -> str:
    """Summarise the change in one line, because no model reads a lock file itself."""
    changes = list(_list_lock_changes(file)) if file.old.data and file.new.data else []
    more = len(changes) - MAX_CHANGES_NAMED
    named = changes[:MAX_CHANGES_NAMED] + [f"and {more} more"] * (more > 0)
    return "; ".join([f"lock file {file.status}", *named])


def _list_lock_changes(file: FileChange) -> Iterator[str]:
    old_hosts, new_hosts = (set(_DOWNLOAD_HOST.findall(v.text)) for v in (file.old, file.new))
    yield from (f"now downloads from {host}" for host in sorted(new_hosts - old_hosts))
    old, new = (_read_locked_versions(file.path, each.text) for each in (file.old, file.new))
    for name in sorted(old.keys() | new.keys()):
        before, after = (" and ".join(sorted(side.get(name, ()))) for side in (old, new))
        if before and after and before != after:
            yield f"changes {name} from {before} to {after}"
        elif before != after:
            yield f"adds {name} {after}" if after else f"removes {name}"


def _read_locked_versions(path: str, text: str) -> dict[str, set[str]]:
    versions: dict[str, set[str]] = {}
    for names, pattern in _LOCKED_PACKAGES.items():
        if path.rpartition("/")[2] in names:
            for name, version in re.findall(pattern, text):
                versions.setdefault(name, set()).add(version)
    return versions


_READERS: dict[str, Reader] = {
    "package.json composer.json": lambda text: _read_tables(json.loads(text)),
    "pyproject.toml Cargo.toml": lambda text: _read_tables(tomllib.loads(text)),
    "requirements*.txt requirements*.in": read_requirements,
    "go.mod": re.compile(r"(?m)^(?:require)?[ \t]+([\w.-]+\.[\w./-]+) (v\S+)").findall,
    "Gemfile": re.compile(r"""(?m)^[ \t]*gem ["']([\w.-]+)["'](?:, *["']([^"'\n]*))?""").findall,
    "build.gradle build.gradle.kts": re.compile(
        r"""["']([\w.-]+:[\w.-]+):([^"'\n]+)["']"""
    ).findall,
    "pom.xml": re.compile(r"<artifactId>([^<]+)</artifactId>\s*(?:<version>([^<]+))?").findall,
    "*.csproj Directory.Packages.props": re.compile(
        r'<Package\w+ Include="([^"]+)"(?: Version="([^"]*))?'
    ).findall,
}
