"""Applies a model's diff by matching the content of its hunks, and preserves all other bytes."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from diffproof.domain.change import Version
from diffproof.domain.secrets import MASK
from diffproof.domain.text import split_lines, wide_encoding
from diffproof.git.indentation import Indentation, get_indent
from diffproof.git.loose_diff import LooseHunk, PatchError, Section, parse, quote
from diffproof.git.patch import split_byte_lines

__all__ = ["PatchError", "place"]

MAX_PATCH_BYTES = 200_000
MAX_FILES = 20
MAX_HUNKS = 500

_Normaliser = Callable[[str], str]
_NORMALISERS: tuple[_Normaliser, ...] = (str, str.rstrip, str.strip)
_NEEDS_TABS = re.compile(r"(?:^|/)(?:GNUm|M|m)akefile$|\.mk$")


class _HunkNotFound(PatchError):
    pass


class _LineEdit(NamedTuple):
    start: int
    end: int
    lines: list[bytes]


def place(patch: str, read: Callable[[str], bytes | None]) -> dict[str, bytes | None]:
    """Return the new content of each file that the patch changes, or None for a deleted file."""
    try:
        size = len(patch.encode())
    except UnicodeEncodeError:
        raise PatchError(
            "The patch holds half of a surrogate pair; write whole characters."
        ) from None
    if size > MAX_PATCH_BYTES:
        raise PatchError(f"The patch is over {MAX_PATCH_BYTES // 1000} kB; make a smaller change.")
    sections = parse(patch)
    if len(sections) > MAX_FILES or sum(len(each.hunks) for each in sections) > MAX_HUNKS:
        raise PatchError(
            f"The patch has over {MAX_FILES} files or {MAX_HUNKS} hunks; "
            "make a smaller change, and name each file once."
        )
    changed = {}
    for path in dict.fromkeys(each.path for each in sections):
        before = read(path)
        after = _apply_sections([each for each in sections if each.path == path], before)
        if after != before:
            changed[path] = after
    if not changed:
        raise PatchError(
            "The patch changes nothing; mark removed lines with `-`, added ones with `+`."
        )
    return changed


def _apply_sections(sections: list[Section], data: bytes | None) -> bytes | None:
    """Apply all the sections for one file.

    A model may repeat a file's header for hunks against the same version, which is tried first. Git
    repeats it for hunks that build on the previous section.
    """
    if len(sections) > 1 and all(each.action == "edit" for each in sections):
        hunks = [hunk for each in sections for hunk in each.hunks]
        with suppress(_HunkNotFound):
            return _apply_section(Section(sections[0].path, "edit", hunks), data)
    for section in sections:
        data = _apply_section(section, data)
    return data


def _apply_section(section: Section, data: bytes | None) -> bytes | None:
    path = section.path
    if section.action == "create" and data is not None:
        raise PatchError(f"{path} exists already; edit it, under `--- a/{path}`.")
    if section.action != "create" and data is None:
        raise PatchError(
            f"{path} does not exist; check the path, or create it from `--- /dev/null`."
        )
    if section.action == "edit" and not section.hunks:
        raise PatchError(f"{path} has no hunk; give its changes under a `@@` line.")
    if data and (b"\0" in data or wide_encoding(data)):
        raise PatchError(f"{path} is binary or UTF-16, which a patch cannot change.")
    result = _FilePatcher(path, data or b"", section.hunks).apply()
    if section.action != "delete":
        return result
    if section.hunks and result.removeprefix(codecs.BOM_UTF8).strip():
        raise PatchError(
            f"The patch deletes {path} but keeps lines of it; remove them all, or edit it."
        )
    return None


class _HunkSearch:
    """Encodes each line as one character, so that `str.find` locates a hunk in linear time."""

    def __init__(self, lines: list[str], sought: list[str], normalise: _Normaliser) -> None:
        self._normalise = normalise
        self._codes = {key: chr(n) for n, key in enumerate(set(map(normalise, sought)), 1)}
        self._text = self._encode(lines)
        self._backwards = self._text[::-1]  # `str.rfind` can take quadratic time.

    def _encode(self, lines: list[str]) -> str:
        return "".join([self._codes.get(key, "\0") for key in map(self._normalise, lines)])

    def has(self, lines: list[str]) -> bool:
        return self._encode(lines) in self._text

    def find_best(self, lines: list[str], near: int | None) -> list[int]:
        """Return where the lines start: no place, the best place, or two equally good places."""
        sought, size = self._encode(lines), len(self._text)
        if near is None:
            first = self._text.find(sought)
            return [at for at in (first, self._text.find(sought, first + 1)) if at >= 0]
        last = size - len(sought)
        ahead = self._text.find(sought, max(near, 0))
        behind = self._backwards.find(sought[::-1], max(last - near + 1, 0))
        places = ([ahead] if ahead >= 0 else []) + ([last - behind] if behind >= 0 else [])
        return [at for at in places if abs(at - near) == min(abs(each - near) for each in places)]


class _FilePatcher:
    def __init__(self, path: str, data: bytes, hunks: list[LooseHunk]) -> None:
        self.path, self.hunks, self.version = path, hunks, Version(data)
        self.bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        self.raw = split_byte_lines(data.removeprefix(self.bom))
        self.lines = split_lines(self.version.text)
        self.is_utf8 = self.bom + self.version.text.encode() == data
        self.terminated = not self.raw or self.raw[-1].endswith(b"\n")
        if not self.terminated:
            # Add a line ending for now. A stray CR at the end of the file must not merge with it.
            ending = self._get_line_ending(len(self.raw) - 2)
            self.raw[-1] += b"\r\n" if data.endswith(b"\r") else ending
        self._searches: dict[tuple[_Normaliser, bool], _HunkSearch] = {}

    def apply(self) -> bytes:
        edits, terminated = [], self.terminated
        for hunk in self.hunks:
            start = self._locate(hunk)
            if hunk.signed("-+"):
                edits.append(self._build_edit(hunk, start))
            reaches_the_end = start + len(hunk.signed(" -")) == len(self.raw)
            if reaches_the_end and hunk.unterminated in ({"-"}, {"+"}):
                terminated = hunk.unterminated == {"-"}
        edits.sort()
        for first, second in pairwise(edits):
            if second.start < first.end or first[:2] == second[:2]:
                raise PatchError(
                    f"Two hunks overlap at line {second.start + 1} of {self.path}; make them one."
                )
        lines = self.raw.copy()
        for edit in reversed(edits):
            lines[edit.start : edit.end] = edit.lines
        if lines and not terminated:
            lines[-1] = lines[-1].removesuffix(b"\n").removesuffix(b"\r")
        return b"".join([self.bom, *lines])

    def _locate(self, hunk: LooseHunk) -> int:
        old = hunk.signed(" -")
        if not old:
            if self.lines:
                raise PatchError(f"A hunk of {self.path} has no context; add the lines around it.")
            return 0
        near = None if hunk.stated_line is None else hunk.stated_line - 1
        if near is None and hunk.unterminated:
            near = len(self.lines)
        for normalise in _NORMALISERS:
            search = self._get_search(normalise, masked=any(MASK in line for line in old))
            places = search.find_best(old, near)
            if len(places) > 1:
                raise PatchError(
                    f"The hunk that begins with {quote(old[0])} fits {self.path} at both line "
                    f"{min(places) + 1} and line {max(places) + 1}; give it more context."
                )
            if places:
                return places[0]
        found = bisect_left(range(len(old)), True, key=lambda n: not search.has(old[: n + 1]))
        where = f" right after {quote(old[found - 1])}" if found else ""
        raise _HunkNotFound(
            f"{self.path} does not have {quote(old[found])}{where}; "
            "copy context and removed lines from the file, and skip none."
        )

    def _get_search(self, normalise: _Normaliser, masked: bool) -> _HunkSearch:
        if (normalise, masked) not in self._searches:
            sought = [line for hunk in self.hunks for line in hunk.signed(" -")]
            lines = self.version.lines if masked else self.lines
            self._searches[normalise, masked] = _HunkSearch(lines, sought, normalise)
        return self._searches[normalise, masked]

    def _build_edit(self, hunk: LooseHunk, start: int) -> _LineEdit:
        """Build an edit from the hunk's first change to its last. Hunks may share context lines."""
        added = iter(self._reindent_added_lines(hunk, start))
        signs = "".join(sign for sign, _ in hunk.lines)
        start += len(signs) - len(signs.lstrip())
        lines, at = [], start
        for sign in signs.strip():
            if sign == "+":
                lines.append(self._encode_added_line(next(added)) + self._get_line_ending(at - 1))
            else:
                lines += [self.raw[at]] if sign == " " else []
                at += 1
        return _LineEdit(start, at, lines)

    def _get_line_ending(self, index: int) -> bytes:
        return b"\r\n" if self.raw and self.raw[max(index, 0)].endswith(b"\r\n") else b"\n"

    def _encode_added_line(self, line: str) -> bytes:
        if MASK in line:
            raise PatchError(
                f"The added line {quote(line)} holds `{MASK}`, which only hides a value; "
                "leave that line as context, or write it without the secret."
            )
        if "\0" in line:
            raise PatchError(f"A line added to {self.path} holds a NUL; write it as an escape.")
        if not (self.is_utf8 or line.isascii()):
            raise PatchError(f"{self.path} is not UTF-8, so add only ASCII, unlike {quote(line)}.")
        return line.encode()

    @cached_property
    def indent_unit(self) -> str:
        """One level of the file's indentation, or an empty string if it has none."""
        tabs = sum(line.startswith("\t") for line in self.lines)
        spaces = [get_indent(line) for line in self.lines if line.startswith("  ") and line.strip()]
        if tabs > len(spaces) or _NEEDS_TABS.search(self.path):
            return "\t"
        return min(spaces, key=len, default="")

    def _reindent_added_lines(self, hunk: LooseHunk, start: int) -> list[str]:
        """Shift the added lines by as much as the hunk's other lines differ from the file's."""
        old, added = hunk.signed(" -"), hunk.signed("+")
        matched = zip(old, self.lines[start : start + len(old)], strict=True)
        pairs = {
            (get_indent(in_hunk), get_indent(in_file))
            for in_hunk, in_file in matched
            if in_file.strip()
        }
        only_indents = [*map(str.strip, added)] == [*map(str.strip, hunk.signed("-"))]
        if only_indents and all(in_hunk == in_file for in_hunk, in_file in pairs):
            return added  # The hunk's purpose is to change the indentation.
        mapping = Indentation(pairs, self.indent_unit, added)
        return [mapping.reindent(line) if line.strip() else line for line in added]
