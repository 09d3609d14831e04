"""The tree that a cache was compiled from, and how to date another so that no output is stale."""

import posixpath
from collections.abc import Mapping

from diffproof.domain.record import Record
from diffproof.git.archive import list_versions
from diffproof.git.objects import SYMLINK_MODE
from diffproof.sandbox.compilers import Compilation
from diffproof.sandbox.dependencies import is_within
from diffproof.sandbox.tree_copy import TreeCopy

_DOCUMENTS = (".md", ".rst", ".adoc")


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

    def suits(self, copy: TreeCopy) -> bool:
        """A tree whose build script may no longer write a file must not find it in the cache."""
        if not self.writes_sources:
            return True
        changed, removed = self._compare(list_versions(copy.entries))
        is_code = (path.endswith(_DOCUMENTS) or "/src/" in f"/{path}" for path in changed)
        return not removed and all(is_code)

    def choose_times(self, copy: TreeCopy, compilation: Compilation) -> dict[str, int]:
        """Date the files as `git checkout` would have, in the folder where the cache was compiled.

        A file that differs is later than all the output. The others keep the times that they had.
        """
        if not (suffix := compilation.compiler.timed_sources):
            return {}
        versions = list_versions(copy.entries)
        changed, removed = self._compare(versions)
        # A build script or a macro may read a file without telling the compiler, and the time of a
        # link is not read. So after anything but an edit to a source or a document, the project's
        # own code is all compiled again.
        if removed or any(
            not path.endswith((suffix, *_DOCUMENTS)) or versions[path].startswith(SYMLINK_MODE)
            for path in changed
        ):
            changed.update(path for path in versions if path.endswith(suffix))
        kept = {path: moment for path, moment in self.times.items() if path in versions}
        return kept | dict.fromkeys(changed, self.newest + 1)

    def _compare(self, versions: Mapping[str, str]) -> tuple[set[str], set[str]]:
        """Return the paths that are new or edited, and those that are gone."""
        changed = {path for path, version in versions.items() if self.versions.get(path) != version}
        return changed, self.versions.keys() - versions.keys()
