"""Putting a stored review on its pull request. Doing it twice, even at once, leaves one of each."""

from contextlib import suppress
from datetime import timedelta

from diffproof.app.pull_requests import markers, threads
from diffproof.app.pull_requests.commands import list_commands
from diffproof.app.pull_requests.concurrent import (
    PublishedReport,
    find_concurrent_memory,
    merge_concurrent,
)
from diffproof.app.pull_requests.duplicates import has_duplicates, remove_duplicates
from diffproof.app.pull_requests.gate import release_previous_commit, update_gate
from diffproof.app.pull_requests.markers import GateResult, SummaryMarker
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.domain.forge import GateState, GateStatus
from diffproof.domain.previous_review import PreviousReview
from diffproof.domain.review import Review
from diffproof.domain.text import shorten
from diffproof.domain.vocabulary import Gate as Enforcement
from diffproof.domain.vocabulary import Verdict
from diffproof.forges.errors import ForgeError, NotFound
from diffproof.report.pull import fit_to_limit, render_summary_blocks
from diffproof.report.safety import markdown_text
from diffproof.report.sarif import render_sarif

MAX_ROUNDS = 6
MAX_ROUNDS_OF_INLINE_COMMENTS = 3
MAX_TITLE_LENGTH = 255
_ROOM_FOR_MEMORY = 0.6
_ROOM_FOR_A_RESULT = 1000
_AN_INSTANT = timedelta(microseconds=1)
_UNDER_WAY = "### ⏳ diffproof is reviewing this"


def begin(page: PullRequestState) -> None:
    commit = page.pull.head_commit
    page.forge.set_gate(page.pull.number, commit, GateStatus(state="pending", title="Reviewing"))
    try:
        page = page.read_again()
        release_previous_commit(page)
        if not (comment := page.summary_comment):  # Now, so that it stands above the findings.
            _write_summary(page, markers.add_marker(SummaryMarker(), _UNDER_WAY))
        elif (result := page.result_at(commit)) and result.passes:
            # Otherwise another pull request on this commit could pass the gate in the meantime.
            summary = page.written_summary.copy_with(result=None)
            _write_summary(page, markers.add_marker(summary, markers.strip_marker(comment.body)))
    except ForgeError:
        give_up(page, "The review could not be posted.")
        raise


def give_up(page: PullRequestState, why: str) -> None:
    """No gate is left pending, if the forge can be reached at all."""
    commit = page.pull.head_commit
    gate = GateStatus(state="failure", title=shorten(why, 140), summary=markdown_text(why))
    with suppress(ForgeError):
        _record_failure(page.read_again(), commit, why)
    with suppress(ForgeError):
        try:
            update_gate(page.read_again(), commit, gate, is_recorded=False)
        except ForgeError:
            page.forge.set_gate(page.pull.number, commit, gate)


def _record_failure(page: PullRequestState, commit: str, why: str) -> None:
    if not (comment := page.summary_comment):
        return
    summary, text = page.written_summary, markers.strip_marker(comment.body)
    if page.pull.head_commit == commit:
        base, title = page.pull.base_branch, shorten(why, 140)
        result = GateResult(commit=commit, base_branch=base, state="failure", title=title)
        summary = summary.copy_with(result=result)
    elif text != _UNDER_WAY:
        return
    if not summary.memory:
        text = f"### ⚠️ No review\n\n{markdown_text(why)}"
    _write_summary(page, markers.add_marker(summary, text))


def publish(report: PublishedReport, page: PullRequestState) -> Review:
    """Return the review as it was published, with the findings of any that ran at the same time.

    `page` is as it stands now. After a further push, only the old commit's gate is set.
    """
    assert report.review.pull
    commit = report.review.pull.commit
    report, page = _post_until_settled(report, page, commit)
    review, result = report.review, _result_of(report.review)
    # Code scanning would close every alert that a partial run left out.
    if page.pull.head_commit == commit and not review.gaps:
        with suppress(ForgeError):
            page.forge.upload_sarif(page.pull.ref, commit, render_sarif(review))
    summary = fit_to_limit(render_summary_blocks(review, page.threads), page.forge.largest_body - 1)
    update_gate(page, commit, GateStatus(state=result.state, title=result.title, summary=summary))
    return review


def _post_until_settled(
    report: PublishedReport, page: PullRequestState, commit: str
) -> tuple[PublishedReport, PullRequestState]:
    """Post, and read back, until the page holds this review. Another run may be posting too."""
    left_out: set[str] | None = None
    for round_number in range(MAX_ROUNDS):
        if page.pull.head_commit != commit:
            return report, page
        merged = merge_concurrent(report, page)
        is_unchanged = merged.review is report.review
        if left_out is not None and is_unchanged and _is_published(merged, page, left_out):
            return merged, page
        report, page = merged, remove_duplicates(page, merged.same_as)
        report = merge_concurrent(report, page)  # The page may have been read again.
        if round_number >= MAX_ROUNDS_OF_INLINE_COMMENTS:  # The forge keeps losing them.
            left_out = {finding.id for finding in report.review.findings}
        with suppress(NotFound):  # Another run deleted a comment as a duplicate.
            left_out = _post(report, page, left_out or set())
        page = page.read_again()
    raise ForgeError("The pull request's comments kept changing while the review was being posted.")


def _post(report: PublishedReport, page: PullRequestState, left_out: set[str]) -> set[str]:
    """Return the ids of the findings that are shown in the summary alone."""
    review, memory, forge = report.review, report.memory, page.forge
    inline = page.threads.keys() | threads.post_new(review, memory, page, left_out)
    threads.update_old(review, memory, page)
    if not _waits_for_a_person(report, page):
        if theirs := find_concurrent_memory(report, page):
            # The other run's machine would otherwise prefer its own memory, which lacks ours.
            memory = memory.copy_with(at=max(memory.at, theirs.at + _AN_INSTANT))
        state = SummaryMarker(
            memory=memory, result=_result_of(review), too_early=_too_early(memory, page)
        )
        room = int(forge.largest_body * _ROOM_FOR_MEMORY)
        marker = markers.add_marker(markers.fit_summary_marker(state, room), "")
        blocks = render_summary_blocks(review, inline, memory.spent)
        room = forge.largest_body - len(marker) - _ROOM_FOR_A_RESULT
        _write_summary(page, marker + fit_to_limit(blocks, room))
    return {finding.id for finding in review.findings} - inline


def _is_published(report: PublishedReport, page: PullRequestState, left_out: set[str]) -> bool:
    """Whether the page shows this review, or another run's that holds back at least as much."""
    ours, published = _result_of(report.review), page.written_summary.result
    if not (published and published.verdict and published.commit == ours.commit):
        return False
    inline = {finding.id for finding in report.review.findings} - left_out
    is_as_strict = ours.passes or not published.passes
    return (
        is_as_strict and inline <= page.threads.keys() and not has_duplicates(page, report.same_as)
    )


def _waits_for_a_person(report: PublishedReport, page: PullRequestState) -> bool:
    """Whether a review that ran at the same time asked for an approval that ours would lift."""
    review, theirs = report.review, page.result_at(page.pull.head_commit)
    is_asked = theirs and theirs.verdict is Verdict.NEEDS_HUMAN
    would_lift_it = not (review.exit_code or review.approval)
    return bool(is_asked and would_lift_it and find_concurrent_memory(report, page))


def _too_early(memory: PreviousReview, page: PullRequestState) -> tuple[str, ...]:
    """The answered ones too: one whose reply is deleted is carried out again."""
    before = page.summary.memory
    if before and (before.commit, before.content) == (memory.commit, memory.content):
        return page.summary.too_early
    rulings = (c for c in list_commands(page) if c.verb in ("approve", "reject", "override"))
    return tuple(command.comment.url for command in rulings)


def _result_of(review: Review) -> GateResult:
    assert review.pull
    is_let_off = review.gate is Enforcement.ADVISORY or review.override
    passing: GateState = "neutral" if is_let_off else "success"
    verdict = f"{review.verdict}, overridden" if review.override else review.verdict
    return GateResult(
        commit=review.pull.commit,
        base_branch=review.pull.base_branch,
        state="failure" if review.exit_code else passing,
        title=shorten(f"{verdict}: {review.headline}", MAX_TITLE_LENGTH),
        verdict=review.verdict,
    )


def _write_summary(page: PullRequestState, body: str) -> None:
    if not (comment := page.summary_comment):
        page.comments.append(page.forge.comment(page.pull.number, body))
    elif comment.body.strip() != body.strip():
        page.forge.edit(comment, body)
