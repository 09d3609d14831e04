"""Laying out a diff: its highlighted rows, what is folded away, and where each finding stands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from markupsafe import Markup

from diffproof.domain.diff import Line
from diffproof.domain.finding import Finding
from diffproof.git.loose_diff import unquote
from diffproof.report.html.code import render_pieces
from diffproof.report.lexing import Piece, split_into_pieces
from diffproof.report.safety import escape_controls

_CONTEXT = 3
MIN_FOLD_LENGTH = 4
MAX_EXCERPT_LENGTH = 24
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


@dataclass
class DiffRow:
    line: Line
    html: Markup
    is_flagged: bool = False
    findings: list[Finding] = field(default_factory=list)
    """Those that end here."""


@dataclass(frozen=True)
class Block:
    rows: list[DiffRow]
    is_folded: bool = False


def lay_out(
    lines: Sequence[Line], path: str, findings: Sequence[Finding]
) -> tuple[list[Block], list[Finding]]:
    """With the findings that are about none of these lines."""
    rows = [row for passage in _passages(lines) for row in _rows(passage, path)]
    elsewhere = []
    for finding in findings:
        if flagged := _flag(rows, finding):
            rows[flagged[-1]].findings.append(finding)
        else:
            elsewhere.append(finding)
    notable = (n for n, row in enumerate(rows) if row.is_flagged or row.line.mark != " ")
    near = {n + step for n in notable for step in range(-_CONTEXT, _CONTEXT + 1)}
    blocks = []
    for is_near, numbered in groupby(enumerate(rows), lambda each: each[0] in near):
        run = [row for _, row in numbered]
        blocks.append(Block(run, is_folded=not is_near and len(run) >= MIN_FOLD_LENGTH))
    return blocks, elsewhere


def build_excerpt(lines: Sequence[Line], finding: Finding) -> list[DiffRow]:
    """The finding's lines with a few around them or, if the diff lacks them, its quote."""
    for passage in _passages(lines):
        if any(_is_about(finding, line) for line in passage):
            flagged = _flag(rows := _rows(passage, finding.path), finding)
            return rows[max(0, flagged[0] - _CONTEXT) : flagged[-1] + _CONTEXT + 1][
                :MAX_EXCERPT_LENGTH
            ]
    quoted = finding.quote.split("\n")[:MAX_EXCERPT_LENGTH] if finding.quote else []
    numbered = list(enumerate(quoted, finding.start_line))
    if not finding.standing:  # The lines that it names need not hold this, or exist.
        return _rows([Line(" ", None, None, text) for text in quoted], "")
    if finding.side == "old":
        return _rows([Line("-", n, None, text) for n, text in numbered], finding.path)
    return _rows([Line(" ", None, n, text) for n, text in numbered], finding.path)


def build_patch_rows(patch: str, path: str) -> list[DiffRow]:
    """Of a patch that git wrote. Its context stays plain, as it may begin within a string."""
    runs = groupby(_read(patch), lambda line: line.mark == " ")
    return [row for is_same, run in runs for row in _rows(list(run), "" if is_same else path)]


def _read(patch: str) -> Iterator[Line]:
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


def _passages(lines: Sequence[Line]) -> list[list[Line]]:
    """The runs of lines with no gap in them."""
    passages: list[list[Line]] = []
    for line in lines:
        if line.heading is not None or not passages:
            passages.append([])
        passages[-1].append(line)
    return passages


def _rows(passage: Sequence[Line], path: str) -> list[DiffRow]:
    """Each side is lexed by itself, as the code that it is."""
    pieces: dict[int, list[Piece]] = {}
    for side in ("- ", "+ ") if any(line.mark == "-" for line in passage) else ("+ ",):
        texts = {n: line.text for n, line in enumerate(passage) if line.mark in side}
        pieces |= dict(zip(texts, split_into_pieces(list(texts.values()), path), strict=True))
    stressed = dict(_differences(passage))
    return [
        DiffRow(line, render_pieces(pieces[n], stressed.get(n, range(0))))
        for n, line in enumerate(passage)
    ]


def _differences(passage: Sequence[Line]) -> Iterator[tuple[int, range]]:
    """Where a line differs from the one that replaced it, if they are mostly the same."""
    for _, run in groupby(range(len(passage)), lambda n: passage[n].mark == " "):
        numbers = list(run)
        removed, added = ([n for n in numbers if passage[n].mark == mark] for mark in "-+")
        for pair in zip(removed, added, strict=True) if len(removed) == len(added) else ():
            texts = [escape_controls(passage[n].text) for n in pair]
            head = _shared_start(*texts)
            tail = _shared_start(*(text[head:][::-1] for text in texts))
            if (head + tail) * 2 >= max(map(len, texts)):
                yield from (
                    (n, range(head, len(t) - tail)) for n, t in zip(pair, texts, strict=True)
                )


def _shared_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _flag(rows: Sequence[DiffRow], finding: Finding) -> list[int]:
    flagged = [n for n, row in enumerate(rows) if _is_about(finding, row.line)]
    for n in flagged:
        rows[n].is_flagged = True
    return flagged


def _is_about(finding: Finding, line: Line) -> bool:
    number = line.old if finding.side == "old" else line.new
    return number is not None and finding.start_line <= number <= finding.end_line
