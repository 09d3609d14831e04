"""Asking before code first goes to a provider that nobody named."""

from diffproof.domain.errors import DiffproofError
from diffproof.domain.settings import Settings
from diffproof.store.home import Home


def is_first_use(settings: Settings, home: Home) -> bool:
    return settings.picked_by is not None and not home.has_consent(settings.picked_by)


def apply_consent(answer: bool | None, settings: Settings, home: Home) -> None:
    """None means that nobody was asked."""
    if answer is False:
        raise DiffproofError("Nothing was sent to a model.")
    if answer and settings.picked_by:
        home.record_consent(settings.picked_by)
