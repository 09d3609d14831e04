"""The comment of each finding: posted once, kept true, and closed."""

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
from diffproof.report.safety import markdown_text

MAX_NOTES = 50
_ROOM_TO_CLOSE = 1000


def post_new(
    review: Review, memory: PreviousReview, page: PullRequestState, left_out: Collection[str]
) -> set[str]:
    """Return the ids of the findings that were posted. The rest go in the summary."""
    assert review.pull
    skipped = {*page.threads, *left_out}
    new = [finding for finding in review.findings if finding.anchor and finding.id not in skipped]
    notes = {finding.id: _note(finding, memory, page) for finding in new[:MAX_NOTES]}
    while notes:
        try:
            page.forge.review(page.pull.number, review.pull.commit, list(notes.values()))
            break
        except BadAnchor as refused:
            kept = {name: note for name, note in notes.items() if note not in refused.notes}
            notes = kept if len(kept) < len(notes) else {}
        except UnsentReview:
            return set()
    return set(notes)


def update_old(review: Review, memory: PreviousReview, page: PullRequestState) -> None:
    findings = {finding.id: finding for finding in (*review.withheld, *review.findings)}
    for name, comment in page.threads.items():
        finding = findings.get(name)
        if finding is None:
            if not review.gaps and review.mode == "swarm":
                _close(page, comment, name, "**No longer reported.**")
        elif finding.is_open:
            # Whoever dismisses it here must see what it has become. Its lines may have moved.
            body = _body(finding, memory, page, fence=None)
            if _title(body) != _title(comment.body):
                page.forge.edit(comment, body)
        elif finding.reason is not Reason.LEARNED:  # A thumb can be taken back.
            how = "✅ Fixed" if finding.reason is Reason.FIXED else "Closed"
            why = markdown_text(shorten(finding.reason_detail or "", 300))
            _close(page, comment, name, f"**{how}:** {why}")


def _note(finding: Finding, memory: PreviousReview, page: PullRequestState) -> InlineComment:
    anchor = finding.anchor
    assert anchor
    fence = page.forge.suggestion_fence(anchor.last_line - anchor.first_line + 1)
    body = _body(finding, memory, page, fence)
    return InlineComment(
        path=finding.path, body=body, **anchor.model_dump(exclude={"takes_the_fix"})
    )


def _body(
    finding: Finding, memory: PreviousReview, page: PullRequestState, fence: str | None
) -> str:
    marker = markers.add_marker(markers.build_finding_marker(finding.id, memory), "")
    room = page.forge.largest_body - len(marker) - _ROOM_TO_CLOSE
    return marker + fit_to_limit(render_comment_blocks(finding, fence), room)


def _title(body: str) -> str:
    return (
        markers.strip_marker(body).partition("\n")[0].strip().removeprefix("**").removesuffix("**")
    )


def _close(page: PullRequestState, comment: Comment, name: str, said: str) -> None:
    """An edit tells nobody's inbox, and shows even where a thread cannot be resolved."""
    if not comment.is_resolved:
        page.forge.resolve(comment)
    text = said if comment.edited_by_other else f"{said}\n\n~~{_title(comment.body)}~~"
    page.forge.edit(comment, markers.add_marker(FindingMarker(id=name, is_closed=True), text))
