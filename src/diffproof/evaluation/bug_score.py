"""The figures for escaped bugs, controls, proofs and patches."""

from collections.abc import Iterator, Sequence

from diffproof.domain.record import Record
from diffproof.domain.vocabulary import Standing
from diffproof.evaluation.outcome import OURS, CaseOutcome, Share
from diffproof.review.findings.rank import ADVICE

LARGE_CHANGE_LINES = 1000


class BugScore(Record):
    """How many of the escaped bugs one reviewer showed, in changes of one size."""

    reviewer: str
    is_large: bool
    shown: Share
    within_the_cap: Share
    """Only the first comments count, as many as the policy allows the one call."""


class ProofScore(Record):
    """diffproof's evidence. The first two are shares of the defects that a model found."""

    reproduced: Share
    patched: Share
    """Those that were reproduced, and have a tested patch too."""
    bugs_mended: Share
    """Of the bugs whose later tests could be run, those whose tests pass with one of our patches.

    No matching is involved.
    """
    patches_accepted: Share
    """Of those bugs, the ones that a comment with a tested patch matched, and that patch mends."""


def score_bugs(reviewer: str, outcomes: Sequence[CaseOutcome]) -> Iterator[BugScore]:
    def count_shown(group: Sequence[CaseOutcome], *, is_capped: bool) -> Share:
        return Share.of(
            label in o.collect_hits(o.attempts[reviewer].shown[: o.cap if is_capped else None])
            for o in group
            for label in o.case.bugs_by_label
        )

    for is_large in (False, True):
        group = [o for o in outcomes if o.case.bugs and (o.lines > LARGE_CHANGE_LINES) == is_large]
        if group:
            shown, capped = (count_shown(group, is_capped=each) for each in (False, True))
            yield BugScore(reviewer=reviewer, is_large=is_large, shown=shown, within_the_cap=capped)


def count_blocked_controls(reviewer: str, outcomes: Sequence[CaseOutcome]) -> Share:
    return Share.of(o.attempts[reviewer].is_blocking for o in outcomes if not o.case.expected)


def score_proofs(outcomes: Sequence[CaseOutcome]) -> ProofScore:
    defects = [
        comment
        for outcome in outcomes
        for comment in outcome.attempts[OURS].shown
        if not comment.from_check and comment.category not in ADVICE
    ]
    reproduced = [comment for comment in defects if comment.standing is Standing.REPRODUCED]
    patched = sum(bool(comment.tested_patch) for comment in reproduced)
    return ProofScore(
        reproduced=Share(part=len(reproduced), whole=len(defects)),
        patched=Share(part=patched, whole=len(defects)),
        bugs_mended=Share.of(bool(each) for o in outcomes for each in o.mended_by.values()),
        patches_accepted=Share.of(mark for o in outcomes for mark in _mark_patches(o)),
    )


def _mark_patches(outcome: CaseOutcome) -> Iterator[bool]:
    remarks = outcome.attempts[OURS].remarks
    for label, mending in outcome.mended_by.items():
        offered = {
            index
            for index, comment in enumerate(remarks)
            if label in comment.expected and comment.tested_patch and comment.withheld is None
        }
        if offered:
            yield not offered.isdisjoint(mending)
