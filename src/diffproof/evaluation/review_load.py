"""How much attention, time and money a reviewer costs, whether or not it is right."""

from collections.abc import Sequence
from statistics import median

from diffproof.domain.record import Record
from diffproof.evaluation.attempt import ReviewerResult


class ReviewLoad(Record):
    """Tokens and dollars include the original cost of replayed answers. Null means unknown."""

    changes: int
    median_comments: float
    most_comments: int
    blocked: int | None
    asked_a_person: int | None
    median_tokens: float | None
    cost_usd: float | None
    median_seconds: float | None


def measure_review_load(attempts: Sequence[ReviewerResult]) -> ReviewLoad:
    comments = [len(attempt.shown) for attempt in attempts] or [0]
    usages = [attempt.usage for attempt in attempts if attempt.usage]
    costs = [usage.full_cost for usage in usages]
    seconds = [attempt.seconds for attempt in attempts if attempt.seconds is not None]
    ran_here = len(usages) == len(attempts)  # For another tool, only the comments are known.
    return ReviewLoad(
        changes=len(attempts),
        median_comments=median(comments),
        most_comments=max(comments),
        blocked=sum(attempt.is_blocking for attempt in attempts) if ran_here else None,
        asked_a_person=sum(attempt.asks_a_person for attempt in attempts) if ran_here else None,
        median_tokens=median(usage.full_tokens for usage in usages) if usages else None,
        cost_usd=sum(filter(None, costs)) if costs and None not in costs else None,
        median_seconds=median(seconds) if seconds else None,
    )
