"""Storing people's feedback on a pull request, and applying their decisions to its review."""

from collections.abc import Iterator
from datetime import UTC, datetime

from diffproof.app.pull_requests.markers import ReplyMarker
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.domain.approval import ApprovalStatus
from diffproof.domain.learning import About, Learning
from diffproof.domain.previous_review import PreviousReview
from diffproof.domain.pull import Ruling
from diffproof.domain.review import Review
from diffproof.domain.text import digest
from diffproof.domain.vocabulary import Scope
from diffproof.store.store import Store

_APPROVING_REVIEW_NOTE = "an approving review of"


def learn_from(state: PullRequestState, memory: PreviousReview | None, store: Store) -> None:
    """Store the rules, dismissals and thumbs, and withdraw the thumbs that were taken back.

    No forge sends an event for every thumb, so they are all read each time.
    """
    for learning in filter(None, (answer.learning for answer in state.answers)):
        store.learnings.add(learning)
    findings = {each.finding.id: each.finding for each in memory.findings} if memory else {}
    given = {each.id: each for each in _read_thumbs(state, memory)}
    asked = findings.keys() & state.threads.keys()
    store.learnings.withdraw(
        each.id
        for each in store.learnings.in_force(state.repository)
        if each.about
        and each.about.id in asked
        and each.id not in given
        and each.id == _make_thumb_id(state, each.about.id, each.by, each.kind)
    )
    for learning in given.values():
        store.learnings.add(learning)


def _read_thumbs(state: PullRequestState, memory: PreviousReview | None) -> Iterator[Learning]:
    findings = tuple(each.finding for each in memory.findings) if memory else ()
    threads = state.threads
    for finding in (each for each in findings if each.id in threads):
        for thumb in state.forge.thumbs(threads[finding.id]):
            if thumb.user != state.bot and state.can_write(thumb.user):
                yield Learning(
                    kind=(kind := "thumb-up" if thumb.is_up else "thumb-down"),
                    id=_make_thumb_id(state, finding.id, thumb.user, kind),
                    scope=Scope.REPOSITORY,
                    owner=state.repository,
                    about=About.of(finding, findings),
                    by=thumb.user,
                    created_at=datetime.now(UTC),
                )


def _make_thumb_id(state: PullRequestState, finding: str, user: str, kind: str) -> str:
    return digest(state.history_key, finding, user, kind)[:8]


def apply_feedback(review: Review, state: PullRequestState, store: Store) -> Review:
    """Apply the rulings and approving reviews that cover this change, and return the result."""
    memory = store.memory(review.id)
    assert memory
    answers = [a for a in state.answers if a.ruling and a.ruling.content == memory.content]
    if review.approval and store.approvals.is_asked_by_a_model(review.approval, memory.content):
        answers = _drop_approvals_before_teams(answers)
    rulings = [answer.ruling for answer in answers if answer.ruling]
    overrides = [ruling for ruling in rulings if ruling.kind == "override"]
    if overrides and review.gaps:
        store.record_override(review.id, overrides[-1])
    others = [ruling for ruling in rulings if ruling.kind != "override"]
    if decision := _find_approval_decision(review, state, others):
        store.record_decision(review.id, memory.content, *decision)
    return store.review(review.id) or review


def _drop_approvals_before_teams(answers: list[ReplyMarker]) -> list[ReplyMarker]:
    """Such an approval does not answer a team's doubt, though it still undoes a rejection."""
    kept: list[ReplyMarker] = []
    for answer in answers:
        if answer.is_before_teams and answer.ruling and answer.ruling.kind == "approve":
            kept = [each for each in kept if each.ruling and each.ruling.kind != "reject"]
        else:
            kept.append(answer)
    return kept


def _find_approval_decision(
    review: Review, state: PullRequestState, rulings: list[Ruling]
) -> tuple[ApprovalStatus, str | None, str | None] | None:
    approval, commit = review.approval, state.pull.head_commit
    if rulings and (approval or rulings[-1].kind == "reject"):
        last = rulings[-1]
        return "approved" if last.kind == "approve" else "rejected", last.by, last.reason or None
    if not (state.bot and approval):
        return None
    is_from_a_review = (approval.note or "").startswith(_APPROVING_REVIEW_NOTE)
    if approval.status != "pending" and not is_from_a_review:
        return None
    for each in state.forge.approvals(state.pull.number):
        note = f"{_APPROVING_REVIEW_NOTE} {each.commit[:12]}"
        # After a rebase, the note names the commit at which this content was approved.
        covers_this_change = each.commit == commit or note == approval.note
        is_independent = not state.is_the_author(each.user) and each.user != state.bot
        if covers_this_change and is_independent and state.can_write(each.user):
            return "approved", each.user, note
    return "pending", None, None  # An approving review can be taken back.
