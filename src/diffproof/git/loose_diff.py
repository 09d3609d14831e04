"""Parses a unified diff that a model wrote, without trusting its line counts."""

import re
from dataclasses import dataclass, field
from typing import Literal

from diffproof.domain.text import shorten
from diffproof.git.run import decode_path

_NO_FILE = "/dev/null"
_QUOTED = r'"((?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*)"'
_LINE_NUMBER = re.compile(r"@@+ *-(\d{1,9})\b")
_UNSUPPORTED = {
    "rename or copy a file": r"(?:rename|copy) (?:from|to) \S+",
    "touch a symlink or a submodule": r"(?:(?:new|deleted) file mode|index \S+) 1[26]0000",
    "set a file's mode": r"(?:old|new) mode \d+|new file mode (?!100644)\d",
    "change a binary file": r"GIT binary patch|Binary files .* differ",
}
# Markdown's bullets and rules begin with a dash too.
_CHANGE = re.compile(r"\+|-(?! [\w`*]|-+ *$)")
_OUTSIDE = re.compile(r"^/|^[A-Za-z]:/|[\\\x00-\x1f\x7f-\x9f]")


class PatchError(Exception):
    """A patch cannot be used. The message tells the model that wrote it what to fix."""


@dataclass
class LooseHunk:
    stated_line: int | None
    lines: list[tuple[str, str]] = field(default_factory=list)
    """Each line's sign, which is a space, `-` or `+`, and its text."""
    unterminated: set[str] = field(default_factory=set)
    """The signs of the lines that are marked as having no final newline."""

    def signed(self, signs: str) -> list[str]:
        return [text for sign, text in self.lines if sign in signs]


@dataclass
class Section:
    """The part of a diff that belongs to one file."""

    path: str
    action: Literal["edit", "create", "delete"] = "edit"
    hunks: list[LooseHunk] = field(default_factory=list)


def parse(patch: str) -> list[Section]:
    lines = [line.rstrip("\r") for line in patch.removeprefix("\ufeff").split("\n")]
    sections: list[Section] = []
    # The section opened by a `diff --git` line, until its `---` and `+++` lines arrive.
    git_header = None
    at = 0
    while at < len(lines):
        line, step = lines[at], 1
        if line.startswith("diff --git "):
            git_header = Section(_parse_git_header_path(line.removeprefix("diff --git ").strip()))
            sections.append(git_header)
        elif names := _read_file_names(lines, at):
            section, step = _build_section(*names, git_header), 2
            if git_header and git_header.path == section.path:
                section.action = git_header.action if section.action == "edit" else section.action
                sections.pop()
            sections.append(section)
            git_header = None
        elif line.startswith("@@"):
            if not sections:
                raise PatchError(
                    "A hunk names no file; put `--- a/PATH` and `+++ b/PATH` before it."
                )
            body = _read_hunk_body(lines, at + 1)
            sections[-1].hunks += [_parse_hunk(line, body, sections[-1])] if body else []
            git_header, step = None, 1 + len(body)
        elif sections or line.startswith("Binary files "):
            _read_line_outside_hunk(line, git_header)
        at += step
    if not sections:
        raise PatchError(
            "This is no unified diff; write `--- a/PATH`, `+++ b/PATH` and `@@` hunks."
        )
    return sections


def quote(text: str) -> str:
    return f"`{shorten(text, 200)}`" if text.strip() else "a blank line"


def _read_line_outside_hunk(line: str, git_header: Section | None) -> None:
    """Handle a line outside any hunk, which is one of git's extended headers or prose."""
    for operation, pattern in _UNSUPPORTED.items():
        if re.match(pattern, line):
            raise PatchError(f"A patch cannot {operation}; only edit, create or delete text files.")
    if git_header and line.startswith(("new file mode", "deleted file mode")):
        git_header.action = "create" if line.startswith("new") else "delete"
    if _CHANGE.match(line):
        raise PatchError(
            f"{quote(line)} is outside any hunk; open each hunk with `@@`, and begin "
            "every line of it with a space, `-` or `+`."
        )


def _read_hunk_body(lines: list[str], start: int) -> list[str]:
    end = start
    while end < len(lines) and lines[end][:1] in " -+\\" and not _opens_a_file(lines, end):
        end += 1
    while end > start and not lines[end - 1]:
        # A trailing blank line is context or spacing, and the hunk means the same without it.
        end -= 1
    return lines[start:end]


def _parse_hunk(header: str, body: list[str], section: Section) -> LooseHunk:
    number = _LINE_NUMBER.match(header)
    hunk = LooseHunk(int(number[1]) if number else None)
    blank = {"edit": " ", "create": "+", "delete": "-"}[section.action]
    for line in body:
        if not line.startswith("\\"):
            hunk.lines.append((line[:1] or blank, line[1:].removeprefix("\ufeff")))
        elif hunk.lines:
            hunk.unterminated.add(hunk.lines[-1][0])
    return hunk


def _opens_a_file(lines: list[str], at: int) -> bool:
    """Within a hunk, `--- x` and `+++ y` may also remove `-- x` and add `++ y`."""
    if not (names := _read_file_names(lines, at)):
        return False
    old, new = names
    if _NO_FILE in names or (old.startswith("a/") and new.startswith("b/")):
        return True
    return bool(_find_common_path(old, new)) and "".join(lines[at + 2 : at + 4]).startswith("@@")


def _read_file_names(lines: list[str], at: int) -> tuple[str, str] | None:
    pair = lines[at : at + 2]
    if [line[:4] for line in pair] != ["--- ", "+++ "]:
        return None
    old, new = (unquote(line[4:].partition("\t")[0].strip(" ")) for line in pair)
    return old, new


def unquote(name: str) -> str:
    if not (quoted := re.fullmatch(_QUOTED, name)):
        return name
    # This codec knows C's escapes, and gives one Latin-1 character for each byte.
    return decode_path(quoted[1].encode().decode("unicode_escape").encode("latin-1"))


def _build_section(old: str, new: str, git_header: Section | None) -> Section:
    if _NO_FILE not in (old, new):
        return Section(_validate_path(_find_common_path(old, new)))
    name, prefix = (new, "b/") if old == _NO_FILE else (old, "a/")
    # With one name alone, only the `diff --git` line can tell a prefix from a folder.
    path = name if git_header and git_header.path == name else name.removeprefix(prefix)
    return Section(_validate_path(path), "create" if old == _NO_FILE else "delete")


def _parse_git_header_path(names: str) -> str:
    """Both names may contain spaces, but they are equal, so the line is split in the middle."""
    middle = len(names) // 2
    halves = names.split(" ") if names.count(" ") == 1 else [names[:middle], names[middle + 1 :]]
    return _validate_path(_find_common_path(*map(unquote, halves)))


def _find_common_path(old: str, new: str) -> str | None:
    """Return the path that both names refer to, with or without their `a/` and `b/` prefixes."""
    after = (new.removeprefix("b/"), new)
    return next((path for path in (old.removeprefix("a/"), old) if path in after), None)


def _validate_path(path: str | None) -> str:
    if path is None:
        raise PatchError("A patch cannot rename or copy a file; give one path as both old and new.")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    # Windows ignores the dots and spaces that end a name.
    if _OUTSIDE.search(path) or not parts or {p.lower().rstrip(". ") for p in parts} & {"", ".git"}:
        raise PatchError(
            f"The path {path[:200]!r} is not allowed; give one from the repository's root, "
            "with no `..`, `.git`, backslash or control character."
        )
    return "/".join(parts)
