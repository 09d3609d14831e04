"""Syntax highlighting: splitting code into the pieces that the terminal and the pages colour."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

from diffproof.report.safety import escape_controls

Piece = tuple[str, str]
"""The name of a highlighting class, and the text to show in it."""

# Only widely used lexers are allowed, because a change's author controls the file's name and text.
_SUFFIXES = {
    "bash": "sh bash",
    "c": "c h",
    "cpp": "cc cpp cxx hpp",
    "csharp": "cs",
    "css": "css",
    "go": "go",
    "html": "html",
    "java": "java",
    "javascript": "js cjs mjs",
    "json": "json",
    "jsx": "jsx",
    "kotlin": "kt kts",
    "php": "php",
    "python": "py pyi",
    "ruby": "rb",
    "rust": "rs",
    "sql": "sql",
    "swift": "swift",
    "toml": "toml",
    "tsx": "tsx",
    "typescript": "ts cts mts",
    "xml": "xml",
    "yaml": "yaml yml",
}
_LANGUAGES = {f".{each}": name for name, some in _SUFFIXES.items() for each in some.split()}
_CLASSES = (
    (token.Comment, "comment"),
    (token.Keyword, "keyword"),
    (token.Operator.Word, "keyword"),
    (token.String, "string"),
    (token.Number, "constant"),
    (token.Name.Builtin, "constant"),
    (token.Name.Function, "name"),
    (token.Name.Class, "name"),
    (token.Name.Decorator, "name"),
    (token.Name.Tag, "name"),
)
MAX_CHARACTERS = 60_000
MAX_LINE_LENGTH = 400
_SECONDS_TO_START = 0.1
_SECONDS_PER_CHARACTER = 0.00001


def split_into_pieces(lines: Sequence[str], path: str) -> list[list[Piece]]:
    """Return each line's pieces. Lines are lexed together, because a string may span several."""
    shown = list(map(escape_controls, lines))
    language = _LANGUAGES.get(PurePosixPath(path).suffix.lower())
    lexed = _lex(shown, _load_lexer(language)) if language else None
    return lexed or [[("", line)] for line in shown]


def _lex(lines: Sequence[str], lexer: Lexer) -> list[list[Piece]] | None:
    """Return None if the text is too large or slow. Unclosed comments can take quadratic time."""
    source = "".join(f"{line}\n" for line in lines)
    if len(source) > MAX_CHARACTERS or any(len(line) > MAX_LINE_LENGTH for line in lines):
        return None
    deadline = time.thread_time() + _SECONDS_TO_START + _SECONDS_PER_CHARACTER * len(source)
    lexed: list[list[Piece]] = [[]]
    for kind, text in lexer.get_tokens(source):
        if time.thread_time() > deadline:
            return None
        first, *rest = ((_get_class(kind), part) for part in text.split("\n"))
        lexed[-1].append(first)
        lexed += [[piece] for piece in rest]
    is_unchanged = ["".join(text for _, text in line) for line in lexed[:-1]] == list(lines)
    return lexed[:-1] if is_unchanged else None


@cache
def _load_lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False, startinline=True)


@cache
def _get_class(kind: tuple[str, ...]) -> str:
    return next((name for family, name in _CLASSES if kind[: len(family)] == family), "")
