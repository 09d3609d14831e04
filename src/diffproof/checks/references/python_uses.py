"""What a Python module uses.

Scopes are not modelled: a name is trusted only if the whole file binds it in one way.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from diffproof.checks.references.interface import Arguments, Chain, Use
from diffproof.checks.references.python import (
    Function,
    bound_by,
    imported_by,
    lines_with,
    parse,
    walk_lines,
)

_EXPECTS_FAILURE = re.compile(r"(?i)raises|suppress|hasattr|version|platform|\bPY\d|available")
_GUARDING_ERRORS = re.compile(r"ImportError|ModuleNotFoundError|AttributeError|TypeError")


def python_uses(data: bytes, names: set[str]) -> Iterator[Use]:
    if not (module := parse(data)):
        return
    words = names | _local_names(data.decode(errors="replace"), names)
    nodes = list(walk_lines(module, lines_with(data, words)))
    meanings: dict[str, set[object]] = {}
    for node, around in nodes:
        is_a_method = isinstance(node, Function) and isinstance(around[-1], ast.ClassDef)
        for name in () if is_a_method else words.intersection(bound_by(node)):
            meanings.setdefault(name, set()).add(dict(imported_by(node)).get(name, node))
    meaning = {name: each.pop() for name, each in meanings.items() if len(each) == 1}
    assigned = {
        n.attr for n, _ in nodes if isinstance(n, ast.Attribute) and not isinstance(n.ctx, ast.Load)
    }

    for node, around in nodes:
        for use in (*_imports(node), *_reads(node, around, meaning)):
            is_patched = not isinstance(node, ast.stmt) and assigned.intersection(use.chain)
            if not is_patched:
                yield replace(use, guarded=any(map(_is_a_guard, around)))


def _local_names(text: str, names: set[str]) -> set[str]:
    """Those under which the names are imported, and with which dotted paths to them start."""
    listed = "|".join(map(re.escape, names))
    aliases = re.findall(rf"\b(?:{listed}) +as +(\w+)", text)
    starts = re.findall(rf"(?<![\w.])(\w++)(?:\.\w+)*?\.(?:{listed})\b", text)
    return {*aliases, *starts} - {"self"}


def _imports(node: ast.AST) -> Iterator[Use]:
    if isinstance(node, ast.Import):
        yield from (Use(each.name, (), each.lineno) for each in node.names)
    elif isinstance(node, ast.ImportFrom):
        for each, (alias, (module, chain)) in zip(node.names, imported_by(node), strict=True):
            yield Use(module, () if alias == "*" else chain, each.lineno)


def _reads(node: ast.AST, around: tuple[ast.AST, ...], meaning: dict[str, object]) -> Iterator[Use]:
    """A call, or a dotted name, that starts at an import or at the file's own definition."""
    if not isinstance(node, ast.Call | ast.Attribute):
        return
    start, *rest = _chain(node.func if isinstance(node, ast.Call) else node) or ("",)
    arguments = _arguments(node) if isinstance(node, ast.Call) else None
    owner = next((each for each in reversed(around) if isinstance(each, ast.ClassDef)), None)
    if isinstance(source := meaning.get(start), tuple):
        yield Use(source[0], (*source[1], *rest), node.lineno, arguments)
    elif arguments and source and not rest:
        yield Use(None, (start,), node.lineno, arguments)
    elif (
        arguments
        and start == "self"
        and len(rest) == 1
        and owner
        and meaning.get(owner.name) is owner
    ):
        yield Use(None, (f"{owner.name}.{rest[0]}",), node.lineno, arguments)


def _is_a_guard(node: ast.AST) -> bool:
    if isinstance(node, ast.Try):
        caught = (ast.unparse(each.type) if each.type else "ImportError" for each in node.handlers)
        imports = any(isinstance(each, ast.Import | ast.ImportFrom) for each in node.body)
        return imports or any(map(_GUARDING_ERRORS.search, caught))
    if isinstance(node, ast.With):
        return any(_EXPECTS_FAILURE.search(ast.unparse(item)) for item in node.items)
    if isinstance(node, ast.BoolOp):
        return bool(_EXPECTS_FAILURE.search(ast.unparse(node.values[0])))
    return isinstance(node, ast.If | ast.IfExp) and bool(
        _EXPECTS_FAILURE.search(ast.unparse(node.test))
    )


def _arguments(call: ast.Call) -> Arguments | None:
    keywords = tuple(keyword.arg for keyword in call.keywords if keyword.arg)
    unpacks = len(keywords) < len(call.keywords) or any(
        isinstance(a, ast.Starred) for a in call.args
    )
    return None if unpacks else Arguments(len(call.args), keywords)


def _chain(node: ast.expr) -> Chain | None:
    if isinstance(node, ast.Attribute) and (start := _chain(node.value)):
        return (*start, node.attr)
    return (node.id,) if isinstance(node, ast.Name) else None
