"""Showing the stages and the findings of a running review on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.text import Text

from diffproof.domain import events
from diffproof.domain.early_results import EarlyResults
from diffproof.domain.review import NotPublished
from diffproof.report.phrases import describe_status, format_duration
from diffproof.report.safety import collapse_to_one_line, disarm_ci_commands

if TYPE_CHECKING:
    from rich import progress as bars
    from rich.live import Live


@dataclass
class Progress:
    """Prints a line for each finished stage.

    A terminal also gets a bar for each running stage, and the findings once they are judged. Both
    are erased at the end, so that the report is the only place where a finding stands.
    """

    console: Console = field(default_factory=lambda: Console(stderr=True, highlight=False))
    session_id: str | None = None
    _tasks: dict[str, "bars.TaskID"] = field(default_factory=dict)
    _counts: dict[str, str] = field(default_factory=dict)
    _results: EarlyResults | None = None
    _findings: list[RenderableType] = field(default_factory=list)
    _logged: set[str] = field(default_factory=set)

    @cached_property
    def _bars(self) -> "bars.Progress":
        from rich import progress as bars  # It is slow to import, and only a terminal needs it.

        columns = (
            bars.SpinnerColumn(),
            "{task.description:<20}",
            bars.BarColumn(24),
            "{task.fields[count]}",
        )
        return bars.Progress(*columns, console=self.console)

    @cached_property
    def _live(self) -> "Live":
        from rich.live import Live

        return Live(
            get_renderable=lambda: Group(self._bars, *self._findings),
            console=self.console,
            refresh_per_second=10,
            transient=True,
        )

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.SessionStarted():
                self.session_id = event.session_id
            case events.StageStarted(stage=stage) if self.console.is_terminal:
                self._tasks[stage] = self._bars.add_task(stage, total=None, count="")
                self._live.start(refresh=True)
            case events.StageProgressed(stage=stage, done=done, total=total):
                count = self._counts[stage] = f"{done} of {total} done"
                if stage in self._tasks:
                    self._bars.update(self._tasks[stage], completed=done, total=total, count=count)
            case events.StageFinished(stage=stage):
                if stage in self._tasks:
                    self._bars.remove_task(self._tasks.pop(stage))
                if not (self._tasks or self._findings):
                    self.stop()
                detail = collapse_to_one_line(event.detail) or self._counts.get(stage, "")
                self._print_line(f"{stage:<20} {detail:<24} {format_duration(event.milliseconds)}")
            case events.FindingsUpdated(results=results) if self.console.is_terminal:
                self._show_findings(results)
            case events.FindingsUpdated(results=results):
                self._log_findings(results)

    def stop(self) -> None:
        self._findings = []
        if self.console.is_terminal:
            self._live.stop()

    def keep_findings(self) -> None:
        """Print the findings for good, because no report will follow."""
        from diffproof.report.terminal_early import render_in_full

        self.stop()
        if self._results:
            self.console.print(render_in_full(self._results.copy_with(awaiting_patch=())))

    def _show_findings(self, results: EarlyResults) -> None:
        from diffproof.report.terminal_early import FittedFindings

        if results.findings or results.listed:
            self._results, self._findings = results, [FittedFindings(results)]
            self._live.start()
            self._live.refresh()

    def _log_findings(self, results: EarlyResults) -> None:
        """A log cannot be erased, so it gets one line for each finding, and only before a wait."""
        if not (results.awaiting_patch or self._logged):
            return
        for finding in (*results.findings, *results.listed):
            status = describe_status(finding, awaits_patch=finding.id in results.awaiting_patch)
            line = f"{finding.severity}: {finding.title} · {finding.location} · {status}"
            if line not in self._logged:
                self._logged.add(line)
                self._print_line(collapse_to_one_line(line))

    def _print_line(self, line: str) -> None:
        self.console.print(Text(disarm_ci_commands(f"· {line}"), "dim"), soft_wrap=True)


@contextmanager
def show_progress() -> Iterator[Progress]:
    progress = Progress()
    try:
        yield progress
    except NotPublished:  # The report is printed all the same.
        raise
    except BaseException as error:
        progress.keep_findings()
        if isinstance(error, KeyboardInterrupt) and progress.session_id:
            resume = f"diffproof sessions resume {progress.session_id}"
            progress.console.print(f"Interrupted; `{resume}` carries on from here.", soft_wrap=True)
        raise
    finally:
        progress.stop()
    progress.console.print()
