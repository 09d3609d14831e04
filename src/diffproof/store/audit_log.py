"""The audit log: who decided or changed what."""

from collections.abc import Mapping
from contextlib import nullcontext

import sqlalchemy as sa

from diffproof.store.columns import now
from diffproof.store.org_records import AuditLogEntry
from diffproof.store.org_scoped import OrgScoped
from diffproof.store.schema import trail


class AuditLog(OrgScoped):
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

    def recent(self, limit: int, offset: int = 0) -> list[AuditLogEntry]:
        newest = self._query(AuditLogEntry).order_by(trail.c.id.desc())
        return self._fetch_all(AuditLogEntry, newest.limit(limit).offset(offset))
