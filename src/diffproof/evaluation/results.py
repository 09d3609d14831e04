"""A reviewer's comments on a case, and what its reviews cost a team, whether right or wrong."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Annotated, Self

from pydantic import StringConstraints

from diffproof.agents.roles import DISCOURSE, FIXER, PROVER, SUMMARY, WHOLE_CHANGE
from diffproof.agents.verifier import VERIFIER
from diffproof.domain.finding import Finding
from diffproof.domain.record import Record
from diffproof.domain.review import Review, Run
from diffproof.domain.usage import Usage
from diffproof.domain.vocabulary import Category, Reason, Severity, Standing, Verdict
from diffproof.evaluation.cases import CaseComment, CaseLocation

_LATER_ROLES = (DISCOURSE, PROVER, VERIFIER, FIXER)


class ReviewerComment(CaseComment):
    severity: Severity | None = None
    category: Category | None = None
    standing: Standing | None = None
    why_unproved: str | None = None
    tested_patch: Annotated[str, StringConstraints(strip_whitespace=False)] | None = None
    """Git refuses a patch that has lost its last line break."""
    blocking: bool = False
    from_check: bool = False
    sources: tuple[str, ...] = ()
    withheld: Reason | None = None
    """Null if the reader sees it, as a comment or as one line of the report."""
    removed_at: int | None = None
    """For removed code, its position in the new file. The comment's lines are then the base's."""
    expected: tuple[int, ...] = ()
    rejected: tuple[int, ...] = ()
    """`expected` and `rejected` are the indexes of the case's labels that this comment matches."""

    @classmethod
    def of(cls, finding: Finding) -> Self:
        return cls(
            **finding.model_dump(include=set(cls.model_fields) - {"path"}),
            path=finding.path.strip() or "?",
            removed_at=finding.anchor_line if finding.side == "old" else None,
            text=f"{finding.title}\n{finding.body}",
            elsewhere=tuple(CaseLocation(**site.model_dump()) for site in finding.sites),
            tested_patch=finding.fix.patch if finding.fix and finding.has_tested_fix else None,
            withheld=None if finding.is_listed else finding.reason,
        )

    @property
    def places(self) -> tuple[CaseLocation, ...]:
        if line := self.removed_at:
            return (CaseLocation(path=self.path, start_line=line, end_line=line), *self.elsewhere)
        return super().places


class ReviewerResult(Record):
    remarks: tuple[ReviewerComment, ...]
    """The reviewer's comments, best first."""
    verdict: Verdict | None = None
    asks_a_person: bool = False
    usage: Usage | None = None
    calls_in_a_row: int | None = None
    seconds: float | None = None
    """Null if any answer was replayed from the journal, which would make the time too short."""
    session: str | None = None

    @classmethod
    def of(cls, review: Review) -> Self:
        return cls(
            remarks=tuple(map(ReviewerComment.of, (*review.findings, *review.withheld))),
            verdict=review.verdict,
            asks_a_person=review.approval is not None,
            usage=review.usage,
            calls_in_a_row=count_calls_in_a_row(review.runs),
            seconds=None if review.usage.replayed else review.duration_ms / 1000,
            session=review.id,
        )

    @property
    def shown(self) -> list[ReviewerComment]:
        return [comment for comment in self.remarks if comment.withheld is None]

    @property
    def is_blocking(self) -> bool:
        return any(comment.blocking for comment in self.shown)


class ReviewLoad(Record):
    """Tokens and dollars include the original cost of replayed answers. Null means unknown."""

    changes: int
    median_comments: float
    most_comments: int
    blocked: int | None
    asked_a_person: int | None
    median_tokens: float | None
    median_input_tokens: float | None
    median_cached_tokens: float | None
    """The part of the input that the provider read from its cache."""
    median_output_tokens: float | None
    median_calls: float | None
    median_calls_in_a_row: float | None
    cost_usd: float | None
    median_seconds: float | None


def measure_review_load(attempts: Sequence[ReviewerResult]) -> ReviewLoad:
    comments = [len(attempt.shown) for attempt in attempts] or [0]
    usages = [attempt.usage for attempt in attempts if attempt.usage]
    costs = [usage.full_cost for usage in usages]
    ran_here = len(usages) == len(attempts)  # For another tool, only the comments are known.
    return ReviewLoad(
        changes=len(attempts),
        median_comments=median(comments),
        most_comments=max(comments),
        blocked=sum(attempt.is_blocking for attempt in attempts) if ran_here else None,
        asked_a_person=sum(attempt.asks_a_person for attempt in attempts) if ran_here else None,
        median_tokens=_find_median(usage.full_tokens for usage in usages),
        median_input_tokens=_find_median(usage.full_input_tokens for usage in usages),
        median_cached_tokens=_find_median(usage.full_cached_tokens for usage in usages),
        median_output_tokens=_find_median(usage.full_output_tokens for usage in usages),
        median_calls=_find_median(usage.calls for usage in usages),
        median_calls_in_a_row=_find_median(attempt.calls_in_a_row for attempt in attempts),
        cost_usd=sum(filter(None, costs)) if costs and None not in costs else None,
        median_seconds=_find_median(attempt.seconds for attempt in attempts),
    )


def count_calls_in_a_row(runs: Iterable[Run]) -> int:
    """Count the calls that wait for one another: the longest conversation of each step, added up.

    The specialists and the summary are one step. Each later role is a step of its own.
    """
    steps: dict[str, Counter[tuple[str, str]]] = {}
    for run in runs:
        is_later = run.role in _LATER_ROLES or (run.unit == WHOLE_CHANGE and run.role != SUMMARY)
        conversations = steps.setdefault(run.role if is_later else "", Counter())
        conversations[run.role, run.unit] += run.usage.calls
    return sum(max(conversations.values()) for conversations in steps.values())


def _find_median(numbers: Iterable[float | None]) -> float | None:
    known = [number for number in numbers if number is not None]
    return median(known) if known else None
