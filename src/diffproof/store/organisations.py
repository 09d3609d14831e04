"""An organisation's settings, sealed credentials and repositories."""

import secrets
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from diffproof.domain.errors import Conflict, Missing
from diffproof.store.columns import now
from diffproof.store.org_records import Registered, TeamSettings
from diffproof.store.org_scoped import OrgScoped
from diffproof.store.schema import organisations, repositories

Sealed = dict[str, str]


@dataclass(frozen=True)
class Organisation:
    engine: sa.Engine
    name: str

    def create(self) -> None:
        with suppress(sa.exc.IntegrityError), self.engine.begin() as connection:
            connection.execute(
                organisations.insert().values(name=self.name, settings={}, credentials={})
            )

    def exists(self) -> bool:
        query = sa.select(organisations.c.name).where(organisations.c.name == self.name)
        with self.engine.connect() as connection:
            return connection.scalar(query) is not None

    def read(self) -> tuple[TeamSettings, Sealed]:
        with self.engine.connect() as connection:
            return self._read(connection)

    def change(
        self, edit: Callable[[TeamSettings, Sealed, sa.Connection], tuple[TeamSettings, Sealed]]
    ) -> None:
        """Edit the settings under a row lock, so that two edits at once cannot lose either."""
        ours = organisations.update().where(organisations.c.name == self.name)
        with self.engine.begin() as connection:
            connection.execute(ours.values(name=self.name))
            settings, sealed = edit(*self._read(connection), connection)
            stored = settings.model_dump(mode="json", exclude_defaults=True)
            connection.execute(ours.values(settings=stored, credentials=sealed))

    def _read(self, connection: sa.Connection) -> tuple[TeamSettings, Sealed]:
        row = connection.execute(
            sa.select(organisations).where(organisations.c.name == self.name)
        ).first()
        return (
            (TeamSettings.model_validate(row.settings), row.credentials)
            if row
            else (TeamSettings(), {})
        )


class WebhookRepository(Registered):
    organisation: str
    webhook_secret: str | None
    """The secret, as the vault sealed it."""


def find_webhook_repository(
    engine: sa.Engine, kind: str, names: Collection[str]
) -> list[WebhookRepository]:
    """Find repositories by name in all organisations. The signature then picks the owner."""
    query = sa.select(repositories).where(
        repositories.c.kind == kind, repositories.c.name.in_(names)
    )
    with engine.connect() as connection:
        return [
            WebhookRepository.model_validate(dict(row))
            for row in connection.execute(query).mappings()
        ]


class Repositories(OrgScoped):
    table = repositories

    def add(self, kind: str, name: str, url: str, sealed_secret: str | None) -> Registered:
        row = {
            "id": secrets.token_hex(6),
            "kind": kind,
            "name": name.lower(),
            "url": url,
            "created_at": now(),
        }
        try:
            self._insert(**row, webhook_secret=sealed_secret)
        except sa.exc.IntegrityError:
            raise Conflict(f"{url} is registered already.") from None
        return Registered.model_validate(row)

    def list_all(self, limit: int | None = None, offset: int = 0) -> list[Registered]:
        return self._fetch_all(
            Registered,
            self._query(Registered).order_by(repositories.c.url).limit(limit).offset(offset),
        )

    def find(self, name: str) -> Registered | None:
        """Find a repository by its id, its address or, if no other has the same name, its name."""
        plain = name.lower().rstrip("/").removesuffix(".git")
        columns = repositories.c
        is_it = (
            (columns.id == name)
            | (columns.url == name)
            | (sa.func.lower(columns.url) == plain)
            | (columns.name == plain)
        )
        found = self._fetch_all(Registered, self._query(Registered, is_it))
        return found[0] if len(found) == 1 else None

    def remove(self, name: str) -> Registered:
        for found in self._fetch_all(
            Registered, self._query(Registered, repositories.c.id == name)
        ):
            self._delete(repositories.c.id == name)
            return found
        raise Missing("There is no such repository.")
