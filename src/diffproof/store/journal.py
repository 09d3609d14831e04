"""Finished model calls and test runs, stored by a hash of the request so none is repeated."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

import sqlalchemy as sa

from diffproof.domain.text import digest
from diffproof.store.columns import autocommit, now, upsert
from diffproof.store.org_records import DEFAULT_ORGANISATION
from diffproof.store.schema import journal

T = TypeVar("T")


@dataclass(frozen=True)
class Journal:
    engine: sa.Engine
    since: datetime | None = None
    """Entries from before this are not recalled. A fresh session sets it to its own start."""
    organisation: str = DEFAULT_ORGANISATION

    def recall(self, key: str) -> str | None:
        query = sa.select(journal.c.value).where(journal.c.key == self._scope_key(key))
        if self.since:
            query = query.where(journal.c.created_at >= self.since)
        value: str | None = self._run_with_retry(lambda connection: connection.scalar(query))
        return value

    def record(self, key: str, value: str) -> None:
        row = {"key": self._scope_key(key), "value": value, "created_at": now()}
        self._run_with_retry(lambda connection: upsert(connection, journal, [row]))

    def forget(self, keys: Iterable[str]) -> None:
        gone = journal.delete().where(journal.c.key.in_([*map(self._scope_key, keys)]))
        self._run_with_retry(lambda connection: connection.execute(gone))

    def prune(self, age: timedelta) -> None:
        old = journal.delete().where(journal.c.created_at < now() - age)
        self._run_with_retry(lambda connection: connection.execute(old))

    def _scope_key(self, key: str) -> str:
        return digest(self.organisation, key)

    def _run_with_retry(self, work: Callable[[sa.Connection], T]) -> T:
        """Retry once if the connection was cut, so that an answer that was paid for is not lost."""
        try:
            with autocommit(self.engine) as connection:
                return work(connection)
        except sa.exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
        with autocommit(self.engine) as connection:
            return work(connection)
