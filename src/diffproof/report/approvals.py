"""The terminal table of approvals."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from diffproof.domain.approval import Approval
from diffproof.domain.text import shorten
from diffproof.report.layout import plain, table


def render_approvals(items: Sequence[Approval]) -> Iterator[RenderableType]:
    if not items:
        yield "Nothing waits for a person."
        return
    listing = table("Approval", "Asked", "Status", "Change", "Why", whole=3)
    for item in items:
        listing.add_row(
            item.id,
            f"{item.created_at.astimezone():%Y-%m-%d %H:%M}",
            item.status,
            plain(f"{item.repository.rpartition('/')[2]}: {item.target}"),
            plain(shorten(item.reason, 100)),
        )
    yield listing
