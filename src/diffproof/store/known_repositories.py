"""The repositories that an organisation's rows name, registered or not."""

from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa

from diffproof.domain.repository_names import RepositoryNames, identify_repository
from diffproof.store.schema import findings, repositories, sessions


@dataclass(frozen=True)
class KnownRepositories:
    """Each list is read when it is first needed, and then kept."""

    engine: sa.Engine
    organisation: str

    @cached_property
    def in_sessions(self) -> list[str]:
        return self._list_distinct(sessions.c.repository)

    @cached_property
    def in_findings(self) -> list[str]:
        return self._list_distinct(findings.c.repository)

    @cached_property
    def all(self) -> list[str]:
        stored = [*self.in_sessions, *self.in_findings, *self._list_distinct(repositories.c.url)]
        return list(map(self._resolve, stored))

    def name(self, repository: str) -> str:
        """Return a short name that no other repository of the organisation has."""
        return self._names.get(self._resolve(repository))

    def identify(self, repository: str) -> str:
        """Return an id for a page's address, which a clone shares with its origin."""
        return identify_repository(self._resolve(repository))

    def _resolve(self, repository: str) -> str:
        return self._origins.get(repository, repository)

    @cached_property
    def _names(self) -> RepositoryNames:
        return RepositoryNames(self.all)

    @cached_property
    def _origins(self) -> dict[str, str]:
        """Map each clone's folder, which its sessions name, to the origin that its findings name.

        A history key starts with that origin. A folder that has findings of its own keeps its name.
        """
        found = self._select_distinct(sessions.c.repository)
        its_own = (
            sessions.c.organisation == self.organisation,
            sessions.c.repository == found.c.value,
        )
        keys = sa.select(sessions.c.line).where(*its_own, sessions.c.line != "")
        newest = keys.order_by(sessions.c.created_at.desc()).limit(1).scalar_subquery()
        query = sa.select(found.c.value, newest).where(found.c.value.startswith("/"))
        with self.engine.connect() as connection:
            rows = connection.execute(query).all()
        return {
            folder: key.partition("#")[0]
            for folder, key in rows
            if key and not key.startswith("/") and folder not in self.in_findings
        }

    def _list_distinct(self, column: sa.Column[str]) -> list[str]:
        query = sa.select(self._select_distinct(column).c.value)
        with self.engine.connect() as connection:
            return [value for value in connection.scalars(query) if value]

    def _select_distinct(self, column: sa.Column[str]) -> sa.CTE:
        """Skip through an index from each value to the next. DISTINCT would read every row."""
        is_ours = column.table.c.organisation == self.organisation
        first = sa.select(column.label("value")).where(is_ours).order_by(column).limit(1)
        found = sa.select(first.scalar_subquery().label("value")).cte(recursive=True)
        following = first.where(column > found.c.value).correlate(found).scalar_subquery()
        return found.union_all(sa.select(following).where(found.c.value.is_not(None)))
