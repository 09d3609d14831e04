"""Reads the dependencies in a manifest, such as package.json, and describes their changes."""

import json
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatch
from typing import Any

Mention = tuple[str, str]
"""A package and its version. A package may appear several times, by table or by platform."""
Reader = Callable[[str], Iterable[Mention]]

_REQUIREMENT = re.compile(r"(?m)^[ \t]*([A-Za-z0-9][\w.-]*)(?:\[[^]\n]*\])?[ \t]*([^;#\n\\]*)")
_SOURCE_KEYS = "package git rev tag branch subdirectory path url registry source".split()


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
            yield from _read_tables(
                item, inside or bool(re.search(r"(?i)dependenc|^require\b", key))
            )


def _format_version(item: object) -> str:
    """Return the version, followed by the package's source if the manifest gives one."""
    if not isinstance(item, dict):
        return str(item)
    source = (f"{key}={item[key]}" for key in _SOURCE_KEYS if key in item)
    return " ".join([str(item.get("version", "")), *source]).strip()


def _build_regex_reader(pattern: str) -> Reader:
    return re.compile(pattern).findall


def _find_reader(path: str) -> Reader | None:
    name = path.rpartition("/")[2]
    return next(
        (r for globs, r in _READERS.items() if any(fnmatch(name, g) for g in globs.split())), None
    )


_READERS: dict[str, Reader] = {
    "package.json composer.json": lambda text: _read_tables(json.loads(text)),
    "pyproject.toml Cargo.toml": lambda text: _read_tables(tomllib.loads(text)),
    "requirements*.txt requirements*.in": read_requirements,
    "go.mod": _build_regex_reader(r"(?m)^(?:require)?[ \t]+([\w.-]+\.[\w./-]+) (v\S+)"),
    "Gemfile": _build_regex_reader(r"""(?m)^[ \t]*gem ["']([\w.-]+)["'](?:, *["']([^"'\n]*))?"""),
    "build.gradle build.gradle.kts": _build_regex_reader(
        r"""["']([\w.-]+:[\w.-]+):([^"'\n]+)["']"""
    ),
    "pom.xml": _build_regex_reader(r"<artifactId>([^<]+)</artifactId>\s*(?:<version>([^<]+))?"),
    "*.csproj Directory.Packages.props": _build_regex_reader(
        r'<Package\w+ Include="([^"]+)"(?: Version="([^"]*))?'
    ),
}
