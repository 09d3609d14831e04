"""Decides whether an import of a deleted module may still resolve to something else."""

import posixpath
import re
import sys
from dataclasses import dataclass
from functools import cached_property

from diffproof.checks.base import Subject
from diffproof.checks.references.interface import Use
from diffproof.checks.references.resolve import Resolution
from diffproof.codegraph.graph import module_word
from diffproof.codegraph.languages import detect_family
from diffproof.domain.change import FileChange
from diffproof.domain.paths import is_prose

# The endings of files that can be a module, or be built into one.
_MODULE_SUFFIXES = {
    "python": r"py[icfx]?|c|cc|cpp|cxx|cu|rs|f|f90|i|ui|ipynb|(?:[\w-]+\.)?(?:so|pyd)",
    # Bundlers choose `a.ios.ts` for `./a`. They never choose `a.test.ts`.
    "script": r"(?:(?:d|ios|android|native|web|windows|macos|browser|node|server|client)\.)?"
    r"(?:[cm]?[jt]sx?|json|node|wasm|vue|svelte|astro|coffee|res?|ml|elm|peggy|pegjs)",
}
_TEMPLATE = r"\.(?:in|j2|jinja2?|tmpl|tpl|template|erb|ejs|dist|example|sample)"
_PYTHON_MANIFEST = re.compile(
    r"(?:^|/)(?:[^/]*requirements[^/]*(?:/[^/]*)?\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)"
    r"|Pipfile|environment\.ya?ml|(?:uv|poetry|pdm)\.lock)$"
)
MAX_MANIFESTS = 200


@dataclass(frozen=True)
class FallbackImports:
    subject: Subject

    def may_be_replaced(self, file: FileChange) -> bool:
        """Return whether a built or generated file may now replace the whole module."""
        stem = file.old_path.rpartition(".")[0]
        stems = {stem, re.sub(r"/(?:__init__|index)$", "", stem)}
        in_folder = self.subject.graph.home.modules.in_folder
        endings = _MODULE_SUFFIXES[detect_family(file.old_path) or ""]
        any_stem = "|".join(map(re.escape, stems))
        replacement = re.compile(rf"(?:{any_stem})\.(?:{endings})(?:{_TEMPLATE})?")
        neighbours = (path for each in stems for path in in_folder(posixpath.dirname(each)))
        if any(map(replacement.fullmatch, neighbours)):
            return True
        word = re.compile(rf"(?<![\w-]){re.escape(module_word(file.old_path))}(?![\w-])")
        changed = self.subject.scannable
        settings = (f for f in changed if not detect_family(f.path) and not is_prose(f.path))
        return any(word.search(f.new.text) and not word.search(f.old.text) for f in settings)

    def may_resolve_elsewhere(self, use: Use, before: Resolution, gone: str) -> bool:
        """Return whether Python may find the import elsewhere, now that `gone` is deleted."""
        if detect_family(gone) != "python":
            return False
        if gone.endswith("__init__.py") and posixpath.dirname(gone) in self._python_folders:
            # The folder is still a package, so only the names that `__init__.py` defined are lost.
            return not any(path == gone and name for path, name in before.trail)
        top = (use.module or "").partition(".")[0]
        parts = gone.removesuffix(".py").split("/")
        if top not in parts or "/".join(parts[: parts.index(top) + 1]) in self._python_folders:
            return False
        # A bare `import redis` may always have meant the library, and not the project's redis.py.
        is_bare = use.module == top and not use.chain
        return is_bare or top in sys.stdlib_module_names or self._is_elsewhere(top)

    def _is_elsewhere(self, top: str) -> bool:
        """Look for the module among the dependencies, and in folders that may be on `sys.path`."""
        name = re.sub(r"_+", "[-_.]+", re.escape(top.strip("_")))
        if re.search(rf"(?i)(?<![a-z0-9])(?:py)?{name}(?![a-z0-9])", self._manifests):
            return True
        entries = self.subject.graph.home.tree.entries
        module = re.compile(rf"(.*/)?{re.escape(top)}(?:/__init__)?\.py")
        old_entries = self.subject.base.tree.entries
        arrived = (file.path for file in self.subject.scannable if file.path not in old_entries)
        roots = (found[1] or "" for path in arrived if (found := module.fullmatch(path)))
        return any(f"{root}__init__.py" not in entries for root in roots)

    @cached_property
    def _python_folders(self) -> set[str]:
        paths = (p.split("/") for p in self.subject.graph.home.tree.entries if p.endswith(".py"))
        return {"/".join(parts[:n]) for parts in paths for n in range(len(parts))}

    @cached_property
    def _manifests(self) -> str:
        tree = self.subject.graph.home.tree
        paths = list(filter(_PYTHON_MANIFEST.search, tree.entries))[:MAX_MANIFESTS]
        return "\n".join(version.text for version in tree.read_many(paths).values())
