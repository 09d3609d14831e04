"""Recognising the claims that were dealt with before, so that no model is paid for them again."""

from collections.abc import Collection
from dataclasses import dataclass, field

from diffproof.domain.finding import Finding
from diffproof.domain.vocabulary import Reason, Standing
from diffproof.review.context import ReviewContext
from diffproof.review.incremental.learnings import apply_learnings
from diffproof.review.incremental.match import pair_with_earlier


@dataclass(frozen=True)
class Repeats:
    """Ids of this review's findings. Any that turn out to stand alone are dealt with later."""

    need_no_test: set[str] = field(default_factory=set)
    need_no_verdict: set[str] = field(default_factory=set)


def find_repeats(
    ctx: ReviewContext, findings: Collection[Finding], earlier: Collection[Finding]
) -> Repeats:
    """Find what the `recall` stage will withhold or fold into an earlier finding that is open."""
    repeats = Repeats()
    # Feedback cannot hide a finding that blocks, and a claim blocks once it is verified.
    as_verified = [f.copy_with(standing=Standing.VERIFIED) for f in findings if f.is_open]
    for finding in apply_learnings(ctx, as_verified):
        if not finding.is_open:
            repeats.need_no_test.add(finding.id)
        if finding.reason is Reason.DISMISSED:
            repeats.need_no_verdict.add(finding.id)
    judged = [each for each in earlier if each.is_open and each.standing is not Standing.QUOTED]
    for old, new, _ in pair_with_earlier(findings, judged):
        is_more_severe = new.severity.rank > old.severity.rank
        if old.proof or not is_more_severe:
            repeats.need_no_test.add(new.id)
        if not is_more_severe:
            repeats.need_no_verdict.add(new.id)
    return repeats
