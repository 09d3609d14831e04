"""Finds the `@path` imports in CLAUDE.md and AGENTS.md, in Claude Code's syntax."""

import posixpath
import re
from collections.abc import Container, Iterator
from functools import cache
from typing import TYPE_CHECKING

from diffproof.domain.text import split_lines

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_IMPORT_DEPTH = 5

_IMPORTING_FILE = re.compile(r"(?:.*/)?(?:AGENTS|CLAUDE)\.md", re.IGNORECASE)
# An `@` after a letter is part of an e-mail address or a version. Chinese and Japanese put no
# space after their punctuation, so that ends a path too.
_IMPORT = re.compile(r"(?<![A-Za-z0-9.+/@-])@((?:\\ |[^\s@\u3001\u3002\uff01-\uff1f])+)")
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_CLOSING_PUNCTUATION = ".,;:!?)]>*_|\"'"


def can_import(path: str) -> bool:
    return bool(_IMPORTING_FILE.fullmatch(path))


def find_imports(importer: str, text: str, paths: Container[str]) -> Iterator[str]:
    """Yield the `paths` that the text imports. Any other `@word` is a mention or a package."""
    if "@" not in text:
        return
    for written in _IMPORT.findall(_extract_prose(text)):
        name = written.replace("\\ ", " ").replace("\\", "/")
        if name.startswith(("/", "~")):
            continue
        for spelling in (name, name.partition("#")[0].rstrip(_CLOSING_PUNCTUATION)):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(importer), spelling))
            if path in paths:
                yield path
                break


def _extract_prose(markdown: str) -> str:
    """Return the text outside code spans, code blocks and comments."""
    pieces = []
    for block in _build_parser().parse("\n".join(split_lines(markdown))):
        for token in block.children or ():
            is_prose = token.type in ("text", "text_special") and token.markup != "\\@"
            pieces.append(token.content if is_prose else " ")
        pieces.append("\n")
    return _HTML_COMMENT.sub(" ", "".join(pieces))


@cache
def _build_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Emphasis would eat the underscores of `__init__.py`, and HTML blocks would hide the imports
    # in `<rules>…</rules>`. `text_join` would make an escaped `\@` look like a plain one.
    return MarkdownIt("commonmark", {"html": False}).disable(["emphasis", "text_join"])
