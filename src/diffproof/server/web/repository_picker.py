"""The repository filter of the lists. The address holds the repository's id, never its folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fastapi import Response

from diffproof.domain.repository_names import is_repository_id
from diffproof.server.org_context import OrgContext
from diffproof.server.web.page import Page, link


@dataclass(frozen=True)
class Picker:
    choices: list[tuple[str, str]]
    """The id and the name of each repository."""
    stored: tuple[str, ...] | None
    """The chosen repository as the list's rows spell it, or None if none is chosen."""


def build_picker(page: Page, listed: Sequence[str]) -> Picker:
    """Offer the repositories that have rows in the list, and the chosen one even if it has none."""
    known, chosen = page.repositories, page.query.get("repository")
    ids = {each: known.identify(each) for each in listed}
    names = {its_id: known.name(each) for each, its_id in ids.items()}
    if chosen and chosen not in names:
        found = (known.name(each) for each in known.all if known.identify(each) == chosen)
        names[chosen] = next(found, "Unknown repository")
    return Picker(
        choices=sorted(names.items(), key=lambda choice: choice[1].casefold()),
        stored=tuple(each for each in listed if ids[each] == chosen) if chosen else None,
    )


def redirect_to_id(page: Page, find: Callable[[OrgContext, str], str]) -> Response | None:
    """Redirect an address that names its repository as the API does, by name, URL or folder."""
    named = page.query.get("repository")
    if not named or is_repository_id(named):
        return None
    its_id = page.repositories.identify(find(page.org, named))
    return page.redirect(link(page.path, **page.query | {"repository": its_id}))
