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
    ctx: ReviewContext
    home: Home

    async def connected(self, work: Awaitable[T]) -> T:
        assert self.ctx.runner
        async with self.ctx.runner.router.connected():
            return await work


@contextmanager
def open_side_task(app_context: AppContext, request: Request) -> Iterator[SideTask]:
    settings, home, name = (
        app_context.settings,
        app_context.store.home,
        f"aside-{secrets.token_hex(6)}",
    )
    if not settings.model:
        raise DiffproofError("No model is configured; set DIFFPROOF_MODEL or a provider's key.")
    with home.claim(name) as folder, home.scratch(name) as scratch:
        try:
            clock = StageTracker(app_context.listen)
            clock.start("change")
            inputs = freeze(request, settings, scratch, folder)
            ctx = open_review_context(name, inputs, settings, clock, scratch, graph_cache(home))
            journal = app_context.store.journal(since=datetime.now(UTC) if request.fresh else None)
            with attach_sandbox(attach_runner(ctx, journal, {}), journal, folder) as ctx:
                yield SideTask(ctx, home)
        finally:
            home.discard(name)
