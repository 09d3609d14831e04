"""The base class of stores that limits every query to one organisation's rows."""

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import sqlalchemy as sa

from diffproof.domain.errors import Missing
from diffproof.domain.record import Record
from diffproof.store.columns import autocommit
from diffproof.store.org_records import DEFAULT_ORGANISATION

R = TypeVar("R", bound=Record)
Condition = sa.ColumnElement[bool]


def fetch_all(engine: sa.Engine, kind: type[R], query: sa.Executable, **values: object) -> list[R]:
    with autocommit(engine) as connection:
        rows = connection.execute(query, values).mappings()
        return [kind.model_validate(dict(row)) for row in rows]


def fetch_value(engine: sa.Engine, query: sa.Select[Any]) -> Any:
    """Return the first column of the first row, or None if there is no row."""
    with autocommit(engine) as connection:
        return connection.scalar(query)


@dataclass(frozen=True)
class OrgScoped:
    engine: sa.Engine
    organisation: str = DEFAULT_ORGANISATION
    table: ClassVar[sa.Table]

    def _in_org(self, *conditions: Condition) -> Condition:
        return sa.and_(self.table.c.organisation == self.organisation, *conditions)

    def _query(self, kind: type[Record], *conditions: Condition) -> sa.Select[Any]:
        columns = (self.table.c[name] for name in kind.model_fields if name in self.table.c)
        return sa.select(*columns).where(self._in_org(*conditions))

    def _fetch_all(self, kind: type[R], query: sa.Select[Any]) -> list[R]:
        return fetch_all(self.engine, kind, query)

    def _list(self, kind: type[R], *conditions: Condition) -> list[R]:
        return self._fetch_all(kind, self._query(kind, *conditions))

    def _get(self, kind: type[R], row_id: str, noun: str) -> R:
        if not (found := self._list(kind, self.table.c.id == row_id)):
            raise Missing(f"There is no such {noun}.")
        return found[0]

    def _read_column(self, row_id: str, column: str) -> Any:
        query = sa.select(self.table.c[column]).where(self._in_org(self.table.c.id == row_id))
        return fetch_value(self.engine, query)

    def _find_by_prefix(
        self, kind: type[R], query: sa.Select[Any], prefix: str, noun: str, listed_by: str
    ) -> R:
        starts = self.table.c.id.startswith(prefix, autoescape=True)
        exact = self._fetch_all(kind, query.where(self.table.c.id == prefix))
        found = exact or (self._fetch_all(kind, query.where(starts).limit(2)) if prefix else [])
        if len(found) != 1:
            problem = f"Several {noun}s start with" if found else f"There is no {noun}"
            raise Missing(f"{problem} '{prefix}'; see `diffproof {listed_by}`.")
        return found[0]

    def _insert(self, **values: object) -> None:
        with autocommit(self.engine) as connection:
            connection.execute(self.table.insert().values(organisation=self.organisation, **values))

    def _update(self, *conditions: Condition, **values: object) -> int:
        update = self.table.update().where(self._in_org(*conditions)).values(values)
        with autocommit(self.engine) as connection:
            return connection.execute(update).rowcount

    def _delete(self, *conditions: Condition) -> int:
        with autocommit(self.engine) as connection:
            return connection.execute(self.table.delete().where(self._in_org(*conditions))).rowcount
