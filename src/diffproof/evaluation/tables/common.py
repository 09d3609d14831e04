"""The tables and cells that an evaluation and a replay share."""

from collections.abc import Iterable, Iterator, Sequence

from diffproof.evaluation.batch import FailedReview
from diffproof.evaluation.outcome import Share
from diffproof.evaluation.results import ReviewLoad
from diffproof.report.tables import Cell, Sheet

UNKNOWN = "-"


def build_sheet(
    title: str, headings: Sequence[str], rows: Iterable[Iterable[object]], note: str = ""
) -> Sheet:
    return Sheet(title, headings, [[*map(_build_cell, row)] for row in rows], note)


def _build_cell(value: object) -> Cell:
    if isinstance(value, Share):
        return Cell(f"{value.part}/{value.whole}", value.part / (value.whole or 1))
    return value if isinstance(value, Cell) else Cell(UNKNOWN if value is None else str(value))


def format_amount(number: int, most: int) -> Cell:
    return Cell(f"{number:,}", number / (most or 1))


def build_load_sheets(loads: Iterable[tuple[str, ReviewLoad]]) -> Iterator[Sheet]:
    def format_known(number: float | None, form: str = "{:,.0f}") -> str | None:
        return None if number is None else form.format(number)

    def share(part: int | None, whole: int) -> Share | None:
        return None if part is None else Share(part=part, whole=whole)

    known = {name: each for name, each in loads if each.changes}
    yield build_sheet(
        "What it asks of a team",
        ("Reviewer", "Comments", "Blocked", "Asked a person", "Seconds", "Cost in all"),
        (
            (
                name,
                f"{each.median_comments:g}, at most {each.most_comments}",
                share(each.blocked, each.changes),
                share(each.asked_a_person, each.changes),
                format_known(each.median_seconds, "{:.1f}"),
                format_known(each.cost_usd, "${:,.2f}"),
            )
            for name, each in known.items()
        ),
        "Comments and seconds are medians. Seconds leave out what was resumed.",
    )
    yield build_sheet(
        "Calls and tokens for one change",
        ("Reviewer", "Calls", "In a row", "Input", "Cached", "Output"),
        (
            (
                name,
                format_known(each.median_calls, "{:g}"),
                format_known(each.median_calls_in_a_row, "{:g}"),
                format_known(each.median_input_tokens),
                format_known(each.median_cached_tokens),
                format_known(each.median_output_tokens),
            )
            for name, each in known.items()
            if each.median_calls
        ),
        "These are medians. The cached tokens are a part of the input.",
    )


def build_failure_sheet(failures: Sequence[FailedReview]) -> Sheet:
    rows = ((failure.name, failure.cause) for failure in failures)
    return build_sheet("Not counted", ("Change", "Why"), rows, "Run it again to try these again.")
