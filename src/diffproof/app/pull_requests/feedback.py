"""Bringing what people said on a pull request into the store, and onto its review."""

from collections.abc import Iterator
from datetime import UTC, datetime

from diffproof.app.pull_requests.state import PullRequestState
from diffproof.domain.approval import ApprovalStatus
from diffproof.domain.learning import About, Learning
from diffproof.domain.previous_review import PreviousReview
from diffproof.domain.pull import Ruling
from diffproof.domain.review import Review
from diffproof.domain.text import digest
from diffproof.domain.vocabulary import Scope
from diffproof.store.store import Store

_BY_A_REVIEW = "an approving review of"


def learn_from(page: PullRequestState, memory: PreviousReview | None, store: Store) -> None:
    """No forge tells of every thumb, so they are read on each visit."""
    for learning in filter(None, (answer.learning for answer in page.answers)):
        store.learnings.add(learning)
    findings = {each.finding.id: each.finding for each in memory.findings} if memory else {}
    given = {each.id: each for each in _thumbs(page, memory)}
    asked = findings.keys() & page.threads.keys()
    store.learnings.withdraw(
        each.id
        for each in store.learnings.in_force(page.repository)
        if each.about
        and each.about.id in asked
        and each.id not in given
        and each.id == _thumb_id(page, each.about.id, each.by, each.kind)
    )
    for learning in given.values():
        store.learnings.add(learning)


def _thumbs(page: PullRequestState, memory: PreviousReview | None) -> Iterator[Learning]:
    findings = tuple(each.finding for each in memory.findings) if memory else ()
    threads = page.threads
    for finding in (each for each in findings if each.id in threads):
        for thumb in page.forge.thumbs(threads[finding.id]):
            if thumb.user != page.bot and page.can_write(thumb.user):
                yield Learning(
                    kind=(kind := "thumb-up" if thumb.is_up else "thumb-down"),
                    id=_thumb_id(page, finding.id, thumb.user, kind),
                    scope=Scope.REPOSITORY,
                    owner=page.repository,
                    about=About.of(finding, findings),
                    by=thumb.user,
                    created_at=datetime.now(UTC),
                )


def _thumb_id(page: PullRequestState, finding: str, user: str, kind: str) -> str:
    return digest(page.history_key, finding, user, kind)[:8]


def apply_feedback(review: Review, page: PullRequestState, store: Store) -> Review:
    """The stored review, with each ruling and approving review that is about its content."""
    memory = store.memory(review.id)
    assert memory
    rulings = [a.ruling for a in page.answers if a.ruling and a.ruling.content == memory.content]
    overrides = [ruling for ruling in rulings if ruling.kind == "override"]
    if overrides and review.gaps:
        store.record_override(review.id, overrides[-1])
    if decision := _decision(review, page, [r for r in rulings if r.kind != "override"]):
        store.record_decision(review.id, memory.content, *decision)
    return store.review(review.id) or review


def _decision(
    review: Review, page: PullRequestState, rulings: list[Ruling]
) -> tuple[ApprovalStatus, str | None, str | None] | None:
    approval, commit = review.approval, page.pull.head_commit
    if rulings and (approval or rulings[-1].kind == "reject"):
        last = rulings[-1]
        return "approved" if last.kind == "approve" else "rejected", last.by, last.reason or None
    if not (page.bot and approval):
        return None
    if approval.status != "pending" and not (approval.note or "").startswith(_BY_A_REVIEW):
        return None
    for each in page.forge.approvals(page.pull.number):
        note = f"{_BY_A_REVIEW} {each.commit[:12]}"
        # After a rebase, the note names the commit at which this content was approved.
        is_of_this = each.commit == commit or note == approval.note
        is_another = not page.is_the_author(each.user) and each.user != page.bot
        if is_of_this and is_another and page.can_write(each.user):
            return "approved", each.user, note
    return "pending", None, None  # An approving review can be taken back.
