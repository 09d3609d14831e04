"""Getting queued sessions to workers: directly on SQLite, through pgqueuer on PostgreSQL.

Either way the sessions table is read again every second, so no lost job or missed signal matters.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from diffproof.server.context import ServerContext
from diffproof.server.logs import note
from diffproof.server.worker import postgres_queue
from diffproof.server.worker.loop import Worker
from diffproof.server.worker.maintenance import Maintenance

_LOOK_SECONDS = 1
MIN_PAUSE_SECONDS = 0.05
_TIDY_SECONDS = 3600


async def dispatch(server: ServerContext, worker: Worker | None, closing: asyncio.Event) -> None:
    woken, loop = asyncio.Event(), asyncio.get_running_loop()

    def wake() -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(woken.set)

    server.wake = wake
    feed = partial(_through_pgqueuer if server.is_shared else _directly, server, worker, woken)
    jobs = [asyncio.create_task(_for_ever(feed))]
    if worker:
        upkeep = Maintenance(server)
        for chore in (upkeep.take_back, upkeep.do_what_is_due):
            jobs.append(asyncio.create_task(_for_ever(partial(asyncio.to_thread, chore))))
    await closing.wait()
    for job in jobs:
        job.cancel()
    if worker:
        await asyncio.to_thread(worker.drain)
    await asyncio.wait(jobs, timeout=_LOOK_SECONDS)


async def _for_ever(work: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await work()
        except Exception as error:  # noqa: BLE001 - the database will be back.
            note(
                "the queue cannot be read",
                logging.WARNING,
                error=f"{type(error).__name__}: {error}"[:300],
            )
        await asyncio.sleep(_LOOK_SECONDS)


async def _directly(server: ServerContext, worker: Worker | None, woken: asyncio.Event) -> None:
    while worker:
        if not await asyncio.to_thread(worker.take_next):
            await _pause(woken)


async def _through_pgqueuer(
    server: ServerContext, worker: Worker | None, woken: asyncio.Event
) -> None:
    async with postgres_queue.connect(server) as (queries, ending):
        taking = asyncio.create_task(
            postgres_queue.consume_jobs(server, queries, worker, ending)
            if worker
            else ending.wait()
        )
        tidied = time.monotonic()
        try:
            while not ending.is_set() and not taking.done():
                await postgres_queue.enqueue_missing_sessions(server, queries)
                if time.monotonic() > tidied + _TIDY_SECONDS:
                    tidied = time.monotonic()
                    await postgres_queue.delete_finished_jobs(queries)
                await _pause(woken)
        finally:
            ending.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(taking, _LOOK_SECONDS)


async def _pause(woken: asyncio.Event) -> None:
    await asyncio.sleep(MIN_PAUSE_SECONDS)  # A burst of requests costs one look.
    with suppress(TimeoutError):
        await asyncio.wait_for(woken.wait(), _LOOK_SECONDS)
    woken.clear()
