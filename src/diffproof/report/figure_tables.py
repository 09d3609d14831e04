"""Tables of figures. The terminal prints them, and an HTML page also draws their bars."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.console import RenderableType

from diffproof.report.layout import build_table, style_line
from diffproof.report.safety import collapse_to_one_line


@dataclass(frozen=True)
class Cell:
    text: str
    bar: float | None = None
    """The length of the cell's bar, from 0 to 1."""
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Sheet:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""


def render_sheets(sheets: Iterable[Sheet]) -> Iterator[RenderableType]:
    for sheet in (each for each in sheets if each.rows):
        rows = build_table(*map(collapse_to_one_line, sheet.headings), whole=1)
        for row in sheet.rows:
            rows.add_row(*(style_line(cell.text) for cell in row))
        yield from (style_line(sheet.title, "bold"), rows)
        yield from (style_line(sheet.note, "dim"), "") if sheet.note else ("",)
