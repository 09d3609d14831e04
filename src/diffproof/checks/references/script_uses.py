"""What a JavaScript or TypeScript module takes from others."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from diffproof.checks.references.interface import Arguments, Use
from diffproof.checks.references.script import source_of
from diffproof.graph.extract import facts_of, nodes_named, text_of
from diffproof.graph.facts import Import
from diffproof.graph.languages import Language

_SUPPRESSED = re.compile(r"@ts-(?:expect-error|ignore)")
_DECLARES = re.compile(r"_pattern$|parameters?$|_declaration$|^catch_clause$|^for_in_statement$")


def script_uses(language: Language, path: str, data: bytes, names: set[str]) -> Iterator[Use]:
    if b"@ts-nocheck" in data:
        return
    root, lines = language.parse(data).root_node, data.decode(errors="replace").split("\n")
    for each in facts_of(path, data).imports:
        is_required = not re.match(r"\W*(?:import|export)\b", lines[each.line - 1])
        # A name that `require` does not find is only undefined, until it is called.
        guarded = _is_suppressed(each.line, lines) or (is_required and bool(each.name))
        yield Use(*source_of(each), each.line, guarded=guarded)
        if each.name in ("", *names):
            nodes = list(nodes_named(root, data, [each.alias]))
            if sum(map(_is_declared_here, nodes)) == is_required:
                yield from (use for node in nodes if (use := _use(node, each, lines)))


def _use(node: Node, source: Import, lines: list[str]) -> Use | None:
    """A whole module is used through one of its members, and anything else by being called."""
    (module, chain), line = source_of(source), node.start_point.row + 1
    if not source.name:
        member = node.parent
        if not member or member.child_by_field_name("object") != node:
            return None
        node, chain = member, (text_of(member.child_by_field_name("property")),)
    around = node.parent
    call = around if around and around.child_by_field_name("function") == node else None
    if not all(chain) or (source.name and not call):
        return None
    guarded = _is_suppressed(line, lines) or not call
    return Use(module, chain, line, _arguments(call) if call else None, guarded)


def _arguments(call: Node) -> Arguments | None:
    listed = call.child_by_field_name("arguments")
    if not listed or listed.type != "arguments":
        return None
    kinds = [each.type for each in listed.named_children if each.type != "comment"]
    return None if "spread_element" in kinds else Arguments(len(kinds))


def _is_suppressed(line: int, lines: list[str]) -> bool:
    return line > 1 and bool(_SUPPRESSED.search(lines[line - 2]))


def _is_declared_here(node: Node) -> bool:
    if node.type == "shorthand_property_identifier_pattern":
        return True
    parent = node.parent if node.type == "identifier" else None
    if not parent:
        return False
    named = parent.child_by_field_name("name") or parent.child_by_field_name("parameter")
    declares = parent.type in ("variable_declarator", "arrow_function", "function_signature")
    return node == named if declares else bool(_DECLARES.search(parent.type))
