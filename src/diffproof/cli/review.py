"""`diffproof review`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from diffproof.cli import options
from diffproof.cli.options import ReviewFormat
from diffproof.domain.errors import DiffproofError

if TYPE_CHECKING:
    from diffproof.domain.review import Estimate
    from diffproof.domain.settings import Settings
    from diffproof.git.snapshot import Target


def review(
    revisions: Annotated[
        str | None,
        typer.Argument(metavar="[BASE..HEAD]", help="Commits, compared from their merge base."),
    ] = None,
    staged: Annotated[bool, typer.Option("--staged", help="Review what is staged.")] = False,
    diff: Annotated[
        str | None,
        typer.Option("--diff", metavar="FILE|-", help="Review a diff, applied already or not."),
    ] = None,
    folder: options.Folder = Path(),
    policy: options.PolicyFile = None,
    tier: options.TierOption = None,
    link: options.Links = None,
    import_sarif: Annotated[
        list[Path] | None,
        typer.Option("--import-sarif", metavar="FILE", help="Add another tool's results."),
    ] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    no_model: Annotated[
        bool, typer.Option("--no-model", help="Run the checks alone.", rich_help_panel="Model")
    ] = False,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    fresh: Annotated[
        bool,
        typer.Option(
            "--fresh", help="Ask again what the journal could answer.", rich_help_panel="Model"
        ),
    ] = False,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run", help="Show the plan and its cost; send nothing.", rich_help_panel="Model"
        ),
    ] = False,
    form: options.AsReview = ReviewFormat.TEXT,
    output: options.Output = None,
    everything: options.Everything = False,
) -> None:
    """Review a change: by default, the working tree against the default branch.

    Exit codes: 0 approve or comment, 1 request changes, 2 a wrong call, 3 incomplete.
    """
    from diffproof.cli.output import check_writable, write_json, write_review, write_text
    from diffproof.service.request import Request

    check_writable(output)
    request = Request(
        folder=folder,
        target=_target(revisions, staged, diff),
        policy_file=policy,
        tier=tier,
        sarif_files=tuple(import_sarif or ()),
        no_model=no_model,
        fresh=fresh,
        flags=options.given(
            model=model,
            base_url=base_url,
            max_tokens=max_tokens,
            max_cost=max_cost,
            linked=options.absolute(link),
        ),
    )
    if dry_run:
        from diffproof.report.tables import render_estimate
        from diffproof.service import estimate

        if form not in (ReviewFormat.TEXT, ReviewFormat.JSON):
            raise DiffproofError("--dry-run writes text or json.")
        planned = estimate.dry_run(request)
        if form is ReviewFormat.JSON:
            write_json(planned.model_dump(mode="json"), output)
        else:
            write_text(render_estimate(planned), output)
        return

    from diffproof.cli.progress import show_progress
    from diffproof.service.session import start_review

    interactive = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
    with show_progress() as progress:
        result = start_review(request, progress, _ask_consent if interactive else None)
    write_review(result, form, output, everything=everything)
    raise typer.Exit(result.exit_code)


def _target(revisions: str | None, staged: bool, diff: str | None) -> "Target":
    from diffproof.git.diff_file import DiffFile
    from diffproof.git.snapshot import Target

    if (revisions is not None) + staged + (diff is not None) > 1:
        raise DiffproofError("Give only one of BASE..HEAD, --staged and --diff.")
    if diff is None:
        return Target(revisions, staged)
    if diff == "-":
        return Target(diff=DiffFile.read("the diff on standard input", sys.stdin.buffer))
    try:
        with Path(diff).open("rb") as stream:
            return Target(diff=DiffFile.read(diff, stream))
    except OSError as error:
        raise DiffproofError(f"Cannot read the diff {diff}: {error.strerror}.") from None


def _ask_consent(estimate: "Estimate", settings: "Settings") -> bool:
    from diffproof.report.safety import one_line
    from diffproof.report.tables import estimated_cost

    models = ", ".join(estimate.models)
    lines = [
        f"{settings.picked_by} is set, so this change would be sent to {models}.",
        f"Untracked files in it: {', '.join(estimate.untracked) or 'none'}.",
        f"Estimate: {estimated_cost(estimate)}.",
    ]
    typer.echo("\n" + "\n".join(map(one_line, lines)), err=True)
    return typer.confirm("Send it, and not ask again?", err=True)
