"""Column types and statements that behave alike on SQLite and PostgreSQL."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from typing import Any

import sqlalchemy as sa


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite stores no time zone, so it is added back on reading."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


class SafeText(sa.TypeDecorator[str]):
    """Text without NUL, which PostgreSQL refuses, or lone surrogates, which both databases do."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and make_storable(value)


def make_storable(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def autocommit(engine: sa.Engine) -> sa.Connection:
    """Connect for a single statement, which needs no transaction.

    That saves two round trips, and a thread that stalls holds no lock. psycopg would also forget
    its prepared statements at the ROLLBACK that ends a read.
    """
    return engine.connect().execution_options(isolation_level="AUTOCOMMIT")


def build_insert(dialect: str, table: sa.Table) -> Any:
    """Build an INSERT that takes ON CONFLICT. It imports only the dialect that is in use."""
    return import_module(f"sqlalchemy.dialects.{dialect}").insert(table)


def upsert(
    connection: sa.Connection,
    table: sa.Table,
    rows: Sequence[Mapping[str, object]],
    keeping: Sequence[str] = (),
) -> None:
    """Insert each row or, if its key exists, overwrite every column that is not in `keeping`."""
    overwritten = tuple(name for name in rows[0] if name not in keeping)
    connection.execute(_build_upsert(connection.dialect.name, table, overwritten), rows)


@cache  # Building the statement takes longer than running it.
def _build_upsert(dialect: str, table: sa.Table, overwritten: tuple[str, ...]) -> Any:
    insert = build_insert(dialect, table)
    keys = [column.name for column in table.primary_key]
    changed = {name: insert.excluded[name] for name in overwritten if name not in keys}
    return insert.on_conflict_do_update(index_elements=keys, set_=changed)


def now() -> datetime:
    return datetime.now(UTC)
