"""`diffproof graph`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from diffproof.cli import options
from diffproof.cli.options import Format
from diffproof.cli.output import write_json, write_text
from diffproof.domain.vocabulary import Question
from diffproof.report.safety import collapse_to_one_line

if TYPE_CHECKING:
    from diffproof.codegraph.rebuild import CacheStatus

app = typer.Typer(help="Ask the code graph about the working tree.", no_args_is_help=True)


@app.command()
def status(folder: options.Folder = Path(), form: options.AsRecords = Format.TEXT) -> None:
    """Show how many files of each language there are, and how many are cached."""
    from diffproof.app.codegraph import open_tree
    from diffproof.codegraph import rebuild

    with open_tree(folder) as (tree, parse_cache):
        _write_status(rebuild.status(tree, parse_cache), form)


@app.command("rebuild")
def rebuild_graph(
    folder: options.Folder = Path(),
    fresh: Annotated[bool, typer.Option("--fresh", help="Empty the cache first.")] = False,
    form: options.AsRecords = Format.TEXT,
) -> None:
    """Parse every file that is not cached yet. Reviews do not need this; it speeds up queries."""
    from diffproof.app.codegraph import open_tree
    from diffproof.codegraph.rebuild import rebuild

    with open_tree(folder) as (tree, parse_cache), _show_progress() as advance:
        if fresh:
            parse_cache.clear()
        result = rebuild(tree, parse_cache, advance)
    _write_status(result, form)


@app.command()
def query(
    kind: Annotated[
        Question, typer.Argument(metavar="KIND", case_sensitive=False, help=", ".join(Question))
    ],
    symbol: Annotated[
        str,
        typer.Argument(
            metavar="SYMBOL", help="name, Class.name, PATH:name, or a file for importers."
        ),
    ],
    folder: options.Folder = Path(),
    link: options.Links = None,
    form: options.AsRecords = Format.TEXT,
) -> None:
    """Find a symbol's definition, references, callers, callees or tests, or a file's importers."""
    from diffproof.app.graph_query import query_graph
    from diffproof.app.settings import load_settings
    from diffproof.report.tables import render_hits

    settings = load_settings(options.build_flags(links=link))

    def warn(note: str) -> None:
        typer.echo(collapse_to_one_line(note), err=True)

    answers = query_graph(folder, kind, symbol, settings, warn)
    if form is Format.JSON:
        write_json([{"about": heading} | hit for heading, hits in answers.items() for hit in hits])
    else:
        write_text(render_hits(symbol, answers))


def _write_status(result: "CacheStatus", form: Format) -> None:
    """Print plain text, because loading the table library takes longer than a cached rebuild."""
    import json
    from dataclasses import asdict

    if form is Format.JSON:
        typer.echo(json.dumps(asdict(result), indent=2))
        return
    for language, files in result.files.items():
        typer.echo(f"{language:<11} {files:>7,} files, {result.cached.get(language, 0):,} cached")
    typer.echo(f"{'Other':<11} {result.other_files:>7,} files, left to text search")
    if result.absent_files:
        typer.echo(f"{'Absent':<11} {result.absent_files:>7,} files, not in this partial clone")
    if result.parsed_now:
        typer.echo(f"Parsed {result.parsed_now:,} just now.")


@contextmanager
def _show_progress() -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes the work done and the total. Nothing is drawn until then."""
    with ExitStack() as stack:

        @cache
        def start() -> Callable[..., None]:
            from rich.console import Console
            from rich.progress import MofNCompleteColumn, Progress

            console = Console(stderr=True)
            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            bar = stack.enter_context(Progress(*columns, console=console))
            task = bar.add_task("Parsing")
            return lambda done, total: bar.update(task, completed=done, total=total)

        yield lambda done, total: start()(done, total)
