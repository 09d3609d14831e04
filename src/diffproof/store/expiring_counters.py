"""Counters that expire. They detect redelivered webhooks, and limit attempts to sign in."""

from datetime import timedelta

import sqlalchemy as sa

from diffproof.domain.text import digest
from diffproof.store.columns import build_insert, now
from diffproof.store.schema import marks


def increment(connection: sa.Connection, key: object, lifetime: timedelta) -> int:
    """Add one to a counter and return its value. An expired counter starts again from one."""
    insert = build_insert(connection, marks)
    is_live = marks.c.expires_at > now()
    again = {
        "times": sa.case((is_live, marks.c.times + 1), else_=1),
        "expires_at": sa.case((is_live, marks.c.expires_at), else_=insert.excluded.expires_at),
    }
    first = insert.values(key=digest(key), times=1, expires_at=now() + lifetime)
    counted = first.on_conflict_do_update(index_elements=["key"], set_=again)
    times: int = connection.execute(counted.returning(marks.c.times)).scalar_one()
    return times


def decrement(connection: sa.Connection, key: object) -> None:
    counter = marks.update().where(marks.c.key == digest(key), marks.c.times > 0)
    connection.execute(counter.values(times=marks.c.times - 1))
