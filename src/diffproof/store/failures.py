"""The server's failed sessions, across organisations, for those who run it."""

from datetime import datetime

import sqlalchemy as sa

from diffproof.domain.record import Record
from diffproof.store.schema import sessions


class Failure(Record):
    """A failed session. Its repository and its error are private to its organisation."""

    id: str
    organisation: str
    created_at: datetime
    deaths: int


def list_recent_failures(engine: sa.Engine, limit: int) -> list[Failure]:
    query = sa.select(*(sessions.c[name] for name in Failure.model_fields))
    failed = query.where(sessions.c.status == "failed", sessions.c.step.in_(["review", "publish"]))
    with engine.connect() as connection:
        rows = connection.execute(failed.order_by(sessions.c.created_at.desc()).limit(limit))
        return [Failure.model_validate(dict(row)) for row in rows.mappings()]
