"""Opening a review context for a task that is not a review, such as a bug report or a question."""

import secrets
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TypeVar

from diffproof.app.context import AppContext
from diffproof.app.inputs import Request, freeze
from diffproof.app.review_context import Workdir, open_review_context
from diffproof.domain.errors import DiffproofError
from diffproof.review.context import ReviewContext, StageTracker
from diffproof.store.home import Home

T = TypeVar("T")


@dataclass(frozen=True)
class SideTask:
    ctx: ReviewContext
    home: Home

    async def connected(self, work: Awaitable[T]) -> T:
        """Await the work with the model providers' connections open."""
        assert self.ctx.runner
        async with self.ctx.runner.router.connected():
            return await work


@contextmanager
def open_side_task(app_context: AppContext, request: Request) -> Iterator[SideTask]:
    settings, home = app_context.settings, app_context.store.home
    if not settings.model:
        raise DiffproofError("No model is configured; set DIFFPROOF_MODEL or a provider's key.")
    name = f"aside-{secrets.token_hex(6)}"
    with home.claim(name) as folder, home.scratch(name) as scratch:
        try:
            clock = StageTracker(app_context.listen)
            clock.start("change")
            inputs = freeze(replace(request, no_model=False), settings, scratch, folder)
            journal = app_context.store.journal(since=datetime.now(UTC) if request.fresh else None)
            with open_review_context(
                app_context, name, inputs, Workdir(folder, scratch), clock, journal, mcp_servers={}
            ) as ctx:
                yield SideTask(ctx, home)
        finally:
            home.discard(name)
