"""Separates a tool's new diagnostics from its old ones, and turns them into findings."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from diffproof.checks.base import build_check_finding
from diffproof.checks.moves import Moves
from diffproof.domain.change import SIDES, FileChange, Side
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.finding import Finding
from diffproof.domain.paths import is_fixture
from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten, squash
from diffproof.domain.vocabulary import Severity

MAX_FINDINGS = 20
MAX_TITLE_LENGTH = 160
MAX_BODY_LENGTH = 1000

Key = Callable[[Side, Diagnostic], object]
Diagnosed = dict[tuple[str, Side], list[Diagnostic]]
"""A tool's diagnostics for each version of each file."""


def get_kind(diagnostic: Diagnostic) -> tuple[str, str, str]:
    """Return the parts of a diagnostic that stay the same when its line number changes."""
    return diagnostic.tool, diagnostic.code, re.sub(r"(line|col)[ :]\d+", "", diagnostic.message)


def mark_moved(found: Diagnosed, moves: Moves) -> Diagnosed:
    """Mark each diagnostic that moved with its line to another file, in both places.

    If the line had no such diagnostic in its old place, the move caused it, and it counts as new.
    """

    def key(path: str, side: Side, line: int, diagnostic: Diagnostic) -> object:
        return path, side, line, get_kind(diagnostic), diagnostic.secret

    before = {
        key(path, side, each.line, each)
        for (path, side), diagnostics in found.items()
        for each in diagnostics
        if side == "old"
    }
    moved = set[object]()
    for file in moves.files if before else ():
        for each in found.get((file.path, "new"), ()):
            origin = moves.into(file).get(each.line)
            if origin and (old := key(origin.file.path, "old", origin.line, each)) in before:
                moved |= {old, key(file.path, "new", each.line, each)}
    return {
        (path, side): [
            d.copy_with(is_moved=key(path, side, d.line, d) in moved) for d in diagnostics
        ]
        for (path, side), diagnostics in found.items()
    }


def find_introduced(
    file: FileChange, old: list[Diagnostic], new: list[Diagnostic]
) -> list[Diagnostic]:
    """Return the new diagnostics that match no old one on the same code or in the same hunk."""
    starts = {side: [getattr(hunk, side).start for hunk in file.hunks] for side in SIDES}

    @cache
    def code_at(side: Side, line: int) -> str:
        return squash(file.version(side).excerpt(line, line))

    def same_code(side: Side, diagnostic: Diagnostic) -> object:
        return get_kind(diagnostic), code_at(side, diagnostic.line)

    def same_hunk(side: Side, diagnostic: Diagnostic) -> object:
        passed = bisect_right(starts[side], diagnostic.line)
        is_inside = passed > 0 and diagnostic.line in getattr(file.hunks[passed - 1], side)
        return get_kind(diagnostic), passed, is_inside

    old, new = ([each for each in side if not each.is_moved] for side in (old, new))
    # Unchanged lines are matched first, so that of two identical lines the added one is reported.
    new = sorted(new, key=lambda diagnostic: diagnostic.line in file.added_lines)
    for key in (same_code, same_hunk):
        old, new = _find_unmatched("old", old, new, key), _find_unmatched("new", new, old, key)
    return sorted(new, key=lambda diagnostic: diagnostic.line)


def build_findings(file: FileChange, diagnostics: Iterable[Diagnostic]) -> Iterator[Finding]:
    """Build one finding for each kind of diagnostic. Of too many, keep the most severe."""
    groups: dict[object, list[Diagnostic]] = {}
    for diagnostic in sorted(diagnostics, key=lambda each: -each.severity.rank):
        groups.setdefault(get_kind(diagnostic), []).append(diagnostic)
    for group in list(groups.values())[:MAX_FINDINGS]:
        first = group[0]
        message = mask(first.message)
        title = shorten(message, MAX_TITLE_LENGTH)
        body = mask(first.advice) or (message if title != message else f"Reported by {first.tool}.")
        capped = is_fixture(file.path) and first.severity.reaches(Severity.HIGH)
        yield build_check_finding(
            first.tool,
            first.code,
            file,
            (diagnostic.line for diagnostic in group),
            title=title,
            body=shorten(body, MAX_BODY_LENGTH) + (f" See {first.url}" if first.url else ""),
            severity=Severity.MEDIUM if capped else first.severity,
            category=first.category,
        )


def _find_unmatched(
    side: Side, ours: list[Diagnostic], theirs: list[Diagnostic], key: Key
) -> list[Diagnostic]:
    available = Counter(key("old" if side == "new" else "new", diagnostic) for diagnostic in theirs)
    unmatched = []
    for diagnostic in ours:
        available[key(side, diagnostic)] -= 1
        if available[key(side, diagnostic)] < 0:
            unmatched.append(diagnostic)
    return unmatched
