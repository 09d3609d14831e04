"""Records of what one file defines, calls and imports."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

VERSION = 3
"""Part of each cache key. Increase it whenever the same file would give different facts."""

UNKNOWN_RECEIVER = "?"
WILDCARD = "*"

Kind = Literal["function", "type", "value"]
Chain = tuple[str, ...]
"""The parts of a dotted name, such as `("Cart", "total")`."""


class Definition(NamedTuple):
    symbol: str
    """The name, qualified by the enclosing definitions, as in `Cart.total`."""
    kind: Kind
    start: int
    end: int
    header_end: int
    """The line on which its body starts."""
    parent: int | None
    """The index of the enclosing definition."""

    @property
    def name(self) -> str:
        return self.symbol.rpartition(".")[2]

    @property
    def owner(self) -> str:
        return self.symbol.rpartition(".")[0].rpartition(".")[2]

    @property
    def lines(self) -> range:
        return range(self.start, self.end + 1)

    @property
    def header(self) -> range:
        return range(self.start, self.header_end + 1)

    @property
    def is_function(self) -> bool:
        return self.kind == "function"


class Reference(NamedTuple):
    name: str
    qualifier: str
    """The dotted text before the name: empty, `a.b`, or `UNKNOWN_RECEIVER`."""
    line: int

    @property
    def chain(self) -> Chain:
        return (*filter(None, self.qualifier.split(".")), self.name)


class Import(NamedTuple):
    module: str
    name: str
    """The imported name. It is empty for the module itself, and `WILDCARD` for all its names."""
    alias: str
    """The name that it has in the importing file."""
    line: int = 0

    @property
    def target(self) -> tuple[str, Chain]:
        """The module, and the name to look up in it unless the whole module is imported."""
        return self.module, () if self.name in ("", WILDCARD) else (self.name,)


@dataclass(frozen=True)
class Facts:
    definitions: tuple[Definition, ...] = ()
    calls: tuple[Reference, ...] = ()
    imports: tuple[Import, ...] = ()
    package: str = ""
    """The package or namespace that the file declares."""
    exported_as: tuple[tuple[str, str], ...] = ()
    """Pairs of an exported name and a local name, for definitions exported under another name."""

    def around(self, line: int) -> list[Definition]:
        """Return the definitions that contain the line, innermost first."""
        return list(self._walk_outwards(self._innermost.get(line)))

    def symbol_at(self, line: int) -> str | None:
        index = self._innermost.get(line)
        return None if index is None else self.definitions[index].symbol

    def named(self, name: str) -> list[Definition]:
        return self._by_name.get(name, [])

    def dump(self) -> bytes:
        rows = [self.definitions, self.calls, self.imports, self.package, self.exported_as]
        return zlib.compress(json.dumps(rows, separators=(",", ":")).encode(), 1)

    @classmethod
    def load(cls, data: bytes) -> "Facts":
        definitions, calls, imports, package, exported_as = json.loads(zlib.decompress(data))
        return cls(
            tuple(map(Definition._make, definitions)),
            tuple(map(Reference._make, calls)),
            tuple(map(Import._make, imports)),
            package,
            tuple((public, own) for public, own in exported_as),
        )

    def _walk_outwards(self, index: int | None) -> Iterator[Definition]:
        while index is not None:
            yield self.definitions[index]
            index = self.definitions[index].parent

    @cached_property
    def _innermost(self) -> dict[int, int]:
        return {line: n for n, each in enumerate(self.definitions) for line in each.lines}

    @cached_property
    def _by_name(self) -> dict[str, list[Definition]]:
        by_name: dict[str, list[Definition]] = {}
        for definition in self.definitions:
            by_name.setdefault(definition.name, []).append(definition)
        return by_name
