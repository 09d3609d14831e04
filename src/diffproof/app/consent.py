"""Asking the user before code first goes to a provider that was picked from an API key alone."""

from diffproof.domain.errors import DiffproofError
from diffproof.domain.settings import Settings
from diffproof.store.home import Home


def is_first_use(settings: Settings, home: Home) -> bool:
    return settings.picked_by is not None and not home.has_consent(settings.picked_by)


def apply_consent(answer: bool | None, settings: Settings, home: Home) -> None:
    """Remember a yes, and raise on a no. None means that nobody was asked."""
    if answer is False:
        raise DiffproofError("Nothing was sent to a model.")
    if answer and settings.picked_by:
        home.record_consent(settings.picked_by)
