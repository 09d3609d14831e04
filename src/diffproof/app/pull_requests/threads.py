"""Posting each finding's inline comment once, keeping it up to date, and closing it."""

from collections.abc import Collection

from diffproof.app.pull_requests import markers
from diffproof.app.pull_requests.markers import FindingMarker
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.domain.finding import Finding
from diffproof.domain.forge import Comment, InlineComment
from diffproof.domain.previous_review import PreviousReview
from diffproof.domain.review import Review
from diffproof.domain.text import shorten
from diffproof.domain.vocabulary import Reason
from diffproof.forges.errors import BadAnchor, UnsentReview
from diffproof.report.pull import fit_to_limit, render_comment_blocks
from diffproof.report.safety import escape_markdown

MAX_INLINE_COMMENTS = 50
_RESERVED_FOR_CLOSING = 1000


def post_new(
    review: Review, memory: PreviousReview, state: PullRequestState, left_out: Collection[str]
) -> set[str]:
    """Post the findings that have no comment yet, and return the ids of those posted.

    The rest are shown in the summary.
    """
    assert review.pull
    skipped = {*state.threads, *left_out}
    new = [finding for finding in review.findings if finding.anchor and finding.id not in skipped]
    notes = {
        finding.id: _build_inline_comment(finding, memory, state)
        for finding in new[:MAX_INLINE_COMMENTS]
    }
    while notes:
        try:
            state.forge.review(state.pull.number, review.pull.commit, list(notes.values()))
            break
        except BadAnchor as refused:
            kept = {name: note for name, note in notes.items() if note not in refused.notes}
            notes = kept if len(kept) < len(notes) else {}
        except UnsentReview:
            return set()
    return set(notes)


def update_old(review: Review, memory: PreviousReview, state: PullRequestState) -> None:
    """Update the comments of findings that have changed, and close those that are over."""
    findings = {finding.id: finding for finding in (*review.withheld, *review.findings)}
    for name, comment in state.threads.items():
        finding = findings.get(name)
        if finding is None:
            if not review.gaps and review.mode == "swarm":
                _close_thread(state, comment, name, "**No longer reported.**")
        elif finding.is_open:
            # Whoever dismisses the finding must see its current wording. No suggestion is
            # offered, because its lines may have moved.
            body = _render_body(finding, memory, state, fence=None)
            if _read_title(body) != _read_title(comment.body):
                state.forge.edit(comment, body)
        elif finding.reason is not Reason.LEARNED:  # A thumbs-down can be withdrawn.
            how = "✅ Fixed" if finding.reason is Reason.FIXED else "Closed"
            why = escape_markdown(shorten(finding.reason_detail or "", 300))
            _close_thread(state, comment, name, f"**{how}:** {why}")


def _build_inline_comment(
    finding: Finding, memory: PreviousReview, state: PullRequestState
) -> InlineComment:
    anchor = finding.anchor
    assert anchor
    fence = state.forge.suggestion_fence(anchor.last_line - anchor.first_line + 1)
    body = _render_body(finding, memory, state, fence)
    return InlineComment(
        path=finding.path, body=body, **anchor.model_dump(exclude={"takes_the_fix"})
    )


def _render_body(
    finding: Finding, memory: PreviousReview, state: PullRequestState, fence: str | None
) -> str:
    marker = markers.add_marker(markers.build_finding_marker(finding.id, memory), "")
    room = state.forge.largest_body - len(marker) - _RESERVED_FOR_CLOSING
    return marker + fit_to_limit(render_comment_blocks(finding, fence), room)


def _read_title(body: str) -> str:
    first_line = markers.strip_marker(body).partition("\n")[0]
    return first_line.strip().removeprefix("**").removesuffix("**")


def _close_thread(state: PullRequestState, comment: Comment, name: str, reason: str) -> None:
    """Resolve the thread and edit its comment.

    An edit sends no notification, and it shows even on a forge that cannot resolve threads.
    """
    if not comment.is_resolved:
        state.forge.resolve(comment)
    text = reason if comment.edited_by_other else f"{reason}\n\n~~{_read_title(comment.body)}~~"
    state.forge.edit(comment, markers.add_marker(FindingMarker(id=name, is_closed=True), text))
