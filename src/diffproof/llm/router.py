"""Connecting to the models of one review, and the limits that they share."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import pydantic_ai

from diffproof.domain.settings import Settings
from diffproof.llm.budget import Budget
from diffproof.llm.connect import build_headers, make_model, may_be_local
from diffproof.llm.endpoint import Endpoint
from diffproof.llm.journaled import JournaledModel
from diffproof.llm.metered import MeteredModel
from diffproof.store.journal import Journal

# The update check runs only as part of the banner.
pydantic_ai.BANNER_ENABLED = False

_KEY_VARIABLES = ("_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AWS_SESSION_TOKEN")


class Router:
    def __init__(self, settings: Settings, journal: Journal) -> None:
        self.settings = settings
        self.journal = journal
        self.budget = Budget(settings)
        self.slots = asyncio.Semaphore(settings.max_calls)
        credentials = _list_credentials(settings)
        models = {name: make_model(name, settings) for name in settings.model_names}
        # Each effort has an endpoint of its own, as it shares no answer or cache with another.
        self.endpoints = {
            (name, effort): Endpoint(
                name,
                settings.base_url,
                models[name],
                credentials,
                effort=effort,
                headers=build_headers(name, settings),
                may_cut_prompts=may_be_local(name, settings),
            )
            for name, effort in settings.roles_by_model_and_effort
        }

    def endpoint_for(self, role: str) -> Endpoint:
        return self.endpoints[self.settings.model_for(role), self.settings.effort_for(role)]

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


def _list_credentials(settings: Settings) -> list[str]:
    """List the keys that a server might echo in an error, so that they can be masked."""
    keys = (value for name, value in os.environ.items() if name.endswith(_KEY_VARIABLES))
    return [*settings.model_secrets, *map(str.strip, keys)]
