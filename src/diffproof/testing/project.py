"""One project in a tree, seen from its own folder."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from diffproof.domain.change import FileChange
from diffproof.domain.paths import is_fixture
from diffproof.git.tree import Tree
from diffproof.sandbox.projects import Projects, is_within


@dataclass(frozen=True)
class Project:
    tree: Tree
    projects: Projects
    ecosystem: str
    folder: str
    changed: Mapping[str, FileChange] = field(default_factory=dict)

    @classmethod
    def around(cls, tree: Tree, path: str, ecosystem: str) -> "Project":
        projects = Projects(tree.entries)
        return cls(tree, projects, ecosystem, projects.around(path, ecosystem))

    @cached_property
    def files(self) -> list[str]:
        """Without fixtures, and without those of the projects within it."""
        return [
            self.inside(path)
            for path in self.tree.entries
            if is_within(path, self.folder)
            and self.projects.around(path, self.ecosystem) == self.folder
            and not is_fixture(path)
        ]

    @property
    def outer(self) -> list["Project"]:
        return [each for each in self._others if is_within(self.folder, each.folder)]

    @property
    def inner(self) -> list["Project"]:
        return [each for each in self._others if is_within(each.folder, self.folder)]

    @property
    def _others(self) -> list["Project"]:
        folders = self.projects.folders(self.ecosystem)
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
