"""Laying out code and diffs: highlighted rows, folded parts, and where each finding is shown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from markupsafe import Markup, escape

from diffproof.domain.finding import Finding
from diffproof.domain.session_details import Line
from diffproof.git.loose_diff import unquote
from diffproof.report.lexing import Piece, split_into_pieces
from diffproof.report.safety import escape_controls

_CONTEXT_LINES = 3
MIN_FOLD_LENGTH = 4
MAX_EXCERPT_LENGTH = 24
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


@dataclass
class DiffRow:
    line: Line
    html: Markup
    is_flagged: bool = False
    findings: list[Finding] = field(default_factory=list)
    """The findings whose last line is this one."""


@dataclass(frozen=True)
class Block:
    rows: list[DiffRow]
    is_folded: bool = False


def lay_out(
    lines: Sequence[Line], path: str, findings: Sequence[Finding]
) -> tuple[list[Block], list[Finding]]:
    """Return the diff's blocks, and the findings that are on none of its lines."""
    rows = [row for hunk_lines in _split_into_hunks(lines) for row in _build_rows(hunk_lines, path)]
    elsewhere = []
    for finding in findings:
        if flagged := _flag_rows(rows, finding):
            rows[flagged[-1]].findings.append(finding)
        else:
            elsewhere.append(finding)
    notable = (n for n, row in enumerate(rows) if row.is_flagged or row.line.mark != " ")
    near = {n + step for n in notable for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    blocks = []
    for is_near, numbered in groupby(enumerate(rows), lambda each: each[0] in near):
        run = [row for _, row in numbered]
        blocks.append(Block(run, is_folded=not is_near and len(run) >= MIN_FOLD_LENGTH))
    return blocks, elsewhere


def build_excerpt(lines: Sequence[Line], finding: Finding) -> list[DiffRow]:
    """Return the finding's lines with some context, or its quote if the diff lacks those lines."""
    for hunk_lines in _split_into_hunks(lines):
        if any(_is_about(finding, line) for line in hunk_lines):
            flagged = _flag_rows(rows := _build_rows(hunk_lines, finding.path), finding)
            start, stop = max(0, flagged[0] - _CONTEXT_LINES), flagged[-1] + _CONTEXT_LINES + 1
            return rows[start:stop][:MAX_EXCERPT_LENGTH]
    quoted = finding.quote.split("\n")[:MAX_EXCERPT_LENGTH] if finding.quote else []
    numbered = list(enumerate(quoted, finding.start_line))
    if not finding.standing:  # The quote was not found, so its line numbers may be wrong.
        return _build_rows([Line(" ", None, None, text) for text in quoted], "")
    if finding.side == "old":
        return _build_rows([Line("-", n, None, text) for n, text in numbered], finding.path)
    return _build_rows([Line(" ", None, n, text) for n, text in numbered], finding.path)


def build_patch_rows(patch: str, path: str) -> list[DiffRow]:
    """Lay out a patch from git. Context is not highlighted, as it may begin inside a string."""
    runs = groupby(_parse_patch(patch), lambda line: line.mark == " ")
    return [row for is_same, run in runs for row in _build_rows(list(run), "" if is_same else path)]


def _parse_patch(patch: str) -> Iterator[Line]:
    name, heading, old, new, left = "", None, 0, 0, 0
    for whole in patch.split("\n"):
        mark, text = whole[:1], whole[1:].removesuffix("\r")
        if not left:
            if hunk := _HUNK.match(whole):
                heading, old, new = name, int(hunk[1]), int(hunk[3])
                left = int(hunk[2] or 1) + int(hunk[4] or 1)
            elif whole.startswith(("--- ", "+++ ")) and whole[4:] != "/dev/null":
                name = re.sub("^[ab]/", "", unquote(whole[4:].removesuffix("\t")))
            continue
        if mark == "+":
            yield Line("+", None, new, text, heading)
            new, left = new + 1, left - 1
        elif mark == "-":
            yield Line("-", old, None, text, heading)
            old, left = old + 1, left - 1
        elif mark == " ":
            yield Line(" ", old, new, text, heading)
            old, new, left = old + 1, new + 1, left - 2
        heading = None


def _split_into_hunks(lines: Sequence[Line]) -> list[list[Line]]:
    """Split the lines into runs of consecutive lines."""
    hunks: list[list[Line]] = []
    for line in lines:
        if line.heading is not None or not hunks:
            hunks.append([])
        hunks[-1].append(line)
    return hunks


def _build_rows(hunk_lines: Sequence[Line], path: str) -> list[DiffRow]:
    """Highlight the old and the new side separately, because only each side alone is valid code."""
    pieces: dict[int, list[Piece]] = {}
    for side in ("- ", "+ ") if any(line.mark == "-" for line in hunk_lines) else ("+ ",):
        texts = {n: line.text for n, line in enumerate(hunk_lines) if line.mark in side}
        pieces |= dict(zip(texts, split_into_pieces(list(texts.values()), path), strict=True))
    emphasised = dict(_find_changed_characters(hunk_lines))
    return [
        DiffRow(line, _render_pieces(pieces[n], emphasised.get(n, range(0))))
        for n, line in enumerate(hunk_lines)
    ]


def _find_changed_characters(hunk_lines: Sequence[Line]) -> Iterator[tuple[int, range]]:
    """Yield the changed characters of a line and of its replacement, if they are mostly alike."""
    for _, run in groupby(range(len(hunk_lines)), lambda n: hunk_lines[n].mark == " "):
        numbers = list(run)
        removed, added = ([n for n in numbers if hunk_lines[n].mark == mark] for mark in "-+")
        for pair in zip(removed, added, strict=True) if len(removed) == len(added) else ():
            texts = [escape_controls(hunk_lines[n].text) for n in pair]
            head = _count_common_prefix(*texts)
            tail = _count_common_prefix(*(text[head:][::-1] for text in texts))
            if (head + tail) * 2 >= max(map(len, texts)):
                for n, text in zip(pair, texts, strict=True):
                    yield n, range(head, len(text) - tail)


def _count_common_prefix(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _flag_rows(rows: Sequence[DiffRow], finding: Finding) -> list[int]:
    flagged = [n for n, row in enumerate(rows) if _is_about(finding, row.line)]
    for n in flagged:
        rows[n].is_flagged = True
    return flagged


def _is_about(finding: Finding, line: Line) -> bool:
    number = line.old if finding.side == "old" else line.new
    return number is not None and finding.start_line <= number <= finding.end_line


def _render_pieces(pieces: Iterable[Piece], emphasised: range = range(0)) -> Markup:
    """Render a highlighted line, and mark the characters at the `emphasised` positions."""
    parts = (
        f'<span class="{names}">{escape(text)}</span>' if names else escape(text)
        for names, text in _add_emphasis(pieces, emphasised)
        if text
    )
    return Markup("".join(parts))


def highlight_code(code: str, path: str) -> Markup:
    return Markup("\n").join(map(_render_pieces, split_into_pieces(code.split("\n"), path)))


def _add_emphasis(pieces: Iterable[Piece], emphasised: range) -> Iterator[Piece]:
    position = 0
    for name, text in pieces:
        start, stop = (max(0, edge - position) for edge in (emphasised.start, emphasised.stop))
        yield from ((name, text[:start]), (f"{name} stress", text[start:stop]), (name, text[stop:]))
        position += len(text)
