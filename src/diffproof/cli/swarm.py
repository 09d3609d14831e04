"""`diffproof swarm`, and `diffproof mcp`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from diffproof.cli import options
from diffproof.cli.options import Format
from diffproof.domain.errors import DiffproofError, missing_extra
from diffproof.domain.vocabulary import Word

if TYPE_CHECKING:
    from diffproof.topology.workspace import Workspace

app = typer.Typer(help="See, check and start your own swarm of agents.", no_args_is_help=True)


class Drawing(Word):
    TEXT = "text"
    MERMAID = "mermaid"
    JSON = "json"


@app.command()
def show(
    topology: options.Topology = None,
    workspace: options.WorkspaceFolder = None,
    folder: options.Folder = Path(),
    form: Annotated[
        Drawing, typer.Option("--format", case_sensitive=False, help="How to draw it.")
    ] = Drawing.TEXT,
) -> None:
    """Draw a topology, with each agent's skills and scopes."""
    from diffproof.app.inputs import Request, load_policy_in_force
    from diffproof.cli.output import write_json, write_text
    from diffproof.topology.agent_tree import resolve
    from diffproof.topology.draw import as_mermaid, as_record, as_tree

    name = topology or "code-review"
    if not topology:
        with suppress(DiffproofError):  # It can draw outside a repository too.
            name = load_policy_in_force(Request(folder))[1].topology
    root = resolve(_load(folder, workspace), name)
    if form is Drawing.JSON:
        write_json({"topology": name, "root": as_record(root)})
    elif form is Drawing.MERMAID:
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
    from diffproof.cli.output import write_json
    from diffproof.report.safety import collapse_to_one_line, disarm_ci_commands
    from diffproof.topology.validate import validate as check

    loaded = _load(folder, named or workspace)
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
    """Write a workspace to start from: one specialist and one topology."""
    from diffproof.app.workspace import write_starter

    for path in write_starter(named or _own_folder(folder)):
        typer.echo(path)
    typer.echo(
        "Check it with `diffproof swarm validate`. In .diffproof, it counts once it is merged."
    )


def mcp(
    folder: options.Folder = Path(),
    workspace: options.WorkspaceFolder = None,
    topology: options.Topology = None,
) -> None:
    """Serve reviews, findings, policy and the graph to a coding agent, over standard input."""
    try:
        from diffproof.mcp.server import build_server
    except ImportError:
        raise missing_extra("This", "mcp") from None
    build_server(folder.absolute(), workspace, topology).run()


def _load(folder: Path, workspace: Path | None) -> "Workspace":
    """These commands help to edit a workspace, so they read the working tree and not the base."""
    from diffproof.app.workspace import collect_from_folder
    from diffproof.domain.session import Origin
    from diffproof.topology.workspace import load_workspace

    own = _own_folder(folder)
    is_another = own.is_dir() and not (workspace and workspace.resolve() == own.resolve())
    files = [
        *(collect_from_folder(own, Origin.REPOSITORY) if is_another else ()),
        *(collect_from_folder(workspace) if workspace else ()),
    ]
    return load_workspace(files)


def _own_folder(folder: Path) -> Path:
    from diffproof.git.run import Git

    return Path(Git(folder).try_line("rev-parse", "--show-toplevel") or folder) / ".diffproof"
