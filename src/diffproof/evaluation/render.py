"""Sheets, in the terminal."""

from collections.abc import Iterable, Iterator

from rich.console import RenderableType

from diffproof.evaluation.sheets import Sheet
from diffproof.report.layout import plain, table
from diffproof.report.safety import one_line


def render_sheets(sheets: Iterable[Sheet]) -> Iterator[RenderableType]:
    for sheet in (each for each in sheets if each.rows):
        rows = table(*map(one_line, sheet.headings), whole=1)
        for row in sheet.rows:
            rows.add_row(*(plain(cell.text) for cell in row))
        yield from (plain(sheet.title, "bold"), rows)
        yield from (plain(sheet.note, "dim"), "") if sheet.note else ("",)
