"""`diffproof test`."""

from pathlib import Path
from typing import Annotated

import typer

from diffproof.cli import options
from diffproof.cli.options import Format
from diffproof.cli.output import write_exactly, write_json, write_text


def test(
    revisions: Annotated[
        str | None,
        typer.Argument(
            metavar="[BASE..HEAD]",
            help="By default, the working tree against the default branch, even if they are equal.",
        ),
    ] = None,
    folder: options.Folder = Path(),
    policy: options.PolicyFile = None,
    every_run: Annotated[
        bool, typer.Option("--all", help="Also show the logs of reruns, and of runs on the base.")
    ] = False,
    form: options.AsRecords = Format.TEXT,
) -> None:
    """Run the project's checks in the sandbox as a review would, and show their logs.

    Exit codes: 0 passed, 1 a check fails, 2 usage error, 3 tests could not run or none were found.
    """
    from diffproof.app.check_runs import run_checks
    from diffproof.app.context import open_context
    from diffproof.app.inputs import Request
    from diffproof.cli.progress import show_progress
    from diffproof.git.snapshot import Target
    from diffproof.report.checks import format_log, render_check_report

    request = Request(folder, Target(revisions), policy)
    with show_progress() as progress, open_context(listen=progress) as app_context:
        report = run_checks(app_context, request, every_run=every_run)
    if form is Format.JSON:
        write_json(report.model_dump(mode="json"))
    else:
        for log in report.logs:
            write_exactly(format_log(log))
        write_text(render_check_report(report))
    raise typer.Exit(report.exit_code)
