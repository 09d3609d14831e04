"""The pieces from which terminal output is built."""

import io
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from diffproof.report.safety import (
    collapse_to_one_line,
    disarm_ci_commands,
    escape_controls,
    split_code_spans,
)

MAX_WIDTH = 110
_LOG_WIDTH = 100


def render_to_text(parts: Iterable[RenderableType], *, to_stdout: bool) -> str:
    """Lay the parts out as text. If it goes to a terminal, it has colours and fits its width."""
    console = Console(
        file=sys.stdout if to_stdout else io.StringIO(),
        force_terminal=None if to_stdout else False,
        markup=False,
        emoji=False,
        highlight=False,
    )
    console.width = min(console.width, MAX_WIDTH) if console.is_terminal else _LOG_WIDTH
    with console.capture() as captured:
        console.print(Group(*parts))
    return disarm_ci_commands("\n".join(line.rstrip() for line in captured.get().split("\n")))


def style_line(text: str, style: str = "") -> Text:
    """Return untrusted text as one line, with its control characters escaped."""
    return Text(collapse_to_one_line(text), style, overflow="fold")


def style_prose(text: str, style: str = "") -> Text:
    """Return paragraphs of untrusted text, with their code spans in colour."""
    result = Text(style=style, overflow="fold")
    for piece, is_code in split_code_spans(escape_controls(text)):
        result.append(f"`{piece}`" if is_code else piece, "cyan" if is_code else "")
    return result


def build_grid(rows: Iterable[Iterable[RenderableType]], *, gap: int = 2) -> Table:
    """Return columns without borders. The last column takes the remaining width."""
    result = Table.grid(padding=(0, gap, 0, 0))
    for row in rows:
        result.add_row(*row)
    for number, column in enumerate(result.columns):
        column.overflow, column.no_wrap = "fold", number == 0
    return result


def label_rows(rows: Iterable[tuple[str, RenderableType]]) -> Table:
    return build_grid((Text(label, "dim"), value) for label, value in rows)


@dataclass(frozen=True)
class Barred:
    """Content with a coloured bar down its left side."""

    content: RenderableType
    style: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        bar = Segment("│ ", console.get_style(self.style))
        narrower = options.update_width(options.max_width - 2)
        for line in console.render_lines(self.content, narrower, pad=False):
            yield from (bar, *line, Segment.line())


def build_table(*headings: str, whole: int = 0) -> Table:
    """Return a table whose first `whole` columns are never wrapped."""
    result = Table(box=None, pad_edge=False, header_style="dim")
    for number, heading in enumerate(headings):
        result.add_column(heading, overflow="fold", no_wrap=number < whole)
    return result
