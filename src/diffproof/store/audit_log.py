"""The audit log: who decided or changed what."""

from collections.abc import Mapping
from contextlib import nullcontext

import sqlalchemy as sa

from diffproof.store.columns import now
from diffproof.store.org_records import TrailEntry
from diffproof.store.org_scoped import Owned
from diffproof.store.schema import trail


class Trail(Owned):
    table = trail

    def add(
        self,
        who: str,
        action: str,
        detail: Mapping[str, object],
        within: sa.Connection | None = None,
    ) -> None:
        row = {"organisation": self.organisation, "at": now(), "who": who, "action": action}
        with nullcontext(within) if within else self.engine.begin() as connection:
            connection.execute(trail.insert().values(**row, detail=dict(detail)))

    def recent(self, limit: int, offset: int = 0) -> list[TrailEntry]:
        newest = self._query(TrailEntry).order_by(trail.c.id.desc())
        return self._all(TrailEntry, newest.limit(limit).offset(offset))
