"""A timeline's spans as bars on one axis: first the stages, and then each unit's roles."""

from dataclasses import dataclass
from datetime import UTC, datetime

from diffproof.domain.session_details import Span, Timeline

STAGES = "Stages"


@dataclass(frozen=True)
class Bar:
    group: str
    span: Span
    milliseconds: int
    left: float
    width: float
    """`left` and `width` are percentages of the axis."""


def close_open_spans(timeline: Timeline, *, is_running: bool) -> Timeline:
    """Give an end to every span that lacks one, because it is running or its process was killed."""
    if is_running:
        now = round((datetime.now(UTC) - timeline.began_at).total_seconds() * 1000)
    else:
        now = measure_length(timeline)
    outcome = None if is_running else "stopped"
    spans = (
        span if span.outcome else span.copy_with(end_ms=max(now, span.start_ms), outcome=outcome)
        for span in timeline.spans
    )
    return timeline.copy_with(spans=tuple(spans))


def measure_length(timeline: Timeline) -> int:
    return max((span.end_ms or span.start_ms for span in timeline.spans), default=0)


def build_bars(timeline: Timeline, titles: dict[str, str]) -> list[Bar]:
    """Return the bars in their groups. `titles` maps some units' ids to readable names."""
    scale = 100 / max(1, measure_length(timeline))
    groups: dict[str, list[Bar]] = {}
    for span in timeline.spans:
        unit = span.unit.partition(".")[0]  # The pieces of a split unit stay together.
        group = STAGES if span.kind == "stage" else titles.get(unit, unit)
        took = (span.end_ms or 0) - span.start_ms
        bar = Bar(group, span, took, round(span.start_ms * scale, 2), round(took * scale, 2))
        groups.setdefault(group, []).append(bar)
    return [bar for group in groups.values() for bar in group]
