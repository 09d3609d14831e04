"""Choosing the git-ignored files that a tree's code needs, such as a generated `version.py`.

A file is copied only if something shows that a tool wrote it. It was generated from the files
beside it, so it goes only to a tree that has the same version of everything it may be made from.
That keeps the change's output from the base, and stale output from the change.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Literal

from diffproof.domain.limits import MB
from diffproof.domain.paths import is_ci, is_credential, is_generated, is_lock_file, is_test
from diffproof.domain.secrets import find_secrets
from diffproof.git.archive import File, list_versions
from diffproof.git.objects import Entry
from diffproof.git.tree import Tree
from diffproof.sandbox.dependencies import add_parent_folders, has_no_link, is_within

MAX_FILES = 2_000
MAX_SOURCE_SIZE = 8 * MB
MAX_TOTAL_SIZE = 512 * MB
_HEADER_SIZE = 2_000

_LANGUAGES = (
    *(".py .pyi", ".js .mjs .cjs .jsx .ts .mts .cts .tsx", ".c .h .cc .cpp .hpp", ".java .kt"),
    *(".go", ".rs", ".rb", ".php"),
)
_LANGUAGE_BY_SUFFIX = {suffix: suffixes for suffixes in _LANGUAGES for suffix in suffixes.split()}
_LOCK_FILES = ("Cargo.lock", "Gemfile.lock", "composer.lock")
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "package.json", "Makefile")
_VERSION = re.compile(r"_*(?:\w+_)?version_*", re.IGNORECASE)
_SETTINGS = re.compile(
    r"setting|config|secret|credential|passw|private|(?<![a-z])(?:conf|env|environment|keys?|local)"
    r"(?![a-z])",
    re.IGNORECASE,
)
_GENERATED_NAME = re.compile(r"generated|(?<![a-z])gen(?![a-z])", re.IGNORECASE)
_GENERATED_HEADER = re.compile(r"(?i)generated|do not (?:edit|modify)|made by GNU Bison")
_GENERATOR_NAME = re.compile(r"(?<![a-z])(?:gen|make|setup)|generat|gen(?![a-z])|build|compile")
_EXTENSION_MODULE = re.compile(r".*\.(?:so|pyd|dylib|node|bundle)")
_EXTENSION_INPUT = re.compile(
    r".*\.(?:[ch](?:c|h|pp|xx)?|cu|m|mm|[sS]|f|f90|pyx|pxd|pxi|rs|zig|go|i|in|tp|cmake|gypi?|so)"
    r"|setup\.py|build\.py|extconf\.rb|meson\.build|CMakeLists\.txt|Makefile|Cargo\.(?:toml|lock)"
)
_NEVER_AN_INPUT = re.compile(r"\..*|.*\.(?:md|rst|adoc|ini)|LICEN[CS]E.*|.*requirements.*\.txt")


@dataclass(frozen=True)
class GeneratedFile:
    path: str
    kind: Literal["version", "lock", "extension", "source"]
    file: File
    modified: float
    anchor: str
    """The tracked folder that it is in. A tree without that folder has no use for it."""

    def may_be_made_from(self, path: str) -> bool:
        name = posixpath.basename(path)
        if self.kind == "lock":  # The package manager brings it up to date.
            return False
        if self.kind == "extension":
            return bool(_EXTENSION_INPUT.fullmatch(name))
        if self.kind == "version":
            return name.startswith(f"{posixpath.basename(self.path)}.")  # This is its template.
        if name in self._names_in_header or _get_stem(path) == _get_stem(self.path):
            return True
        if is_ci(path) or is_lock_file(path) or _NEVER_AN_INPUT.fullmatch(name):
            return False
        if _get_language(path) != _get_language(self.path) or _GENERATOR_NAME.search(path.lower()):
            return not is_test(path) or is_test(self.path)
        is_in_the_package = is_within(path, self.anchor.partition("/")[0])
        return not (is_test(path) or is_in_the_package)

    @cached_property
    def _names_in_header(self) -> set[str]:
        header = self.file.data[:_HEADER_SIZE].decode(errors="replace")
        return set(re.findall(r"[\w-]+(?:\.\w+)+", header))


@dataclass(frozen=True)
class GeneratedFiles:
    """The generated files of a checkout, or of the folder in which a setup ran."""

    files: list[GeneratedFile]
    origin: Mapping[str, str]
    """The versions of the tracked files that are beside them."""

    def choose(self, listing: Mapping[str, Entry]) -> dict[str, File]:
        """Return the files that are right for a tree."""
        if not self.files:
            return {}
        folders, differing = {"", *add_parent_folders(listing)}, self._list_differences(listing)
        return {
            each.path: each.file
            for each in self.files
            if each.path not in folders
            and each.anchor in folders
            and not any(map(each.may_be_made_from, differing))
        }

    def drop_stale(self, folder: Path, base: Mapping[str, Entry]) -> "GeneratedFiles":
        """Leave out each file that is older than an edit to something it may be made from."""
        edited = self._list_differences(base) if self.files else []
        times = {path: _read_time(folder / path) for path in edited}
        fresh = [
            each
            for each in self.files
            if not any(times[p] > each.modified and each.may_be_made_from(p) for p in edited)
        ]
        return GeneratedFiles(fresh, self.origin)

    def describe(self) -> list[object]:
        """Return everything that decides what a given tree gets."""
        inputs = [
            (path, version)
            for path, version in self.origin.items()
            if any(each.may_be_made_from(path) for each in self.files)
        ]
        return [inputs, {each.path: sha256(each.file.data).hexdigest() for each in self.files}]

    def _list_differences(self, listing: Mapping[str, Entry]) -> list[str]:
        ours, theirs = self.origin, list_versions(listing.values())
        return [path for path in ours.keys() | theirs.keys() if ours.get(path) != theirs.get(path)]


def find_generated_files(
    folder: Path, untracked: Iterable[str], tracked: Iterable[str], trusted: Tree
) -> list[GeneratedFile]:
    """Return the generated files among the untracked paths. A folder's name ends in a slash."""
    paths = list(tracked)
    folders = {"", *add_parent_folders(paths)}
    sources = {_strip_suffixes(path) for path in paths if _is_compiled_in_place(path)}
    candidates = [
        (path, anchor)
        for each in sorted(untracked)
        if (anchor := posixpath.dirname(each.rstrip("/"))) in folders
        for path in _expand(folder, each)
        # A file that is compiled from one of the same name would be loaded in that one's place.
        if _strip_suffixes(path) not in sources and _may_be_copied(path)
    ]
    named = _list_names_in_build_files(trusted) if candidates else set()
    found, room = [], MAX_TOTAL_SIZE
    for path, anchor in candidates[:MAX_FILES]:
        file = folder / path
        if not (has_no_link(file) and file.is_file() and os.access(file, os.R_OK)):
            continue
        status = file.stat()
        if status.st_size <= room and (kind := _classify(path, data := file.read_bytes(), named)):
            room -= status.st_size
            copy = File(data, is_executable=bool(status.st_mode & 0o100))
            found.append(GeneratedFile(path, kind, copy, status.st_mtime, anchor))
    return found


def list_untracked(folder: Path, tracked: Iterable[str]) -> Iterator[str]:
    """Yield what lies beside the tracked files, in a folder that git does not know."""
    known = add_parent_folders(tracked)
    for place in ("", *known):
        if (folder / place).is_dir() and has_no_link(folder / place):
            for entry in os.scandir(folder / place):
                if (path := posixpath.join(place, entry.name)) not in known:
                    yield f"{path}/" if entry.is_dir(follow_symlinks=False) else path


def _expand(folder: Path, path: str) -> Iterator[str]:
    """Yield a file, or the files in a folder whose name says that it is generated."""
    if not path.endswith("/"):
        yield path
    elif _GENERATED_NAME.search(posixpath.basename(path[:-1])):
        for place, _, names in sorted(os.walk(folder / path)):
            yield from (Path(place, name).relative_to(folder).as_posix() for name in sorted(names))


def _may_be_copied(path: str) -> bool:
    name = posixpath.basename(path)
    # A dotfile is a tool's settings or state. Yarn's `.pnp.cjs` is mounted as a dependency.
    if is_credential(path) or name.startswith("."):
        return False
    if name in _LOCK_FILES or _EXTENSION_MODULE.fullmatch(name):
        return True
    return bool(_get_language(path)) and (is_generated(path) or not _SETTINGS.search(name))


def _classify(
    path: str, data: bytes, named: set[str]
) -> Literal["version", "lock", "extension", "source"] | None:
    name = posixpath.basename(path)
    if _EXTENSION_MODULE.fullmatch(name):
        return "extension"
    text = data[:MAX_SOURCE_SIZE].decode(errors="replace")
    is_a_version = _VERSION.fullmatch(_get_stem(path))
    is_marked = _GENERATED_NAME.search(path) or _GENERATED_HEADER.search(text[:_HEADER_SIZE])
    is_known = is_generated(path) or name in named or name in _LOCK_FILES
    if not (is_a_version or is_marked or is_known):
        return None
    if len(data) > MAX_SOURCE_SIZE or find_secrets(text):
        return None
    if name in _LOCK_FILES:
        return "lock"
    return "version" if is_a_version or "generated by setuptools" in text[:100] else "source"


def _list_names_in_build_files(tree: Tree) -> set[str]:
    paths = [path for path in tree.entries if posixpath.basename(path) in _BUILD_FILES]
    texts = (version.text for version in tree.read_many(paths[:MAX_FILES]).values())
    return {name for text in texts for name in re.findall(r"[\w.-]+", text)}


def _is_compiled_in_place(path: str) -> bool:
    return path.endswith((".py", ".ts", ".tsx", ".mts", ".cts")) and not path.endswith(".d.ts")


def _get_language(path: str) -> str:
    return _LANGUAGE_BY_SUFFIX.get(posixpath.splitext(path)[1], "")


def _get_stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _strip_suffixes(path: str) -> str:
    """Remove the last suffix, and the platform's tag from the name of an extension module."""
    if _EXTENSION_MODULE.fullmatch(path):
        return posixpath.join(posixpath.dirname(path), _get_stem(path))
    return posixpath.splitext(path)[0]


def _read_time(path: Path) -> float:
    """Return when the file was last edited or, if it is gone, when its folder was."""
    return next(each for each in (path, *path.parents) if os.path.lexists(each)).lstat().st_mtime
