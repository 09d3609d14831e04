"""Learnings: the rules, dismissals and thumbs that later reviews follow."""

from collections.abc import Iterable
from contextlib import suppress

import sqlalchemy as sa

from diffproof.domain.learning import Learning
from diffproof.domain.session import Inputs
from diffproof.store.org_scoped import OrgScoped
from diffproof.store.schema import learnings

_KEPT = ~learnings.c.is_forgotten
_OLDEST_FIRST = (learnings.c.created_at, learnings.c.id)


class Learnings(OrgScoped):
    table = learnings

    def add(self, learning: Learning) -> None:
        """Add a learning. One that is already stored, even as forgotten, stays as it is."""
        about = learning.about and learning.about.model_dump(mode="json")
        with suppress(sa.exc.IntegrityError):
            self._insert(**learning.model_dump() | {"about": about, "is_forgotten": False})

    def in_force(self, *owners: str) -> list[Learning]:
        """List the learnings of these owners and of the whole organisation, oldest first."""
        query = self._query(Learning, _KEPT, learnings.c.owner.in_(["", *owners]))
        return self._fetch_all(Learning, query.order_by(*_OLDEST_FIRST))

    def changed_since(self, connection: sa.Connection, inputs: Inputs) -> set[str]:
        """Return the ids of the findings dismissed or reopened since the inputs were recorded."""
        bearing = learnings.c.owner.in_(["", inputs.repository, inputs.history_key])
        query = sa.select(learnings.c.id, learnings.c.about).where(
            self._in_org(_KEPT, bearing, learnings.c.kind == "dismissal")
        )
        in_force = {(row.id, row.about["id"]) for row in connection.execute(query) if row.about}
        frozen = {(e.id, e.about.id) for e in inputs.learnings if e.kind == "dismissal" and e.about}
        return {finding for _, finding in in_force ^ frozen}

    def recent(self, limit: int | None = None, offset: int = 0) -> list[Learning]:
        newest = self._query(Learning, _KEPT).order_by(*(each.desc() for each in _OLDEST_FIRST))
        return self._fetch_all(Learning, newest.limit(limit).offset(offset))

    def find(self, prefix: str) -> Learning:
        return self._find_by_prefix(
            Learning, self._query(Learning, _KEPT), prefix, "learning", "learnings list"
        )

    def kinds(self, names: Iterable[str]) -> dict[str, str]:
        found = self._query(Learning, _KEPT, learnings.c.id.in_(list(names)))
        return {each.id: each.kind for each in self._fetch_all(Learning, found)}

    def forget(self, names: Iterable[str]) -> None:
        """Mark learnings as forgotten. If deleted, they would be learnt again from old comments."""
        self._update(learnings.c.id.in_(list(names)), is_forgotten=True)

    def withdraw(self, names: Iterable[str]) -> None:
        """Delete learnings, so that they can be given again later."""
        if wanted := list(names):
            self._delete(learnings.c.id.in_(wanted))
