"""Finds the imports, calls and dotted names that a Python module uses.

Scopes are not modelled: a name is trusted only if the whole file binds it in one way.
"""

import ast
import builtins
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, starmap

from diffproof.checks.references.interface import Arguments, Use
from diffproof.checks.references.python import (
    Function,
    Scope,
    find_bound_names,
    find_imported_names,
    find_lines_with,
    find_words,
    parse,
    read_import_node,
    walk_lines,
)
from diffproof.codegraph.facts import WILDCARD, Chain

_EXPECTS_FAILURE = re.compile(
    r"raises|suppress|patch|(?:has|get)attr|version|platform|py\d+|(?:un)?available"
)
_BROKEN_USE_ERRORS = frozenset(
    "ImportError ModuleNotFoundError AttributeError NameError TypeError".split()
)
_ANY_ERROR = frozenset(["Exception", "BaseException"])
MAX_CHAIN_LENGTH = 20


def find_python_uses(data: bytes, names: set[str]) -> Iterator[Use]:
    if not (module := parse(data)):
        return
    words = names | _find_local_names(data.decode(errors="replace"), names)
    nodes = list(walk_lines(module, find_lines_with(data, words)))
    meanings: dict[str, set[object]] = {}
    for node, ancestors in nodes:
        imported = dict(find_imported_names(node))
        is_a_method = isinstance(node, Function) and isinstance(ancestors[-1], ast.ClassDef)
        for name in () if is_a_method else words.intersection(find_bound_names(node)):
            is_local = any(isinstance(each, Scope | ast.comprehension) for each in ancestors)
            own = None if is_local else node
            meanings.setdefault(name, set()).add(imported.get(name, own))
    meaning = {name: each.pop() for name, each in meanings.items() if len(each) == 1}
    assigned = {
        name for node, ancestors in nodes for name in _find_patched_names(node, ancestors, meaning)
    }
    stars = sum(alias == WILDCARD for node in module.body for alias, _ in find_imported_names(node))
    starred = names - meanings.keys() - vars(builtins).keys() if stars else set()

    for node, ancestors in nodes:
        through_a_star = _find_wildcard_calls(node, starred, is_alone=stars == 1)
        imports = (Use(*each.target, each.line) for each in read_import_node(node))
        for use in (*imports, *_find_reads(node, ancestors, meaning), *through_a_star):
            is_patched = not isinstance(node, ast.stmt) and assigned.intersection(use.chain)
            if not is_patched:
                yield replace(use, guarded=any(starmap(_is_a_guard, pairwise((*ancestors, node)))))


def _find_patched_names(
    node: ast.AST, ancestors: tuple[ast.AST, ...], meaning: dict[str, object]
) -> list[str]:
    """Return the attribute that the node assigns on an import, a definition or `self`.

    The attribute is named as it would be in the chain of a `Use`.
    """
    if not isinstance(node, ast.Attribute) or isinstance(node.ctx, ast.Load):
        return []
    start, *rest = _read_chain(node) or ("",)
    if isinstance(meaning.get(start), tuple | Function | ast.ClassDef):
        return [node.attr]
    owner = _find_class_of_self(ancestors) if start == "self" and len(rest) == 1 else None
    return [f"{owner.name}.{node.attr}"] if owner else []


def _find_local_names(text: str, names: set[str]) -> set[str]:
    """Return the aliases of these names, and the first part of each dotted path to them."""
    listed = "|".join(map(re.escape, names))
    aliases = re.findall(rf"\b(?:{listed}) +as +(\w+)", text)
    starts = re.findall(rf"(?<![\w.])(\w++)(?:\.\w+)*?\.(?:{listed})\b", text)
    return {*aliases, *starts} - {"self"}


def _find_reads(
    node: ast.AST, ancestors: tuple[ast.AST, ...], meaning: dict[str, object]
) -> Iterator[Use]:
    """Yield a call or a dotted name that starts at an import or at the file's own definition."""
    if not isinstance(node, ast.Call | ast.Attribute):
        return
    start, *rest = _read_chain(node.func if isinstance(node, ast.Call) else node) or ("",)
    arguments = _read_arguments(node) if isinstance(node, ast.Call) else None
    if isinstance(source := meaning.get(start), tuple):
        yield Use(source[0], (*source[1], *rest), node.lineno, arguments)
    elif arguments and source:
        yield Use(None, (start, *rest), node.lineno, arguments)
    elif arguments and start == "self" and len(rest) == 1:
        owner = _find_class_of_self(ancestors)
        if owner and meaning.get(owner.name) is owner:
            yield Use(None, (f"{owner.name}.{rest[0]}",), node.lineno, arguments)


def _find_wildcard_calls(node: ast.AST, starred: set[str], *, is_alone: bool) -> Iterator[Use]:
    """With several wildcard imports, `__all__` decides the signature, so arguments are ignored."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in starred:
        yield Use(None, (node.func.id,), node.lineno, _read_arguments(node) if is_alone else None)


def _find_class_of_self(ancestors: tuple[ast.AST, ...]) -> ast.ClassDef | None:
    """Return the class of the nearest enclosing method that takes `self`."""
    for outer, inner in reversed(list(pairwise(ancestors))):
        if isinstance(inner, Function | ast.Lambda):
            taken = (*inner.args.posonlyargs, *inner.args.args, *inner.args.kwonlyargs)
            if any(each.arg == "self" for each in taken):
                return outer if isinstance(outer, ast.ClassDef) else None
    return None


def _is_a_guard(node: ast.AST, child: ast.AST) -> bool:
    match node:
        case ast.Try() | ast.TryStar():
            if not node.handlers or child in node.finalbody:
                return False
            caught = {name for handler in node.handlers for name in _list_caught_names(handler)}
            imports = any(isinstance(each, ast.Import | ast.ImportFrom) for each in node.body)
            # A `try` that tests what exists also decides whether its `except` and `else` run.
            is_a_probe = imports or bool(caught & _BROKEN_USE_ERRORS)
            return is_a_probe or (bool(caught & _ANY_ERROR) and child in node.body)
        case ast.With():
            return any(map(_expects_failure, node.items))
        case ast.BoolOp(values=[test, *_]) | ast.If(test=test) | ast.IfExp(test=test):
            return _expects_failure(test)
    return False


def _list_caught_names(handler: ast.ExceptHandler) -> list[str]:
    if not handler.type:
        return ["BaseException"]
    return [each.id for each in ast.walk(handler.type) if isinstance(each, ast.Name)]


def _expects_failure(node: ast.AST) -> bool:
    return any(map(_EXPECTS_FAILURE.fullmatch, find_words(node)))


def _read_arguments(call: ast.Call) -> Arguments | None:
    keywords = tuple(keyword.arg for keyword in call.keywords if keyword.arg)
    unpacks_a_list = any(isinstance(each, ast.Starred) for each in call.args)
    unpacks = unpacks_a_list or len(keywords) < len(call.keywords)
    return None if unpacks else Arguments(len(call.args), keywords)


def _read_chain(node: ast.expr) -> Chain | None:
    """Return the parts of a dotted name, or None for any other expression.

    A very long name also gives None. Its start is checked anyway, as a chain of its own.
    """
    names: list[str] = []
    while isinstance(node, ast.Attribute) and len(names) < MAX_CHAIN_LENGTH:
        names.append(node.attr)
        node = node.value
    return (node.id, *reversed(names)) if isinstance(node, ast.Name) else None
