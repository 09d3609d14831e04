"""Reads one import statement, in each family of languages.

A module that is named by a path keeps its slashes. The parts of any other are joined by dots.
"""

import re
from collections.abc import Callable, Iterator

from diffproof.codegraph.facts import WILDCARD, Import

_QUOTED = re.compile(r"""["'`<]([^"'`>\n]+)["'`>]""")
_COMMENT = re.compile(r"/\*.*?\*/|(?<![:\w/])//[^\n]*", re.DOTALL)


def read_imports(family: str, statement: str) -> Iterator[Import]:
    return _READERS[family](statement)


def _split_aliases(items: str, keyword: str = r"\s+as\s+") -> Iterator[tuple[str, str]]:
    """Yield the name and the alias of each item in `a, b as c`."""
    for item in filter(None, map(str.strip, items.split(","))):
        name, *alias = re.split(keyword, item, maxsplit=1)
        yield name, alias[0] if alias else name


def _read_python(statement: str) -> Iterator[Import]:
    text = " ".join(re.sub(r"#.*|[()\\]", " ", statement).split())
    if taken := re.fullmatch(r"from ?([\w. ]+?) ?\bimport\b(.*)", text):
        for name, alias in _split_aliases(taken[2]):
            yield Import(taken[1].replace(" ", ""), name, alias)
    else:
        for module, alias in _split_aliases(text.removeprefix("import ")):
            yield Import(module, "", alias)


def _read_script(statement: str) -> Iterator[Import]:
    text = _COMMENT.sub(" ", statement)
    if not (source := _QUOTED.search(text)):
        return
    module, clause = source[1], text[: source.start()]
    is_require = bool(re.search(r"\brequire\s*\(\s*$", clause))
    clause = re.sub(
        r"^(?:import|export)\b|\bfrom\s*$|=\s*require\s*\(\s*$|\btype\s+(?!as\b)(?=[\w{*$])",
        "",
        clause,
    )
    outside, _, rest = clause.partition("{")
    for name, alias in _split_aliases(rest.partition("}")[0], r"\s+as\s+|\s*:\s*"):
        yield Import(module, name.split("=")[0].strip(), alias.split("=")[0].strip())
    for name, alias in _split_aliases(outside, r"\s*\bas\s+"):
        if name == alias == WILDCARD:
            yield Import(module, WILDCARD, WILDCARD)
        else:
            yield Import(module, "" if name == WILDCARD or is_require else "default", alias)
    if not clause.strip():
        yield Import(module, "", "")


def _read_go(statement: str) -> Iterator[Import]:
    if source := _QUOTED.search(statement):
        module, alias = source[1], statement[: source.start()].strip()
        last = re.sub(r"/v\d+$", "", module).rpartition("/")[2]
        if alias == ".":
            yield Import(module, WILDCARD, WILDCARD)
        else:
            yield Import(module, "", alias or last)


def _build_import(path: str, alias: str = "") -> Import:
    module, _, name = path.strip(".").rpartition(".")
    return Import(module, name, alias or name)


def _read_jvm(statement: str) -> Iterator[Import]:
    if found := re.match(r"import\s+(?:static\s+)?([\w.*]+)(?:\s+as\s+(\w+))?", statement):
        yield _build_import(found[1], found[2] or "")


def _read_csharp(statement: str) -> Iterator[Import]:
    if found := re.search(r"using\s+(?:static\s+)?(?:(\w+)\s*=\s*)?([\w.]+)", statement):
        alias, path = found.groups()
        yield _build_import(path, alias) if alias else Import(path, WILDCARD, WILDCARD)


def _expand_groups(text: str) -> Iterator[Import]:
    """Yield an import for each leaf of `a.{b, c.{d as e}}`."""
    prefixes = [""]
    for item, mark in re.findall(r"([^{},]*)([{},]|$)", text):
        path, _, alias = " ".join(item.split()).partition(" as ")
        if mark == "{":
            prefixes.append(prefixes[-1] + path)
        elif path:
            yield _build_import((prefixes[-1] + path).removesuffix(".self"), alias)
        if mark == "}" and len(prefixes) > 1:
            prefixes.pop()


def _read_rust(statement: str) -> Iterator[Import]:
    found = re.search(r"\b(use|mod)\s([^;]*)", _COMMENT.sub(" ", statement))
    if found and found[1] == "mod":
        yield Import("self", found[2].strip(), found[2].strip())
    elif found:
        yield from _expand_groups(found[2].replace("::", "."))


def _read_php(statement: str) -> Iterator[Import]:
    if found := re.match(r"use\s+(?:function\s+|const\s+)?([^;]*)", statement):
        yield from _expand_groups(found[1].replace("\\", "."))
    else:
        yield from _read_file_include(statement)


def _read_file_include(statement: str) -> Iterator[Import]:
    if source := _QUOTED.search(statement):
        relative = statement.startswith("require_relative") or source[1].startswith("/")
        yield Import(f"./{source[1]}" if relative else source[1], WILDCARD, WILDCARD)


_READERS: dict[str, Callable[[str], Iterator[Import]]] = {
    "python": _read_python,
    "script": _read_script,
    "go": _read_go,
    "jvm": _read_jvm,
    "rust": _read_rust,
    "c": _read_file_include,
    "csharp": _read_csharp,
    "ruby": _read_file_include,
    "php": _read_php,
}
