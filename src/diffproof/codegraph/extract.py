"""Parses a file into its facts: its definitions, calls and imports."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache

from tree_sitter import Node

from diffproof.codegraph.facts import UNKNOWN_RECEIVER, Definition, Facts, Import, Kind, Reference
from diffproof.codegraph.imports import read_imports
from diffproof.codegraph.languages import Language, detect_language
from diffproof.domain.secrets import mask

_KINDS: tuple[Kind, ...] = ("value", "type", "function")
_NAME_FIELDS = ("name", "declarator", "key", "property", "left", "type")
MAX_NAME_LENGTH = 80
MAX_IMPORT_LENGTH = 20_000
MAX_NESTING = 20
_SEPARATOR = re.compile(r"\??\.|::|\??->|\\")
# Matches the qualifier of a name, such as `a.b.`, in text that is reversed.
_QUALIFIER = re.compile(rb"(?:\.(?!\.)[?!&]?|::|>-\??|\\)((?:[\w$]++(?:\.\??|::|>-|\\)?)*+)")
_QUALIFIER_BYTES = 120
_PARAMETER = re.compile(rb"([\w$]++)(?!\.)")
_WORD = re.compile(rb"[\w$\x80-\xff]+")
_FEW_NAMES = 20
_NOT_CODE = re.compile("comment|string|text")


@lru_cache(maxsize=256)
def parse_facts(path: str, data: bytes) -> Facts:
    """Return the file's facts, which are empty if its language is not supported."""
    language = detect_language(path)
    return extract(language, data) if language else Facts()


def extract(language: Language, data: bytes) -> Facts:
    captures = language.captures(language.parse(data))

    def in_order(name: str) -> list[Node]:
        return sorted(captures.get(name, ()), key=lambda node: node.start_byte)

    kinds = {node: kind for kind in _KINDS for node in captures.get(kind, ())}
    defaults = [("default", get_node_text(node)) for node in in_order("default")]
    renamed = [(get_field_text(n, "alias"), get_field_text(n, "name")) for n in in_order("renamed")]
    return Facts(
        definitions=tuple(_extract_definitions(kinds)),
        calls=tuple(_extract_calls(data, in_order("call"), in_order("parameters"))),
        imports=tuple(_extract_imports(language.family, in_order("import"), in_order("type"))),
        package=next((read_dotted_name(get_node_text(node)) for node in in_order("package")), ""),
        exported_as=(*defaults, *renamed),
    )


def _extract_imports(family: str, statements: list[Node], types: list[Node]) -> Iterator[Import]:
    inline_modules = [node for node in types if node.type == "mod_item"]
    starts = [node.start_byte for node in inline_modules]
    ends = sorted(node.end_byte for node in inline_modules)
    for node in statements:
        depth = bisect_right(starts, node.start_byte) - bisect_right(ends, node.start_byte)
        for found in read_imports(family, get_node_text(node)[:MAX_IMPORT_LENGTH]):
            module = _make_relative_to_file(found.module, depth) if depth else found.module
            yield found._replace(module=module, line=node.start_point.row + 1)


def _make_relative_to_file(module: str, depth: int) -> str:
    """Rewrite a Rust path that is used inside `depth` inline modules as seen from the file.

    Leaving each inline module takes one `super`.
    """
    return re.sub(rf"^super\b(?:\.super\b){{0,{depth - 1}}}", "self", module)


def _extract_calls(data: bytes, calls: list[Node], parameters: list[Node]) -> Iterator[Reference]:
    """Yield the calls, except calls of a parameter, which shadows any definition of that name."""
    bodies = (
        (each.parent and each.parent.child_by_field_name("body"), each) for each in parameters
    )
    ahead = [(body.start_byte, body.end_byte, each) for body, each in bodies if body]
    ahead.sort(key=lambda scope: -scope[0])
    scopes: list[tuple[int, dict[str, str]]] = [(len(data) + 1, {})]
    for node in calls:
        while scopes[-1][0] <= node.start_byte:
            scopes.pop()
        while ahead and ahead[-1][0] <= node.start_byte:
            _, end, listed = ahead.pop()
            if end > node.start_byte:
                scopes.append((end, scopes[-1][1] | _map_receivers(listed)))
        call, receivers = _build_reference(data, node), scopes[-1][1]
        start, dot, _ = call.qualifier.partition(".")
        if start in receivers:
            yield call._replace(qualifier=UNKNOWN_RECEIVER if dot else receivers[start])
        elif start or call.name not in receivers:
            yield call


def _map_receivers(listed: Node) -> dict[str, str]:
    """Map each parameter to its type as a receiver. Only a Go method's receiver has a known one."""
    method = listed.parent
    is_own = method and method.child_by_field_name("receiver") == listed
    kind = _read_name(method).partition(".")[0] if method and is_own else UNKNOWN_RECEIVER
    names = (_PARAMETER.match(each.text or b"") for each in listed.named_children or [listed])
    found = (name[1].decode() for name in names if name)
    return {name: kind for name in found if is_own or name not in ("self", "cls", "this")}


def find_references(language: Language, data: bytes, names: Iterable[str]) -> Iterator[Reference]:
    """Yield each place where one of the names occurs in code, whether or not it is called."""
    nodes = find_nodes_named(language.parse(data).root_node, data, names)
    return (_build_reference(data, node) for node in nodes)


def find_nodes_named(root: Node, data: bytes, names: Iterable[str]) -> Iterator[Node]:
    wanted = {name.encode() for name in names if name}
    listed = rb"(?<![\w$])(?:%b)(?![\w$])" % b"|".join(map(re.escape, wanted))
    words = re.finditer(listed if len(wanted) <= _FEW_NAMES else _WORD, data) if wanted else ()
    for word in (each for each in words if each[0] in wanted):
        node = root.descendant_for_byte_range(*word.span())
        if node and node.byte_range == word.span() and not _NOT_CODE.search(node.type):
            yield node


def read_dotted_name(name: str) -> str:
    return _SEPARATOR.sub(".", name)


def _build_reference(data: bytes, node: Node) -> Reference:
    before = _QUALIFIER.match(_read_text_before(data, node)[::-1])
    qualifier = (read_dotted_name(before[1][::-1].decode()) or ".") if before else ""
    if qualifier.startswith("."):
        qualifier = UNKNOWN_RECEIVER
    name = data[node.start_byte : node.end_byte].decode(errors="replace")
    return Reference(name, qualifier, node.start_point.row + 1)


def _read_text_before(data: bytes, node: Node) -> bytes:
    """Return the text before a name. A Go chain that breaks its line after the dot is rejoined."""
    text = data[max(0, node.start_byte - _QUALIFIER_BYTES) : node.start_byte]
    selector = node.parent if node.type == "field_identifier" and text[-1:].isspace() else None
    if operand := selector and selector.child_by_field_name("operand"):
        start = max(operand.start_byte, operand.end_byte - _QUALIFIER_BYTES)
        return b"".join(data[start : operand.end_byte].split()) + b"."
    return text


def _extract_definitions(kinds: dict[Node, Kind]) -> list[Definition]:
    definitions: list[Definition] = []
    enclosing: list[tuple[int, int]] = []
    for node in sorted(kinds, key=lambda node: (node.start_byte, -node.end_byte)):
        while enclosing and enclosing[-1][0] <= node.start_byte:
            enclosing.pop()
        if len(enclosing) < MAX_NESTING:
            parent = enclosing[-1][1] if enclosing else None
            prefix = "" if parent is None else f"{definitions[parent].symbol}."
            enclosing.append((node.end_byte, len(definitions)))
            definitions.append(
                Definition(prefix + _read_name(node), kinds[node], *_find_line_span(node), parent)
            )
    return definitions


def _find_line_span(node: Node) -> tuple[int, int, int]:
    around = node.parent
    whole = around if around and around.type == "decorated_definition" else node
    first, (row, column) = whole.start_point.row + 1, node.end_point
    body = node.child_by_field_name("body")
    opens = (body.prev_sibling or body).end_point.row + 1 if body else first
    return first, max(first, row + bool(column)), opens


def _read_name(node: Node) -> str:
    named = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
    # C nests the name inside pointer, reference and function declarators.
    while named and named.type.endswith("_declarator") and named.named_children:
        named = named.child_by_field_name("declarator") or named.named_children[0]
    name = get_node_text(named) if named else "?"
    if receiver := node.child_by_field_name("receiver"):
        name = f"{get_node_text(receiver).split('[')[0].split()[-1].strip('(*)')}.{name}"
    if not name.isidentifier():
        name = read_dotted_name("".join(re.split(r"[(<]", name)[0].split()).strip("\"'"))
        name = re.sub(r"^(?:module\.)?exports\.|\.prototype\b", "", name)
    return (mask(name) if len(name) >= 20 else name)[:MAX_NAME_LENGTH]


def get_node_text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def get_field_text(node: Node, name: str) -> str:
    return get_node_text(node.child_by_field_name(name))
