"""A job's temporary clones of the repositories that it reads."""

import secrets
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from diffproof.app.context import AppContext
from diffproof.domain.errors import DiffproofError
from diffproof.git.remote import Clone
from diffproof.server.org_context import OrgContext
from diffproof.server.services.repositories import find_repository


@dataclass
class Clones:
    """Each clone is in a claimed folder, which is swept if the process dies."""

    org: OrgContext
    app_context: AppContext
    cleanup: ExitStack
    session_id: str

    def clone(self, url: str) -> Clone:
        home, name = self.app_context.store.home, f"{self.session_id}-{secrets.token_hex(3)}"
        folder = self.cleanup.enter_context(home.claim(name))
        self.cleanup.callback(home.discard, name)
        remote = self.app_context.locate(url).forge.remote
        return Clone.make(folder / "clone" / url.rpartition("/")[2], remote)

    def fetch_linked(self) -> tuple[Path, ...]:
        return tuple(map(self._fetch_one_linked, self.org.own_settings.linked))

    def _fetch_one_linked(self, name: str) -> Path:
        try:
            place, is_local = find_repository(self.org, name)
        except DiffproofError as error:
            raise DiffproofError(f"The linked repository {name} cannot be read. {error}") from None
        if is_local:
            return Path(place)
        (clone := self.clone(place)).fetch_tip("HEAD")
        clone.git.run("symbolic-ref", "HEAD", "refs/heads/base")
        # The remote's URL shows whether the linked repository is the one under review.
        clone.git.run("config", "remote.origin.url", place)
        return clone.git.folder
