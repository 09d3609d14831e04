"""Precision, recall and F1, in total and for each stage and role."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import harmonic_mean, quantiles
from typing import Literal, NamedTuple

from diffproof.domain.record import Record
from diffproof.domain.vocabulary import Reason
from diffproof.evaluation.batch import FailedReview
from diffproof.evaluation.bug_score import (
    BugScore,
    ProofScore,
    count_blocked_controls,
    score_bugs,
    score_proofs,
)
from diffproof.evaluation.outcome import OURS, CaseOutcome, Share
from diffproof.evaluation.results import (
    ReviewLoad,
    measure_review_load,
)

RESAMPLES = 2000


class Figure(Record):
    """A value with its 95% interval, from resampling the cases with replacement."""

    value: float
    low: float | None = None
    high: float | None = None
    """`low` and `high` are null if there is only one case."""


class Score(Record):
    reviewer: str
    right: Share
    found: Share
    precision: Figure | None
    """Null if nothing was shown."""
    recall: Figure | None
    """Null if nothing was expected."""
    f1: Figure | None
    our_lead: Figure | None
    """diffproof's F1 minus this reviewer's, on the same resamples."""
    rejected_repeated: Share
    recall_by_category: dict[str, Share]
    precision_by_category: dict[str, Share]
    precision_by_standing: dict[str, Share]
    blocked_controls: Share
    """A control is a case with no label and no known bug."""
    burden: ReviewLoad


class StageScore(Record):
    """The findings that had one outcome: shown, or withheld for one reason."""

    outcome: Reason | Literal["shown"]
    right: int
    wrong: int
    lost: int
    """The number of expected labels that these findings matched and no shown comment did."""


class RoleScore(Record):
    name: str
    raised: int
    shown: Share
    """How many of the shown comments that this role contributed to are right."""
    found_alone: int


class Evaluation(Record):
    model: str | None
    judge: str | None
    """Null if the comments were matched by location alone."""
    scores: tuple[Score, ...]
    bugs: tuple[BugScore, ...]
    proofs: ProofScore
    funnel: tuple[StageScore, ...]
    roles: tuple[RoleScore, ...]
    outcomes: tuple[CaseOutcome, ...]
    failures: tuple[FailedReview, ...]
    """These cases are left out of every reviewer's score."""


class _Counts(NamedTuple):
    right: int
    shown: int
    found: int
    expected: int

    def precision(self) -> float | None:
        return self.right / self.shown if self.shown else None

    def recall(self) -> float | None:
        return self.found / self.expected if self.expected else None

    def f1(self) -> float | None:
        recall = self.recall()
        return None if recall is None else harmonic_mean([self.precision() or 0, recall])

    def lead(self, other: "_Counts") -> float | None:
        ours, theirs = self.f1(), other.f1()
        return None if ours is None or theirs is None else ours - theirs


def build_evaluation(
    outcomes: Sequence[CaseOutcome],
    failures: Sequence[FailedReview],
    model: str | None,
    judge: str | None,
) -> Evaluation:
    reviewers = outcomes[0].attempts if outcomes else ()
    labelled = _select_labelled(outcomes)
    return Evaluation(
        model=model,
        judge=judge,
        scores=tuple(_score_reviewer(reviewer, labelled, outcomes) for reviewer in reviewers),
        bugs=tuple(score for reviewer in reviewers for score in score_bugs(reviewer, outcomes)),
        proofs=score_proofs(outcomes),
        funnel=tuple(_score_stages(labelled)),
        roles=tuple(_score_roles(labelled)),
        outcomes=tuple(outcomes),
        failures=tuple(failures),
    )


def _select_labelled(outcomes: Sequence[CaseOutcome]) -> Sequence[CaseOutcome]:
    """Leave out the cases that list only escaped bugs, if any case has labels.

    Those bugs are a small part of what is worth saying, so they would lower the precision.
    """
    if not any(each.case.has_labels for each in outcomes):
        return outcomes
    return [each for each in outcomes if each.case.has_labels or not each.case.bugs]


def _score_reviewer(
    reviewer: str, labelled: Sequence[CaseOutcome], outcomes: Sequence[CaseOutcome]
) -> Score:
    """Comments are scored on the labelled cases, and blocks and cost on all of them."""
    draws = _resample(reviewer, labelled)
    marked = [pair for outcome in labelled for pair in outcome.mark_comments(reviewer)]
    shown = [(outcome.case, outcome.attempts[reviewer].shown) for outcome in labelled]
    leads = map(_Counts.lead, _resample(OURS, labelled), draws)
    return Score(
        reviewer=reviewer,
        right=Share(part=draws[0].right, whole=draws[0].shown),
        found=Share(part=draws[0].found, whole=draws[0].expected),
        precision=_build_figure(map(_Counts.precision, draws)),
        recall=_build_figure(map(_Counts.recall, draws)),
        f1=_build_figure(map(_Counts.f1, draws)),
        our_lead=None if reviewer == OURS else _build_figure(leads),
        rejected_repeated=Share(
            part=sum(len({n for each in said for n in each.rejected}) for _, said in shown),
            whole=sum(len(case.rejected) for case, _ in shown),
        ),
        recall_by_category=_count_shares(
            (label.category, any(n in each.expected for each in said))
            for case, said in shown
            for n, label in enumerate(case.expected)
        ),
        precision_by_category=_count_shares((each.category, is_right) for each, is_right in marked),
        precision_by_standing=_count_shares((each.standing, is_right) for each, is_right in marked),
        blocked_controls=count_blocked_controls(reviewer, outcomes),
        burden=measure_review_load([outcome.attempts[reviewer] for outcome in outcomes]),
    )


def _resample(reviewer: str, outcomes: Sequence[CaseOutcome]) -> list[_Counts]:
    """Return the counts of the real cases, then of each resample. All reviewers share the seed."""
    tallies = []
    for outcome in outcomes:
        marks = [is_right for _, is_right in outcome.mark_comments(reviewer)]
        found = outcome.collect_hits(outcome.attempts[reviewer].shown)
        expected = sum(not label.is_about_readability for label in outcome.case.expected)
        tallies.append(_Counts(sum(marks), len(marks), len(found), expected))
    generator, times = random.Random(0), RESAMPLES if len(tallies) > 1 else 0
    draws = [tallies, *(generator.choices(tallies, k=len(tallies)) for _ in range(times))]
    return [_Counts(*map(sum, zip(*draw, strict=True))) for draw in draws]


def _build_figure(draws: Iterable[float | None]) -> Figure | None:
    value, *others = draws
    if value is None:
        return None
    if not others:
        return Figure(value=value)
    low, *_, high = quantiles((each for each in others if each is not None), n=40)
    return Figure(value=value, low=low, high=high)


def _count_shares(marked: Iterable[tuple[str | None, bool]]) -> dict[str, Share]:
    counts = Counter(marked)
    return {
        name: Share(part=counts[name, True], whole=counts[name, True] + counts[name, False])
        for name in sorted({name for name, _ in counts if name})
    }


def _score_stages(outcomes: Sequence[CaseOutcome]) -> Iterator[StageScore]:
    for reason in (*Reason, None):
        right = wrong = lost = 0
        for outcome in outcomes:
            ours = outcome.attempts[OURS]
            ended = [comment for comment in ours.remarks if comment.withheld is reason]
            if reason is None:  # Count as precision does, so a repeated point is wrong.
                marks = [is_right for _, is_right in outcome.mark_comments(OURS)]
            else:
                marks = [bool(outcome.find_hits(r)) for r in ended if outcome.is_scored(r)]
            right += marks.count(True)
            wrong += marks.count(False)
            lost += len(outcome.collect_hits(ended) - outcome.collect_hits(ours.shown))
        if right or wrong:
            yield StageScore(outcome=reason or "shown", right=right, wrong=wrong, lost=lost)


def _score_roles(outcomes: Sequence[CaseOutcome]) -> Iterator[RoleScore]:
    raised: Counter[str] = Counter()
    alone: Counter[str] = Counter()
    for outcome in outcomes:
        ours = outcome.attempts[OURS]
        raised.update(comment.sources[0] for comment in ours.remarks)
        for label in outcome.collect_hits(ours.shown):
            finders = {s for each in ours.remarks if label in each.expected for s in each.sources}
            alone.update(finders if len(finders) == 1 else ())
    marked = (pair for outcome in outcomes for pair in outcome.mark_comments(OURS))
    shown = _count_shares(
        (source, is_right) for each, is_right in marked for source in each.sources
    )
    for name, times in raised.most_common():
        share = shown.get(name, Share(part=0, whole=0))
        yield RoleScore(name=name, raised=times, shown=share, found_alone=alone[name])
