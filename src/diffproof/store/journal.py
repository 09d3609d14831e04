"""Finished work, by the hash of what was asked, so that it is never paid for twice."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from diffproof.store.schema import journal


@dataclass(frozen=True)
class Journal:
    engine: sa.Engine
    since: datetime | None = None
    """Entries from before this are not recalled. A fresh session sets it to its own start."""

    @classmethod
    def for_a_run(cls, engine: sa.Engine, *, fresh: bool) -> "Journal":
        return cls(engine, datetime.now(UTC) if fresh else None)

    def recall(self, key: str) -> str | None:
        query = sa.select(journal.c.value).where(journal.c.key == key)
        if self.since:
            query = query.where(journal.c.created_at >= self.since)
        with self.engine.connect() as connection:
            value: str | None = connection.scalar(query)
        return value

    def record(self, key: str, value: str) -> None:
        with self.engine.begin() as connection:
            connection.execute(journal.delete().where(journal.c.key == key))
            connection.execute(
                journal.insert().values(key=key, value=value, created_at=datetime.now(UTC))
            )

    def forget(self, keys: Iterable[str]) -> None:
        with self.engine.begin() as connection:
            connection.execute(journal.delete().where(journal.c.key.in_(list(keys))))

    def prune(self, age: timedelta) -> None:
        with self.engine.begin() as connection:
            connection.execute(
                journal.delete().where(journal.c.created_at < datetime.now(UTC) - age)
            )
