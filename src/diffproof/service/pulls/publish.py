"""Putting a stored review on its pull request. Doing it twice posts nothing twice."""

from contextlib import suppress

from diffproof.domain.finding import Finding
from diffproof.domain.forge import Comment, Gate, Note
from diffproof.domain.memory import Memory
from diffproof.domain.review import Review
from diffproof.domain.text import shorten
from diffproof.domain.vocabulary import Gate as Enforcement
from diffproof.domain.vocabulary import Reason
from diffproof.forges.errors import BadAnchor, ForgeError
from diffproof.report.pull import comment_blocks, fitted, summary_blocks
from diffproof.report.safety import markdown_text
from diffproof.report.sarif import sarif_text
from diffproof.service.pulls import markers
from diffproof.service.pulls.commands import unanswered
from diffproof.service.pulls.markers import Posted, Summary
from diffproof.service.pulls.page import Page

_ROOM_FOR_MEMORY = 0.6
_MOST_NOTES = 50
_CLOSINGS = {Reason.FIXED: "✅ Fixed", Reason.DISMISSED: "Closed"}
_UNDER_WAY = "### ⏳ diffproof is reviewing this"


def begin(page: Page) -> None:
    page.forge.set_gate(
        page.pull.number, page.pull.head_commit, Gate(state="pending", title="Reviewing")
    )
    if not page.summary_comment:  # Now, so that it stands above the findings.
        _write_summary(page, markers.marked(Summary(), _UNDER_WAY))


def give_up(page: Page, why: str) -> None:
    """No gate is left pending, if the forge can be reached at all."""
    with suppress(ForgeError):
        gate = Gate(state="failure", title=shorten(why, 140), summary=markdown_text(why))
        page.forge.set_gate(page.pull.number, page.pull.head_commit, gate)
        if (comment := page.summary_comment) and _UNDER_WAY in comment.body:
            _write_summary(
                page, markers.marked(Summary(), f"### ⚠️ No review\n\n{markdown_text(why)}")
            )


def publish(review: Review, memory: Memory, page: Page) -> None:
    """`page` is as it stands now. After a further push, only the old commit's gate is set."""
    assert review.pull
    forge, commit = page.forge, review.pull.commit
    inline = set(page.threads)
    if page.pull.head_commit == commit:
        inline |= _post_notes(review, page)
        _close_threads(review, page)
        is_new = not page.summary.memory or page.summary.memory.commit != commit
        too_early = (
            [each.comment.url for each in unanswered(page)] if is_new else page.summary.too_early
        )
        state = Summary(memory=memory, too_early=tuple(too_early))
        marker = markers.marked(
            markers.within(state, int(forge.largest_body * _ROOM_FOR_MEMORY)), ""
        )
        blocks = summary_blocks(review, inline, memory.spent)
        _write_summary(page, marker + fitted(blocks, forge.largest_body - len(marker)))
        if not review.gaps:  # Code scanning would close every alert that a partial run left out.
            with suppress(ForgeError):
                forge.upload_sarif(page.pull.ref, commit, sarif_text(review))
    forge.set_gate(page.pull.number, commit, _gate(review, page, inline))


def _gate(review: Review, page: Page, inline: set[str]) -> Gate:
    is_let_off = review.gate is Enforcement.ADVISORY or review.override
    passing = "neutral" if is_let_off else "success"
    return Gate(
        state="failure" if review.exit_code else passing,
        title=f"{review.verdict}{', overridden' * bool(review.override)}: {review.headline}",
        summary=fitted(summary_blocks(review, inline), page.forge.largest_body - 1),
        url=page.summary_comment.url if page.summary_comment else None,
    )


def _post_notes(review: Review, page: Page) -> set[str]:
    """The ids of those that were posted. The rest go in the summary."""
    assert review.pull
    threads = page.threads
    new = [finding for finding in review.findings if finding.anchor and finding.id not in threads]
    notes = {finding.id: _note(finding, page) for finding in new[:_MOST_NOTES]}
    while notes:
        try:
            page.forge.review(page.pull.number, review.pull.commit, list(notes.values()))
            break
        except BadAnchor as refused:
            kept = {name: note for name, note in notes.items() if note not in refused.notes}
            notes = kept if len(kept) < len(notes) else {}
    return set(notes)


def _note(finding: Finding, page: Page) -> Note:
    anchor, marker = finding.anchor, markers.marked(Posted(id=finding.id), "")
    assert anchor
    fence = page.forge.suggestion_fence(anchor.last_line - anchor.first_line + 1)
    # It must still fit once a line has been added to close it.
    body = marker + fitted(comment_blocks(finding, fence), page.forge.largest_body - 1000)
    return Note(path=finding.path, body=body, **anchor.model_dump(exclude={"takes_the_fix"}))


def _close_threads(review: Review, page: Page) -> None:
    findings = {finding.id: finding for finding in (*review.withheld, *review.findings)}
    for name, comment in page.threads.items():
        finding = findings.get(name)
        if finding and finding.reason in _CLOSINGS:
            why = markdown_text(shorten(finding.reason_detail or "", 300))
            _close(page, comment, name, f"**{_CLOSINGS[finding.reason]}:** {why}")
        elif not finding and not review.gaps and review.mode == "swarm":
            _close(page, comment, name, "**No longer reported.**")


def _close(page: Page, comment: Comment, name: str, said: str) -> None:
    """An edit tells nobody's inbox, and shows even where a thread cannot be resolved."""
    if not comment.is_resolved:
        page.forge.resolve(comment)
    title = markers.unmarked(comment.body).partition("\n")[0].replace("**", "")
    text = f"{said}\n\n~~{title}~~" if not comment.edited_by_other else said
    page.forge.edit(comment, markers.marked(Posted(id=name, is_closed=True), text))


def _write_summary(page: Page, body: str) -> None:
    if not (comment := page.summary_comment):
        page.comments.append(page.forge.comment(page.pull.number, body))
    elif comment.body.strip() != body.strip():
        page.forge.edit(comment, body)
