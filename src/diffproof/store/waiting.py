"""The sessions that wait for a person to resume them, and the ways in which they stop waiting."""

from datetime import datetime

import sqlalchemy as sa

from diffproof.domain.record import Record
from diffproof.domain.vocabulary import Mode
from diffproof.store import schema
from diffproof.store.job_records import UNFINISHED, Job
from diffproof.store.org_scoped import Condition, OrgScoped, fetch_all, fetch_value
from diffproof.store.schema import sessions

IS_WAITING: Condition = sa.literal_column(f"({schema.IS_WAITING})")
IS_RESUMABLE = IS_WAITING & sessions.c.step.in_(["review", "publish"])
_JOB_TARGET = {"kind", "base", "head", "number", "paths"}


class _Attempt(Record):
    id: str
    repository: str
    target: str
    line: str | None
    created_at: datetime
    mode: Mode | None
    order: Job | None

    @property
    def is_posted(self) -> bool:
        return bool(self.order and self.order.publish)

    def replaces(self, older: "_Attempt") -> bool:
        """A review that does less, as with no model or without posting, replaces none."""
        does_as_much = self.mode == older.mode or (self.mode == "swarm" and older.mode != "prove")
        is_posted_too = self.is_posted or not older.is_posted
        return does_as_much and is_posted_too and self._has_target_of(older)

    def _has_target_of(self, older: "_Attempt") -> bool:
        if self.repository != older.repository:
            return False
        if self.line and older.line:
            return self.line == older.line
        # A job for two refs or an audit has no history key until it has begun.
        if not (self.order and older.order):
            return False
        may_be_another_branch = self.order.is_local and self.order.head == "HEAD"
        fields = _JOB_TARGET | ({"commits"} if may_be_another_branch else set())
        return self.order.model_dump(include=fields) == older.order.model_dump(include=fields)


def _select_older_attempts() -> sa.Executable:
    """Select the unfinished and waiting sessions that the session `newer` may replace."""
    newer = sessions.alias("newer")
    line, target, created_at = (
        sa.select(column).where(newer.c.id == sa.bindparam("newer")).scalar_subquery()
        for column in newer.c["line", "target", "created_at"]
    )
    older = sa.select(*sessions.c[*_Attempt.model_fields]).where(
        sessions.c.organisation == sa.bindparam("organisation"),
        (sessions.c.line == line) | (sessions.c.target == target),
        sessions.c.created_at < created_at,
        sessions.c.step.is_distinct_from("errand"),
        sessions.c.replaced_by.is_(None),
    )
    # Each half has an index of its own, which the database would not use for an OR.
    return sa.union_all(older.where(sessions.c.status.in_(UNFINISHED)), older.where(IS_WAITING))


_OLDER_ATTEMPTS = _select_older_attempts()  # It is built once, as every push runs it.


class WaitingSessions(OrgScoped):
    table = sessions

    def count_resumable(self, limit: int) -> int:
        found = sa.select(sessions.c.id).where(self._in_org(IS_RESUMABLE)).limit(limit)
        counted = sa.select(sa.func.count()).select_from(found.subquery())
        return fetch_value(self.engine, counted) or 0

    def mark_replaced_by(self, session_id: str) -> None:
        """Mark the older attempts at this session's change that have not succeeded."""
        ours = {"organisation": self.organisation, "newer": session_id}
        for older in fetch_all(self.engine, _Attempt, _OLDER_ATTEMPTS, **ours):
            for newer in self._list(_Attempt, sessions.c.id == session_id):
                # Each row has a transaction of its own, so two of these calls cannot deadlock.
                if newer.replaces(older):
                    self._update(sessions.c.id == older.id, replaced_by=newer.id)

    def clear(self, session_id: str, because: str) -> bool:
        """Return False if the session was not waiting."""
        return bool(self._update(sessions.c.id == session_id, IS_WAITING, cleared_because=because))

    def clear_all(self, which: Condition, because: str) -> None:
        self._update(which, IS_WAITING, cleared_because=because)
