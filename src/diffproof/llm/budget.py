"""A review's limit on tokens and dollars, reserved before each call."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from diffproof.domain.settings import Settings
from diffproof.domain.usage import Usage
from diffproof.llm.failures import Cause, ModelFailure

MIN_ANSWER_TOKENS = 1000

Quote = Callable[[int], Usage]
"""Returns the most that a call can use, given the most tokens that its answer may have."""


class Budget:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._max_tokens = settings.max_tokens
        self._max_cost = settings.max_cost
        self._reserved: list[Usage] = []
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()
        self._dollars = 0.0
        self.spent = Usage()

    def charge(self, usage: Usage) -> None:
        self.spent += usage
        self._dollars += usage.cost_usd or 0

    def is_ample(self, share: float, more: Usage) -> bool:
        """Whether spending `more` still leaves half of the share, which is kept for answers."""
        dollars = self._dollars + (more.cost_usd or 0)
        in_dollars = self._max_cost is None or dollars < self._max_cost * share / 2
        return in_dollars and self.spent.tokens + more.tokens < self._max_tokens * share / 2

    @asynccontextmanager
    async def reserve(
        self, quote: Quote, answer_tokens: int, share: float, shortest: int = 0
    ) -> AsyncIterator[int]:
        """Reserve a call's worst-case cost while it runs, and yield the answer size it may ask for.

        Calls are served in order. One that does not fit waits for those in flight, which usually
        cost far less than they reserved. If it still does not fit, it gets a shorter answer, down
        to `shortest`. `share` is the part of the whole budget within which the call must stay.
        """
        shortest = max(shortest, MIN_ANSWER_TOKENS)
        async with self._queue:
            while self._reserved and self._find_exceeded_limit(quote(answer_tokens), share):
                self._settled.clear()
                await self._settled.wait()
            while problem := self._find_exceeded_limit(quote(answer_tokens), share):
                if answer_tokens <= shortest:
                    raise ModelFailure(Cause.FINAL, problem)
                answer_tokens = max(shortest, answer_tokens // 2)
            held = quote(answer_tokens)
            self._reserved.append(held)
        try:
            yield answer_tokens
        finally:
            self._reserved.remove(held)
            self._settled.set()

    def _find_exceeded_limit(self, call: Usage, share: float) -> str | None:
        held = [*self._reserved, call]
        if self.spent.tokens + sum(usage.tokens for usage in held) > self._max_tokens * share:
            usual = f"the budget of {self._max_tokens:,} tokens (--max-tokens) ran out"
            return self._settings.out_of_tokens or usual
        dollars = self._dollars + sum(usage.cost_usd or 0 for usage in held)
        if self._max_cost is not None and dollars > self._max_cost * share:
            usual = f"the budget of ${self._max_cost:g} (--max-cost) ran out"
            return self._settings.out_of_dollars or usual
        return None
