"""Rules, dismissals and thumbs."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from diffproof.domain.learning import Learning
from diffproof.store.lookup import by_prefix
from diffproof.store.schema import learnings

_ITEMS = sa.select(*(learnings.c[name] for name in Learning.model_fields)).where(
    ~learnings.c.is_forgotten
)


@dataclass(frozen=True)
class Learnings:
    engine: sa.Engine

    def add(self, learning: Learning) -> None:
        """One that is known already, even as forgotten, stays as it is."""
        about = learning.about and learning.about.model_dump(mode="json")
        row = learning.model_dump() | {"about": about, "is_forgotten": False}
        with suppress(sa.exc.IntegrityError), self.engine.begin() as connection:
            connection.execute(learnings.insert().values(row))

    def in_force(self, *owners: str) -> list[Learning]:
        """These owners' and the organisation's, oldest first."""
        query = _ITEMS.where(learnings.c.owner.in_(["", *owners]))
        return self._select(query.order_by(learnings.c.created_at, learnings.c.id))

    def every(self) -> list[Learning]:
        return self._select(_ITEMS.order_by(learnings.c.created_at, learnings.c.id))

    def find(self, prefix: str) -> Learning:
        return by_prefix(prefix, _ITEMS, self._select, noun="learning", listed_by="learnings list")

    def forget(self, names: Iterable[str]) -> None:
        """The row stays, or a pull request's comments would teach it again."""
        which = learnings.c.id.in_(list(names))
        with self.engine.begin() as connection:
            connection.execute(learnings.update().where(which).values(is_forgotten=True))

    def withdraw(self, names: Iterable[str]) -> None:
        """As if they had never been given."""
        with self.engine.begin() as connection:
            connection.execute(learnings.delete().where(learnings.c.id.in_(list(names))))

    def _select(self, query: sa.Select[Any]) -> list[Learning]:
        with self.engine.connect() as connection:
            return [Learning.model_validate(dict(r)) for r in connection.execute(query).mappings()]
