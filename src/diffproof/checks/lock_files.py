"""Summarises a change to a lock file in one line, because no model reads the file itself."""

import re
from collections.abc import Iterator

from diffproof.domain.change import FileChange

MAX_CHANGES_NAMED = 20
# Each pattern finds a package's name and version. Unlike a parser, it also reads a broken file.
_PACKAGES = {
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


def describe_lock_change(file: FileChange) -> str:
    changes = list(_describe_changes(file)) if file.old.data and file.new.data else []
    more = len(changes) - MAX_CHANGES_NAMED
    named = changes[:MAX_CHANGES_NAMED] + [f"and {more} more"] * (more > 0)
    return "; ".join([f"lock file {file.status}", *named])


def _describe_changes(file: FileChange) -> Iterator[str]:
    old_hosts, new_hosts = (set(_DOWNLOAD_HOST.findall(v.text)) for v in (file.old, file.new))
    yield from (f"now downloads from {host}" for host in sorted(new_hosts - old_hosts))
    old, new = _read_versions(file.path, file.old.text), _read_versions(file.path, file.new.text)
    for name in sorted(old.keys() | new.keys()):
        before, after = (" and ".join(sorted(side.get(name, ()))) for side in (old, new))
        if before and after and before != after:
            yield f"changes {name} from {before} to {after}"
        elif before != after:
            yield f"adds {name} {after}" if after else f"removes {name}"


def _read_versions(path: str, text: str) -> dict[str, set[str]]:
    versions: dict[str, set[str]] = {}
    for names, pattern in _PACKAGES.items():
        if path.rpartition("/")[2] in names:
            for name, version in re.findall(pattern, text):
                versions.setdefault(name, set()).add(version)
    return versions
