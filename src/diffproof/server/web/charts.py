"""The dashboard's figures, from the daily totals."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from diffproof.domain.vocabulary import Measure, Severity, Standing
from diffproof.store.daily_stats import DailyStats

MAX_STAGES = 7


@dataclass(frozen=True)
class Charts:
    shown: dict[Severity, dict[Standing, float]]
    merged: dict[str, float]
    tokens: float
    dollars: float
    daily: dict[date, float]
    """Each day's spending, in dollars or, if no model had a price, in tokens."""
    stages: list[tuple[str, float]]
    """The slowest stages, each with its mean duration in milliseconds."""


def build_charts(stats: DailyStats, days: int) -> Charts:
    today = datetime.now(UTC).date()
    dates = [today - timedelta(days=back) for back in reversed(range(days))]
    totals = stats.totals(dates[0])
    shown, spent, runs = totals[Measure.SHOWN], totals[Measure.SPENT], totals[Measure.STAGE_RUNS]
    daily = stats.by_day(Measure.SPENT, "dollars" if spent.get("dollars") else "tokens", dates[0])
    means = [(stage, took / runs[stage]) for stage, took in totals[Measure.STAGE_MS].items()]
    return Charts(
        shown={
            severity: {each: shown.get(f"{severity} {each}", 0) for each in reversed(Standing)}
            for severity in reversed(Severity)
        },
        merged=totals[Measure.MERGED],
        tokens=spent.get("tokens", 0),
        dollars=spent.get("dollars", 0),
        daily={day: daily.get(day, 0) for day in dates},
        stages=sorted(means, key=lambda each: -each[1])[:MAX_STAGES],
    )
