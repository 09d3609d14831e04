"""Follows a use to its definition in one tree, and gives up as soon as there is any doubt."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from inspect import Signature

from diffproof.checks.references.interface import Export, Interface, Use
from diffproof.checks.references.python import read_python
from diffproof.checks.references.python_uses import find_python_uses
from diffproof.checks.references.script import read_script
from diffproof.checks.references.script_uses import find_script_uses
from diffproof.codegraph.facts import Chain
from diffproof.codegraph.index import Index
from diffproof.codegraph.languages import detect_family, detect_language
from diffproof.codegraph.modules import join_module

FAMILIES = ("python", "script")
MAX_HOPS = 12

Step = tuple[str, str]
"""A file, and the name looked up in it. The name is empty for the module itself."""


class ResolutionKind(Enum):
    FOUND = auto()
    MISSING = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Resolution:
    outcome: ResolutionKind
    trail: tuple[Step, ...] = ()
    signature: Signature | None = None

    def after(self, *steps: Step) -> "Resolution":
        return Resolution(self.outcome, (*steps, *self.trail), self.signature)


_UNKNOWN = Resolution(ResolutionKind.UNKNOWN)
_MISSING = Resolution(ResolutionKind.MISSING)


@dataclass(frozen=True)
class Resolver:
    index: Index
    _interfaces: dict[str, Interface] = field(default_factory=dict)
    _wildcard_results: dict[tuple[str, Chain, int], Resolution] = field(default_factory=dict)

    def interface(self, path: str) -> Interface:
        if path not in self._interfaces:
            language, version = detect_language(path), self.index.tree.read(path)
            if not language or not version:
                self._interfaces[path] = Interface(is_open=True)
            elif language.family == "python":
                self._interfaces[path] = read_python(version.data)
            else:
                self._interfaces[path] = read_script(language, path, version.data)
        return self._interfaces[path]

    def uses(self, path: str, names: set[str]) -> Iterable[Use]:
        """Return the file's uses of these names. Uses of other names may be included."""
        language, version = detect_language(path), self.index.tree.read(path)
        if not language or not version:
            return ()
        if language.family == "python":
            return find_python_uses(version.data, names)
        return find_script_uses(language, path, version.data, names)

    def resolve(self, use: Use, family: str, importer: str | None) -> Resolution:
        if use.module is not None:
            return self._resolve_in_module(family, use.module, use.chain, importer, 0)
        return self._resolve_in_file(importer, use.chain, 0) if importer else _UNKNOWN

    def _resolve_in_module(
        self, family: str, module: str, chain: Chain, importer: str | None, hops: int
    ) -> Resolution:
        if file := self.index.modules.resolve_exactly(family, module, importer):
            return self._resolve_in_file(file, chain, hops).after((file, ""))
        if self.index.modules.files(family, module, importer):
            return _UNKNOWN
        if family == "python" and chain:  # A namespace package has no file of its own.
            below = join_module(module, chain[0])
            return self._resolve_in_module(family, below, chain[1:], importer, hops)
        return _MISSING

    def _resolve_in_file(self, file: str, chain: Chain, hops: int) -> Resolution:
        if not chain:
            return Resolution(ResolutionKind.FOUND)
        if hops > MAX_HOPS:
            return _UNKNOWN
        family, interface, (name, *rest) = detect_family(file) or "", self.interface(file), chain
        export = interface.exports.get(name)
        if submodule := self._find_submodule(file, name, export):
            return self._resolve_in_file(submodule, tuple(rest), hops + 1).after((submodule, ""))
        if export and export.source:
            module, names = export.source
            reexported = self._resolve_in_module(family, module, (*names, *rest), file, hops + 1)
            # If the re-export itself is broken, it is reported there once, and not at each use.
            if reexported.outcome is ResolutionKind.MISSING and (not rest or not reexported.trail):
                reexported = Resolution(ResolutionKind.FOUND)
            return reexported.after((file, name))
        if export and export.is_closed and rest:
            member = f"{name}.{rest[0]}"
            if member in interface.exports:
                return Resolution(ResolutionKind.FOUND, ((file, member), (file, name)))
            return self._resolve_absent_member(name, rest[0])
        if export:
            signature = None if rest else export.signature
            return Resolution(ResolutionKind.FOUND, ((file, name),), signature)
        return self._resolve_undeclared(file, chain, hops)

    def _resolve_undeclared(self, file: str, chain: Chain, hops: int) -> Resolution:
        interface, (owner, dot, member) = self.interface(file), chain[0].partition(".")
        if dot:
            is_closed = owner in interface.exports and interface.exports[owner].is_closed
            return self._resolve_absent_member(owner, member) if is_closed else _UNKNOWN
        key = (file, chain, hops)
        if key not in self._wildcard_results:  # Wildcard imports may form a cycle.
            self._wildcard_results[key] = self._resolve_through_wildcards(*key)
        return self._wildcard_results[key]

    def _resolve_absent_member(self, owner: str, member: str) -> Resolution:
        """The member is missing, unless a subclass or an assignment somewhere may supply it."""
        supplies = re.compile(
            rf"\bclass \w+[(\[](?:(?!\bclass )[^:])*\b{owner}\b|\b{owner} +as\b|\bsetattr\("
            rf"|\.{member}\b[\w., ]{{0,200}}+(?::[^=\n]{{1,200}}+)?=(?!=)"
        )
        files = self.index.tree.read_many(self.index.find_mentions(owner, "python"))
        texts = (version.text for version in files.values())
        is_supplied = member.startswith("__") or any(map(supplies.search, texts))
        return _UNKNOWN if is_supplied else _MISSING

    def find_wildcard_names(self, file: str, modules: Iterable[str]) -> set[str]:
        """Return the names that the file gets through wildcard imports of these modules."""
        names, seen, pending = set[str](), {file}, [(file, module) for module in modules]
        for importer, module in pending:
            source = self.index.modules.resolve_exactly(detect_family(file) or "", module, importer)
            if source and source not in seen:
                seen.add(source)
                names.update(name for name in self.interface(source).exports if "." not in name)
                pending += ((source, each) for each in self.interface(source).wildcards)
        return names - {"default"}

    def _resolve_through_wildcards(self, file: str, chain: Chain, hops: int) -> Resolution:
        family, interface = detect_family(file) or "", self.interface(file)
        is_certain = not interface.is_open and not chain[0].startswith("__")
        is_reexported = (family, chain[0]) != ("script", "default")  # `export *` leaves that out.
        for module in reversed(interface.wildcards) if is_reexported else ():
            source = self.index.modules.resolve_exactly(family, module, file)
            found = self._resolve_in_file(source, chain, hops + 3) if source else _UNKNOWN
            if found.outcome is ResolutionKind.FOUND:
                return found.after((file, chain[0]), (source or "", ""))
            is_certain &= found.outcome is ResolutionKind.MISSING
        return _MISSING if is_certain else _UNKNOWN

    def _find_submodule(self, file: str, name: str, export: Export | None) -> str | None:
        """Return the submodule that a name in a package means, unless the name is rebound."""
        if not file.endswith("__init__.py"):
            return None
        resolve_module = self.index.modules.resolve_exactly
        submodule = resolve_module("python", f".{name}", file)
        module, names = export.source if export and export.source else ("", ())
        imports_it = names == (name,) and resolve_module("python", module, file) == file
        return submodule if not export or imports_it else None
