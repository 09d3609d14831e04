"""The tree that a cache was compiled from, and how to date another so that no output is stale."""

import posixpath
import re
from collections.abc import Mapping

from diffproof.domain.record import Record
from diffproof.git.archive import list_versions
from diffproof.git.objects import SYMLINK_MODE
from diffproof.sandbox.compilers import Compilation, Compiler
from diffproof.sandbox.dependencies import is_within
from diffproof.sandbox.tree_copy import TreeCopy


class CompiledTree(Record):
    tree: str
    versions: dict[str, str]
    times: dict[str, int]
    """The time of each file that has changed since the cache was empty."""
    newest: int
    """No file in the cache or in the tree is later than this."""
    writes_sources: bool
    """Whether a build script left files among the sources, which are then part of the cache."""

    @classmethod
    def describe(
        cls,
        copy: TreeCopy,
        compilation: Compilation,
        times: dict[str, int],
        kept: Mapping[str, int],
    ) -> "CompiledTree":
        """`kept` has the time of each file in the cache, by its absolute path."""
        root, names = copy.template.root, compilation.compiler.output
        output = [posixpath.join(root, compilation.folder, name) for name in names]
        in_tree = (path for path in kept if is_within(path, root))
        return cls(
            tree=copy.tree,
            versions=list_versions(copy.entries),
            times=times,
            newest=max([0, *kept.values(), *times.values()]),
            writes_sources=any(not any(is_within(p, each) for each in output) for p in in_tree),
        )

    def suits(self, copy: TreeCopy, compiler: Compiler) -> bool:
        """Whether the cache can be used for this tree without giving it stale output."""
        if any(path.endswith(compiler.unseen_inputs) for path in self._list_differences(copy)):
            return False
        # A tree whose build script may no longer write a file must not find it in the cache.
        return not self.writes_sources or self.differs_only_in_sources(copy, compiler)

    def differs_only_in_sources(self, copy: TreeCopy, compiler: Compiler) -> bool:
        """Whether each difference is an edit to a source. A link's own time is never read."""
        versions = list_versions(copy.entries)
        return versions.keys() == self.versions.keys() and all(
            re.fullmatch(compiler.sources, path) and not versions[path].startswith(SYMLINK_MODE)
            for path in self._list_differences(copy)
        )

    def choose_times(self, copy: TreeCopy) -> dict[str, int]:
        """Date the files as `git checkout` would have, in the folder where the cache was compiled.

        A file that differs is later than all the output. The others keep the times that they had.
        Cargo goes by these times, and so does Go's index of each package's files and imports.
        """
        times = self.times | dict.fromkeys(self._list_differences(copy), self.newest + 1)
        return {entry.path: times[entry.path] for entry in copy.entries if entry.path in times}

    def _list_differences(self, copy: TreeCopy) -> set[str]:
        """Return the paths that are new, edited or gone."""
        return {path for path, _ in self.versions.items() ^ list_versions(copy.entries).items()}
