"""The tables that show an evaluation or a replay, in the terminal or on a page."""

from collections.abc import Iterable, Iterator, Sequence

from diffproof.domain.text import count, shorten
from diffproof.evaluation.batch import FailedReview
from diffproof.evaluation.match import MARGIN
from diffproof.evaluation.replay import Replay
from diffproof.evaluation.results import ReviewerResult, ReviewLoad
from diffproof.evaluation.score import OURS, CaseOutcome, Evaluation, Figure, Score, Share
from diffproof.report.tables import Cell, Sheet

_UNKNOWN = "-"


def build_evaluation_sheets(evaluation: Evaluation) -> Iterator[Sheet]:
    scores, outcomes = evaluation.scores, evaluation.outcomes
    how = f"by place alone, within {MARGIN} lines"
    if evaluation.judge:
        how = f"by meaning, by {evaluation.judge}"
    yield _build_sheet(
        f"{count(len(outcomes), 'case')}, reviewed by {evaluation.model or 'the checks alone'}",
        ("Reviewer", "Precision", "Recall", "F1", "Our lead", "Rejected, repeated"),
        map(_build_score_row, scores),
        f"Matched {how}. Readability is left out. In brackets, 95% intervals over the cases. A "
        "comment that matches no label counts as wrong, though labels are seldom complete.",
    )
    yield _build_load_sheet((score.reviewer, score.burden) for score in scores)
    yield _build_breakdown("Recall by category", {s.reviewer: s.recall_by_category for s in scores})
    yield _build_breakdown(
        "Precision by category", {s.reviewer: s.precision_by_category for s in scores}
    )
    yield _build_breakdown(
        "Precision by standing", {s.reviewer: s.precision_by_standing for s in scores}
    )
    most = max((max(step.right, step.wrong) for step in evaluation.funnel), default=0)
    yield _build_sheet(
        "Where the candidates ended",
        ("Outcome", "Right", "Wrong", "Labels lost"),
        (
            (
                step.outcome,
                _format_amount(step.right, most),
                _format_amount(step.wrong, most),
                step.lost,
            )
            for step in evaluation.funnel
        ),
    )
    yield _build_sheet(
        "Roles",
        ("Role", "Raised", "Right, of shown", "Labels that it alone found"),
        ((each.name, each.raised, each.shown, each.found_alone) for each in evaluation.roles),
    )
    yield _build_sheet(
        "Cases: right, of shown",
        ("Case", "Verdict", *(score.reviewer for score in scores)),
        (
            (o.name, o.attempts[OURS].verdict, *(_count_right(o, n) for n in o.attempts))
            for o in outcomes
        ),
    )
    yield _build_failure_sheet(evaluation.failures)


def build_replay_sheets(replay: Replay) -> Iterator[Sheet]:
    yield _build_load_sheet([(replay.model or "the checks alone", replay.burden)])
    attempts = [change.attempt for change in replay.changes]
    most = replay.burden.most_comments, max(map(_count_tokens, attempts), default=0)
    yield _build_sheet(
        f"The last {count(len(attempts), 'change')} to {replay.repository}",
        ("Commit", "Change", "Verdict", "Comments", "Tokens"),
        (
            (
                change.commit[:10],
                shorten(change.subject, 60),
                change.attempt.verdict,
                _format_amount(len(change.attempt.shown), most[0]),
                _format_amount(_count_tokens(change.attempt), most[1]),
            )
            for change in replay.changes
        ),
    )
    yield _build_sheet(
        "What the team would have read",
        ("Commit", "Severity", "Finding", "Where"),
        (
            (
                change.commit[:10],
                f"{each.severity}, {each.standing}{', blocks' if each.blocking else ''}",
                each.text.partition("\n")[0],
                f"{each.path}:{each.start_line}",
            )
            for change in replay.changes
            for each in change.attempt.shown
        ),
    )
    yield _build_failure_sheet(replay.failures)


def _build_sheet(
    title: str, headings: Sequence[str], rows: Iterable[Iterable[object]], note: str = ""
) -> Sheet:
    return Sheet(title, headings, [[*map(_build_cell, row)] for row in rows], note)


def _build_score_row(score: Score) -> tuple[object, ...]:
    figures = map(_format_percent, (score.precision, score.recall, score.f1))
    return score.reviewer, *figures, _format_percent(score.our_lead).text, score.rejected_repeated


def _build_cell(value: object) -> Cell:
    if isinstance(value, Share):
        return Cell(f"{value.part}/{value.whole}", value.part / (value.whole or 1))
    return value if isinstance(value, Cell) else Cell(_UNKNOWN if value is None else str(value))


def _format_percent(figure: Figure | None) -> Cell:
    if figure is None:
        return Cell(_UNKNOWN)
    if figure.low is None or figure.high is None:
        return Cell(f"{figure.value * 100:.0f}", figure.value)
    text = f"{figure.value * 100:.0f} ({figure.low * 100:.0f} to {figure.high * 100:.0f})"
    return Cell(text, figure.value, (figure.low, figure.high))


def _format_amount(number: int, most: int) -> Cell:
    return Cell(f"{number:,}", number / (most or 1))


def _count_tokens(attempt: ReviewerResult) -> int:
    return attempt.usage.full_tokens if attempt.usage else 0


def _count_right(outcome: CaseOutcome, reviewer: str) -> Share:
    marks = [is_right for _, is_right in outcome.mark_comments(reviewer)]
    return Share(part=sum(marks), whole=len(marks))


def _build_load_sheet(loads: Iterable[tuple[str, ReviewLoad]]) -> Sheet:
    def format_known(number: float | None, form: str) -> str | None:
        return None if number is None else form.format(number)

    def share(part: int | None, whole: int) -> Share | None:
        return None if part is None else Share(part=part, whole=whole)

    return _build_sheet(
        "What it asks of a team",
        ("Reviewer", "Comments", "Blocked", "Asked a person", "Tokens", "Seconds", "Cost in all"),
        (
            (
                name,
                f"{each.median_comments:g}, at most {each.most_comments}",
                share(each.blocked, each.changes),
                share(each.asked_a_person, each.changes),
                format_known(each.median_tokens, "{:,.0f}"),
                format_known(each.median_seconds, "{:.1f}"),
                format_known(each.cost_usd, "${:,.2f}"),
            )
            for name, each in loads
            if each.changes
        ),
        "Comments, tokens and seconds are medians. Seconds leave out what was resumed.",
    )


def _build_breakdown(title: str, shares: dict[str, dict[str, Share]]) -> Sheet:
    scored = {reviewer: each for reviewer, each in shares.items() if each}
    names = sorted({name for each in scored.values() for name in each})
    return _build_sheet(
        title,
        (title.split()[-1].title(), *scored),
        ((n, *(e.get(n) for e in scored.values())) for n in names),
    )


def _build_failure_sheet(failures: Sequence[FailedReview]) -> Sheet:
    rows = ((failure.name, failure.cause) for failure in failures)
    return _build_sheet("Not counted", ("Change", "Why"), rows, "Run it again to try these again.")
