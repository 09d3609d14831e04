"""Showing the stages of a running review on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from diffproof.domain import events
from diffproof.report.phrases import format_duration
from diffproof.report.safety import collapse_to_one_line, disarm_ci_commands

if TYPE_CHECKING:
    from rich import progress as bars


@dataclass
class Progress:
    """Prints a line for each finished stage and, on a terminal, a bar for each running one."""

    console: Console = field(default_factory=lambda: Console(stderr=True, highlight=False))
    session_id: str | None = None
    _tasks: dict[str, "bars.TaskID"] = field(default_factory=dict)
    _counts: dict[str, str] = field(default_factory=dict)

    @cached_property
    def _bars(self) -> "bars.Progress":
        from rich import progress as bars  # It is slow to import, and only a terminal needs it.

        columns = (
            bars.SpinnerColumn(),
            "{task.description:<20}",
            bars.BarColumn(24),
            "{task.fields[count]}",
        )
        return bars.Progress(*columns, console=self.console, transient=True)

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.SessionStarted():
                self.session_id = event.session_id
            case events.StageStarted(stage=stage) if self.console.is_terminal:
                self._tasks[stage] = self._bars.add_task(stage, total=None, count="")
                self._bars.start()
            case events.StageProgressed(stage=stage, done=done, total=total):
                count = self._counts[stage] = f"{done} of {total} done"
                if stage in self._tasks:
                    self._bars.update(self._tasks[stage], completed=done, total=total, count=count)
            case events.StageFinished(stage=stage):
                if stage in self._tasks:
                    self._bars.remove_task(self._tasks.pop(stage))
                if not self._tasks:
                    self.stop()
                detail = collapse_to_one_line(event.detail) or self._counts.get(stage, "")
                line = f"{stage:<20} {detail:<24}"
                self.console.print(
                    Text(
                        disarm_ci_commands(f"· {line} {format_duration(event.milliseconds)}"), "dim"
                    )
                )

    def stop(self) -> None:
        if self.console.is_terminal and self._bars.live.is_started:
            self._bars.stop()


@contextmanager
def show_progress() -> Iterator[Progress]:
    progress = Progress()
    try:
        yield progress
    except KeyboardInterrupt:
        progress.stop()
        if progress.session_id:
            resume = f"diffproof sessions resume {progress.session_id}"
            progress.console.print(f"Interrupted; `{resume}` carries on from here.", soft_wrap=True)
        raise
    finally:
        progress.stop()
    progress.console.print()
