"""Whether a change needs other dependencies than its base, which one shared folder cannot hold."""

import json
import re
import tomllib
from contextlib import suppress

from diffproof.checks.dependencies import dependency_changes, is_manifest
from diffproof.domain.change import Change, FileChange
from diffproof.domain.paths import is_dependency_file, is_fixture, is_lock_file
from diffproof.sandbox.projects import ecosystem_of

_A_REQUIREMENT = re.compile(
    r"require|depend|[<>=~]=|^[ \t]*(?:- *)?[\"']?[\w.-]+[\"']?,?$", re.MULTILINE
)


def differing_locks(change: Change, ecosystem: str | None) -> list[str]:
    """The changed files that say so. With no ecosystem, those of any."""
    return [
        file.path
        for file in change.files
        if is_dependency_file(file.path)
        and not (is_fixture(file.path) or file.path.startswith(("docs/", "examples/")))
        and ecosystem in (None, ecosystem_of(file.path))
        and _alters_dependencies(file)
    ]


def _alters_dependencies(file: FileChange) -> bool:
    if is_lock_file(file.path):
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return _locked(file.path, file.old.text) != _locked(file.path, file.new.text)
        return True
    if is_manifest(file.path):
        return any(dependency_changes(file.path, file.old.text, file.new.text))
    spans = [(file.old, hunk.old) for hunk in file.hunks] + [(file.new, h.new) for h in file.hunks]
    return any(_A_REQUIREMENT.search(side.excerpt(s.start, s.stop - 1)) for side, s in spans)


def _locked(path: str, text: str) -> object:
    """A lock file without the repository's own versions. Raises if its format is unknown."""
    name = path.rpartition("/")[2]
    if name in ("package-lock.json", "npm-shrinkwrap.json"):
        lock = json.loads(text)
        packages = lock.get("packages", {}).items()
        own = [lock, *(each for place, each in packages if "node_modules/" not in place)]
    elif name == "uv.lock":
        lock = tomllib.loads(text)
        own = [each for each in lock["package"] if {"editable", "virtual"} & set(each["source"])]
    elif name == "Cargo.lock":
        lock = tomllib.loads(text)
        own = [each for each in lock["package"] if "source" not in each]
    else:
        raise ValueError(name)
    for each in own:
        each.pop("version", None)
    return lock
