"""A job for one task that is no review, such as a bug report or a question."""

import secrets
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from diffproof.domain.errors import DiffproofError
from diffproof.domain.events import Listener
from diffproof.review.job import Clock, Job
from diffproof.service.bench import with_bench
from diffproof.service.graph import graph_cache
from diffproof.service.job import open_job, with_runner
from diffproof.service.request import Request, freeze
from diffproof.service.settings import load_settings
from diffproof.service.storage import open_sessions
from diffproof.store.home import Home
from diffproof.store.journal import Journal

T = TypeVar("T")


@dataclass(frozen=True)
class Aside:
    job: Job
    home: Home

    async def connected(self, work: Awaitable[T]) -> T:
        assert self.job.runner
        async with self.job.runner.router.connected():
            return await work


@contextmanager
def job_aside(request: Request, listen: Listener) -> Iterator[Aside]:
    settings, name = load_settings(request.flags), secrets.token_hex(6)
    if not settings.model:
        raise DiffproofError("No model is configured; set DIFFPROOF_MODEL or a provider's key.")
    with open_sessions(settings) as sessions, sessions.home.claim(name) as folder:
        try:
            clock = Clock(lambda _: None)
            clock.start("change")
            inputs = freeze(request, settings, folder)
            job = open_job(name, inputs, settings, clock, folder, graph_cache(sessions.home))
            clock.listen = listen
            journal = Journal.for_a_run(sessions.engine, fresh=request.fresh)
            with with_bench(with_runner(job, journal, {}), journal, folder) as job:
                yield Aside(job, sessions.home)
        finally:
            sessions.home.discard(name)
