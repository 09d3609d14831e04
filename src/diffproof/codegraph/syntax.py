"""Checks whether a file parses, and finds its first syntax error."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import yaml
from tree_sitter import Node

from diffproof.codegraph.languages import Language, detect_language
from diffproof.domain.python_source import parse_python
from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten

_BRACKETS = {"{": "}", "(": ")", "[": "]"}
_QUOTES = ('"', "'", "`")
_PREPROCESSED = re.compile(rb"(?m)^[ \t]*(?:#[ \t]*(?:if|define)|\{%|<%)")
_CLOSING_TAG = re.compile(rb"</[\w.:-]*>|/>")
_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!DOCTYPE|TS\b)")  # Qt's translations are `.ts`.


@dataclass(frozen=True)
class SyntaxProblem:
    line: int
    message: str
    certain: bool
    """False if the file may only be using syntax that is newer than our parser."""


def _parse_yaml(data: bytes) -> None:
    list(yaml.parse(data, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


# tree-sitter's Python grammar overlooks wrong indentation, so Python's own parser is asked too.
_STRICT_PARSERS: dict[str, Callable[[bytes], object]] = {
    ".py": parse_python,
    ".pyi": parse_python,
    ".json": json.loads,
    ".toml": lambda data: tomllib.loads(data.decode("utf-8-sig")),
    ".yaml": _parse_yaml,
    ".yml": _parse_yaml,
}


def find_syntax_problem(path: str, data: bytes) -> SyntaxProblem | None:
    """Return the first syntax error, or None if there is none or the language is unsupported."""
    language = detect_language(path)
    if language is None:
        return _parse_strictly(path, data)
    root = language.parse(data).root_node
    if not (errors := sorted(_find_error_nodes(root), key=lambda node: node.start_byte)):
        return None
    message = f"`{errors[0].type}` is missing" if errors[0].is_missing else "unexpected code"
    unbalanced = _brackets_must_balance(language, data) and _describe_unbalanced_bracket(root)
    line = errors[0].start_point.row + 1
    return SyntaxProblem(line, unbalanced or message, certain=bool(unbalanced))


def is_markup(path: str, data: bytes, line: int) -> bool:
    """Return whether the line starts in the text that a PHP file prints between its tags."""
    if not (language := detect_language(path)) or language.family != "php":
        return False
    node = language.parse(data).root_node.descendant_for_point_range((line - 1, 0), (line - 1, 1))
    return bool(node and node.type == "text")


def still_parses(path: str, before: bytes, after: bytes) -> bool:
    """Return whether an edit adds no syntax error. It is False for an unsupported language.

    Our parser may be older than the file's syntax, so errors that it reported before the edit are
    not counted against the edit.
    """
    if PurePosixPath(path).suffix.lower() in _STRICT_PARSERS:
        if not _parse_strictly(path, after):
            return True
        if not _parse_strictly(path, before):
            return False
    if not (language := detect_language(path)):
        return False
    roots = (language.parse(data).root_node for data in (before, after))
    was, now = (len(list(_find_error_nodes(root))) for root in roots)
    return now <= was


def _parse_strictly(path: str, data: bytes) -> SyntaxProblem | None:
    try:
        _STRICT_PARSERS.get(PurePosixPath(path).suffix.lower(), bool)(data)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        return SyntaxProblem(line, str(error.problem), certain=True)
    except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
        stated = re.search(r"line (\d+)", str(error))
        message = shorten(mask(re.sub(r":? (?:\(at |line \d).*", "", str(error))), 100)
        return SyntaxProblem(int(stated[1]) if stated else data.count(b"\n"), message, certain=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError, yaml.YAMLError) as error:
        return SyntaxProblem(1, type(error).__name__, certain=False)
    return None


def _find_error_nodes(root: Node) -> Iterator[Node]:
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        flawed = [child for child in node.children if child.has_error]
        if node.is_error or not flawed:
            yield node
        pending += flawed


def _brackets_must_balance(language: Language, data: bytes) -> bool:
    """An unmatched bracket is valid in a macro, and in markup that is mistaken for code."""
    if language.family == "c" or _PREPROCESSED.search(data):
        return False
    if language.family != "script":
        return True
    may_hold_jsx = language.name != "TypeScript" and _CLOSING_TAG.search(data)
    return not may_hold_jsx and not _XML.match(data)


def _describe_unbalanced_bracket(root: Node) -> str | None:
    """Unbalanced brackets are an error in any version, except in strings and comments."""
    tokens: Counter[str] = Counter()
    pending = [root]
    while pending:
        node = pending.pop()
        pending += node.children
        if node.is_error and any(child.type in _QUOTES for child in node.children):
            return None  # The grammar has taken a string's text for code.
        if not node.child_count and not node.is_named and not node.is_missing:
            tokens.update((node.text or b"").decode(errors="replace"))
    for opening, closing in _BRACKETS.items():
        if tokens[opening] > tokens[closing]:
            return f"a `{opening}` is never closed"
        if tokens[opening] < tokens[closing]:
            return f"a `{closing}` closes nothing"
    return None
