"""Reads guidance files that other tools use too, such as AGENTS.md.

It finds the paths that each one covers, and the files that it imports with Claude Code's `@path`.
"""

import posixpath
import re
from collections.abc import Callable, Container, Iterator
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

from diffproof.domain.text import split_lines
from diffproof.policy.draft import Draft, SourceLocation

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

Reader = Callable[[re.Match[str], str, Draft], None]

_SCOPE_LINE = re.compile(
    r"[\s>*_`-]*(?:path|scope|glob)s?[\s*_`]*:(?:\*\*(?=\s)|`(?=\s))?(.*)", re.I
)
_CONTINUATION = re.compile(r"\s*|(?:\s*[-*+] |\s+)(.*)")
_NOT_A_GLOB = re.compile(r"null|none|global|all|everything|everywhere|~|\]|[^*/]* [^*/]*", re.I)
_FOLDER = r"(?P<folder>(?:.*/)?)"

MAX_IMPORT_DEPTH = 5

_IMPORTING_FILE = re.compile(r"(?:.*/)?(?:AGENTS|CLAUDE)\.md", re.IGNORECASE)
# An `@` after a letter is part of an e-mail address or a version. Chinese and Japanese put no
# space after their punctuation, so that ends a path too.
_IMPORT = re.compile(r"(?<![A-Za-z0-9.+/@-])@((?:\\ |[^\s@\u3001\u3002\uff01-\uff1f])+)")
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_CLOSING_PUNCTUATION = ".,;:!?)]>*_|\"'"


def is_guidance(path: str) -> bool:
    return path.lower().endswith((".md", ".mdc")) and any(_match_kinds(path))


def read_guidance(path: str, text: str, draft: Draft) -> None:
    if match := next(_match_kinds(path), None):
        _KINDS[match.re.pattern](match, "\n".join(split_lines(text)), draft)


def find_guidance_folder(path: str) -> str:
    """Return the folder that a guidance file applies to: `api/` for `api/.claude/CLAUDE.md`."""
    return next(_match_kinds(path))["folder"]


def _match_kinds(path: str) -> Iterator[re.Match[str]]:
    return (match for kind in _KINDS if (match := re.fullmatch(kind, path, re.IGNORECASE)))


def _read_folder_rule(match: re.Match[str], text: str, draft: Draft) -> None:
    draft.add_rule(match[0], text, SourceLocation(match[0]), match["folder"])


def _read_steward_rule(match: re.Match[str], text: str, draft: Draft) -> None:
    unfenced = re.sub(r"(?ms)^ *```.*?^ *```", lambda block: "\n" * block[0].count("\n"), text)
    paths = _read_scope(match[0], unfenced.split("\n"), _SCOPE_LINE)
    folder = "" if paths else match["folder"]
    draft.add_rule(match[0], text, SourceLocation(match[0]), folder, paths)


def _read_front_matter_rule(match: re.Match[str], text: str, draft: Draft) -> None:
    # Cursor writes `globs: *.ts`, which is not YAML, so the front matter is read by the line.
    front = re.match(r"\s*---[ \t]*\n(.*?)^[ \t]*---[ \t]*$", text, re.DOTALL | re.MULTILINE)
    lines = front[0].split("\n")[:-1] if front else []
    always = re.search(r"^ *alwaysApply *: *(true|false)", "\n".join(lines), re.I | re.M)
    paths = _read_scope(match[0], lines, re.compile(r"\s*(?:globs|applyTo)\s*:(.*)", re.I))
    if always and always[1].lower() == "true":
        paths = ()
    elif always and not paths:
        return  # Cursor uses such a rule only when someone asks for it.
    body = text[front.end() :] if front else text
    draft.add_rule(match[0], body, SourceLocation(match[0]), match["folder"], paths)


def _read_scope(source: str, lines: list[str], key: re.Pattern[str]) -> tuple[str, ...]:
    """Return the globs on the first line with this key, or listed or indented beneath it."""
    for index, line in enumerate(lines):
        if stated := key.fullmatch(line):
            values = [stated[1]]
            if stated[1].strip() in ("", "[", ">", ">-", "|", "|-"):
                beneath = (_CONTINUATION.fullmatch(below) for below in lines[index + 1 :])
                values = [found[1] or "" for found in takewhile(bool, beneath) if found]
            place = SourceLocation(source, index + 1)
            return place.patterns(glob for value in values for glob in _split_globs(value))
    return ()


def _split_globs(value: str) -> list[str]:
    """Split `a, b`, `"a,b"`, `["a", "b"]` or a row of code spans into globs. Prose gives none."""
    value = re.sub(r"\s#.*", "", value).strip()
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    if "`" in value:
        value = ",".join(re.findall(r"`([^`]+)`", value)) or value
    items = (item.strip().strip("\"'`") for item in re.findall(r"(?:\{[^{}]*\}|[^,])+", value))
    return [item for item in items if not _NOT_A_GLOB.fullmatch(item)]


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


# The first pattern that matches the whole path, in any letter case, chooses the reader.
_KINDS: dict[str, Reader] = {
    rf"\.codesteward/rules/{_FOLDER}[^/]+\.md": _read_steward_rule,
    rf"{_FOLDER}\.cursor/rules/.+\.mdc": _read_front_matter_rule,
    rf"{_FOLDER}\.cursor/BUGBOT\.md": _read_folder_rule,
    r"(?P<folder>)\.github/copilot-instructions\.md": _read_folder_rule,
    r"(?P<folder>)\.github/instructions/.+\.instructions\.md": _read_front_matter_rule,
    rf"{_FOLDER}\.claude/CLAUDE\.md": _read_folder_rule,
    rf"{_FOLDER}(?:REVIEW|AGENTS|CLAUDE)\.md": _read_folder_rule,
}
