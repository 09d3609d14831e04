"""The formats in which a review can be written: the values of `--format`.

To add one, write a module with the members of `OutputFormat`, and add a line to `FORMATS`. Every
command that prints a review then accepts it, and the server serves it as a download.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from diffproof.domain.review import Review
    from diffproof.store.store import Store

# Modules are named here and imported on use, so that `--help` loads none of their libraries.
FORMATS = {
    "text": "diffproof.report.terminal",
    "json": "diffproof.report.json_output",
    "markdown": "diffproof.report.markdown",
    "sarif": "diffproof.report.sarif",
    "html": "diffproof.report.html.document",
}


@dataclass(frozen=True)
class Report:
    """A review to write, and the options that a format may use or ignore."""

    review: "Review"
    open_store: Callable[[], AbstractContextManager["Store"]]
    """Opens the store, for a format that also shows the session's diff or events."""
    everything: bool = False
    """Whether `--all` was given. If so, `review` already shows the withheld findings."""
    with_audit: bool = False
    """Whether to list each model run too, as `sessions show` does."""
    to_stdout: bool = False
    """Whether the text goes to standard output, which may be a terminal that shows colours."""


class OutputFormat(Protocol):
    """The members of a format's module."""

    DOWNLOAD_NAME: str | None
    """The file name under which the server serves this format, or None if it does not."""

    def render(self, report: Report) -> str:
        """Return the whole output, which is written unchanged.

        A review holds untrusted text, so escape it. See `diffproof.report.safety`.
        """


def load_format(name: str) -> OutputFormat:
    return cast(OutputFormat, import_module(FORMATS[name]))


def find_download_format(file_name: str) -> OutputFormat | None:
    formats = map(load_format, FORMATS)
    return next((each for each in formats if file_name == each.DOWNLOAD_NAME), None)
