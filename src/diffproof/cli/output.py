"""Writing results to standard output or a file, and notes to standard error."""

import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from diffproof.domain.errors import DiffproofError
from diffproof.report.formats import Report, load_format
from diffproof.report.json_output import dump_json
from diffproof.report.safety import collapse_to_one_line, disarm_ci_commands

if TYPE_CHECKING:
    from rich.console import RenderableType

    from diffproof.domain.review import Review
    from diffproof.store.store import Store

# Exit codes. A finished review has its own, in `Review.exit_code`.
USAGE_ERROR = 2
INCOMPLETE = 3
INTERRUPTED = 130


def check_writable(file: Path | None) -> None:
    """Fail early if the output cannot be written, before a review is paid for."""
    with suppress(OSError):
        if not file or (
            file.parent.is_dir()
            and not file.is_dir()
            and os.access(file if file.exists() else file.parent, os.W_OK)
        ):
            return
    raise DiffproofError(f"Cannot write to {file}; name a file in a folder that exists.")


def write_review(
    review: "Review",
    form: str,
    file: Path | None = None,
    *,
    everything: bool = False,
    audit: bool = False,
) -> None:
    review = review.showing_all() if everything else review
    report = Report(review, open_user_store, everything, with_audit=audit, to_stdout=not file)
    write_exactly(load_format(form).render(report), file)


def open_user_store() -> AbstractContextManager["Store"]:
    from diffproof.app.context import open_store
    from diffproof.app.settings import load_settings

    return open_store(load_settings())


def write_json(data: object, file: Path | None = None) -> None:
    write_exactly(dump_json(data), file)


def write_text(parts: Iterable["RenderableType"], file: Path | None = None) -> None:
    from diffproof.report.layout import render_to_text

    write_exactly(render_to_text(parts, to_stdout=not file), file)


def say(line: str) -> None:
    """Print one escaped line on standard error."""
    print(disarm_ci_commands(collapse_to_one_line(line)), file=sys.stderr)


def write_exactly(text: str, file: Path | None = None) -> None:
    if file:
        try:
            file.write_bytes(text.encode())
        except OSError as error:
            raise DiffproofError(f"Cannot write to {file}: {error.strerror}.") from None
        return
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe. The exit code must still be the verdict's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
