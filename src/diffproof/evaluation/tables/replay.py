"""The tables of `diffproof eval replay`."""

from collections.abc import Iterator

from diffproof.domain.text import count, shorten
from diffproof.evaluation.replay import Replay
from diffproof.evaluation.results import ReviewerResult
from diffproof.evaluation.tables.common import (
    build_failure_sheet,
    build_load_sheets,
    build_sheet,
    format_amount,
)
from diffproof.report.tables import Sheet


def build_replay_sheets(replay: Replay) -> Iterator[Sheet]:
    yield from build_load_sheets([(replay.model or "the checks alone", replay.burden)])
    attempts = [change.attempt for change in replay.changes]
    most = replay.burden.most_comments, max(map(_count_tokens, attempts), default=0)
    yield build_sheet(
        f"The last {count(len(attempts), 'change')} to {replay.repository}",
        ("Commit", "Change", "Verdict", "Comments", "Tokens"),
        (
            (
                change.commit[:10],
                shorten(change.subject, 60),
                change.attempt.verdict,
                format_amount(len(change.attempt.shown), most[0]),
                format_amount(_count_tokens(change.attempt), most[1]),
            )
            for change in replay.changes
        ),
    )
    yield build_sheet(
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
    yield build_failure_sheet(replay.failures)


def _count_tokens(attempt: ReviewerResult) -> int:
    return attempt.usage.full_tokens if attempt.usage else 0
