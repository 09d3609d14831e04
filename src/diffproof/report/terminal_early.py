"""The findings of a running review, as a terminal shows them until the report replaces them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.console import Console, ConsoleDimensions, ConsoleOptions, Group, RenderableType
from rich.segment import Segment, SegmentLines
from rich.text import Text

from diffproof.domain.early_results import EarlyResults
from diffproof.report.layout import MAX_WIDTH
from diffproof.report.terminal_findings import render_briefly, render_finding, render_lines

_ROWS_FOR_PROGRESS = 4


@dataclass(frozen=True)
class FittedFindings:
    """The most detail that fits the screen. What scrolls off the top could not be erased again."""

    results: EarlyResults
    _by_size: dict[ConsoleDimensions, list[list[Segment]]] = field(default_factory=dict)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[SegmentLines]:
        if options.size not in self._by_size:
            self._by_size[options.size] = self._fit(console, options)
        yield SegmentLines(self._by_size[options.size], new_lines=True)

    def _fit(self, console: Console, options: ConsoleOptions) -> list[list[Segment]]:
        room = max(options.size.height - _ROWS_FOR_PROGRESS, 1)
        options = options.update_width(min(options.max_width, MAX_WIDTH)).reset_height()
        for render in (render_in_full, _render_in_brief, _render_as_lines):
            lines = console.render_lines(render(self.results), options, pad=False)
            if len(lines) <= room:
                return lines
        rest = Text("… the rest follow in the report", "dim", no_wrap=True)
        return [*lines[: room - 1], *console.render_lines(rest, options, pad=False)]


def render_in_full(results: EarlyResults) -> RenderableType:
    parts: list[RenderableType] = [""]
    for finding in results.findings:
        parts += [render_finding(finding, awaits_patch=finding.id in results.awaiting_patch), ""]
    return Group(*parts, render_lines(results.listed, results.awaiting_patch))


def _render_in_brief(results: EarlyResults) -> RenderableType:
    awaited = results.awaiting_patch
    parts = (render_briefly(each, awaits_patch=each.id in awaited) for each in results.findings)
    return Group("", *parts, render_lines(results.listed, awaited))


def _render_as_lines(results: EarlyResults) -> RenderableType:
    return Group("", render_lines((*results.findings, *results.listed), results.awaiting_patch))
