"""The coverage table: which specialist reviewed which file, and with what confidence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from diffproof.domain.review import Coverage, Review, Run

_NON_SPECIALIST_ROLES = ("verifier", "discourse")


@dataclass(frozen=True)
class CoverageCell:
    has_failed: bool
    claims: int
    """The number of findings that the specialist raised in this file."""
    confidence: float | None
    """The specialist's lowest confidence for any unit that contains this file."""


@dataclass(frozen=True)
class CoverageRow:
    entry: Coverage
    cells: dict[str, CoverageCell]


def list_specialists(review: Review) -> list[str]:
    return list(dict.fromkeys(run.role for run in review.runs if _is_specialist_run(run)))


def list_covered_files(review: Review) -> list[CoverageRow]:
    """Return a row for each file, with the files that failed first."""
    runs: dict[str, dict[str, list[Run]]] = {}
    for run in filter(_is_specialist_run, review.runs):
        for path in run.paths:
            runs.setdefault(path, {}).setdefault(run.role, []).append(run)
    missed = {(path, gap.source) for gap in review.gaps for path in gap.paths}
    every = (*review.findings, *review.withheld)
    claims = Counter((each.path, role) for each in every for role in each.sources)

    def build_cell(path: str, role: str, attempts: Sequence[Run]) -> CoverageCell:
        given = (run.confidence for run in attempts if run.confidence is not None)
        return CoverageCell((path, role) in missed, claims[path, role], min(given, default=None))

    def build_row(entry: Coverage) -> CoverageRow:
        by_role = runs.get(entry.path, {})
        cells = {role: build_cell(entry.path, role, own) for role, own in by_role.items()}
        return CoverageRow(entry, cells)

    failed_first = sorted(review.coverage, key=lambda entry: entry.status != "failed")
    return [build_row(entry) for entry in failed_first]


def _is_specialist_run(run: Run) -> bool:
    return run.unit.startswith("unit-") and run.role not in _NON_SPECIALIST_ROLES
