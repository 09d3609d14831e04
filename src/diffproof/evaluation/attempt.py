"""What one reviewer said about one case."""

from typing import Self

from diffproof.domain.finding import Finding
from diffproof.domain.record import Record
from diffproof.domain.review import Review
from diffproof.domain.usage import Usage
from diffproof.domain.vocabulary import Category, Reason, Severity, Standing, Verdict
from diffproof.evaluation.cases import CaseComment, CaseLocation


class ReviewerComment(CaseComment):
    severity: Severity | None = None
    category: Category | None = None
    standing: Standing | None = None
    blocking: bool = False
    sources: tuple[str, ...] = ()
    withheld: Reason | None = None
    removed_at: int | None = None
    """If it quotes removed code, where that stood in the new file. Its lines are the base's."""
    expected: tuple[int, ...] = ()
    rejected: tuple[int, ...] = ()
    """With `expected`, the indexes of the case's labels that it matches."""

    @classmethod
    def of(cls, finding: Finding) -> Self:
        return cls(
            **finding.model_dump(include=set(cls.model_fields) - {"path"}),
            path=finding.path.strip() or "?",
            removed_at=finding.anchor_line if finding.side == "old" else None,
            text=f"{finding.title}\n{finding.body}",
            elsewhere=tuple(CaseLocation(**site.model_dump()) for site in finding.sites),
            withheld=finding.reason,
        )

    @property
    def places(self) -> tuple[CaseLocation, ...]:
        if line := self.removed_at:
            return (CaseLocation(path=self.path, start_line=line, end_line=line), *self.elsewhere)
        return super().places


class ReviewerResult(Record):
    remarks: tuple[ReviewerComment, ...]
    """Best first."""
    verdict: Verdict | None = None
    asks_a_person: bool = False
    usage: Usage | None = None
    seconds: float | None = None
    """Null if the journal answered any call, since the time would then flatter."""
    session: str | None = None

    @classmethod
    def of(cls, review: Review) -> Self:
        return cls(
            remarks=tuple(map(ReviewerComment.of, (*review.findings, *review.withheld))),
            verdict=review.verdict,
            asks_a_person=review.approval is not None,
            usage=review.usage,
            seconds=None if review.usage.replayed else review.duration_ms / 1000,
            session=review.id,
        )

    @property
    def shown(self) -> list[ReviewerComment]:
        return [remark for remark in self.remarks if remark.withheld is None]

    @property
    def is_blocking(self) -> bool:
        return any(remark.blocking for remark in self.shown)
