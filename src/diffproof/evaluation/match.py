"""Matching a reviewer's comments with a case's labels, by location or with a model as judge."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel, Field

from diffproof.agents.prompting import render
from diffproof.agents.task import Task
from diffproof.domain.secrets import mask
from diffproof.evaluation.cases import Case, CaseComment, CaseLocation, Label
from diffproof.evaluation.results import ReviewerComment, ReviewerResult
from diffproof.review.context import ReviewContext
from diffproof.review.proof.asking import Asker, ModelUnavailable

JUDGE = "judge"
MARGIN = 3


class Match(BaseModel):
    index: int
    reasoning: str = Field(description="One sentence.")
    same_as: list[int] = Field(description="The indexes of the related comments. Often none.")


class Matches(BaseModel):
    """Report one answer for each candidate."""

    matches: list[Match]


def match_by_place(attempt: ReviewerResult, case: Case) -> ReviewerResult:
    """Match each comment with only its nearest labels, so that it cannot claim a neighbour's."""

    def distance(place: CaseLocation, label: Label) -> float:
        return min(place.distance(each) for each in label.places)

    def is_nearest(place: CaseLocation, label: Label) -> bool:
        others = (distance(place, other) for other in (*case.expected, *case.rejected))
        return distance(place, label) <= min(MARGIN, *others)

    def is_there(comment: ReviewerComment, label: Label) -> bool:
        return any(is_nearest(place, label) for place in comment.places)

    return _record_matches(attempt, case, is_there)


async def match_by_meaning(
    attempt: ReviewerResult, case: Case, ctx: ReviewContext
) -> ReviewerResult:
    """Ask the judge which comments match which labels.

    Both lists are sorted by line, so that the judge cannot tell who wrote a comment, or whether a
    label was expected or rejected.
    """
    labels = sorted({*case.expected, *case.rejected}, key=_get_sort_key)
    remarks = sorted(set(attempt.remarks), key=_get_sort_key)
    if not labels or not remarks:
        return attempt

    def is_whole(answer: Matches) -> bool:
        return {match.index for match in answer.matches} >= set(range(len(remarks)))

    answer = await Asker(ctx)(
        Task(
            role=JUDGE,
            unit=case.name,
            paths=(),
            instructions=render("judge"),
            context=mask(render("comments", labels=labels, remarks=remarks)),
            brief="# Your task: judge\n\nAnswer for each candidate.",
            answer=Matches,
            tally=lambda answer: (len(answer.matches), None),
            is_whole=is_whole,
        )
    )
    if not is_whole(answer):
        raise ModelUnavailable("the judge passed over some comments")
    pairs = {(match.index, same) for match in answer.matches for same in match.same_as}
    return _record_matches(
        attempt, case, lambda r, label: (remarks.index(r), labels.index(label)) in pairs
    )


def _get_sort_key(comment: CaseComment) -> tuple[str, int, str]:
    return comment.path, comment.start_line, comment.text


def _record_matches(
    attempt: ReviewerResult, case: Case, same: Callable[[ReviewerComment, Label], bool]
) -> ReviewerResult:
    def find_matching(labels: Sequence[Label], comment: ReviewerComment) -> tuple[int, ...]:
        return tuple(index for index, label in enumerate(labels) if same(comment, label))

    def record(comment: ReviewerComment) -> ReviewerComment:
        expected = find_matching(case.expected, comment)
        return comment.copy_with(expected=expected, rejected=find_matching(case.rejected, comment))

    return attempt.copy_with(remarks=tuple(map(record, attempt.remarks)))
