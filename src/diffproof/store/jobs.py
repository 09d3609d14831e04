"""An organisation's side of the queue: adding a job, cancelling it, and queueing it again."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from diffproof.store.columns import now
from diffproof.store.events import record_status
from diffproof.store.expiring_counters import increment
from diffproof.store.job_records import GATE_KINDS, UNFINISHED, Job, Step
from diffproof.store.org_scoped import Condition, OrgScoped, fetch_value
from diffproof.store.schema import sessions
from diffproof.store.waiting import WaitingSessions

_REDELIVERY_WINDOW = timedelta(days=14)
_ERRAND_KINDS = ("comment", "thumbs", "merge", "cancel", *GATE_KINDS)


class JobStore(OrgScoped):
    table = sessions

    def add(
        self,
        job: Job,
        target: str,
        line: str,
        *,
        delay: float = 0,
        superseding: bool = False,
        once: Sequence[object] = (),
        errand: Job | None = None,
    ) -> str | None:
        """Queue a job and return its id, or None if it is already queued or `once` has a known key.

        `errand` is queued ahead of it, with no delay. The keys are recorded in the same transaction
        as the jobs, so a failed delivery can be retried.
        """
        with self.engine.begin() as connection:
            times = [
                increment(connection, (self.organisation, key), _REDELIVERY_WINDOW) for key in once
            ]
            if max(times, default=1) > 1:
                return None
            if errand and not self._is_already_queued(connection, errand, line):
                self._insert_job(connection, errand, target, line)
            if self._is_already_queued(connection, job, line):
                return None
            if superseding:
                older = (sessions.c.line == line) & sessions.c.step.in_(["review", "publish"])
                self._cancel(connection, older, "A newer push replaced this review.")
            session_id = self._insert_job(connection, job, target, line, delay)
        if job.kind not in _ERRAND_KINDS:
            WaitingSessions(self.engine, self.organisation).mark_replaced_by(session_id)
        return session_id

    def cancel(self, session_id: str, why: str) -> bool:
        with self.engine.begin() as connection:
            return self._cancel(connection, sessions.c.id == session_id, why)

    def requeue(self, session_id: str, step: Step, *, only_if_open: bool = False) -> bool:
        """Queue an ended session again. Return False if it has not ended, or ran in a terminal."""
        if not (job := self.get(session_id)):
            return False
        order = job.copy_with(only_if_open=only_if_open).model_dump(mode="json")
        ended = self._in_org(sessions.c.id == session_id, sessions.c.status.not_in(UNFINISHED))
        queued = sessions.update().where(ended).values(status="queued", step=step, order=order)
        reset = queued.values(
            deaths=0, error=None, cleared_because=None, finished_at=None, lease=None, mutex=None
        )
        with self.engine.begin() as connection:
            priority = self._compute_priority(connection)
            if not connection.execute(reset.values(priority=priority, due_at=now())).rowcount:
                return False
            record_status(connection, session_id, "queued")
        return True

    def get(self, session_id: str) -> Job | None:
        stored = self._read_column(session_id, "order")
        return Job.model_validate(stored) if stored else None

    def has_begun(self, session_id: str) -> bool:
        """Whether an earlier attempt at the session stored its inputs, or died."""
        is_begun = sessions.c.inputs.is_not(None) | (sessions.c.deaths > 0)
        query = sa.select(sessions.c.id).where(self._in_org(sessions.c.id == session_id, is_begun))
        return fetch_value(self.engine, query) is not None

    def _insert_job(
        self, connection: sa.Connection, job: Job, target: str, line: str, delay: float = 0
    ) -> str:
        session_id = secrets.token_hex(6)
        row = {
            "id": session_id,
            "priority": self._compute_priority(connection),
            "due_at": now() + timedelta(seconds=delay),
            "organisation": self.organisation,
            "status": "queued",
            "repository": job.repository,
            "target": target,
            "line": line,
            "created_at": now(),
            "order": job.model_dump(mode="json"),
            "step": "errand" if job.kind in _ERRAND_KINDS else "review",
            "mode": "checks-only" if job.no_model else "swarm",
            "head_commit": job.commits and job.commits[1],
            "deaths": 0,
        }
        connection.execute(sessions.insert(), row)
        record_status(connection, session_id, "queued")
        return session_id

    def _is_already_queued(self, connection: sa.Connection, job: Job, line: str) -> bool:
        """Errands and follow-ups read the current state, so one waiting job covers them."""
        if job.kind not in _ERRAND_KINDS and not job.follows:
            return False
        not_begun = (sessions.c.status == "queued", sessions.c.inputs.is_(None))
        query = sa.select(sessions.c.order).where(self._in_org(sessions.c.line == line, *not_begun))
        waiting = map(Job.model_validate, connection.scalars(query))
        if job.kind in _ERRAND_KINDS:
            return job in waiting
        return any(each.kind == "pull" and each.publish for each in waiting)

    def _cancel(self, connection: sa.Connection, which: Condition, why: str) -> bool:
        unfinished = self._in_org(
            which, sessions.c.status.in_(UNFINISHED), sessions.c.step.is_not(None)
        )
        cancelled = sessions.update().values(status="cancelled", error=why, finished_at=now())
        names = connection.scalars(cancelled.where(unfinished).returning(sessions.c.id)).all()
        for name in names:
            record_status(connection, name, "cancelled")
        return bool(names)

    def _compute_priority(self, connection: sa.Connection) -> int:
        """Choose a priority that makes organisations take turns.

        A new job goes behind its organisation's other jobs, and at best level with the front of the
        queue. The front's priority falls as jobs are served, so later jobs cannot starve a job.
        """
        priority = sessions.c.priority
        highest_queued = sa.func.max(priority).filter(sessions.c.status == "queued")
        our_lowest = sa.func.min(priority).filter(self._in_org())
        query = sa.select(sa.func.coalesce(highest_queued, sa.func.min(priority), 0), our_lowest)
        front, ours = connection.execute(query.where(sessions.c.status.in_(UNFINISHED))).one()
        return int(front if ours is None else min(front, ours - 1))
