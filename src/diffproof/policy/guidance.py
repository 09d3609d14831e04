"""Reads guidance files that other tools use too, such as AGENTS.md, and the paths they cover."""

import re
from collections.abc import Callable
from itertools import takewhile

from diffproof.domain.text import split_lines
from diffproof.policy.draft import Draft, SourceLocation

Reader = Callable[[re.Match[str], str, Draft], None]

_SCOPE_LINE = re.compile(
    r"[\s>*_`-]*(?:path|scope|glob)s?[\s*_`]*:(?:\*\*(?=\s)|`(?=\s))?(.*)", re.I
)
_CONTINUATION = re.compile(r"\s*|(?:\s*[-*+] |\s+)(.*)")
_NOT_A_GLOB = re.compile(r"null|none|global|all|everything|everywhere|~|\]|[^*/]* [^*/]*", re.I)
_FOLDER = r"(?P<folder>(?:.*/)?)"


def is_guidance(path: str) -> bool:
    return bool(_ANY_KIND.search(path)) and any(kind.fullmatch(path) for kind in _KINDS)


def read_guidance(path: str, text: str, draft: Draft) -> None:
    for kind, reader in _KINDS.items():
        if match := kind.fullmatch(path):
            return reader(match, "\n".join(split_lines(text)), draft)
    return None


def find_guidance_folder(path: str) -> str:
    """Return the folder that a guidance file applies to: `api/` for `api/.claude/CLAUDE.md`."""
    return next(match["folder"] for kind in _KINDS if (match := kind.fullmatch(path)))


def _read_folder_rule(match: re.Match[str], text: str, draft: Draft) -> None:
    draft.add_rule(match[0], text, SourceLocation(match[0]), match["folder"])


def _read_steward_rule(match: re.Match[str], text: str, draft: Draft) -> None:
    unfenced = re.sub(r"(?ms)^ *```.*?^ *```", lambda block: "\n" * block[0].count("\n"), text)
    paths = _read_scope(match[0], unfenced.split("\n"), _SCOPE_LINE)
    draft.add_rule(
        match[0], text, SourceLocation(match[0]), "" if paths else match["folder"], paths
    )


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


def _compile_path_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_KINDS: dict[re.Pattern[str], Reader] = {
    _compile_path_pattern(rf"\.codesteward/rules/{_FOLDER}[^/]+\.md"): _read_steward_rule,
    _compile_path_pattern(rf"{_FOLDER}\.cursor/rules/.+\.mdc"): _read_front_matter_rule,
    _compile_path_pattern(rf"{_FOLDER}\.cursor/BUGBOT\.md"): _read_folder_rule,
    _compile_path_pattern(r"(?P<folder>)\.github/copilot-instructions\.md"): _read_folder_rule,
    _compile_path_pattern(
        r"(?P<folder>)\.github/instructions/.+\.instructions\.md"
    ): _read_front_matter_rule,
    _compile_path_pattern(r"(?P<folder>(?:.*/)?)\.claude/CLAUDE\.md"): _read_folder_rule,
    _compile_path_pattern(rf"{_FOLDER}(?:REVIEW|AGENTS|CLAUDE)\.md"): _read_folder_rule,
}
_ANY_KIND = _compile_path_pattern(r"\.mdc?$")
