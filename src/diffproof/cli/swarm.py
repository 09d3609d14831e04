"""`diffproof swarm`, and `diffproof mcp`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from diffproof.cli import options
from diffproof.cli.options import Format
from diffproof.cli.output import write_json, write_text
from diffproof.domain.errors import DiffproofError, missing_extra
from diffproof.domain.vocabulary import Word
from diffproof.report.safety import collapse_to_one_line, disarm_ci_commands

if TYPE_CHECKING:
    from diffproof.topology.workspace import Workspace

app = typer.Typer(help="Show, validate and create your own swarm of agents.", no_args_is_help=True)


class DrawingFormat(Word):
    TEXT = "text"
    MERMAID = "mermaid"
    JSON = "json"


@app.command()
def show(
    topology: options.Topology = None,
    workspace: options.WorkspaceFolder = None,
    folder: options.Folder = Path(),
    form: Annotated[
        DrawingFormat, typer.Option("--format", case_sensitive=False, help="How to draw it.")
    ] = DrawingFormat.TEXT,
) -> None:
    """Draw a topology, with each agent's skills and scopes."""
    from diffproof.app.inputs import Request, load_policy_in_force
    from diffproof.topology.agent_tree import resolve
    from diffproof.topology.draw import as_mermaid, as_record, as_tree

    name = topology or "code-review"
    if not topology:
        with suppress(DiffproofError):  # This command also works outside a repository.
            name = load_policy_in_force(Request(folder))[1].topology
    root = resolve(_load_workspace(folder, workspace), name)
    if form is DrawingFormat.JSON:
        write_json({"topology": name, "root": as_record(root)})
    elif form is DrawingFormat.MERMAID:
        typer.echo(as_mermaid(root))
    else:
        write_text([as_tree(root)])


@app.command()
def validate(
    named: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The same as --workspace.")
    ] = None,
    workspace: options.WorkspaceFolder = None,
    folder: options.Folder = Path(),
    form: options.AsRecords = Format.TEXT,
) -> None:
    """Check a workspace: by default, the working tree's .diffproof folder."""
    from diffproof.topology.validate import validate as check

    loaded = _load_workspace(folder, named or workspace)
    warnings = check(loaded)
    if form is Format.JSON:
        write_json(
            {"topologies": list(loaded.topologies), "warnings": warnings, "ignored": loaded.ignored}
        )
    else:
        lines = [*loaded.ignored, *warnings, f"Valid. Topologies: {', '.join(loaded.topologies)}."]
        typer.echo(disarm_ci_commands("\n".join(map(collapse_to_one_line, lines))))


@app.command()
def init(
    named: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="By default, .diffproof.")
    ] = None,
    folder: options.Folder = Path(),
) -> None:
    """Create a starter workspace, with one specialist and one topology."""
    from diffproof.app.workspace import write_starter

    for path in write_starter(named or _find_workspace_folder(folder)):
        typer.echo(path)
    typer.echo(
        "Check it with `diffproof swarm validate`. In .diffproof, it takes effect once merged."
    )


def mcp(
    folder: options.Folder = Path(),
    workspace: options.WorkspaceFolder = None,
    topology: options.Topology = None,
) -> None:
    """Run an MCP server on standard input, giving a coding agent reviews, policy and the graph."""
    try:
        from diffproof.mcp.server import build_server
    except ImportError:
        raise missing_extra("This", "mcp") from None
    build_server(folder.absolute(), workspace, topology).run()


def _load_workspace(folder: Path, workspace: Path | None) -> "Workspace":
    """Read the workspace from the working tree and not the base, because the user is editing it."""
    from diffproof.app.workspace import collect_from_folder
    from diffproof.domain.session import Origin
    from diffproof.topology.workspace import load_workspace

    own = _find_workspace_folder(folder)
    is_another = own.is_dir() and not (workspace and workspace.resolve() == own.resolve())
    files = [
        *(collect_from_folder(own, Origin.REPOSITORY) if is_another else ()),
        *(collect_from_folder(workspace) if workspace else ()),
    ]
    return load_workspace(files)


def _find_workspace_folder(folder: Path) -> Path:
    from diffproof.git.run import Git

    return Path(Git(folder).try_line("rev-parse", "--show-toplevel") or folder) / ".diffproof"
