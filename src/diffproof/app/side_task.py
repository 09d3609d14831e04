"""A job for one task that is no review, such as a bug report or a question."""

import secrets
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

from diffproof.app.codegraph import graph_cache
from diffproof.app.context import AppContext
from diffproof.app.inputs import Request, freeze
from diffproof.app.review_context import attach_runner, open_review_context
from diffproof.app.sandbox import attach_sandbox
from diffproof.domain.errors import DiffproofError
from diffproof.review.context import ReviewContext, StageTracker
from diffproof.store.home import Home

T = TypeVar("T")


@dataclass(frozen=True)
class SideTask:
    job: ReviewContext
    home: Home

    async def connected(self, work: Awaitable[T]) -> T:
        assert self.job.runner
        async with self.job.runner.router.connected():
            return await work


@contextmanager
def open_side_task(desk: AppContext, request: Request) -> Iterator[SideTask]:
    settings, home, name = desk.settings, desk.sessions.home, f"aside-{secrets.token_hex(6)}"
    if not settings.model:
        raise DiffproofError("No model is configured; set DIFFPROOF_MODEL or a provider's key.")
    with home.claim(name) as folder, home.scratch(name) as scratch:
        try:
            clock = StageTracker(desk.listen)
            clock.start("change")
            inputs = freeze(request, settings, scratch, folder)
            job = open_review_context(name, inputs, settings, clock, scratch, graph_cache(home))
            journal = desk.sessions.journal(since=datetime.now(UTC) if request.fresh else None)
            with attach_sandbox(attach_runner(job, journal, {}), journal, folder) as job:
                yield SideTask(job, home)
        finally:
            home.discard(name)
