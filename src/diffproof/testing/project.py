"""Finding the projects of an ecosystem in a tree, and reading a project's files."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from diffproof.domain.change import FileChange
from diffproof.domain.paths import is_fixture
from diffproof.git.tree import Tree
from diffproof.sandbox.dependencies import MAX_FOLDERS, is_within
from diffproof.testing.check import Check


@dataclass(frozen=True)
class Ecosystem:
    """The files and programs of one language and its package managers."""

    sources: str
    """A regular expression for the suffix of a source file, with its dot."""
    manifests: Collection[str]
    """The names of the files that mark a project's folder."""
    programs: Collection[str]
    """The programs to mount in the sandbox, if they are on the user's PATH."""
    dependency_files: Collection[str] = ()
    """Globs for the other files that say what to install, such as lock files."""
    test_settings: Collection[str] = ()
    """The names of the files that can decide which tests run."""
    report_files: Collection[str] = ()
    """Patterns for the reports that its tools write in the tree unasked. `*` also matches `/`."""
    is_compiled: bool = False
    """Whether the build fetches exact versions of packages, and fails if one test is invalid."""
    is_false_manifest: Callable[[str, Collection[str]], bool] = lambda path, paths: False
    """Given a file with a manifest's name and all the tree's paths, whether it marks no project."""

    def is_source(self, path: str) -> bool:
        return bool(re.fullmatch(self.sources, posixpath.splitext(path)[1]))


@dataclass(frozen=True)
class Projects:
    """All the projects of one ecosystem in a tree."""

    paths: Collection[str]
    ecosystem: Ecosystem

    @cached_property
    def manifests(self) -> dict[str, list[str]]:
        """The paths of the manifests, by their project's folder."""
        named = (p for p in self.paths if p.rpartition("/")[2] in self.ecosystem.manifests)
        found: dict[str, list[str]] = {}
        for path in sorted(named):
            if not (is_fixture(path) or self.ecosystem.is_false_manifest(path, self.paths)):
                found.setdefault(posixpath.dirname(path), []).append(path)
        return found

    @property
    def folders(self) -> list[str]:
        """The root always counts as a project, since code needs no manifest."""
        return sorted({"", *self.manifests})[:MAX_FOLDERS]

    def around(self, path: str) -> str:
        """Return the folder of the innermost project that holds a file or a folder."""
        while path and path not in self.manifests:
            path = path.rpartition("/")[0]
        return path


@dataclass(frozen=True)
class Project:
    """One project. Its methods take and return paths that are relative to its folder."""

    tree: Tree
    projects: Projects
    folder: str
    changed: Mapping[str, FileChange] = field(default_factory=dict)
    policy_checks: Sequence[Check] = ()
    """All the checks that the policy names. See `test_commands`."""

    @classmethod
    def around(cls, tree: Tree, path: str, ecosystem: Ecosystem) -> "Project":
        projects = Projects(tree.entries, ecosystem)
        return cls(tree, projects, projects.around(path))

    @cached_property
    def files(self) -> list[str]:
        """The project's files, without fixtures and without the files of projects nested in it."""
        return [
            self.inside(path)
            for path in self.tree.entries
            if is_within(path, self.folder)
            and self.projects.around(path) == self.folder
            and not is_fixture(path)
        ]

    @property
    def test_commands(self) -> list[Check]:
        """The policy's test commands that start in this project or above it, the nearest first."""
        around = [
            check
            for check in self.policy_checks
            if check.runs_tests and is_within(self.folder, check.test_command.folder)
        ]
        return sorted(around, key=lambda check: -len(check.test_command.folder))

    @property
    def outer(self) -> list["Project"]:
        return [each for each in self._other_projects if is_within(self.folder, each.folder)]

    @property
    def inner(self) -> list["Project"]:
        return [each for each in self._other_projects if is_within(each.folder, self.folder)]

    @property
    def _other_projects(self) -> list["Project"]:
        folders = self.projects.folders
        return [replace(self, folder=folder) for folder in folders if folder != self.folder]

    def inside(self, path: str) -> str:
        if is_within(path, self.folder):
            return path[len(self.folder) :].removeprefix("/")
        return posixpath.relpath(f"/{path}", f"/{self.folder}")

    def has(self, name: str) -> bool:
        return posixpath.join(self.folder, name) in self.tree.entries

    def text(self, *names: str) -> str:
        versions = self.tree.read_many(posixpath.join(self.folder, name) for name in names)
        return "\n".join(version.text for version in versions.values())
