"""How far an organisation is with setting itself up."""

from contextlib import suppress
from dataclasses import dataclass

from diffproof.domain.errors import DiffproofError
from diffproof.server.org_context import OrgContext
from diffproof.server.services.org_settings import list_reachable_forges


@dataclass(frozen=True)
class SetupProgress:
    model: str | None
    forges: list[str]
    has_a_repository: bool
    has_a_session: bool


def measure_setup_progress(org: OrgContext) -> SetupProgress:
    """A setting that the operator no longer allows counts as unset, so the pages still open."""
    model, forges = None, []
    with suppress(DiffproofError):
        model = org.settings().model
    with suppress(DiffproofError):
        forges = list_reachable_forges(org)
    return SetupProgress(
        model, forges, bool(org.repositories.list_all(1)), bool(org.store.recent(1))
    )
