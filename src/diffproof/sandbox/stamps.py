"""Fingerprints of installed programs and packages, which stay the same when those are only used."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from diffproof.domain.text import digest
from diffproof.sandbox.package_managers import NODE_CACHES

MAX_STORE_DEPTH = 8
# Using a package changes these, and installing one changes something else as well.
_WRITTEN_IN_USE = re.compile(
    "|".join(map(re.escape, (*NODE_CACHES, "__pycache__", ".DS_Store", "lastKnownGood.json")))
    + r"|.*\.(?:lock|lck|lastUpdated)|resolver-status\.properties|gc\.properties"
    + r"|\.pnpm-workspace-state.*"
)
_HAS_A_VERSION = re.compile(r"(?:^|[@-])v?\d+\.\d")
# If the project takes its own version from git, as with setuptools-scm, each commit renames it.
_COMMIT_IN_A_VERSION = re.compile(r"(?:\.(?:dev|post)\d+|[+._]g[0-9a-f]{7,}|[.+]d\d{8})")
_GEM_ROOTS = ("/ruby", "/lib/gems")
# Like npm's scopes, these folders only group packages, so they do not count as a level.
_GROUPS = ("node_modules", "bundle", "ruby", "gems")
_PYTHON_PACKAGES = (
    *("*-packages", "python*/*-packages", "lib/python*/*-packages"),
    "*/lib/python*/*-packages",
)


def stamp_folders(folders: Iterable[Path], depth: int) -> str:
    """Fingerprint the folders, and any Python packages in them, down to a number of levels."""
    return digest([[str(each), *_describe(str(each), depth)] for each in _add_packages(folders)])


def list_names(folders: Iterable[Path], depth: int) -> list[str]:
    """Name what is in the folders and in any Python packages in them, with no times or places."""
    found = (item for each in _add_packages(folders) for item in _describe(str(each), depth))
    return sorted(_COMMIT_IN_A_VERSION.sub("", name) for name in found if isinstance(name, str))


def _add_packages(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        yield folder
        for pattern in _PYTHON_PACKAGES:
            yield from sorted(folder.glob(pattern))


def _describe(path: str, depth: int) -> Iterator[object]:
    """Yield the names in a folder, with each file's size and time.

    A folder's own time changes when a cache appears in it, so it counts only for a folder that is
    named after a version. That is one release of a package, and is not looked into.
    """
    with suppress(OSError):
        if not os.path.isdir(path):  # noqa: PTH112 - Path is slow for thousands of files.
            status = os.stat(path)  # noqa: PTH116
            yield status.st_size, status.st_mtime_ns
            return
        for entry in sorted(os.scandir(path), key=lambda each: each.name) if depth else ():
            if _WRITTEN_IN_USE.fullmatch(entry.name):
                continue
            yield entry.name
            # RubyGems keeps all its gems in a folder that is named after Ruby's version.
            is_a_release = _HAS_A_VERSION.search(entry.name) and not path.endswith(_GEM_ROOTS)
            if is_a_release or not entry.is_dir(follow_symlinks=False):
                status = entry.stat(follow_symlinks=False)
                yield status.st_size, status.st_mtime_ns
            else:
                is_a_group = entry.name.startswith("@") or entry.name in _GROUPS
                yield from _describe(entry.path, depth if is_a_group else depth - 1)
