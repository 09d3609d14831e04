"""Parsing a file into its facts."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from tree_sitter import Node

from diffproof.domain.secrets import mask
from diffproof.graph.facts import UNKNOWN_RECEIVER, Definition, Facts, Kind, Reference
from diffproof.graph.imports import read_imports
from diffproof.graph.languages import Language, language_of

_KINDS: tuple[Kind, ...] = ("value", "type", "function")
_NAME_FIELDS = ("name", "declarator", "key", "property", "left", "type")
_LONGEST_NAME = 80
_LONGEST_IMPORT = 20_000
_MAX_NESTING = 20
_SEPARATOR = re.compile(r"\??\.|::|\??->|\\")
# What stands before a name, read backwards from it.
_QUALIFIER = re.compile(rb"(?:\.(?!\.)[?!&]?|::|>-\??|\\)((?:[\w$]++(?:\.\??|::|>-|\\)?)*+)")
_QUALIFIER_BYTES = 120
_NOT_CODE = re.compile("comment|string|text")


@lru_cache(maxsize=256)
def facts_of(path: str, data: bytes) -> Facts:
    """They are empty in a language that has no grammar here."""
    language = language_of(path)
    return extract(language, data) if language else Facts()


def extract(language: Language, data: bytes) -> Facts:
    captures = language.captures(language.parse(data))

    def in_order(name: str) -> list[Node]:
        return sorted(captures.get(name, ()), key=lambda node: node.start_byte)

    return Facts(
        definitions=tuple(
            _definitions({n: kind for kind in _KINDS for n in captures.get(kind, ())})
        ),
        calls=tuple(_reference(data, node) for node in in_order("call")),
        imports=tuple(
            found._replace(line=node.start_point.row + 1)
            for node in in_order("import")
            for found in read_imports(language.family, text_of(node)[:_LONGEST_IMPORT])
        ),
        package=next((dotted(text_of(node)) for node in in_order("package")), ""),
    )


def references_in(language: Language, data: bytes, names: Iterable[str]) -> Iterator[Reference]:
    """Each place where one of the names stands as code, whether or not it is called."""
    return (_reference(data, n) for n in nodes_named(language.parse(data).root_node, data, names))


def nodes_named(root: Node, data: bytes, names: Iterable[str]) -> Iterator[Node]:
    words = b"|".join(re.escape(name.encode()) for name in names if name)
    for word in re.finditer(rb"(?<![\w$])(?:%b)(?![\w$])" % words, data) if words else ():
        node = root.descendant_for_byte_range(*word.span())
        if node and node.byte_range == word.span() and not _NOT_CODE.search(node.type):
            yield node


def dotted(name: str) -> str:
    return _SEPARATOR.sub(".", name)


def _reference(data: bytes, node: Node) -> Reference:
    start, qualifier = node.start_byte, ""
    if start and data[start - 1] in b".:>\\":
        before = _QUALIFIER.match(data[max(0, start - _QUALIFIER_BYTES) : start][::-1])
        qualifier = (dotted(before[1][::-1].decode()) or ".") if before else ""
        if qualifier.startswith("."):
            qualifier = UNKNOWN_RECEIVER
    name = data[start : node.end_byte].decode(errors="replace")
    return Reference(name, qualifier, node.start_point.row + 1)


def _definitions(kinds: dict[Node, Kind]) -> list[Definition]:
    definitions: list[Definition] = []
    open_now: list[tuple[int, int]] = []
    for node in sorted(kinds, key=lambda node: (node.start_byte, -node.end_byte)):
        while open_now and open_now[-1][0] <= node.start_byte:
            open_now.pop()
        if len(open_now) < _MAX_NESTING:
            parent = open_now[-1][1] if open_now else None
            prefix = "" if parent is None else f"{definitions[parent].symbol}."
            open_now.append((node.end_byte, len(definitions)))
            definitions.append(Definition(prefix + _name(node), kinds[node], *_lines(node), parent))
    return definitions


def _lines(node: Node) -> tuple[int, int, int]:
    around = node.parent
    whole = around if around and around.type == "decorated_definition" else node
    first, (row, column) = whole.start_point.row + 1, node.end_point
    body = node.child_by_field_name("body")
    opens = (body.prev_sibling or body).end_point.row + 1 if body else first
    return first, max(first, row + bool(column)), opens


def _name(node: Node) -> str:
    named = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
    # C nests the name inside pointer, reference and function declarators.
    while named and named.type.endswith("_declarator") and named.named_children:
        named = named.child_by_field_name("declarator") or named.named_children[0]
    name = text_of(named) if named else "?"
    if receiver := node.child_by_field_name("receiver"):
        name = f"{text_of(receiver).split('[')[0].split()[-1].strip('(*)')}.{name}"
    if not name.isidentifier():
        name = dotted("".join(re.split(r"[(<]", name)[0].split()).strip("\"'"))
        name = re.sub(r"^(?:module\.)?exports\.|\.prototype\b", "", name)
    return (mask(name) if len(name) >= 20 else name)[:_LONGEST_NAME]


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
