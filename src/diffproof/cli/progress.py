"""The stages of a running review, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rich.console import Console
from rich.status import Status
from rich.text import Text

from diffproof.domain import events
from diffproof.report.phrases import duration


@dataclass
class Progress:
    """A line for each finished stage and, on a terminal, a spinner for the one at work."""

    console: Console = field(default_factory=lambda: Console(stderr=True, highlight=False))
    session_id: str | None = None
    _spinner: Status | None = None
    _count: str = ""

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.SessionStarted():
                self.session_id = event.session_id
            case events.StageStarted():
                self._count = ""
                self._spin(event.stage)
            case events.StageProgressed():
                self._count = f"{event.done} of {event.total} done"
                self._spin(f"{event.stage:<12} {self._count}")
            case events.StageFinished():
                self.stop()
                line = f"{event.stage:<12} {event.detail or self._count:<24}"
                self.console.print(Text(f"· {line} {duration(event.milliseconds)}", "dim"))

    def stop(self) -> None:
        if self._spinner:
            self._spinner.stop()
            self._spinner = None

    def _spin(self, text: str) -> None:
        if self._spinner:
            self._spinner.update(text)
        elif self.console.is_terminal:
            self._spinner = self.console.status(text)
            self._spinner.start()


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
