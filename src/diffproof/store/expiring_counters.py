"""Counters that expire. They detect redelivered webhooks, and limit attempts to sign in."""

from datetime import timedelta
from functools import cache
from typing import Any

import sqlalchemy as sa

from diffproof.domain.text import digest
from diffproof.store.columns import build_insert, now
from diffproof.store.schema import marks


def increment(connection: sa.Connection, key: object, lifetime: timedelta) -> int:
    """Add one to a counter and return its value. An expired counter starts again from one."""
    at = now()
    first = {"key": digest(key), "times": 1, "expires_at": at + lifetime, "at": at}
    times: int = connection.execute(_build_increment(connection.dialect.name), first).scalar_one()
    return times


@cache  # Building the statement takes longer than running it.
def _build_increment(dialect: str) -> Any:
    insert = build_insert(dialect, marks)
    is_live = marks.c.expires_at > sa.bindparam("at")
    again = {
        "times": sa.case((is_live, marks.c.times + 1), else_=1),
        "expires_at": sa.case((is_live, marks.c.expires_at), else_=insert.excluded.expires_at),
    }
    return insert.on_conflict_do_update(index_elements=["key"], set_=again).returning(marks.c.times)


def decrement(connection: sa.Connection, key: object) -> None:
    counter = marks.update().where(marks.c.key == digest(key), marks.c.times > 0)
    connection.execute(counter.values(times=marks.c.times - 1))
