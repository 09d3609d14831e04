"""`diffproof serve`, `diffproof worker` and `diffproof admin`."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from diffproof.domain.errors import missing_extra
from diffproof.domain.vocabulary import Access
from diffproof.report.safety import collapse_to_one_line, disarm_ci_commands

if TYPE_CHECKING:
    from diffproof.domain.settings import Settings
    from diffproof.server.context import ServerContext

_DEFAULT_HOST, _DEFAULT_PORT = "127.0.0.1", 8000

admin = typer.Typer(
    help="Manage a server, from a machine that has its database.", no_args_is_help=True
)

Role = Annotated[Access, typer.Option(case_sensitive=False, help="The token's role.")]
Organisation = Annotated[
    str, typer.Option("--org", metavar="NAME", help="The organisation is created if it is new.")
]
ExistingOrganisation = Annotated[
    str, typer.Option("--org", metavar="NAME", help="The organisation to list.")
]
Folder = Annotated[str, typer.Argument(help="Relative to DIFFPROOF_REPO_ROOT, or in full.")]


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = _DEFAULT_HOST,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="Use 0 for any free port.")
    ] = _DEFAULT_PORT,
    workers: Annotated[bool, typer.Option(help="Whether this process also runs reviews.")] = True,
) -> None:
    """Run the team server: its pages, its API and its webhooks."""
    settings = _load_server_settings()
    from diffproof.server import run

    run.serve(settings, host, port, with_workers=workers)


def worker() -> None:
    """Run reviews from the server's queue."""
    settings = _load_server_settings()
    from diffproof.server import run

    run.work(settings)


@admin.command()
def token(
    role: Role,
    organisation: Organisation = "default",
    name: Annotated[str, typer.Option(help="A label for the token.")] = "command line",
) -> None:
    """Print a new API token."""
    with _open_server() as server:
        from diffproof.server.services import admin

        typer.echo(admin.issue_token(server, organisation, role, name))


@admin.command()
def invite(
    email: str,
    role: Annotated[
        Access, typer.Option(case_sensitive=False, help="For a new member. Others keep their role.")
    ] = Access.REVIEWER,
    organisation: Annotated[
        str | None,
        typer.Option(
            "--org",
            metavar="NAME",
            help="The organisation is created if it is new. "
            "Without this option, a new person joins `default`, "
            "and a member gets a link for each of their organisations.",
        ),
    ] = None,
) -> None:
    """Print a one-time link to set a password, for a new member or one who forgot theirs."""
    with _open_server() as server:
        from diffproof.server.services import admin

        invitations = admin.invite(server, email, role, organisation)
        address = _find_address(server)
        for each in invitations:
            member = each.member
            standing = "joins" if each.is_new_member else "is already a member of"
            its_role = member.role if each.is_new_member else f"{member.role}, which is unchanged"
            _print_note(
                f"{member.email} {standing} {member.organisation}, with the role {its_role}."
            )
            typer.echo(f"{address}/join?code={each.code}")


@admin.command()
def members(organisation: ExistingOrganisation = "default") -> None:
    """List the members, with their roles and whether they have joined."""
    with _open_server() as server:
        from diffproof.server.services import admin

        if not (listed := admin.list_members(server, organisation)):
            _print_note("There are no members.")
        for each in listed:
            state = "joined" if each.has_joined else f"not joined, invitation {each.invitation}"
            if each.has_joined and each.invitation:
                state += ", reset link pending"
            _print_row(each.email, each.role, state)


@admin.command()
def tokens(organisation: ExistingOrganisation = "default") -> None:
    """List the API tokens, with their roles, their owners and whether they still work."""
    with _open_server() as server:
        from diffproof.server.services import admin

        if not (listed := admin.list_tokens(server, organisation)):
            _print_note("There are no tokens.")
        for each in listed:
            state = f"demoted to {each.current_role}" if each.state == "demoted" else each.state
            _print_row(each.id, each.role, state, each.owner or "-", each.name)


@admin.command()
def grant(
    folder: Folder,
    organisation: Annotated[
        str, typer.Option("--org", metavar="NAME", help="The folder's new owner.")
    ],
) -> None:
    """Give a local folder, with every repository in it, to one organisation alone."""
    with _open_server() as server:
        from diffproof.server.services import admin

        granted = admin.grant_folder(server, folder, organisation)
        _print_note(f"{granted} now belongs to {organisation.strip().lower()}.")


@admin.command()
def revoke(folder: Folder) -> None:
    """Take back the grant of a local folder."""
    with _open_server() as server:
        from diffproof.server.services import admin

        revoked, owner = admin.revoke_folder(server, folder)
        _print_note(f"{revoked} now belongs to {owner}.")


@admin.command()
def folders() -> None:
    """List the granted folders. All the others belong to `default`."""
    with _open_server() as server:
        from diffproof.store.organisations import FolderGrants

        if not (granted := FolderGrants(server.engine).read()):
            _print_note("No folder has been granted.")
        for folder, organisation in granted.items():
            _print_row(organisation, str(folder))


@admin.command()
def requeue() -> None:
    """Rebuild the queue from the sessions table."""
    with _open_server() as server:
        from diffproof.server.services import admin

        typer.echo(f"Sessions in the queue: {admin.requeue(server)}")


def _find_address(server: "ServerContext") -> str:
    from diffproof.server.address import find_running_address

    if address := server.settings.public_url or find_running_address(server):
        return address
    _print_note(
        "No server is running here, so the link has the default address. "
        "Set DIFFPROOF_PUBLIC_URL if yours has another."
    )
    return f"http://{_DEFAULT_HOST}:{_DEFAULT_PORT}"


def _print_row(*cells: str) -> None:
    typer.echo(disarm_ci_commands("\t".join(map(collapse_to_one_line, cells))))


def _print_note(message: str) -> None:
    """Print on standard error, so that a script can capture just the link from standard output."""
    typer.echo(disarm_ci_commands(message), err=True)


def _load_server_settings() -> "Settings":
    from diffproof.app.settings import load_settings

    if not all(map(find_spec, ("fastapi", "pgqueuer", "argon2"))):
        raise missing_extra("This", "server")
    return load_settings()


@contextmanager
def _open_server() -> Iterator["ServerContext"]:
    settings = _load_server_settings()
    from diffproof.server.context import open_server

    with open_server(settings) as server:
        yield server
