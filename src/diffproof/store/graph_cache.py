"""A cache of the symbols that were parsed out of each git blob.

It can be deleted at any time, so it has a file of its own and no migrations. It uses Python's
driver directly, because importing SQLAlchemy would take longer than a warm `graph rebuild`.
"""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from diffproof.domain.errors import DiffproofError
from diffproof.store.diagnose import DatabaseProblem, diagnose_sqlite

_BUSY_SECONDS = 30
_KEYS_PER_QUERY = 500
_REBUILD = "It is only a cache; run `diffproof graph rebuild --fresh`."


class CacheError(DiffproofError):
    pass


@dataclass(frozen=True)
class GraphCache:
    file: Path

    def get(self, keys: list[str]) -> dict[str, bytes]:
        """Return the entries that exist. A cache that cannot be read counts as empty."""
        with suppress(CacheError):
            return dict(self._select("key, facts", keys))
        return {}

    def holds(self, keys: list[str]) -> set[str]:
        return {key for (key,) in self._select("key", keys)}

    def put(self, rows: Iterable[tuple[str, bytes]]) -> None:
        with self._connect() as database:
            database.executemany(
                "INSERT OR REPLACE INTO parsed VALUES (?, ?, ?)",
                ((key, int(time.time()), facts) for key, facts in rows),
            )

    def prune(self, age: timedelta) -> None:
        with suppress(CacheError), self._connect() as database:
            database.execute("DELETE FROM parsed WHERE at < ?", [time.time() - age.total_seconds()])

    def clear(self) -> None:
        self.file.write_bytes(b"")

    def _select(self, columns: str, keys: list[str]) -> list[Any]:
        rows: list[Any] = []
        with self._connect() as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                batch = keys[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(batch))
                rows += database.execute(
                    f"SELECT {columns} FROM parsed WHERE key IN ({marks})", batch
                )
        return rows

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file, _BUSY_SECONDS)) as database, database:
                database.executescript(
                    """
                    PRAGMA synchronous = OFF;
                    CREATE TABLE IF NOT EXISTS parsed (key TEXT PRIMARY KEY, at INT, facts BLOB);
                    CREATE INDEX IF NOT EXISTS parsed_at ON parsed (at);
                    """
                )
                yield database
        except sqlite3.DatabaseError as error:
            problem = diagnose_sqlite(error, self.file)
            needs_rebuild = problem in (DatabaseProblem.DAMAGED, DatabaseProblem.UNKNOWN)
            remedy = _REBUILD if needs_rebuild else problem.remedy
            raise CacheError(
                f"Cannot use {self.file}: {problem.cause} ({error}). {remedy}"
            ) from None
