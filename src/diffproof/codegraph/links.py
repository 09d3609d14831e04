"""Decides whether a reference points to a given definition, by following imports where possible."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from diffproof.codegraph.facts import WILDCARD, Chain, Definition, Facts, Import, Reference
from diffproof.codegraph.index import Index
from diffproof.codegraph.languages import detect_family
from diffproof.codegraph.modules import join_module

_SELF = ("self", "this", "cls", "Self", "static", "$this")
# Families in which a name from another file cannot be used without importing it.
_NEEDS_IMPORTS = ("python", "script", "go")
_BY_PACKAGE = ("jvm", "csharp", "php")
_HAS_SUBMODULES = ("python", "rust")
MAX_HOPS = 4
MAX_VISITS = 5000

_Visit = tuple[str, Chain, int]
"""A file, the names looked up in it, and the number of re-exports followed to reach it."""


class Link(Enum):
    RESOLVED = auto()
    BY_NAME = auto()


@dataclass(frozen=True)
class Symbol:
    path: str
    definition: Definition


@dataclass(frozen=True)
class Linker:
    """Links references in one file to definitions in `home`, which may be another repository."""

    home: Index
    source: Index
    path: str

    def link(self, reference: Reference, symbol: Symbol) -> Link | None:
        if detect_family(symbol.path) != self._family:
            return None
        chain = reference.chain
        if len(chain) == 1 and (local := self._find_local_definition(reference)):
            is_match = self._importer == symbol.path and local.symbol == symbol.definition.symbol
            return Link.RESOLVED if is_match else None
        if imported := list(self._match_imports(chain)):
            if self._leads_to(imported, symbol):
                return Link.RESOLVED
            # It was imported from elsewhere, unless that is an object and this one of its methods.
            return Link.BY_NAME if self._may_be_its_method(imported, symbol) else None
        if reference.name != symbol.definition.name:
            return None
        if len(chain) == 1 or (len(chain) == 2 and chain[0] in _SELF):
            return self._link_unqualified(reference, symbol)
        return self._link_qualified(chain, symbol)

    def imported_files(self) -> set[str]:
        """Return the files that this file's imports name."""
        return {file for each in self._facts.imports for file in self.files_of(each)}

    def files_of(self, each: Import) -> list[str]:
        """Return the files that an import names: the module, and the submodule or class in it."""
        names = [each.module, join_module(each.module, each.name)] if each.name else [each.module]
        if self._family not in (*_HAS_SUBMODULES, "jvm"):
            names = names[:1]
        find_files = self.home.modules.files
        return [file for name in names for file in find_files(self._family, name, self._importer)]

    def find_destinations(self, reference: Reference) -> list[tuple[str, str]]:
        """Return each file that the imports lead the reference to, with its name there."""
        chain = reference.chain
        starts = [*self._match_imports(chain), *((module, chain) for module in self._wildcards)]
        return [(file, names[-1]) for file, names in self._follow_all(starts)]

    def shares_package(self, path: str) -> bool:
        if self.source is not self.home and self._family not in _BY_PACKAGE:
            return False
        same_package = self._facts.package == self.home.facts(path).package
        if self._family == "go":
            return same_package and posixpath.dirname(path) == posixpath.dirname(self.path)
        return same_package and self._family in _BY_PACKAGE

    def _find_local_definition(self, reference: Reference) -> Definition | None:
        """Find the name in the nearest enclosing function, where it shadows all others."""
        named = {each.symbol: each for each in self._facts.named(reference.name)}
        if not named or self._family not in ("python", "script"):
            return None
        functions = (each for each in self._facts.around(reference.line) if each.is_function)
        inner = (f"{each.symbol}.{reference.name}" for each in functions)
        return next((named[symbol] for symbol in inner if symbol in named), None)

    def _link_unqualified(self, reference: Reference, symbol: Symbol) -> Link | None:
        facts, definition = self._facts, symbol.definition
        needs_receiver = definition.owner and self._family in (*_NEEDS_IMPORTS, "rust", "php")
        scopes = [each.symbol for each in facts.around(reference.line)]
        if self._importer == symbol.path:
            container = definition.symbol.rpartition(".")[0]
            if not container:
                return None if reference.qualifier else Link.RESOLVED
            parent = definition.parent
            is_method = parent is None or not facts.definitions[parent].is_function
            if is_method and needs_receiver and not reference.qualifier:
                return None
            inside = any(f"{scope}.".startswith(f"{container}.") for scope in scopes)
            return Link.RESOLVED if inside else self._link_inherited(reference, scopes)
        if reference.qualifier:
            return self._link_inherited(reference, scopes) if definition.owner else None
        if needs_receiver or any(
            not d.owner or self._family not in _NEEDS_IMPORTS for d in facts.named(reference.name)
        ):
            return None
        if self._is_in_scope((reference.name,), symbol):
            return Link.RESOLVED
        is_a_plain_script = self._family == "script" and not facts.imports
        return Link.BY_NAME if self._family not in _NEEDS_IMPORTS or is_a_plain_script else None

    def _link_inherited(self, reference: Reference, scopes: list[str]) -> Link | None:
        """The call may mean an inherited method, unless this class defines one of that name."""
        own = self._facts.named(reference.name)
        is_overridden = any(each.symbol.rpartition(".")[0] in scopes for each in own)
        return None if is_overridden else Link.BY_NAME

    def _link_qualified(self, chain: Chain, symbol: Symbol) -> Link | None:
        definition = symbol.definition
        if chain[-2] == definition.owner:
            if self._importer == symbol.path or self._is_in_scope(chain, symbol):
                return Link.RESOLVED
            return Link.BY_NAME
        if self._family == "rust" and self._leads_to([(chain[0], chain[1:])], symbol):
            return Link.RESOLVED
        names_another_type = _is_a_type(chain[-2]) and self._family != "go"
        if names_another_type or not (definition.owner or self._family in ("c", "jvm", "php")):
            return None
        return Link.BY_NAME

    def _is_in_scope(self, chain: Chain, symbol: Symbol) -> bool:
        if self.shares_package(symbol.path) and ".".join(chain) == symbol.definition.symbol:
            return True
        return self._leads_to([(module, chain) for module in self._wildcards], symbol)

    def _match_imports(self, chain: Chain) -> Iterator[tuple[str, Chain]]:
        """Yield the module that the chain's first name comes from, and the chain within it."""
        for each in self._facts.imports:
            alias = tuple(each.alias.split("."))
            if chain[: len(alias)] == alias:
                imported = self._build_imported_chain(each, chain[len(alias) :], self._importer)
                yield each.module, imported or alias

    def _build_imported_chain(self, each: Import, rest: Chain, importer: str | None) -> Chain:
        """Return the names to look up in the imported module."""
        if self._family != "script" or not (each.name == "default" or not (each.name or rest)):
            return (*filter(None, [each.name]), *rest)
        offered = map(self.home.facts, self.home.modules.files("script", each.module, importer))
        is_known = any(
            "default" in (*dict(facts.exported_as), *(i.alias for i in facts.imports))
            for facts in offered
        )
        # An export such as `export default wrap(f)` is usually imported under the name `f`.
        return ("default" if is_known else each.alias, *rest)

    def _may_be_its_method(self, imported: list[tuple[str, Chain]], symbol: Symbol) -> bool:
        module, rest = imported[0]
        name = symbol.definition.name
        is_an_object = len(rest) > 1 and rest[-1] == name and not _is_a_type(rest[-2])
        is_ours = bool(self.home.modules.files(self._family, module, self._importer))
        return bool(symbol.definition.owner) and is_an_object and is_ours

    def _leads_to(self, starts: list[tuple[str, Chain]], symbol: Symbol) -> bool:
        wanted = symbol.definition.symbol
        if self._family in _BY_PACKAGE:
            package = self.home.facts(symbol.path).package
            written = (".".join(filter(None, (module, *chain))) for module, chain in starts)
            if join_module(package, wanted).lstrip(".") in written:
                return True
        return any(
            ".".join(rest) == wanted and self.home.modules.is_or_declares(file, symbol.path)
            for file, rest in self._follow_all(starts)
        )

    def _follow_all(self, starts: Iterable[tuple[str, Chain]]) -> Iterator[tuple[str, Chain]]:
        seen: set[_Visit] = set()
        for module, chain in starts:
            yield from self._follow(module, chain, self._importer, 0, seen)

    def _follow(
        self, module: str, chain: Chain, importer: str | None, hops: int, seen: set[_Visit]
    ) -> Iterator[tuple[str, Chain]]:
        """Yield each file in which the chain may end, following submodules and re-exports."""
        if self._family in _HAS_SUBMODULES and len(chain) > 1:
            yield from self._follow(join_module(module, chain[0]), chain[1:], importer, hops, seen)
        for file in self.home.modules.files(self._family, module, importer):
            if (file, chain, hops) in seen or len(seen) >= MAX_VISITS:
                continue
            seen.add((file, chain, hops))
            may_reexport = self._family in (*_HAS_SUBMODULES, "script") and hops < MAX_HOPS
            if not may_reexport:
                yield file, chain
                continue
            facts = self.home.facts(file)
            name = dict(facts.exported_as).get(chain[0], chain[0])
            yield file, (name, *chain[1:])
            if any(not d.owner for d in facts.named(name)):
                continue
            for each in facts.imports:
                if each.alias == WILDCARD:
                    yield from self._follow(each.module, chain, file, hops + 1, seen)
                elif each.alias == name and (each.name or chain[1:]):
                    taken = self._build_imported_chain(each, chain[1:], file)
                    yield from self._follow(each.module, taken, file, hops + 1, seen)

    @property
    def _facts(self) -> Facts:
        return self.source.facts(self.path)

    @property
    def _wildcards(self) -> list[str]:
        return [each.module for each in self._facts.imports if each.name == WILDCARD]

    @property
    def _family(self) -> str:
        return detect_family(self.path) or ""

    @property
    def _importer(self) -> str | None:
        return self.path if self.source is self.home else None


def _is_a_type(name: str) -> bool:
    """Guess from the spelling. A capitalised name is a type, and one in all capitals a constant."""
    return name[:1].isupper() and not (name.isupper() and len(name) > 1)
