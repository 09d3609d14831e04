"""pgqueuer, which wakes workers and shares sessions among them. A job is a session's id."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from typing import Any

import asyncpg  # type: ignore[import-untyped]
from pgqueuer import Job, Queries, QueueManager

from diffproof.domain.order import Ticket
from diffproof.server.site import Site
from diffproof.server.work.worker import Worker
from diffproof.store.columns import now

_ENTRYPOINT = "session"
_POLL = timedelta(seconds=5)
_CONNECT_SECONDS = 10
_SECONDS_FOR_ROOM = 1


@asynccontextmanager
async def connected(site: Site) -> AsyncIterator[tuple[Queries, asyncio.Event]]:
    """With an event that is set if the connection is cut."""
    url = site.engine.url.set(drivername="postgresql").difference_update_query(["connect_timeout"])
    connection: Any = await asyncpg.connect(
        url.render_as_string(hide_password=False), timeout=_CONNECT_SECONDS
    )
    is_cut = asyncio.Event()
    connection.add_termination_listener(lambda _: is_cut.set())
    try:
        queries = Queries.from_asyncpg_connection(connection)
        await queries.upgrade()  # It installs its tables too, under a lock.
        yield queries, is_cut
    finally:
        connection.terminate()


async def hand_out(queries: Queries, tickets: Sequence[Ticket]) -> None:
    """A session that has a job already gets no second one."""
    tickets = sorted(tickets, key=lambda ticket: ticket.id)  # Two processes then cannot deadlock.
    if tickets:
        await queries.enqueue(
            [_ENTRYPOINT] * len(tickets),
            [ticket.id.encode() for ticket in tickets],
            priority=[ticket.priority for ticket in tickets],
            execute_after=[ticket.due_at - now() for ticket in tickets],
            dedupe_key=[ticket.id for ticket in tickets],
            on_conflict="skip",
        )


async def rebuild(site: Site, waiting: Sequence[Ticket]) -> None:
    async with connected(site) as (queries, _):
        await queries.clear_queue(_ENTRYPOINT)
        await hand_out(queries, waiting)


async def tidy(queries: Queries) -> None:
    """It logs every job, and nothing here reads that."""
    await queries.clear_queue_log()


async def take_in(site: Site, queries: Queries, worker: Worker, ending: asyncio.Event) -> None:
    """Until `ending` is set. A session that has begun goes on regardless, under its lease."""
    manager = QueueManager(queries)
    manager.shutdown = ending

    async def until(is_so: Callable[[], bool]) -> None:
        while not is_so() and not ending.is_set():
            await asyncio.sleep(0.05)

    @manager.entrypoint(_ENTRYPOINT)
    async def run(job: Job) -> None:
        # Sessions outlive a cut connection, so a job can reach a full worker. It is offered again.
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_FOR_ROOM):
                await until(lambda: worker.has_room)
        if running := await asyncio.to_thread(worker.take, (job.payload or b"").decode()):
            await until(running.done)

    await manager.run(
        dequeue_timeout=_POLL,
        batch_size=1,
        max_concurrent_tasks=max(2, worker.slots),
        shutdown_on_listener_failure=True,
        heartbeat_timeout=timedelta(seconds=site.settings.lease_seconds),
        log_aggregation_interval=timedelta(0),
    )
