"""The workers' side of the queue, across organisations. A lease says who may work on a session.

`due_at` is when a queued session may start, and when a running one's lease lapses.
"""

import secrets
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from diffproof.domain.session import SessionStatus
from diffproof.store.columns import autocommit, now, upsert
from diffproof.store.events import record_events, record_status
from diffproof.store.job_records import UNFINISHED, Failure, Job, Lease, QueueEntry, WorkerState
from diffproof.store.org_scoped import Condition, fetch_all, fetch_value
from diffproof.store.schema import events, sessions, workers
from diffproof.store.waiting import IS_RESUMABLE

MAX_DEATHS = 4
SUSPECT_DEATHS = 2
TOO_MANY_DEATHS = f"{MAX_DEATHS} workers died while they ran it."
_IS_SERVER_SESSION = sessions.c.step.is_not(None)
_NO_LEASE = {"lease": None, "mutex": None, "worker": None}


@dataclass(frozen=True)
class Queue:
    engine: sa.Engine
    lease_seconds: float

    def waiting(self, limit: int | None = None, *conditions: Condition) -> list[QueueEntry]:
        """List queued sessions in the order in which they will run, whether or not they are due."""
        query = sa.select(sessions.c.id, sessions.c.priority, sessions.c.due_at).where(
            sessions.c.status == "queued", *conditions
        )
        best = query.order_by(sessions.c.priority.desc(), sessions.c.created_at).limit(limit)
        return fetch_all(self.engine, QueueEntry, best)

    def due(self) -> list[QueueEntry]:
        return self.waiting(None, sessions.c.due_at <= now())

    def find_missing_from(self, table: str, limit: int, due_by: datetime) -> list[QueueEntry]:
        """List the queued sessions that are due by then, and have no job in pgqueuer's table."""
        jobs = sa.table(table, sa.column("dedupe_key"))
        has_a_job = sa.exists().where(jobs.c.dedupe_key == sessions.c.id)
        return self.waiting(limit, sessions.c.due_at <= due_by, ~has_a_job)

    def take(self, session_id: str, worker: str, *, allow_suspects: bool) -> Lease | None:
        """Lease a session. Return None if another worker has it or its pull request."""
        token = secrets.token_hex(16)
        takeable = sessions.update().where(
            sessions.c.id == session_id, sessions.c.status == "queued", sessions.c.due_at <= now()
        )
        if not allow_suspects:
            takeable = takeable.where(sessions.c.deaths < SUSPECT_DEATHS)
        taken = takeable.values(
            status="running", lease=token, worker=worker, due_at=self._compute_expiry()
        )
        columns = [
            *sessions.c["organisation", "step", "line", "deaths"],
            sessions.c.order.label("job"),
        ]
        try:
            with self.engine.begin() as connection:
                if not (row := connection.execute(taken.returning(*columns)).mappings().first()):
                    return None
                lease = Lease.model_validate(dict(row) | {"session_id": session_id, "token": token})
                if lease.job.publish:
                    only_one = f"{lease.organisation} {lease.line}"
                    connection.execute(_update_if_held(lease).values(mutex=only_one))
                record_status(connection, session_id, "running")
        except sa.exc.IntegrityError:
            return None
        return lease

    def renew(self, tokens: Collection[str]) -> dict[str, SessionStatus]:
        """Extend these leases, and return the session's status for each one that is still held."""
        held = sessions.update().where(
            sessions.c.lease.in_(tokens), sessions.c.status.in_(["running", "cancelled"])
        )
        with autocommit(self.engine) as connection:
            renewed = held.values(due_at=self._compute_expiry())
            rows = connection.execute(renewed.returning(sessions.c.lease, sessions.c.status))
            return {row.lease: row.status for row in rows}

    def update_job(self, lease: Lease, job: Job) -> None:
        with self.engine.begin() as connection:
            connection.execute(_update_if_held(lease).values(order=job.model_dump(mode="json")))

    def add_events(
        self, lease: Lease, new_events: Iterable[tuple[str, Mapping[str, object], datetime]]
    ) -> None:
        with self.engine.begin() as connection:
            running = _update_if_held(lease).where(sessions.c.status == "running")
            if connection.execute(running.values(due_at=self._compute_expiry())).rowcount:
                record_events(connection, lease.session_id, new_events)

    def release(
        self, lease: Lease, status: SessionStatus, error: str | None = None, delay: float = 0
    ) -> None:
        """End a session, or hand it back with `queued`. A cancelled session stays cancelled."""
        due_at = now() + timedelta(seconds=delay)
        ended = {"due_at": due_at} if status == "queued" else {"finished_at": now()}
        # A review that a person let through waits again if it could not be posted.
        trouble = {"error": error, "cleared_because": None} if error else {"error": None}
        running = _update_if_held(lease).where(sessions.c.status == "running")
        with self.engine.begin() as connection:
            if connection.execute(running.values(status=status, **trouble, **ended)).rowcount:
                record_status(connection, lease.session_id, status)
            connection.execute(_update_if_held(lease).values(_NO_LEASE))
            delete_ended_errand = sessions.delete().where(
                sessions.c.id == lease.session_id,
                sessions.c.step == "errand",
                sessions.c.status != "queued",
                sessions.c.lease.is_(None),
            )
            if connection.execute(delete_ended_errand).rowcount:
                connection.execute(events.delete().where(events.c.session_id == lease.session_id))

    def find_expired_leases(self) -> set[str]:
        query = sa.select(sessions.c.lease).where(
            sessions.c.lease.is_not(None), sessions.c.due_at < now()
        )
        with autocommit(self.engine) as connection:
            return set(connection.scalars(query))

    def reclaim(self, tokens: Collection[str]) -> None:
        """Queue the sessions of these leases again, if the leases are still expired.

        After `MAX_DEATHS` a session is queued once more, only so that its gate is closed.
        """
        found = sa.select(sessions.c.id).where(
            sessions.c.lease.in_(tokens), sessions.c.due_at < now()
        )
        lapsed = sessions.update().where(sessions.c.id.in_(found.with_for_update(skip_locked=True)))
        running = lapsed.where(sessions.c.status == "running").values(
            deaths=sessions.c.deaths + 1, **_NO_LEASE
        )
        hopeless = running.where(sessions.c.deaths >= MAX_DEATHS).values(
            status="failed", error=TOO_MANY_DEATHS, finished_at=now()
        )
        with self.engine.begin() as connection:
            for change in (hopeless, running.values(status="queued")):
                changed = connection.execute(change.returning(sessions.c.id, sessions.c.status))
                for name, status in changed.all():
                    record_status(connection, name, status)
            connection.execute(lapsed.where(sessions.c.status == "cancelled").values(_NO_LEASE))

    def count_unfinished(self) -> dict[str, int]:
        query = sa.select(sessions.c.status, sa.func.count()).where(
            _IS_SERVER_SESSION, sessions.c.status.in_(UNFINISHED)
        )
        with self.engine.connect() as connection:
            counted = connection.execute(query.group_by(sessions.c.status))
            return dict.fromkeys(UNFINISHED, 0) | {row[0]: row[1] for row in counted}

    def measure_oldest_wait(self) -> float:
        query = sa.select(sa.func.min(sessions.c.due_at)).where(sessions.c.status == "queued")
        oldest: datetime | None = fetch_value(self.engine, query)
        return max(0.0, (now() - oldest).total_seconds()) if oldest else 0.0

    def list_recent_failures(self, limit: int) -> list[Failure]:
        failed = sa.select(
            *sessions.c["id", "organisation", "created_at", "status", "deaths"],
            sessions.c.gap.is_not(None).label("is_incomplete"),
        ).where(IS_RESUMABLE)
        newest = failed.order_by(sessions.c.created_at.desc()).limit(limit)
        return fetch_all(self.engine, Failure, newest)

    def record_heartbeat(self, name: str, slots: int, busy: int) -> None:
        row = {"name": name, "slots": slots, "busy": busy, "seen_at": now()}
        with autocommit(self.engine) as connection:
            upsert(connection, workers, [row])

    def remove_worker(self, name: str) -> None:
        with self.engine.begin() as connection:
            connection.execute(workers.delete().where(workers.c.name == name))

    def list_workers(self) -> list[WorkerState]:
        since = now() - timedelta(seconds=self.lease_seconds)
        alive = sa.select(workers).where(workers.c.seen_at > since).order_by("name")
        return fetch_all(self.engine, WorkerState, alive)

    def _compute_expiry(self) -> datetime:
        return now() + timedelta(seconds=self.lease_seconds)


def _update_if_held(lease: Lease) -> sa.Update:
    return sessions.update().where(
        sessions.c.id == lease.session_id, sessions.c.lease == lease.token
    )
