"""Rewrites newer Python syntax so that Python 3.11 can parse it.

A project may use a newer Python than the one that runs diffproof. The rewritten code is never run.
It binds the same names and makes the same calls, on the same lines.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from diffproof.codegraph.languages import detect_language

_LAZY_IMPORT = re.compile(rb"(?m)^([ \t]*)lazy[ \t]+(?=(?:import|from)\b)")
_TYPE_ALIAS = re.compile(rb"type\s+([^\s=\[(]+)")
_STRING_WITH_FIELDS = re.compile(rb"(?i)r?[ft]")

_ByteEdit = tuple[int, int, bytes]
"""The start and end of some bytes, and what replaces them."""


def rewrite_newer_syntax(data: bytes) -> bytes:
    """Rewrite type parameters and aliases, f- and t-strings, `except A, B` and lazy imports."""
    python = detect_language(".py")
    assert python
    data = _LAZY_IMPORT.sub(rb"\1", data)
    pieces, position = [], 0
    for start, end, text in sorted(_find_edits(python.parse(data).root_node)):
        pieces += [data[position:start], text, b"\\\n" * data.count(b"\n", start, end)]
        position = end
    return b"".join([*pieces, data[position:]])


def _find_edits(root: Node) -> Iterator[_ByteEdit]:
    pending = [root]
    while pending:
        node = pending.pop()
        children = node.named_children
        if parameters := node.child_by_field_name("type_parameters"):
            yield parameters.start_byte, parameters.end_byte, b""
            children = [child for child in children if child != parameters]
        elif node.type == "type_alias_statement" and (alias := _TYPE_ALIAS.match(node.text or b"")):
            # An alias's value is evaluated only on demand, so nothing in it is sure to fail.
            yield node.start_byte, node.end_byte - 1, alias[1] + b" = ("
            yield node.end_byte - 1, node.end_byte, b")"
            children = []
        elif node.type == "except_clause" and (caught := node.children_by_field_name("value"))[1:]:
            yield caught[0].start_byte, caught[0].start_byte, b"("
            yield caught[-1].end_byte, caught[-1].end_byte, b")"
        elif node.type in ("string", "concatenated_string"):
            strings = [node] if node.type == "string" else children
            parts = (part for string in strings for part in string.named_children)
            children = [field for p in parts if (field := p.child_by_field_name("expression"))]
            if any(_STRING_WITH_FIELDS.match(string.text or b"") for string in strings):
                yield from _replace_with_list(node, children)
        pending += children


def _replace_with_list(string: Node, fields: list[Node]) -> Iterator[_ByteEdit]:
    """Turn `f"{a} and {b()}"` into `[a,b(),]`."""
    start, before = string.start_byte, b"["
    for field in fields:
        yield start, field.start_byte, before
        start, before = field.end_byte, b","
    yield start, string.end_byte - 1, before
    yield string.end_byte - 1, string.end_byte, b"]"
