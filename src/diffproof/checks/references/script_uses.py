"""Finds what a JavaScript or TypeScript module imports and calls."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from diffproof.checks.references.interface import Arguments, Use
from diffproof.codegraph.extract import find_nodes_named, get_field_text, get_node_text, parse_facts
from diffproof.codegraph.facts import Import
from diffproof.codegraph.languages import Language

_SUPPRESSED = re.compile(r"@ts-(?:expect-error|ignore)")
_CALLEES = ("function", "constructor")
_DECLARES = re.compile(r"_pattern$|parameters?$|_declaration$|^catch_clause$|^for_in_statement$")


def find_script_uses(language: Language, path: str, data: bytes, names: set[str]) -> Iterator[Use]:
    if b"@ts-nocheck" in data:
        return
    root, lines = language.parse(data).root_node, data.decode(errors="replace").split("\n")
    imports = parse_facts(path, data).imports
    wanted = {each.alias for each in imports if not each.name or each.name in names}
    nodes: dict[str, list[Node]] = {}
    for node in find_nodes_named(root, data, wanted):
        nodes.setdefault(get_node_text(node), []).append(node)
    suppressed = {number + 1 for number, line in enumerate(lines, 1) if _SUPPRESSED.search(line)}
    guarded_lines = _find_lines_in_try(root, data) | suppressed
    for each in imports:
        is_required = not re.match(r"\W*(?:import|export)\b", lines[each.line - 1])
        # `require` does not fail on a missing name. The name is undefined, and fails when called.
        guarded = each.line in guarded_lines or (is_required and bool(each.name))
        yield Use(*each.target, each.line, guarded=guarded)
        named = nodes.get(each.alias, [])
        if sum(map(_is_declared_here, named)) == is_required:
            yield from (use for node in named if (use := _read_use(node, each, guarded_lines)))


def _read_use(node: Node, source: Import, guarded_lines: set[int]) -> Use | None:
    """Return the use at this node: a member access on a module, or a call of an imported name."""
    (module, chain), line = source.target, node.start_point.row + 1
    if not source.name:
        member = node.parent
        if not member or member.child_by_field_name("object") != node:
            return None
        node, chain = member, (get_field_text(member, "property"),)
    around = node.parent
    callee = around and next(filter(None, map(around.child_by_field_name, _CALLEES)), None)
    call = around if callee == node else None
    if not all(chain) or (source.name and not call):
        return None
    is_on_guarded_line = line in guarded_lines or source.line in guarded_lines
    guarded = not call or is_on_guarded_line or _is_tested(node, call)
    return Use(module, chain, line, _read_arguments(call) if call else None, guarded)


def _is_tested(callee: Node, call: Node) -> bool:
    """Return whether the call is guarded, as in `f?.()`, `f && f()` and `if (f) f()`."""
    if any(child.type in ("optional_chain", "?.") for child in call.children):
        return True
    test = re.compile(rf"(?<![\w$.]){re.escape(get_node_text(callee))}(?![\w$(<])")
    around = call.parent
    while around:
        field = "left" if around.type == "binary_expression" else "condition"
        if test.search(get_field_text(around, field)):
            return True
        around = around.parent
    return False


def _find_lines_in_try(root: Node, data: bytes) -> set[int]:
    statements = (keyword.parent for keyword in find_nodes_named(root, data, ["try"]))
    return {
        row + 1
        for each in statements
        if each and each.child_by_field_name("handler")
        if (body := each.child_by_field_name("body"))
        for row in range(body.start_point.row, body.end_point.row + 1)
    }


def _read_arguments(call: Node) -> Arguments | None:
    listed = call.child_by_field_name("arguments")
    if not listed or listed.type != "arguments":
        return None
    kinds = [each.type for each in listed.named_children if each.type != "comment"]
    return None if "spread_element" in kinds else Arguments(len(kinds))


def _is_declared_here(node: Node) -> bool:
    if node.type == "shorthand_property_identifier_pattern":
        return True
    if node.type == "type_identifier":
        return bool(node.parent and node.parent.type == "class_declaration")
    parent = node.parent if node.type == "identifier" else None
    if not parent:
        return False
    named = parent.child_by_field_name("name") or parent.child_by_field_name("parameter")
    declares = parent.type in ("variable_declarator", "arrow_function", "function_signature")
    return node == named if declares else bool(_DECLARES.search(parent.type))
