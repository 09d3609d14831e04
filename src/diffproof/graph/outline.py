"""Which definition encloses each line of a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from diffproof.domain.secrets import mask
from diffproof.graph.languages import language_of

_NAME_FIELDS = ("name", "declarator", "key", "property", "left", "type")
_LONGEST_NAME = 80
_MAX_NESTING = 20


@dataclass(frozen=True, eq=False)
class Definition:
    symbol: str
    """Its name, after those of the definitions around it."""
    lines: range
    header: range
    """From its first line to the one on which its body starts."""
    is_function: bool
    parent: "Definition | None"

    def outwards(self) -> Iterator["Definition"]:
        definition: Definition | None = self
        while definition:
            yield definition
            definition = definition.parent


@dataclass(frozen=True)
class Outline:
    innermost: dict[int, Definition]

    def around(self, line: int) -> list[Definition]:
        """The definitions that hold the line, innermost first."""
        definition = self.innermost.get(line)
        return list(definition.outwards()) if definition else []

    def symbol_at(self, line: int) -> str | None:
        definition = self.innermost.get(line)
        return definition.symbol if definition else None


@lru_cache(maxsize=256)
def outline_of(path: str, data: bytes) -> Outline:
    """The file's outline, which is empty in a language that has no grammar here."""
    language = language_of(path)
    if language is None:
        return Outline({})
    captures = language.definitions(language.parse(data))
    nodes = [(node, kind == "function") for kind, found in captures.items() for node in found]
    innermost: dict[int, Definition] = {}
    open_now: list[tuple[int, Definition]] = []
    for node, is_function in sorted(nodes, key=lambda n: (n[0].start_byte, -n[0].end_byte)):
        while open_now and open_now[-1][0] <= node.start_byte:
            open_now.pop()
        if len(open_now) < _MAX_NESTING:
            definition = _definition(node, is_function, open_now[-1][1] if open_now else None)
            open_now.append((node.end_byte, definition))
            innermost.update(dict.fromkeys(definition.lines, definition))
    return Outline(innermost)


def _definition(node: Node, is_function: bool, parent: Definition | None) -> Definition:
    whole = node.parent if node.parent and node.parent.type == "decorated_definition" else node
    first, last = whole.start_point.row + 1, node.end_point.row + 1
    body = node.child_by_field_name("body")
    opens = (body.prev_sibling or body).end_point.row + 1 if body else first
    name = _name(node)
    return Definition(
        symbol=f"{parent.symbol}.{name}" if parent else name,
        lines=range(first, last + 1),
        header=range(first, opens + 1),
        is_function=is_function,
        parent=parent,
    )


def _name(node: Node) -> str:
    named = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
    while named and (inner := named.child_by_field_name("declarator")):
        named = inner  # C nests the name inside pointer and function declarators.
    text = (named.text or b"") if named else b"?"
    return " ".join(mask(text.decode(errors="replace")).split("(")[0].split())[:_LONGEST_NAME]
