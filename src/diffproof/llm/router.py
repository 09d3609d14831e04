"""The models of one review, and the limits that they share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from diffproof.domain.settings import Settings
from diffproof.llm.budget import Budget
from diffproof.llm.endpoint import Endpoint
from diffproof.llm.journaled import JournaledModel
from diffproof.llm.metered import MeteredModel
from diffproof.llm.providers import connect, list_credentials
from diffproof.store.journal import Journal


class Router:
    def __init__(self, settings: Settings, journal: Journal) -> None:
        self.settings = settings
        self.journal = journal
        self.budget = Budget(settings.max_tokens, settings.max_cost)
        self.slots = asyncio.Semaphore(settings.max_calls)
        self.endpoints = {
            name: Endpoint(
                name, settings.base_url, connect(name, settings), list_credentials(settings)
            )
            for name in settings.model_names
        }

    def endpoint_for(self, role: str) -> Endpoint:
        return self.endpoints[self.settings.model_for(role)]

    def model_for(self, role: str, budget_share: float = 1) -> JournaledModel:
        metered = MeteredModel(self.endpoint_for(role), self.budget, budget_share, self.settings)
        return JournaledModel(metered, self.journal)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """Keep each provider's connections open from one agent run to the next."""
        async with AsyncExitStack() as stack:
            for endpoint in self.endpoints.values():
                await stack.enter_async_context(endpoint.model)
            yield
