"""The tables of `diffproof eval run`."""

from collections.abc import Iterator

from diffproof.domain.text import count
from diffproof.evaluation.bug_score import LARGE_CHANGE_LINES
from diffproof.evaluation.match import MARGIN
from diffproof.evaluation.outcome import OURS, CaseOutcome, Share
from diffproof.evaluation.score import Evaluation, Figure, Score
from diffproof.evaluation.tables.common import (
    UNKNOWN,
    build_failure_sheet,
    build_load_sheets,
    build_sheet,
    format_amount,
)
from diffproof.report.tables import Cell, Sheet


def build_evaluation_sheets(evaluation: Evaluation) -> Iterator[Sheet]:
    scores, outcomes = evaluation.scores, evaluation.outcomes
    title = f"{count(len(outcomes), 'case')}, reviewed by {evaluation.model or 'the checks alone'}"
    has_comments = any(outcome.case.has_labels for outcome in outcomes)
    if has_comments:
        yield from _build_comment_sheets(evaluation, title)
    yield from _build_bug_sheets(evaluation, title)
    yield from build_load_sheets((score.reviewer, score.burden) for score in scores)
    if has_comments:
        yield from _build_stage_sheets(evaluation)
    yield build_sheet(
        "Cases: labels and bugs shown",
        ("Case", "Lines", "Verdict", *(score.reviewer for score in scores)),
        (
            (
                o.name,
                f"{o.lines:,}",
                o.attempts[OURS].verdict,
                *(_count_shown(o, n) for n in o.attempts),
            )
            for o in outcomes
        ),
    )
    yield build_failure_sheet(evaluation.failures)


def _build_bug_sheets(evaluation: Evaluation, title: str) -> Iterator[Sheet]:
    yield build_sheet(
        f"Escaped bugs: {title}",
        ("Lines changed", "Reviewer", "Shown", "Within the comment cap"),
        (
            (
                f"{'over' if each.is_large else 'up to'} {LARGE_CHANGE_LINES:,}",
                *(each.reviewer, each.shown, each.within_the_cap),
            )
            for each in sorted(evaluation.bugs, key=lambda each: each.is_large)
        ),
        _describe_matching(evaluation),
    )
    proofs = evaluation.proofs
    shares = {
        "Defects reproduced": proofs.reproduced,
        "Defects reproduced, with a tested patch": proofs.patched,
        "Escaped bugs whose later tests pass with one of our patches": proofs.bugs_mended,
        "The same, of the bugs that were shown with a patch": proofs.patches_accepted,
    }
    rows = ((name, share) for name, share in shares.items() if share.whole)
    yield build_sheet("Proofs and patches", ("Measure", OURS), rows)
    yield build_sheet(
        "Changes with no known bug",
        ("Reviewer", "Blocked"),
        (
            (score.reviewer, score.blocked_controls)
            for score in evaluation.scores
            if score.blocked_controls.whole and score.burden.blocked is not None
        ),
        "Such a change may hold a bug that nobody has fixed, so read what blocked it.",
    )


def _build_comment_sheets(evaluation: Evaluation, title: str) -> Iterator[Sheet]:
    scores = evaluation.scores
    yield build_sheet(
        title,
        ("Reviewer", "Precision", "Recall", "F1", "Our lead", "Rejected, repeated"),
        map(_build_score_row, scores),
        f"{_describe_matching(evaluation)} Readability is left out. In brackets, 95% intervals "
        "over the cases. A comment that matches no label counts as wrong, though labels are seldom "
        "complete.",
    )
    yield _build_breakdown("Recall by category", {s.reviewer: s.recall_by_category for s in scores})
    yield _build_breakdown(
        "Precision by category", {s.reviewer: s.precision_by_category for s in scores}
    )
    yield _build_breakdown(
        "Precision by standing", {s.reviewer: s.precision_by_standing for s in scores}
    )


def _build_stage_sheets(evaluation: Evaluation) -> Iterator[Sheet]:
    most = max((max(step.right, step.wrong) for step in evaluation.funnel), default=0)
    yield build_sheet(
        "Where the candidates ended",
        ("Outcome", "Right", "Wrong", "Labels lost"),
        (
            (
                step.outcome,
                format_amount(step.right, most),
                format_amount(step.wrong, most),
                step.lost,
            )
            for step in evaluation.funnel
        ),
    )
    yield build_sheet(
        "Roles",
        ("Role", "Raised", "Right, of shown", "Labels that it alone found"),
        ((each.name, each.raised, each.shown, each.found_alone) for each in evaluation.roles),
    )


def _describe_matching(evaluation: Evaluation) -> str:
    if evaluation.judge:
        return f"Matched by meaning, by {evaluation.judge}."
    return f"Matched by place alone, within {MARGIN} lines."


def _count_shown(outcome: CaseOutcome, reviewer: str) -> Share | None:
    found = outcome.collect_hits(outcome.attempts[reviewer].shown)
    wanted = sum(not label.is_about_readability for label in outcome.case.expected)
    return Share(part=len(found), whole=wanted) if wanted else None


def _build_score_row(score: Score) -> tuple[object, ...]:
    figures = map(_format_percent, (score.precision, score.recall, score.f1))
    return score.reviewer, *figures, _format_percent(score.our_lead).text, score.rejected_repeated


def _format_percent(figure: Figure | None) -> Cell:
    if figure is None:
        return Cell(UNKNOWN)
    if figure.low is None or figure.high is None:
        return Cell(f"{figure.value * 100:.0f}", figure.value)
    text = f"{figure.value * 100:.0f} ({figure.low * 100:.0f} to {figure.high * 100:.0f})"
    return Cell(text, figure.value, (figure.low, figure.high))


def _build_breakdown(title: str, shares: dict[str, dict[str, Share]]) -> Sheet:
    scored = {reviewer: each for reviewer, each in shares.items() if each}
    names = sorted({name for each in scored.values() for name in each})
    return build_sheet(
        title,
        (title.split()[-1].title(), *scored),
        ((n, *(e.get(n) for e in scored.values())) for n in names),
    )
