"""A Python module's interface. Whatever could be otherwise at run time is left unknown."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from inspect import Parameter, Signature

from diffproof.checks.references.interface import Arguments, Chain, Export, Interface, Use

Function = ast.FunctionDef | ast.AsyncFunctionDef
Scope = Function | ast.ClassDef | ast.Lambda

_DYNAMIC = re.compile(
    rb"\b(?:globals|locals|vars)\(\)|sys\.modules\[|\bexec\(|\b__path__\b|global_enum|\._convert_\("
)
_EXPECTS_FAILURE = re.compile(r"(?i)raises|suppress|hasattr|version|platform|\bPY\d|available")
_GUARDING_ERRORS = re.compile(r"ImportError|ModuleNotFoundError|AttributeError|TypeError")


def read_python(data: bytes) -> Interface:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(data)
        interface = _exports(module)
        interface.uses += _Uses(module, interface).of(module, guarded=False, owner=None)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Interface(is_open=True)
    interface.is_open = "__getattr__" in interface.exports or bool(_DYNAMIC.search(data))
    return interface


def _exports(module: ast.Module) -> Interface:
    interface = Interface()
    nodes = [*_in_scope(module), *(n for n in ast.walk(module) if isinstance(n, ast.Global))]
    times = Counter(name for node in nodes for name in _bound_by(node))
    for node in nodes:
        line = getattr(node, "lineno", 1)
        interface.exports |= {name: Export(line) for name in _bound_by(node)}
        for alias, source in _imported_by(node):
            if alias == "*":
                interface.wildcards.append(source[0])
            elif times[alias] == 1:
                interface.exports[alias] = Export(line, source=source)
        if isinstance(node, Function | ast.ClassDef) and times[node.name] == 1:
            interface.exports |= _callables(node)
    return interface


def _callables(node: Function | ast.ClassDef) -> dict[str, Export]:
    if not isinstance(node, ast.ClassDef):
        return {node.name: Export(node.lineno, _signature(node, bound=False))}
    members = list(_in_scope(node))
    times = Counter(name for member in members for name in _bound_by(member))
    methods = {
        f"{node.name}.{member.name}": Export(member.lineno, _signature(member, bound=True))
        for member in members
        if isinstance(member, Function) and times[member.name] == 1 and not node.decorator_list
    }
    plainly_built = not node.keywords and not times["__new__"]
    initialiser = methods.pop(f"{node.name}.__init__", None)
    return methods | ({node.name: initialiser} if initialiser and plainly_built else {})


def _signature(function: Function, *, bound: bool) -> Signature | None:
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
    return None if function.decorator_list else Signature(parameters)


class _Uses:
    """Scopes are not modelled: a name is trusted only if the whole file binds it in one way."""

    def __init__(self, module: ast.Module, interface: Interface) -> None:
        self._exports = interface.exports
        meanings: dict[str, set[object]] = {}
        self._assigned: set[str] = set()
        members = {id(m) for c in ast.walk(module) if isinstance(c, ast.ClassDef) for m in c.body}
        for node in ast.walk(module):
            imported = dict(_imported_by(node))
            for name in (
                () if isinstance(node, Function) and id(node) in members else _bound_by(node)
            ):
                meanings.setdefault(name, set()).add(imported.get(name, node))
            if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
                self._assigned.add(node.attr)
        self._meaning = {
            name: next(iter(each)) for name, each in meanings.items() if len(each) == 1
        }

    def of(self, node: ast.AST, *, guarded: bool, owner: str | None) -> Iterator[Use]:
        if isinstance(node, ast.ImportFrom):
            for alias, (module, chain) in _imported_by(node):
                line = next(a.lineno for a in node.names if (a.asname or a.name) == alias)
                yield Use(module, () if alias == "*" else chain, line, guarded=guarded)
        elif isinstance(node, ast.Import):
            yield from (Use(each.name, (), each.lineno, guarded=guarded) for each in node.names)
        elif isinstance(node, ast.Call | ast.Attribute) and (
            use := self._use(node, guarded, owner)
        ):
            yield use
        if isinstance(node, ast.ClassDef):
            owner = node.name if self._meaning.get(node.name) is node else None
        guarded = guarded or _is_a_guard(node)
        for child in ast.iter_child_nodes(node):
            yield from self.of(child, guarded=guarded, owner=owner)

    def _use(self, node: ast.Call | ast.Attribute, guarded: bool, owner: str | None) -> Use | None:
        start, *rest = _chain(node.func if isinstance(node, ast.Call) else node) or ("",)
        arguments = _arguments(node) if isinstance(node, ast.Call) else None
        meaning = self._meaning.get(start)
        if self._assigned.intersection(rest):
            return None
        if isinstance(meaning, tuple):
            return Use(meaning[0], (*meaning[1], *rest), node.lineno, arguments, guarded)
        own = f"{owner}.{rest[0]}" if start == "self" and len(rest) == 1 else start
        is_own = own in self._exports and (start == "self" or (meaning and not rest))
        return Use(None, (own,), node.lineno, arguments, guarded) if is_own and arguments else None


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


def _in_scope(scope: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, Scope):
            yield from _in_scope(child)


def _imported_by(node: ast.AST) -> Iterator[tuple[str, tuple[str, Chain]]]:
    """Each name that an import binds, with the module and the names that it stands for."""
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        yield from ((each.asname or each.name, (module, (each.name,))) for each in node.names)
    elif isinstance(node, ast.Import):
        for each in node.names:
            top = each.name.partition(".")[0]
            yield (each.asname, (each.name, ())) if each.asname else (top, (top, ()))


def _bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return [name]
        case ast.Global(names=names):
            return names
        case ast.Import() | ast.ImportFrom():
            return [alias for alias, _ in _imported_by(node) if alias != "*"]
        case ast.alias():
            return []
    named = getattr(node, "name", None)  # Definitions, `except … as`, and patterns.
    return [named] if isinstance(named, str) else []
