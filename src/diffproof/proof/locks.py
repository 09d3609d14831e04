"""Whether a change needs other dependencies than its base, which one shared folder cannot hold."""

import re
from fnmatch import fnmatch

from diffproof.checks.dependencies import dependency_changes, is_manifest
from diffproof.domain.change import Change, FileChange
from diffproof.domain.paths import is_dependency_file, is_fixture, is_lock_file

_ECOSYSTEMS = {
    "node": "package*.json npm-shrinkwrap.json yarn.lock pnpm-* bun.lock* deno.lock",
    "go": "go.*",
    "rust": "Cargo.*",
    "python": "*.txt *.in *.toml setup.* Pipfile* poetry.lock uv.lock pdm.lock environment.yml",
}
_A_REQUIREMENT = re.compile(r"require|depend|[<>=~]=|^\s*-? *[\"']?[\w.-]+[\"']?,?$", re.MULTILINE)


def differing_locks(change: Change, ecosystem: str | None) -> list[str]:
    """The changed files that say so. With no ecosystem, those of any."""
    return [
        file.path
        for file in change.files
        if is_dependency_file(file.path)
        and not (is_fixture(file.path) or file.path.startswith(("docs/", "examples/")))
        and ecosystem in (None, _ecosystem(file.path))
        and _alters_dependencies(file)
    ]


def _ecosystem(path: str) -> str | None:
    name = path.rpartition("/")[2]
    return next(
        (e for e, globs in _ECOSYSTEMS.items() if any(fnmatch(name, g) for g in globs.split())),
        None,
    )


def _alters_dependencies(file: FileChange) -> bool:
    if is_lock_file(file.path):
        return True
    if is_manifest(file.path):
        return any(dependency_changes(file.path, file.old.text, file.new.text))
    spans = [(file.old, hunk.old) for hunk in file.hunks] + [(file.new, h.new) for h in file.hunks]
    return any(_A_REQUIREMENT.search(side.excerpt(s.start, s.stop - 1)) for side, s in spans)
