"""What each reviewer said about one case, and which of it was right."""

from collections.abc import Iterable, Iterator

from diffproof.domain.record import Record
from diffproof.evaluation.cases import Case
from diffproof.evaluation.results import ReviewerComment, ReviewerResult

OURS, BASELINE = "diffproof", "one call"


class Share(Record):
    part: int
    whole: int

    @classmethod
    def of(cls, marks: Iterable[bool]) -> "Share":
        listed = list(marks)
        return cls(part=sum(listed), whole=len(listed))


class CaseOutcome(Record):
    name: str
    case: Case
    lines: int
    """The lines of source and tests that the change adds or removes."""
    cap: int
    """The policy's limit on comments."""
    attempts: dict[str, ReviewerResult]
    mended_by: dict[int, tuple[int, ...]] = {}
    """By the label of each bug whose later tests ran: our comments whose patch passes them."""

    def find_hits(self, comment: ReviewerComment) -> set[int]:
        """Return the expected labels that the comment matches, except those on readability."""
        return {n for n in comment.expected if not self.case.expected[n].is_about_readability}

    def is_scored(self, comment: ReviewerComment) -> bool:
        """Return False if the comment matches only readability labels, and so is not scored."""
        return bool(self.find_hits(comment)) or not comment.expected

    def collect_hits(self, remarks: Iterable[ReviewerComment]) -> set[int]:
        return {label for comment in remarks for label in self.find_hits(comment)}

    def mark_comments(self, reviewer: str) -> Iterator[tuple[ReviewerComment, bool]]:
        """Yield each shown comment and whether it is right. A repeated point counts as wrong."""
        said: set[int] = set()
        for comment in self.attempts[reviewer].shown:
            if self.is_scored(comment):
                yield comment, not self.find_hits(comment) <= said
            said |= self.find_hits(comment)
