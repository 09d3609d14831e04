"""Writing results to standard output or a file."""

import io
import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rich.console import Console, RenderableType

from diffproof.cli.options import ReviewFormat
from diffproof.domain.errors import DiffproofError
from diffproof.domain.review import Review
from diffproof.report.layout import to_text
from diffproof.report.markdown import render_markdown
from diffproof.report.safety import collapse_to_one_line, disarm_ci_commands
from diffproof.report.sarif import to_sarif
from diffproof.report.tables import render_audit
from diffproof.report.terminal import render_review


def check_writable(file: Path | None) -> None:
    """Found out before a review is paid for, not after."""
    with suppress(OSError):
        if not file or (
            file.parent.is_dir()
            and not file.is_dir()
            and os.access(file if file.exists() else file.parent, os.W_OK)
        ):
            return
    raise DiffproofError(f"Cannot write to {file}; name a file in a folder that exists.")


def write_review(
    review: Review, form: ReviewFormat, file: Path | None, *, everything: bool, audit: bool = False
) -> None:
    review = review.showing_all() if everything else review
    if form is ReviewFormat.JSON:
        write_json(review.model_dump(mode="json"), file)
    elif form is ReviewFormat.SARIF:
        write_json(to_sarif(review), file)
    elif form is ReviewFormat.MARKDOWN:
        write_exactly(render_markdown(review), file)
    elif form is ReviewFormat.HTML:
        write_exactly(_as_html(review), file)
    else:
        ledger = render_audit(review) if audit else ()
        write_text([*render_review(review, everything=everything), *ledger], file)


def _as_html(review: Review) -> str:
    from diffproof.app.session_view import render_report
    from diffproof.app.settings import load_settings
    from diffproof.app.storage import open_store

    with open_store(load_settings()) as store:
        return render_report(store, review)


def write_json(data: object, file: Path | None = None) -> None:
    # Escaped, `##[` is the same JSON, but no longer a command to a CI runner that reads the log.
    write_exactly(json.dumps(data, indent=2).replace("##", "#\\u0023") + "\n", file)


def write_text(parts: Iterable[RenderableType], file: Path | None = None) -> None:
    console = Console(
        file=io.StringIO() if file else sys.stdout,
        force_terminal=False if file else None,
        markup=False,
        emoji=False,
        highlight=False,
    )
    write_exactly(to_text(parts, console), file)


def say(line: str) -> None:
    """On standard error."""
    print(disarm_ci_commands(collapse_to_one_line(line)), file=sys.stderr)


def write_exactly(text: str, file: Path | None) -> None:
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
        # The reader has seen enough. The exit code must still be the verdict's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
