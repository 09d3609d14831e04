"""What a manifest says that a project depends on."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from typing import Any

Reader = Callable[[str], dict[str, str]]

_REQUIREMENT = re.compile(r"(?m)^[ \t]*([A-Za-z0-9][\w.-]*)(?:\[[^]\n]*\])?[ \t]*([^;#\n\\]*)")


def is_manifest(path: str) -> bool:
    return _reader(path) is not None


def dependency_changes(path: str, before: str, after: str) -> Iterator[str]:
    reader = _reader(path)
    assert reader
    try:
        old, new = (reader(text) if text.strip() else {} for text in (before, after))
    except (ValueError, RecursionError):
        yield "changed, and could not be read"
        return
    for name in sorted(old.keys() | new.keys()):
        if name not in old:
            yield f"adds {name} {new[name]}".strip()
        elif name not in new:
            yield f"removes {name}"
        elif old[name] != new[name]:
            yield f"changes {name} from {old[name] or 'any'} to {new[name] or 'any'}"


def _requirements(text: str) -> dict[str, str]:
    return {name.lower(): version.strip() for name, version in _REQUIREMENT.findall(text)}


def _in_tables(value: Any, inside: bool = False) -> dict[str, str]:
    """Whatever stands under a key such as `dependencies` or `require`, at any depth."""
    if isinstance(value, list):
        listed = (item for item in value if isinstance(item, str))
        return _requirements("\n".join(listed)) if inside else {}
    found: dict[str, str] = {}
    for key, item in value.items() if isinstance(value, dict) else ():
        if inside and not isinstance(item, list):
            found[key] = str(item.get("version", "") if isinstance(item, dict) else item)
        else:
            found |= _in_tables(item, inside or bool(re.search(r"(?i)dependenc|^require\b", key)))
    return found


def _matching(pattern: str) -> Reader:
    return lambda text: dict(re.findall(pattern, text))


def _reader(path: str) -> Reader | None:
    name = path.rpartition("/")[2]
    return next(
        (r for globs, r in _READERS.items() if any(fnmatch(name, g) for g in globs.split())), None
    )


_READERS: dict[str, Reader] = {
    "package.json composer.json": lambda text: _in_tables(json.loads(text)),
    "pyproject.toml Cargo.toml": lambda text: _in_tables(tomllib.loads(text)),
    "requirements*.txt requirements*.in": _requirements,
    "go.mod": _matching(r"(?m)^(?:require)?[ \t]+([\w.-]+\.[\w./-]+) (v\S+)"),
    "Gemfile": _matching(r"""(?m)^[ \t]*gem ["']([\w.-]+)["'](?:, *["']([^"'\n]*))?"""),
    "build.gradle build.gradle.kts": _matching(r"""["']([\w.-]+:[\w.-]+):([^"'\n]+)["']"""),
    "pom.xml": _matching(r"<artifactId>([^<]+)</artifactId>\s*(?:<version>([^<]+))?"),
    "*.csproj Directory.Packages.props": _matching(
        r'<Package\w+ Include="([^"]+)"(?: Version="([^"]*))?'
    ),
}
