"""Whether an edit leaves a file parsing."""

import ast
import json
import tomllib
import warnings
from collections.abc import Callable
from pathlib import PurePosixPath

import yaml

from diffproof.graph.languages import Language, language_of


def _python(data: bytes) -> None:
    with warnings.catch_warnings(action="ignore"):
        ast.parse(data)


# tree-sitter's Python grammar overlooks wrong indentation, so Python's own parser is asked too.
_STRICT_PARSERS: dict[str, Callable[[bytes], object]] = {
    ".py": _python,
    ".pyi": _python,
    ".json": json.loads,
    ".toml": lambda data: tomllib.loads(data.decode("utf-8-sig")),
    ".yaml": lambda data: list(yaml.parse(data)),
    ".yml": lambda data: list(yaml.parse(data)),
}


def still_parses(path: str, before: bytes, after: bytes) -> bool:
    """False also where no parser here knows the language.

    A parser may be older than the file's syntax, so what it disliked before is not held against
    the edit.
    """
    if strict := _STRICT_PARSERS.get(PurePosixPath(path).suffix.lower()):
        if _accepts(strict, after):
            return True
        if _accepts(strict, before):
            return False
    language = language_of(path)
    return language is not None and _errors(language, after) <= _errors(language, before)


def _accepts(parser: Callable[[bytes], object], data: bytes) -> bool:
    try:
        parser(data)
    except (SyntaxError, ValueError, RecursionError, MemoryError, yaml.YAMLError):
        return False
    return True


def _errors(language: Language, data: bytes) -> int:
    errors, pending = 0, [language.parse(data).root_node]
    while pending:
        node = pending.pop()
        if node.has_error:
            flawed = [child for child in node.children if child.has_error]
            errors += node.is_error or not flawed
            pending += flawed
    return errors
