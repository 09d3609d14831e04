"""Which specialist read which file, and how sure it was."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from diffproof.domain.review import Coverage, Review, Run

_JUDGES_OF_CLAIMS = ("verifier", "discourse")


@dataclass(frozen=True)
class Look:
    has_failed: bool
    claims: int
    """About this file."""
    confidence: float | None
    """The lowest that it gave for a unit with this file in it."""


@dataclass(frozen=True)
class Covered:
    entry: Coverage
    looks: dict[str, Look]


def list_specialists(review: Review) -> list[str]:
    return list(dict.fromkeys(run.role for run in review.runs if _is_a_reading(run)))


def list_covered_files(review: Review) -> list[Covered]:
    """What was missed comes first."""
    runs: dict[str, dict[str, list[Run]]] = {}
    for run in filter(_is_a_reading, review.runs):
        for path in run.paths:
            runs.setdefault(path, {}).setdefault(run.role, []).append(run)
    missed = {(path, gap.source) for gap in review.gaps for path in gap.paths}
    every = (*review.findings, *review.withheld)
    claims = Counter((each.path, role) for each in every for role in each.sources)

    def look(path: str, role: str, attempts: Sequence[Run]) -> Look:
        given = (run.confidence for run in attempts if run.confidence is not None)
        return Look((path, role) in missed, claims[path, role], min(given, default=None))

    return [
        Covered(entry, {r: look(entry.path, r, its) for r, its in runs.get(entry.path, {}).items()})
        for entry in sorted(review.coverage, key=lambda entry: entry.status != "failed")
    ]


def _is_a_reading(run: Run) -> bool:
    return run.unit.startswith("unit-") and run.role not in _JUDGES_OF_CLAIMS
