"""Grouping findings with the code that a model must see beside them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from diffproof.domain.finding import Finding
from diffproof.domain.unit import Excerpt, Row, Unit
from diffproof.review.context import ReviewContext
from diffproof.review.prepare.excerpts import build_excerpt

BATCH_SIZE = 12
MIN_ROWS = 20
_ROWS_AROUND = 40


@dataclass(frozen=True)
class Batch:
    unit: Unit
    findings: tuple[Finding, ...]


def build_batches(
    ctx: ReviewContext, findings: Iterable[Finding], units: Sequence[Unit]
) -> Iterator[Batch]:
    """Put each finding with a unit that shows its lines, or else with the nearest code.

    Units are passed on unchanged, so that every role's prompt about one starts in the same way.
    """
    showing: dict[str, list[tuple[Unit, Excerpt]]] = {}
    for unit in units:
        for excerpt in unit.excerpts:
            showing.setdefault(excerpt.path, []).append((unit, excerpt))
    by_unit: dict[str | None, list[Finding]] = {unit.id: [] for unit in units}
    for finding in sorted(findings, key=lambda f: (f.path, f.start_line, f.id)):
        in_file = showing.get(finding.path, [])
        names = [unit.id for unit, excerpt in in_file if _shows(excerpt, finding)]
        if finding.unit and finding.unit in (names or by_unit):
            names = [finding.unit]
        names += [unit.id for unit, _ in in_file]
        by_unit.setdefault(names[0] if names else None, []).append(finding)
    for unit in units:
        yield from (Batch(unit, group) for group in divide(by_unit[unit.id]))
    # No unit holds the findings of an earlier review whose files have not changed since.
    for number, group in enumerate(divide(by_unit.get(None, [])), 1):
        yield Batch(Unit(f"other-{number}", build_excerpts_around(ctx, group)), group)


def divide(findings: Sequence[Finding]) -> list[tuple[Finding, ...]]:
    return [tuple(findings[n : n + BATCH_SIZE]) for n in range(0, len(findings), BATCH_SIZE)]


def build_excerpts_around(ctx: ReviewContext, findings: Iterable[Finding]) -> tuple[Excerpt, ...]:
    """Return the part of the change around each finding that is in a changed file."""
    excerpts = []
    for finding in findings:
        file = ctx.change.by_path.get(finding.path)
        if file and file.hunks and ctx.may_quote(file):
            whole = build_excerpt(file)
            rows = select_nearest_rows(whole.rows, finding, _ROWS_AROUND)
            excerpts.append(replace(whole, rows=rows, partial=rows != whole.rows))
    return tuple(dict.fromkeys(excerpts))


def split_batch(batch: Batch) -> list[Batch]:
    """Split a batch that failed into smaller ones, or return none if it cannot shrink.

    Each half is shown only its own files. A single claim is shown fewer lines.
    """
    middle = len(batch.findings) // 2
    groups = [batch.findings[:middle], batch.findings[middle:]] if middle else [batch.findings]
    pieces = []
    for number, group in enumerate(groups, 1):
        paths = {finding.path for finding in group}
        excerpts = tuple(excerpt for excerpt in batch.unit.excerpts if excerpt.path in paths)
        # If no file matches, the claims are about callers of the change.
        excerpts = excerpts or batch.unit.excerpts
        if not middle and excerpts == batch.unit.excerpts and not batch.unit.related:
            excerpts = tuple(_shrink_around(excerpt, group[0]) for excerpt in excerpts)
            if excerpts == batch.unit.excerpts:
                return []
        pieces.append(Batch(batch.unit.piece(number, excerpts), group))
    return pieces


def select_nearest_rows(rows: tuple[Row, ...], finding: Finding, most: int) -> tuple[Row, ...]:
    centre = min(range(len(rows)), key=lambda n: _measure_distance(rows[n], finding), default=0)
    return rows if len(rows) <= most else rows[max(0, centre - most // 2) : centre + most // 2]


def _shows(excerpt: Excerpt, finding: Finding) -> bool:
    return any(_measure_distance(row, finding) == 0 for row in excerpt.rows)


def _measure_distance(row: Row, finding: Finding) -> float:
    same_side = (row.mark == "-") == (finding.side == "old")
    return abs(row.number - finding.start_line) if same_side else math.inf


def _shrink_around(excerpt: Excerpt, finding: Finding) -> Excerpt:
    rows = excerpt.rows
    if len(rows) <= MIN_ROWS:
        return excerpt
    return replace(excerpt, rows=select_nearest_rows(rows, finding, len(rows) // 2), partial=True)
