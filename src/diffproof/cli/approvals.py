"""`diffproof approvals`."""

from typing import Annotated, Literal

import typer

from diffproof.cli import options
from diffproof.cli.options import Format

app = typer.Typer(help="Decide the changes that wait for a person.", no_args_is_help=True)

ApprovalId = Annotated[
    str, typer.Argument(metavar="APPROVAL_ID", help="Its id, or the start of it.")
]
Why = Annotated[str | None, typer.Option("--reason", metavar="TEXT", help="Why, for the record.")]


@app.command("list")
def list_approvals(
    decided_too: Annotated[bool, typer.Option("--all", help="The decided ones too.")] = False,
    limit: options.Limit = 20,
    form: options.AsRecords = Format.TEXT,
) -> None:
    """List what waits for a person, newest first."""
    from diffproof.app.settings import load_settings
    from diffproof.app.storage import open_store
    from diffproof.cli.output import write_json, write_text
    from diffproof.report.approvals import render_approvals

    with open_store(load_settings()) as store:
        items = store.approvals.recent(None if decided_too else "pending", limit)
    if form is Format.JSON:
        write_json([item.model_dump(mode="json") for item in items])
    else:
        write_text(render_approvals(items))


@app.command()
def show(approval_id: ApprovalId, form: options.AsReview = "text") -> None:
    """Show the review that needs a person's approval. With --format json, show the approval."""
    from diffproof.app.settings import load_settings
    from diffproof.app.storage import open_store
    from diffproof.cli.output import write_json, write_review

    with open_store(load_settings()) as store:
        item = store.approvals.find(approval_id)
        review = store.review(item.session_id)
    if form == "json" or review is None:
        write_json(item.model_dump(mode="json"))
    else:
        write_review(review, form, None, everything=False)


@app.command()
def approve(
    approval_id: ApprovalId, reason: Why = None, form: options.AsRecords = Format.TEXT
) -> None:
    """Let the change through, as far as deploying it goes. Its findings still count."""
    _decide(approval_id, "approved", reason, form)


@app.command()
def reject(
    approval_id: ApprovalId, reason: Why = None, form: options.AsRecords = Format.TEXT
) -> None:
    """Turn the change down. Its verdict becomes request-changes."""
    _decide(approval_id, "rejected", reason, form)


def _decide(
    prefix: str, status: Literal["approved", "rejected"], note: str | None, form: Format
) -> None:
    from diffproof.app.approvals import decide
    from diffproof.cli.output import write_json, write_text
    from diffproof.report.layout import plain
    from diffproof.report.phrases import decision

    item, review = decide(prefix, status, note)
    if form is Format.JSON:
        write_json(item.model_dump(mode="json") | {"verdict": review and review.verdict})
    else:
        outcome = f" Session {review.id} is now: {review.verdict}." if review else ""
        write_text([plain(decision(item) + outcome)])
