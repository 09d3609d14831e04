"""`diffproof findings` and `diffproof learnings`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from diffproof.cli import options
from diffproof.cli.options import Format
from diffproof.cli.output import open_user_store, write_json, write_text
from diffproof.domain.vocabulary import Scope

if TYPE_CHECKING:
    from diffproof.app.learning import FeedbackRecorder
    from diffproof.domain.record import Record

findings_app = typer.Typer(help="List, dismiss and reopen findings.", no_args_is_help=True)
learnings_app = typer.Typer(help="See and change what reviews have learned.", no_args_is_help=True)

FindingId = Annotated[str, typer.Argument(metavar="FINDING_ID", help="The id, or a prefix of it.")]
ScopeOption = Annotated[Scope, typer.Option(case_sensitive=False, help="Where it applies.")]


@findings_app.command("list")
def list_findings(
    closed_too: Annotated[bool, typer.Option("--all", help="Include closed findings.")] = False,
    folder: options.Folder = Path(),
    limit: options.Limit = 50,
    form: options.AsRecords = Format.TEXT,
) -> None:
    """List this repository's open findings, newest first. Outside a repository, list all."""
    from diffproof.app.learning import get_local_repository_key
    from diffproof.domain.finding import FindingFilter
    from diffproof.report.tables import render_findings

    with open_user_store() as store:
        wanted = FindingFilter(
            repository=get_local_repository_key(folder), state=None if closed_too else "open"
        )
        items = store.findings.recent(wanted, limit)
    if form is Format.JSON:
        write_json([item.flat() for item in items])
    else:
        write_text(render_findings(items))


@findings_app.command()
def dismiss(
    finding_id: FindingId,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="A reason for later reviews.")] = "",
    scope: ScopeOption = Scope.REPOSITORY,
    folder: options.Folder = Path(),
    form: options.AsRecords = Format.TEXT,
) -> None:
    """Keep a finding out of later reviews, even when it is reworded or its code moves."""
    with _open_recorder(folder) as (recorder, repository):
        finding = recorder.store.findings.find(finding_id, repository)
        done, _ = recorder.dismiss(finding, reason, scope)
    _write_result(done, f"Dismissed, from the next review on (learning {done.id}).", form)


@findings_app.command()
def reopen(
    finding_id: FindingId, folder: options.Folder = Path(), form: options.AsRecords = Format.TEXT
) -> None:
    """Undo the dismissal of a finding."""
    with _open_recorder(folder) as (recorder, repository):
        done, *_ = recorder.reopen(recorder.store.findings.find(finding_id, repository))
    _write_result(done, "Reopened, from the next review on.", form)


@learnings_app.command("list")
def list_learnings(folder: options.Folder = Path(), form: options.AsRecords = Format.TEXT) -> None:
    """List the learnings that apply to this repository. Outside a repository, list all."""
    from diffproof.app.learning import get_local_repository_key
    from diffproof.report.tables import render_learnings

    repository = get_local_repository_key(folder)
    with open_user_store() as store:
        items = [
            each for each in store.learnings.recent() if not repository or each.bears_on(repository)
        ]
    if form is Format.JSON:
        write_json([item.model_dump(mode="json") for item in items])
    else:
        write_text(render_learnings(items))


@learnings_app.command()
def add(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A rule, in plain words.")],
    scope: ScopeOption = Scope.REPOSITORY,
    folder: options.Folder = Path(),
    form: options.AsRecords = Format.TEXT,
) -> None:
    """Add a rule for later reviews."""
    with _open_recorder(folder) as (recorder, repository):
        done = recorder.add_rule(text, scope, repository)
    _write_result(done, f"Remembered, as {done.id}.", form)


@learnings_app.command()
def forget(
    learning_id: Annotated[str, typer.Argument(metavar="LEARNING_ID")],
    form: options.AsRecords = Format.TEXT,
) -> None:
    """Remove a learning: a rule, a dismissal, or a thumbs up or down."""
    with _open_recorder(Path()) as (recorder, _):
        _write_result(recorder.forget(learning_id)[0], "Forgotten.", form)


@contextmanager
def _open_recorder(folder: Path) -> Iterator[tuple["FeedbackRecorder", str | None]]:
    """Yield a recorder of feedback, and the key of the repository in this folder, if any."""
    from diffproof.app.approvals import get_user_name
    from diffproof.app.context import open_context
    from diffproof.app.learning import FeedbackRecorder, get_local_repository_key

    with open_context() as app_context:
        recorder = FeedbackRecorder(app_context.store, get_user_name(folder))
        yield recorder, get_local_repository_key(folder)


def _write_result(record: "Record", line: str, form: Format) -> None:

    if form is Format.JSON:
        write_json(record.model_dump(mode="json"))
    else:
        typer.echo(line)
