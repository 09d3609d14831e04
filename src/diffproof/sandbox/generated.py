"""Choosing which trees get a git-ignored file that a tool generated, such as a parser.

Such a file was made from the files beside it, so it goes only to a tree that has the same version
of everything it may be made from. That keeps the change's output from the base, and stale output
from the change.
"""

import os
import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Literal

from diffproof.domain.paths import is_ci, is_lock_file, is_test
from diffproof.git.archive import File, list_versions
from diffproof.git.objects import Entry
from diffproof.sandbox.dependencies import add_parent_folders, is_within

Kind = Literal["version", "lock", "extension", "source"]

HEADER_SIZE = 2_000
_LANGUAGES = (
    *(".py .pyi", ".js .mjs .cjs .jsx .ts .mts .cts .tsx", ".c .h .cc .cpp .hpp", ".java .kt"),
    *(".go", ".rs", ".rb", ".php"),
)
_LANGUAGE_BY_SUFFIX = {suffix: suffixes for suffixes in _LANGUAGES for suffix in suffixes.split()}
_GENERATOR_NAME = re.compile(r"(?<![a-z])(?:gen|make|setup)|generat|gen(?![a-z])|build|compile")
_EXTENSION_INPUT = re.compile(
    r".*\.(?:[ch](?:c|h|pp|xx)?|cu|m|mm|[sS]|f|f90|pyx|pxd|pxi|rs|zig|go|i|in|tp|cmake|gypi?|so)"
    r"|setup\.py|build\.py|extconf\.rb|meson\.build|CMakeLists\.txt|Makefile|Cargo\.(?:toml|lock)"
)
_NEVER_AN_INPUT = re.compile(r"\..*|.*\.(?:md|rst|adoc|ini)|LICEN[CS]E.*|.*requirements.*\.txt")


@dataclass(frozen=True)
class _InputGroup:
    """Generated files that may be made from the same files, apart from those that each names."""

    kind: Kind
    language: str
    package: str
    is_a_test: bool

    def may_be_made_from(self, path: str) -> bool:
        name = posixpath.basename(path)
        if self.kind == "extension":
            return bool(_EXTENSION_INPUT.fullmatch(name))
        if self.kind != "source" or is_ci(path) or is_lock_file(path):
            return False
        if _NEVER_AN_INPUT.fullmatch(name):
            return False
        if get_language(path) != self.language or _GENERATOR_NAME.search(path.lower()):
            return self.is_a_test or not is_test(path)
        return not (is_test(path) or is_within(path, self.package))


@dataclass(frozen=True)
class GeneratedFile:
    path: str
    kind: Kind
    file: File
    modified: float
    anchor: str
    """The tracked folder that it is in. A tree without that folder has no use for it."""

    @cached_property
    def input_group(self) -> _InputGroup:
        package = self.anchor.partition("/")[0]
        return _InputGroup(self.kind, get_language(self.path), package, is_test(self.path))

    @cached_property
    def input_names(self) -> set[str]:
        """The names of its own inputs. A name that ends in `.*` stands for any suffix."""
        if self.kind == "version":
            return {f"{posixpath.basename(self.path)}.*"}
        header = self.file.data[:HEADER_SIZE].decode(errors="replace")
        named = {f"{get_stem(self.path)}.*", *re.findall(r"\b[\w-]+(?:\.\w+)+", header)}
        return named if self.kind == "source" else set()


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
        taken = {"", *add_parent_folders(listing)}
        affected = self._find_affected(dict.fromkeys(self._list_differences(listing), 1))
        return {
            each.path: each.file
            for each in self.files
            if each.path not in taken and each.anchor in taken and not affected[each.path]
        }

    def drop_stale(self, folder: Path, base: Mapping[str, Entry]) -> "GeneratedFiles":
        """Leave out each file that is older than an edit to something it may be made from."""
        edited = self._list_differences(base) if self.files else []
        latest = self._find_affected({path: _read_time(folder / path) for path in edited})
        return replace(self, files=[e for e in self.files if e.modified >= latest[e.path]])

    def list_regenerated(self, folder: Path, base: Mapping[str, Entry]) -> list[str]:
        """Return the sources that the base gets, though they were written after an edit to code.

        Few are made from the code of their own package, so they are not kept from the base.
        """
        given = self.choose(base)
        sources = [each for each in self.files if each.kind == "source" and each.path in given]
        edited = [path for path in self._list_differences(base) if sources and not is_test(path)]
        times = [(get_language(path), _read_time(folder / path)) for path in edited]
        return [
            each.path
            for each in sources
            if any(name == each.input_group.language and at <= each.modified for name, at in times)
        ]

    def list_digests(self) -> dict[str, str]:
        return {each.path: sha256(each.file.data).hexdigest() for each in self.files}

    def list_inputs(self) -> dict[str, str]:
        """Return the version of each file that decides which trees get a generated one."""
        groups = {each.input_group for each in self.files}
        names = {name for each in self.files for name in each.input_names}
        return {
            path: version
            for path, version in self.origin.items()
            if not names.isdisjoint(_list_names(path))
            or any(group.may_be_made_from(path) for group in groups)
        }

    def _find_affected(self, edits: Mapping[str, float]) -> dict[str, float]:
        """Return, for each generated file, the latest time among its edited inputs, or 0."""
        by_name = {
            name: edits[p] for p in sorted(edits, key=edits.__getitem__) for name in _list_names(p)
        }
        by_group = {
            group: max((edits[p] for p in edits if group.may_be_made_from(p)), default=0)
            for group in {each.input_group for each in self.files}
        }
        return {
            each.path: max(
                [by_group[each.input_group], *(by_name.get(n, 0) for n in each.input_names)]
            )
            for each in self.files
        }

    def _list_differences(self, listing: Mapping[str, Entry]) -> list[str]:
        ours, theirs = self.origin, list_versions(listing.values())
        return [path for path in ours.keys() | theirs.keys() if ours.get(path) != theirs.get(path)]


def get_language(path: str) -> str:
    return _LANGUAGE_BY_SUFFIX.get(posixpath.splitext(path)[1], "")


def get_stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _list_names(path: str) -> Collection[str]:
    name = posixpath.basename(path)
    return name, f"{get_stem(name)}.*", f"{posixpath.splitext(name)[0]}.*"


def _read_time(path: Path) -> float:
    """Return when the file was last edited or, if it is gone, when its folder was."""
    return next(each for each in (path, *path.parents) if os.path.lexists(each)).lstat().st_mtime
