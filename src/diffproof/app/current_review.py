"""Showing a stored review with the dismissals and reopenings that people have made since."""

from collections.abc import Sequence

from diffproof.domain.finding import Finding, Tracked
from diffproof.domain.learning import About, find_learning_id
from diffproof.domain.policy import Policy
from diffproof.domain.review import Repair, Review, Team
from diffproof.domain.roles import PASSING
from diffproof.domain.text import count
from diffproof.domain.vocabulary import Reason
from diffproof.report.phrases import describe_dismissal
from diffproof.store.store import Store

MAX_SESSIONS_RECOUNTED = 50


def load_current_review(store: Store, session_id: str) -> Review | None:
    """Load a review for a person to read. Whatever sets a gate uses the stored one."""
    review = store.review(session_id)
    return review and update_review(store, review)


def update_review(store: Store, review: Review) -> Review:
    """Withhold the findings that are now dismissed, and show those that are reopened."""
    if not (review.findings or review.withheld):
        return review
    tracked = store.findings.with_history_key(store.history_key(review.id) or "")
    states = {name: each.state for name, each in tracked.items()}
    # A later review may have given a finding's id to another fault on the same lines.
    dismissed = [
        _dismiss(finding, tracked[finding.id])
        for finding in (*review.findings, *review.withheld)
        if finding.is_open
        and states.get(finding.id) == "dismissed"
        and About.of(tracked[finding.id].finding).is_same_as(finding)
    ]
    reopened = [
        finding
        for finding in review.withheld
        if finding.is_hidden_by_feedback
        and states.get(finding.id) == "open"
        and not _is_still_hidden(store, finding)
    ]
    if not (dismissed or reopened):
        return review
    inputs = store.inputs(review.id)
    policy = inputs.policy if inputs else Policy()
    return _apply_changes(review, dismissed, [policy.reopen(each) for each in reopened])


def recount_findings(store: Store, history_key: str) -> None:
    """Make the lists count the findings that the reviews of a pull request or branch now show."""
    for session in store.recent(MAX_SESSIONS_RECOUNTED, line=history_key):
        review = load_current_review(store, session.id)
        if review and len(review.findings) != session.finding_count:
            store.set_finding_count(session.id, len(review.findings))


def _is_still_hidden(store: Store, finding: Finding) -> bool:
    kinds = store.learnings.kinds([find_learning_id(finding) or ""])
    return any(kind in ("dismissal", "thumb-down") for kind in kinds.values())


def _dismiss(finding: Finding, tracked: Tracked) -> Finding:
    detail = describe_dismissal(tracked.dismissal) if tracked.dismissal else "dismissed"
    return finding.withhold(Reason.DISMISSED, detail).copy_with(blocking=False)


def _apply_changes(
    review: Review, dismissed: Sequence[Finding], reopened: Sequence[Finding]
) -> Review:
    """The verdict stays, because only another review can ask the teams and decide again."""
    from diffproof.review.verdict.gate import recount_summary  # Most pages do without it.

    changed = {each.id for each in (*dismissed, *reopened)}
    after = review.copy_with(
        findings=(*(each for each in review.findings if each.id not in changed), *reopened),
        withheld=(*dismissed, *(each for each in review.withheld if each.id not in changed)),
        notes=(*(f"“{each.title}” was {each.reason_detail}" for each in dismissed), *review.notes),
    )
    counts = {"dismissed": len(dismissed), "reopened": len(reopened)}
    what = " and ".join(f"{count(n, 'finding')} {how}" for how, n in counts.items() if n)
    return after.copy_with(
        summary=f"{what} since the verdict was given. {recount_summary(review, after)}",
        teams=tuple(_mark_outdated(team, dismissed, reopened) for team in review.teams),
        repair=review.repair and _update_repair(review.repair, {each.id for each in dismissed}),
    )


def _mark_outdated(team: Team, dismissed: Sequence[Finding], reopened: Sequence[Finding]) -> Team:
    if dismissed and team.verdict == "needs-changes":
        return team.copy_with(reasoning=f"Before the dismissal: {team.reasoning}")
    if reopened and team.verdict in (*PASSING, "conditional-pass"):
        return team.copy_with(reasoning=f"Before the reopening: {team.reasoning}")
    return team


def _update_repair(repair: Repair, dismissed: set[str]) -> Repair | None:
    """The patches were tested together, so one cannot be taken out while another is wanted."""
    if repair.mends and all(each.id in dismissed for each in repair.mends):
        return None
    mends = (
        each.copy_with(title=f"{each.title} (dismissed since)") if each.id in dismissed else each
        for each in repair.mends
    )
    return repair.copy_with(mends=tuple(mends))
