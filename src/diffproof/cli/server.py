"""`diffproof serve`, `diffproof worker` and `diffproof admin`."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from diffproof.domain.errors import missing_extra
from diffproof.domain.vocabulary import Access

if TYPE_CHECKING:
    from diffproof.domain.settings import Settings
    from diffproof.server.site import Site

admin = typer.Typer(
    help="Manage a server, from a machine that has its database.", no_args_is_help=True
)

Role = Annotated[Access, typer.Option(case_sensitive=False, help="What it may do.")]
Organisation = Annotated[
    str, typer.Option("--org", metavar="NAME", help="It is created if need be.")
]


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    workers: Annotated[bool, typer.Option(help="Whether this process also runs reviews.")] = True,
) -> None:
    """Run the team server: its pages, its API and its webhooks."""
    settings = _settings()
    from diffproof.server import run

    run.serve(settings, host, port, with_workers=workers)


def worker() -> None:
    """Run reviews from the server's queue."""
    settings = _settings()
    from diffproof.server import run

    run.work(settings)


@admin.command()
def token(
    role: Role,
    organisation: Organisation = "default",
    name: Annotated[str, typer.Option(help="What it is for.")] = "command line",
) -> None:
    """Print a new API token."""
    with _site() as site:
        from diffproof.server import admin

        typer.echo(admin.token(site, organisation, role, name))


@admin.command()
def invite(
    email: str, role: Role = Access.REVIEWER, organisation: Organisation = "default"
) -> None:
    """Print a one-time link that sets a password, for a new member or one who has lost theirs."""
    with _site() as site:
        from diffproof.server import admin

        code = admin.invitation(site, organisation, email, role)
        typer.echo(f"{site.settings.public_url or 'http://127.0.0.1:8000'}/join?code={code}")


@admin.command()
def requeue() -> None:
    """Rebuild the queue from the sessions table."""
    with _site() as site:
        from diffproof.server import admin

        typer.echo(f"Sessions in the queue: {admin.requeue(site)}")


def _settings() -> "Settings":
    from diffproof.service.settings import load_settings

    if not all(map(find_spec, ("fastapi", "pgqueuer", "argon2"))):
        raise missing_extra("This", "server")
    return load_settings()


@contextmanager
def _site() -> Iterator["Site"]:
    settings = _settings()
    from diffproof.server.site import open_site

    with open_site(settings) as site:
        yield site
