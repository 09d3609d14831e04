"""A course's spans as bars on one axis: the stages, and then each unit's roles."""

from dataclasses import dataclass
from datetime import UTC, datetime

from diffproof.domain.timeline import Span, Timeline

STAGES = "Stages"


@dataclass(frozen=True)
class Bar:
    group: str
    span: Span
    milliseconds: int
    left: float
    width: float
    """With `left`, in hundredths of the axis."""


def as_of_now(course: Timeline, *, is_running: bool) -> Timeline:
    """With an end to every span. A process that was killed could not end its own."""
    if is_running:
        now = round((datetime.now(UTC) - course.began_at).total_seconds() * 1000)
    else:
        now = measure_length(course)
    outcome = None if is_running else "stopped"
    spans = (
        span if span.outcome else span.copy_with(end_ms=max(now, span.start_ms), outcome=outcome)
        for span in course.spans
    )
    return course.copy_with(spans=tuple(spans))


def measure_length(course: Timeline) -> int:
    return max((span.end_ms or span.start_ms for span in course.spans), default=0)


def build_bars(course: Timeline, titles: dict[str, str]) -> list[Bar]:
    """`titles` has better names for some units."""
    scale = 100 / max(1, measure_length(course))
    groups: dict[str, list[Bar]] = {}
    for span in course.spans:
        unit = span.unit.partition(".")[0]  # The pieces of a split unit stay together.
        group = STAGES if span.kind == "stage" else titles.get(unit, unit)
        took = (span.end_ms or 0) - span.start_ms
        bar = Bar(group, span, took, round(span.start_ms * scale, 2), round(took * scale, 2))
        groups.setdefault(group, []).append(bar)
    return [bar for group in groups.values() for bar in group]
