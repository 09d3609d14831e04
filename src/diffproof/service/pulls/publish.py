"""Putting a stored review on its pull request. Doing it twice posts nothing twice."""

from contextlib import suppress

from diffproof.domain.forge import Gate
from diffproof.domain.memory import Memory
from diffproof.domain.review import Review
from diffproof.domain.text import shorten
from diffproof.domain.vocabulary import Gate as Enforcement
from diffproof.forges.errors import ForgeError
from diffproof.report.pull import fitted, summary_blocks
from diffproof.report.safety import markdown_text
from diffproof.report.sarif import sarif_text
from diffproof.service.pulls import markers, threads
from diffproof.service.pulls.commands import every_command
from diffproof.service.pulls.markers import Summary
from diffproof.service.pulls.page import Page

_ROOM_FOR_MEMORY = 0.6
_UNDER_WAY = "### ⏳ diffproof is reviewing this"


def begin(page: Page) -> None:
    page.forge.set_gate(
        page.pull.number, page.pull.head_commit, Gate(state="pending", title="Reviewing")
    )
    if not page.summary_comment:  # Now, so that it stands above the findings.
        try:
            _write_summary(page, markers.marked(Summary(), _UNDER_WAY))
        except ForgeError:
            give_up(page, "The review could not be posted.")
            raise


def give_up(page: Page, why: str) -> None:
    """No gate is left pending, if the forge can be reached at all."""
    with suppress(ForgeError):
        gate = Gate(state="failure", title=shorten(why, 140), summary=markdown_text(why))
        page.forge.set_gate(page.pull.number, page.pull.head_commit, gate)
        now = Page.read(page.forge, page.pull.number)  # The summary may have been written since.
        if now.summary_comment and markers.unmarked(now.summary_comment.body) == _UNDER_WAY:
            text = f"### ⚠️ No review\n\n{markdown_text(why)}"
            _write_summary(now, markers.marked(Summary(), text))


def publish(review: Review, memory: Memory, page: Page) -> None:
    """`page` is as it stands now. After a further push, only the old commit's gate is set."""
    assert review.pull
    forge, commit = page.forge, review.pull.commit
    inline = set(page.threads)
    if page.pull.head_commit == commit:
        inline |= threads.post_new(review, memory, page)
        threads.update_old(review, memory, page)
        state = Summary(memory=memory, too_early=_too_early(memory, page))
        room = int(forge.largest_body * _ROOM_FOR_MEMORY)
        marker = markers.marked(markers.within(state, room), "")
        blocks = summary_blocks(review, inline, memory.spent)
        _write_summary(page, marker + fitted(blocks, forge.largest_body - len(marker)))
        if not review.gaps:  # Code scanning would close every alert that a partial run left out.
            with suppress(ForgeError):
                forge.upload_sarif(page.pull.ref, commit, sarif_text(review))
    forge.set_gate(page.pull.number, commit, _gate(review, page, inline))


def _too_early(memory: Memory, page: Page) -> tuple[str, ...]:
    """The answered ones too: one whose reply is deleted is carried out again."""
    before = page.summary.memory
    if before and (before.commit, before.content) == (memory.commit, memory.content):
        return page.summary.too_early
    rulings = (c for c in every_command(page) if c.verb in ("approve", "reject", "override"))
    return tuple(command.comment.url for command in rulings)


def _gate(review: Review, page: Page, inline: set[str]) -> Gate:
    is_let_off = review.gate is Enforcement.ADVISORY or review.override
    passing = "neutral" if is_let_off else "success"
    verdict = f"{review.verdict}, overridden" if review.override else review.verdict
    return Gate(
        state="failure" if review.exit_code else passing,
        title=f"{verdict}: {review.headline}",
        summary=fitted(summary_blocks(review, inline), page.forge.largest_body - 1),
        url=page.summary_comment.url if page.summary_comment else None,
    )


def _write_summary(page: Page, body: str) -> None:
    if not (comment := page.summary_comment):
        page.comments.append(page.forge.comment(page.pull.number, body))
    elif comment.body.strip() != body.strip():
        page.forge.edit(comment, body)
