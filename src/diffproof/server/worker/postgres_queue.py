"""pgqueuer wakes workers and shares sessions among them. Each job's payload is a session's id."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from typing import Any

import asyncpg  # type: ignore[import-untyped]
import sqlalchemy as sa
from pgqueuer import Job, Queries, QueueManager

from diffproof.server.context import ServerContext
from diffproof.server.worker.loop import Worker
from diffproof.store.columns import now
from diffproof.store.job_records import QueueEntry

_ENTRYPOINT = "session"
_POLL = timedelta(seconds=5)
_POLL_WHEN_FULL = timedelta(seconds=0.5)
MAX_ENQUEUED_AT_ONCE = 500
# A push waits in case another replaces it. If it got a job at once, each replaced push would still
# wake every worker. This is longer than the dispatcher's pause, so that no job is late.
_LOOKAHEAD = timedelta(seconds=1.5)
_CONNECT_SECONDS = 10
MAX_SILENCE_SECONDS = 20
_CLEAR_LOG_SECONDS = 3600
_SECONDS_FOR_ROOM = 1
# asyncpg sends any other option of libpq, such as `channel_binding`, to the server, which refuses.
_URL_OPTIONS = """
    host port dbname user password passfile service options application_name target_session_attrs
    sslmode sslcert sslkey sslrootcert sslcrl sslpassword sslnegotiation ssl_min_protocol_version
    ssl_max_protocol_version krbsrvname gsslib
""".split()


def translate_url(url: sa.URL) -> dict[str, Any]:
    """Return asyncpg's arguments for an address that was written for libpq."""
    options = {name: value for name, value in url.query.items() if name in _URL_OPTIONS}
    # asyncpg would look for a file named `system`. Its `ssl=True` verifies as libpq's word does.
    if uses_system_roots := options.get("sslrootcert") == "system":
        options = {n: v for n, v in options.items() if n not in ("sslrootcert", "sslmode")}
    dsn = url.set(drivername="postgresql", query=options).render_as_string(hide_password=False)
    return {"dsn": dsn, "ssl": uses_system_roots or None}


@asynccontextmanager
async def connect(server: ServerContext) -> AsyncIterator[tuple[Queries, asyncio.Event]]:
    """Connect to pgqueuer, and yield its queries and an event that is set on disconnection."""
    connection: Any = await asyncpg.connect(
        **translate_url(server.engine.url), timeout=_CONNECT_SECONDS
    )
    disconnected = asyncio.Event()
    connection.add_termination_listener(lambda _: disconnected.set())
    try:
        queries = Queries.from_asyncpg_connection(connection)
        await queries.upgrade()  # This also creates pgqueuer's tables, under a lock.
        yield queries, disconnected
    finally:
        connection.terminate()


async def enqueue_sessions(queries: Queries, entries: Sequence[QueueEntry]) -> None:
    """Add a pgqueuer job for each session that does not have one."""
    entries = sorted(entries, key=lambda entry: entry.id)  # Two processes then cannot deadlock.
    if entries:
        await queries.enqueue(
            [_ENTRYPOINT] * len(entries),
            [entry.id.encode() for entry in entries],
            priority=[entry.priority for entry in entries],
            execute_after=[entry.due_at - now() for entry in entries],
            dedupe_key=[entry.id for entry in entries],
            on_conflict="skip",
        )


async def enqueue_missing_sessions(server: ServerContext, queries: Queries) -> None:
    """Look for the missing jobs first, because even a skipped insert would wake every worker."""
    table = queries.qbe.settings.queue_table
    missing = await asyncio.to_thread(
        server.queue.find_missing_from, table, MAX_ENQUEUED_AT_ONCE, now() + _LOOKAHEAD
    )
    await enqueue_sessions(queries, missing)


async def watch_connection(queries: Queries) -> None:
    """Raise once the database stops answering.

    After a failover a connection can stay open and silent. pgqueuer's own check would then wait
    for ever, since its time limit starts only once its query is answered.
    """
    with suppress(TimeoutError):
        while True:
            await asyncio.sleep(MAX_SILENCE_SECONDS / 4)
            async with asyncio.timeout(MAX_SILENCE_SECONDS):
                await queries.driver.execute("SELECT 1")
    raise ConnectionError("the database stopped answering")


async def keep_log_empty(queries: Queries) -> None:
    """Delete pgqueuer's log of every job, which nothing reads, now and then every hour."""
    while True:
        # With no entrypoint this would TRUNCATE, and stop the queue for as long as a backup runs.
        await queries.clear_queue_log(_ENTRYPOINT)
        await asyncio.sleep(_CLEAR_LOG_SECONDS)


async def rebuild(server: ServerContext, waiting: Sequence[QueueEntry]) -> None:
    async with connect(server) as (queries, _):
        await queries.clear_queue(_ENTRYPOINT)
        await enqueue_sessions(queries, waiting)


async def consume_jobs(
    server: ServerContext, queries: Queries, worker: Worker, ending: asyncio.Event
) -> None:
    """Pass jobs to the worker until `ending` is set. Running sessions go on, under their leases."""
    manager = QueueManager(queries)
    manager.shutdown, manager.min_dequeue_poll_interval = ending, _POLL_WHEN_FULL

    def take(session_id: str) -> Future[None] | None:
        # pgqueuer hands out at least two jobs at a time. A worker with one slot turns one down,
        # which then comes back out of order. So that worker goes by the sessions table instead.
        return worker.take_next() if worker.slots == 1 else worker.take(session_id)

    @manager.entrypoint(_ENTRYPOINT)
    async def run(job: Job) -> None:
        # Sessions keep running through a reconnection, so a job can reach a full worker. If no slot
        # frees up, the job ends and its session is enqueued again.
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_FOR_ROOM):
                while not worker.has_room and not ending.is_set():
                    await asyncio.sleep(0.2)
        if running := await asyncio.to_thread(take, (job.payload or b"").decode()):
            ended = asyncio.create_task(ending.wait())
            either: list[asyncio.Future[Any]] = [asyncio.wrap_future(running), ended]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            ended.cancel()

    await manager.run(
        dequeue_timeout=_POLL,
        batch_size=1,
        max_concurrent_tasks=max(2, worker.slots),
        shutdown_on_listener_failure=True,
        heartbeat_timeout=timedelta(seconds=server.settings.lease_seconds),
        log_aggregation_interval=timedelta(0),
    )
