"""Reads what a JavaScript or TypeScript module exports."""

import re
from collections import Counter
from collections.abc import Iterator
from inspect import Parameter, Signature

from tree_sitter import Node

from diffproof.checks.references.interface import Export, Interface
from diffproof.codegraph.extract import find_nodes_named, get_field_text, get_node_text, parse_facts
from diffproof.codegraph.facts import WILDCARD, Import
from diffproof.codegraph.languages import Language

_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_FUNCTION_VALUES = ("arrow_function", "function_expression")
# A parameter whose type admits `void` may be left out, and an alias hides that it does.
_VOID_ALIAS = re.compile(rb"\btype \w+(?:<[^=\n]{0,200}>)? *=(?:[^;=({<\n]|\n\s*\|)*\bvoid\b")
_PLAIN_COMMONJS = re.compile(r"(?:module\.)?exports\.(\w+)")


def read_script(language: Language, path: str, data: bytes) -> Interface:
    root, imports = language.parse(data).root_node, parse_facts(path, data).imports
    declared = [each for statement in root.named_children for each in _read_declarations(statement)]
    # A name that is declared twice has overloads.
    counts = Counter(name for name, _ in declared)
    is_plain = not _VOID_ALIAS.search(data)
    local = {n: each if counts[n] == 1 and is_plain else Export(each.line) for n, each in declared}
    local |= {each.alias: Export(each.line, source=each.target) for each in imports}
    interface = Interface()
    understood = sum(_add_exports(each, local, imports, interface) for each in root.named_children)
    commonjs = len(list(find_nodes_named(root, data, ["exports"])))
    interface.is_open |= root.has_error or commonjs > understood or b"declare module" in data
    return interface


def _add_exports(
    statement: Node, local: dict[str, Export], imports: tuple[Import, ...], interface: Interface
) -> bool:
    """Add the statement's exports. Return whether it is a CommonJS export that was understood."""
    line = statement.start_point.row + 1

    def export(name: str, own: str) -> None:
        interface.exports[name] = local.get(own, Export(line))

    if statement.type != "export_statement":
        return _add_commonjs(statement, local, interface)
    keywords = {child.type for child in statement.children}
    if statement.child_by_field_name("source"):
        for each in (each for each in imports if each.line == line):
            if each.alias == WILDCARD:
                interface.wildcards.append(each.module)
            else:
                interface.exports[each.alias] = Export(line, source=each.target)
    elif "default" in keywords:
        value = statement.child_by_field_name("value")
        declared = (name for name, _ in _read_declarations(statement))
        export("default", get_node_text(value) if value else next(declared, ""))
    elif "export_clause" in keywords:
        specifiers = (node for node in _walk_nodes(statement) if node.type == "export_specifier")
        for specifier in specifiers:
            own = get_node_text(specifier.child_by_field_name("name") or specifier)
            export(get_field_text(specifier, "alias") or own, own)
    else:
        names = [name for name, _ in _read_declarations(statement)]
        interface.is_open |= not names
        for name in names:
            export(name, name)
    return False


def _add_commonjs(statement: Node, local: dict[str, Export], interface: Interface) -> bool:
    assignment = statement.named_children[0] if statement.named_children else statement
    left, right = (assignment.child_by_field_name(side) for side in ("left", "right"))
    line = statement.start_point.row + 1
    if assignment.type != "assignment_expression" or not right:
        return False
    if named := _PLAIN_COMMONJS.fullmatch(get_node_text(left)):
        names = [named[1]]
    elif get_node_text(left) == "module.exports" and right.type == "object":
        members = (each for each in right.named_children if each.type != "comment")
        keys = (
            each.child_by_field_name("key") or each.child_by_field_name("name") or each
            for each in members
        )
        names = [get_node_text(key).strip("\"'") for key in keys]
        if not all(name.replace("$", "_").isidentifier() for name in names):
            return False
    else:
        return False
    interface.exports |= {name: Export(local.get(name, Export(line)).line) for name in names}
    interface.exports["default"] = Export(line)
    return True


def _read_declarations(statement: Node) -> Iterator[tuple[str, Export]]:
    node = statement.child_by_field_name("declaration") or statement
    if node.type == "ambient_declaration" and node.named_children:
        node = node.named_children[0]
    line = node.start_point.row + 1
    if node.type in ("lexical_declaration", "variable_declaration"):
        is_constant = get_node_text(node.child(0)) == "const"
        declarators = (each for each in node.named_children if each.type == "variable_declarator")
        for declarator in declarators:
            name, value = (declarator.child_by_field_name(field) for field in ("name", "value"))
            fixed = is_constant and not declarator.child_by_field_name("type")
            function = value if fixed and value and value.type in _FUNCTION_VALUES else None
            for part in _walk_nodes(name) if name else ():
                if "identifier" in part.type:
                    yield get_node_text(part), Export(line, function and _read_signature(function))
    elif name := node.child_by_field_name("name"):
        signature = _read_signature(node) if node.type in _FUNCTIONS else _read_constructor(node)
        # `namespace A.B` declares `A`.
        yield get_node_text(name).partition(".")[0], Export(line, signature)


def _read_constructor(node: Node) -> Signature | None:
    body = node.child_by_field_name("body")
    if node.type != "class_declaration" or not body:
        return None
    found = [
        member
        for member in body.named_children
        if get_field_text(member, "name").strip("\"'") == "constructor"
    ]
    if not found and all(child.type != "class_heritage" for child in node.children):
        return Signature()
    return _read_signature(found[0]) if len(found) == 1 else None


def _read_signature(function: Node) -> Signature | None:
    listed = function.child_by_field_name("parameters")
    inside = _walk_nodes(function) if b"arguments" in (function.text or b"") else ()
    if not listed or any(n.type == "identifier" and n.text == b"arguments" for n in inside):
        return None
    nodes = (each for each in listed.named_children if each.type != "comment")
    numbered = enumerate(nodes)
    try:
        return Signature([_read_parameter(node, n) for n, node in numbered if not _is_this(node)])
    except ValueError:  # `inspect.Signature` rejects this parameter name or order.
        return None


def _read_parameter(node: Node, number: int) -> Parameter:
    pattern = node.child_by_field_name("pattern") or node.child_by_field_name("left") or node
    if pattern.type == "rest_pattern":
        return Parameter("rest_", Parameter.VAR_POSITIONAL)
    written = get_node_text(pattern)
    name = written if written.isidentifier() else f"parameter_{number + 1}"
    kind = get_field_text(node, "type")
    may_be_left_out = (
        node.type in ("optional_parameter", "assignment_pattern")
        or node.child_by_field_name("value")
        or ("void" in kind and "=>" not in kind)
    )
    default = ... if may_be_left_out else Parameter.empty
    return Parameter(name, Parameter.POSITIONAL_ONLY, default=default)


def _is_this(parameter: Node) -> bool:
    return get_field_text(parameter, "pattern") == "this"


def _walk_nodes(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)
