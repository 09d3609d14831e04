"""Reads what a Python module exports. Anything that may differ at run time is left unknown."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from inspect import Parameter, Signature

from diffproof.checks.references.interface import Export, Interface
from diffproof.checks.references.newer_python import rewrite_newer_syntax
from diffproof.codegraph.facts import WILDCARD, Chain, Import
from diffproof.domain.python_source import parse_python

Function = ast.FunctionDef | ast.AsyncFunctionDef
Scope = Function | ast.ClassDef | ast.Lambda

_DYNAMIC = re.compile(
    rb"\bglobals\(\)|sys\.modules\[|\bexec\(|\b__path__\b|global_enum|\._convert_\("
)
_DYNAMIC_MEMBERS = frozenset(
    "__getattr__ __getattribute__ __dict__ __slots__ __class__ setattr vars locals".split()
)
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*")


def parse(data: bytes) -> ast.Module | None:
    try:
        with suppress(SyntaxError):
            return parse_python(data)
        return parse_python(rewrite_newer_syntax(data))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def read_python(data: bytes) -> Interface:
    if not (module := parse(data)):
        return Interface(is_open=True)
    interface = _read_exports(module, walk_lines(module, find_lines_with(data, ["global"])))
    interface.is_open |= "__getattr__" in interface.exports or bool(_DYNAMIC.search(data))
    return interface


def find_words(node: ast.AST) -> set[str]:
    """Return the words in the node's names, in lower case. `self.assertRaises` has three."""
    return {word.lower() for name in _list_names(node) for word in _WORD.findall(name)}


def _list_names(node: ast.AST) -> Iterator[str]:
    for each in ast.walk(node):
        match each:
            case ast.Name(id=name) | ast.Attribute(attr=name):
                yield name


def find_lines_with(data: bytes, words: Iterable[str]) -> list[int]:
    pattern = re.compile(rb"\b(?:%b)\b" % b"|".join(re.escape(word.encode()) for word in words))
    return [number for number, line in enumerate(data.splitlines(), 1) if pattern.search(line)]


def walk_lines(
    module: ast.Module, lines: list[int]
) -> Iterator[tuple[ast.AST, tuple[ast.AST, ...]]]:
    """Yield the nodes of the statements that touch these lines, each with its ancestors."""
    pending: list[tuple[ast.AST, tuple[ast.AST, ...]]] = [(module, ())]
    while pending:
        node, ancestors = pending.pop()
        if isinstance(node, ast.stmt):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            if bisect_left(lines, first) == bisect_right(lines, node.end_lineno or first):
                continue
        yield node, ancestors
        children = list(ast.iter_child_nodes(node))
        pending += ((child, (*ancestors, node)) for child in reversed(children))


def _read_exports(module: ast.Module, near_globals: Iterable[tuple[ast.AST, object]]) -> Interface:
    interface = Interface()
    nodes = [*_walk_scope(module), *(n for n, _ in near_globals if isinstance(n, ast.Global))]
    counts = Counter(name for node in nodes for name in find_bound_names(node))
    for node in nodes:
        line = getattr(node, "lineno", 1)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.args:
            interface.is_open |= node.func.id in ("locals", "vars")
        interface.exports |= {name: Export(line) for name in find_bound_names(node)}
        for alias, source in find_imported_names(node):
            if alias == WILDCARD:
                interface.wildcards.append(source[0])
            elif counts[alias] == 1:
                interface.exports[alias] = Export(line, source=source)
        if isinstance(node, Function | ast.ClassDef) and counts[node.name] == 1:
            interface.exports |= _read_callables(node)
    return interface


def _read_callables(node: Function | ast.ClassDef) -> dict[str, Export]:
    if not isinstance(node, ast.ClassDef):
        return {node.name: Export(node.lineno, _read_signature(node, bound=False))}
    if node.decorator_list:
        return {}
    members = [(name, member) for member in _walk_scope(node) for name in find_bound_names(member)]
    counts = Counter(name for name, _ in members)
    exports = {}
    for name, member in members:
        method = member if isinstance(member, Function) and counts[name] == 1 else None
        signature = _read_signature(method, bound=True) if method else None
        exports[f"{node.name}.{name}"] = Export(getattr(member, "lineno", 1), signature)
    has_no_bases = not node.keywords and all(getattr(b, "id", "") == "object" for b in node.bases)
    is_closed = has_no_bases and _DYNAMIC_MEMBERS.isdisjoint([*counts, *_list_names(node)])
    default = Export(node.lineno, Signature() if has_no_bases else None)
    initialiser = exports.pop(f"{node.name}.__init__", default)
    signature = None if node.keywords or counts["__new__"] else initialiser.signature
    line = initialiser.line if signature else node.lineno
    return exports | {node.name: Export(line, signature, is_closed=is_closed)}


def _read_signature(function: Function, *, bound: bool) -> Signature | None:
    given = function.args
    positional = [(each, Parameter.POSITIONAL_ONLY) for each in given.posonlyargs]
    listed = [*positional, *((each, Parameter.POSITIONAL_OR_KEYWORD) for each in given.args)]
    first_default = len(listed) - len(given.defaults)
    parameters = [
        Parameter(each.arg, kind, default=... if n >= first_default else Parameter.empty)
        for n, (each, kind) in enumerate(listed)
    ][bound:]
    if given.vararg:
        parameters.append(Parameter(given.vararg.arg, Parameter.VAR_POSITIONAL))
    parameters += [
        Parameter(each.arg, Parameter.KEYWORD_ONLY, default=... if default else Parameter.empty)
        for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)
    ]
    if given.kwarg:
        parameters.append(Parameter(given.kwarg.arg, Parameter.VAR_KEYWORD))
    try:
        return None if function.decorator_list else Signature(parameters)
    except ValueError:  # A name is repeated, which only the compiler rejects.
        return None


def _walk_scope(scope: ast.AST) -> Iterator[ast.AST]:
    pending = [*ast.iter_child_nodes(scope)]
    for node in pending:
        yield node
        if isinstance(node, ast.comprehension):
            # A comprehension's variable is local to it, but `:=` binds a name in the enclosing
            # scope.
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, Scope):
            pending += ast.iter_child_nodes(node)


def read_import_node(node: ast.AST) -> Iterator[Import]:
    """Yield what an import statement imports, and nothing for any other node.

    The code graph gets the same records from tree-sitter, which also reads a file that does not
    parse. This check cannot use those: it needs each name's own line, and the node's scope.
    """
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        yield from (Import(module, n.name, n.asname or n.name, n.lineno) for n in node.names)
    elif isinstance(node, ast.Import):
        yield from (Import(n.name, "", n.asname or n.name, n.lineno) for n in node.names)


def find_imported_names(node: ast.AST) -> Iterator[tuple[str, tuple[str, Chain]]]:
    """Yield each name that an import binds, with its target. `import a.b` binds only `a`."""
    for each in read_import_node(node):
        top, dot, _ = each.alias.partition(".")
        yield (top, (top, ())) if dot else (each.alias, each.target)


def find_bound_names(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return [name]
        case ast.Global(names=names):
            return names
        case ast.Import() | ast.ImportFrom():
            return [alias for alias, _ in find_imported_names(node) if alias != WILDCARD]
        case ast.alias():
            return []
    named = getattr(node, "name", None)  # Definitions, `except … as`, and patterns.
    return [named] if isinstance(named, str) else []
