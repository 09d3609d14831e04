"""Terminal tables of learnings, and of findings across sessions."""

from collections.abc import Iterator

from rich.console import RenderableType

from diffproof.domain.finding import Tracked
from diffproof.domain.learning import Learning
from diffproof.report.layout import plain, table


def render_findings(items: list[Tracked]) -> Iterator[RenderableType]:
    rows = table("Id", "State", "Severity", "Where", "Finding", whole=3)
    for item in items:
        state = f"{item.state}, merged" if item.is_merged else item.state
        cells = (item.id, state, item.finding.severity, item.finding.location, item.finding.title)
        rows.add_row(*map(plain, cells))
    yield rows if items else "No findings."


def render_learnings(items: list[Learning]) -> Iterator[RenderableType]:
    rows = table("Id", "Kind", "Scope", "By", "Says", whole=3)
    for item in items:
        says = ": ".join(filter(None, [item.about.title if item.about else "", item.text]))
        rows.add_row(*map(plain, (item.id, item.kind, item.scope, item.by, says)))
    yield rows if items else "Nothing has been learned; `diffproof learnings add TEXT` adds a rule."
