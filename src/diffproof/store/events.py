"""The progress events of the server's sessions, and the tokens and dollars that they spent."""

from collections.abc import Iterable, Mapping
from datetime import datetime

import sqlalchemy as sa

from diffproof.domain.usage import Usage
from diffproof.store.columns import now
from diffproof.store.job_records import StoredEvent
from diffproof.store.org_scoped import OrgScoped
from diffproof.store.schema import events, sessions, spending

MAX_EVENTS_PER_READ = 500


def record_events(
    connection: sa.Connection,
    session_id: str,
    new_events: Iterable[tuple[str, Mapping[str, object], datetime]],
) -> None:
    """Append events. The caller must have locked the session's row, to keep ids in commit order."""
    rows = [
        {"session_id": session_id, "type": kind, "data": data, "at": at}
        for kind, data, at in new_events
    ]
    if rows:
        connection.execute(events.insert(), rows)


def record_status(connection: sa.Connection, session_id: str, status: str) -> None:
    record_events(connection, session_id, [("status", {"status": status}, now())])


class Events(OrgScoped):
    table = sessions

    def after(self, session_id: str, last: int) -> list[StoredEvent]:
        query = sa.select(*(events.c[name] for name in StoredEvent.model_fields))
        query = query.join(sessions, sessions.c.id == events.c.session_id)
        wanted = query.where(self._in_org(sessions.c.id == session_id, events.c.id > last))
        return self._fetch_all(StoredEvent, wanted.order_by(events.c.id).limit(MAX_EVENTS_PER_READ))


class Spending(OrgScoped):
    table = spending

    def add(self, line: str, tokens: int, dollars: float) -> None:
        self._insert(line=line, tokens=tokens, dollars=dollars, at=now())

    def this_month(self) -> Usage:
        return self._sum(
            spending.c.at >= now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
        )

    def for_pull(self, line: str) -> Usage:
        return self._sum(spending.c.line == line)

    def _sum(self, which: sa.ColumnElement[bool]) -> Usage:
        query = sa.select(sa.func.sum(spending.c.tokens), sa.func.sum(spending.c.dollars))
        with self.engine.connect() as connection:
            tokens, dollars = connection.execute(query.where(self._in_org(which))).one()
        return Usage(input_tokens=int(tokens or 0), cost_usd=dollars or 0.0)
