"""`diffproof fix`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from diffproof.cli import options
from diffproof.cli.options import Format
from diffproof.cli.output import check_writable, say, write_exactly, write_json
from diffproof.cli.review_command import is_interactive
from diffproof.domain.errors import DiffproofError

if TYPE_CHECKING:
    from diffproof.domain.review import Repair
    from diffproof.domain.settings import Settings


def fix(
    session_id: Annotated[
        str | None, typer.Argument(metavar="[SESSION_ID]", help="A review whose patches you want.")
    ] = None,
    issue: Annotated[
        str | None,
        typer.Option(
            "--issue",
            metavar="TEXT|URL",
            help="A bug report, an issue's URL, or - for standard input.",
        ),
    ] = None,
    apply: Annotated[
        bool, typer.Option("--apply", help="Apply the patches and their tests to the working tree.")
    ] = False,
    publish: options.Publish = False,
    folder: Annotated[
        Path | None, typer.Option("-C", metavar="DIR", help="The repository, or a folder in it.")
    ] = None,
    policy: options.PolicyFile = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    fresh: options.Fresh = False,
    form: options.AsRecords = Format.TEXT,
    output: options.Output = None,
) -> None:
    """Print tested patches with their tests, as one diff.

    Exit codes: 0 there is a tested patch, 1 there is none, 2 usage error, or the files have
    changed since the review.
    """
    from diffproof.app.context import open_context
    from diffproof.app.fix import MAX_REPORT_LENGTH, load_session_repair, repair_from_report
    from diffproof.app.inputs import Request
    from diffproof.app.pull_requests.fixes import repair_from_issue
    from diffproof.cli.progress import show_progress
    from diffproof.domain.text import count, decode
    from diffproof.git.patch import write_patch
    from diffproof.git.repository import Repository
    from diffproof.git.snapshot import Target

    if (session_id is None) == (issue is None):
        raise DiffproofError("Give either a SESSION_ID or --issue TEXT.")
    url = issue if issue and options.is_an_address(issue) else None
    if publish and not url:
        raise DiffproofError("--publish needs --issue with an issue's address.")
    check_writable(output)
    root, draft = folder or Path(), None
    if issue is None:
        repair, root = load_session_repair(session_id or "")
    else:
        text = decode(sys.stdin.buffer.read(8 * MAX_REPORT_LENGTH)) if issue == "-" else issue
        flags = options.build_flags(model, base_url, max_tokens, max_cost)
        request = Request(root, Target(unchanged=True), policy, fresh=fresh, flags=flags)
        consent = _ask_consent if is_interactive() else None
        with show_progress() as progress, open_context(flags, progress) as app_context:
            if url:
                repair, draft = repair_from_issue(
                    app_context, url, request, consent, publish=publish
                )
            else:
                repair = repair_from_report(app_context, text, request, consent)
    _write_repair(repair, form, output)
    if not repair.patch:
        say("There is no tested patch.")
        raise typer.Exit(1)
    if draft:
        say(f"Opened {draft}")
    if apply:
        write_patch(Repository.find(folder or root), repair.patch, repair.made_for)
        say(f"Wrote {count(len(repair.made_for), 'file')} in {(folder or root).resolve()}.")


def _write_repair(repair: "Repair", form: Format, output: Path | None) -> None:
    from diffproof.report.phrases import describe_usage
    from diffproof.report.repair import escape_patch, render_repair

    if form is Format.JSON:
        write_json(repair.model_dump(mode="json"), output)
    elif repair.patch:
        text = render_repair(repair)
        write_exactly(text if output else escape_patch(text), output)
        if not output and escape_patch(text) != text:
            say("Control characters are spelled out above; --output FILE gives the exact patch.")
    for line in repair.left_out:
        say(f"Not fixed: {line}")
    if repair.usage:
        say(" · ".join(describe_usage(repair.usage)))


def _ask_consent(settings: "Settings") -> bool:

    say(
        f"This sends the report, and the code that it concerns, untracked files included, to "
        f"{settings.model}, picked because {settings.picked_by} is set."
    )
    return typer.confirm("Send it, and not ask again?", err=True)
