"""What the user's checkout has beside its tracked files: dependencies and generated files."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from diffproof.domain.snapshot import Snapshot
from diffproof.git.archive import list_versions
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.run import Git, GitError
from diffproof.git.tree import Tree
from diffproof.git.working_tree import read_working_tree
from diffproof.sandbox.dependencies import Dependencies, find_in_checkout
from diffproof.sandbox.find_generated import find_generated_files
from diffproof.sandbox.generated import GeneratedFiles


@dataclass
class Checkout:
    folder: Path
    """On a server, there is no such folder."""
    objects: Objects
    snapshot: Snapshot

    @cached_property
    def dependencies(self) -> Dependencies:
        return find_in_checkout(Git(self.folder), self._tracked)

    @property
    def has_dependencies(self) -> bool:
        return bool(self.dependencies.folders)

    @cached_property
    def ignored(self) -> list[str]:
        """The git-ignored paths. A folder's name ends in a slash."""
        options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
        if not self.folder.is_dir():
            return []
        try:
            return list(map(os.fsdecode, Git(self.folder).records("ls-files", *options)))
        except GitError:  # A bare clone has no such files.
            return []

    @cached_property
    def generated(self) -> GeneratedFiles:
        trusted = Tree(self.objects, self.snapshot.policy_tree)
        paths = [p for p in self.ignored if p.rstrip("/") not in self.dependencies.folders]
        files = find_generated_files(self.folder, paths, self._tracked, trusted)
        found = GeneratedFiles(files, self._list_working_tree() if files else {})
        return found.drop_stale(self.folder, self.objects.listing(self.snapshot.base))

    @cached_property
    def _tracked(self) -> set[str]:
        trees = (self.snapshot.base, self.snapshot.head)
        return {path for tree in trees for path in self.objects.listing(tree)}

    def _list_working_tree(self) -> dict[str, str]:
        """The checkout need not be on either side of the change, nor in the same clone."""
        repository = Repository.find(self.folder)
        with self.objects.temporary_folder() as scratch:
            objects = Objects(repository, scratch)
            return list_versions(
                objects.listing(read_working_tree(repository, objects).tree).values()
            )
