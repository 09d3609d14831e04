"""Connecting to the models of one review, and the limits that they share."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import pydantic_ai
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.profiles import DEFAULT_THINKING_TAGS
from pydantic_ai.providers import Provider, infer_provider_class

from diffproof.domain.errors import DiffproofError, missing_extra
from diffproof.domain.settings import Settings
from diffproof.llm.budget import Budget
from diffproof.llm.endpoint import Endpoint
from diffproof.llm.journaled import JournaledModel
from diffproof.llm.metered import MeteredModel
from diffproof.store.journal import Journal

# The update check runs only as part of the banner.
pydantic_ai.BANNER_ENABLED = False

_EXTRAS = ("bedrock", "cohere", "google", "groq", "mistral", "xai")
_UNUSED_TAGS = ("<earlier-reasoning>", "</earlier-reasoning>")


class Router:
    def __init__(self, settings: Settings, journal: Journal) -> None:
        self.settings = settings
        self.journal = journal
        self.budget = Budget(settings.max_tokens, settings.max_cost)
        self.slots = asyncio.Semaphore(settings.max_calls)
        credentials = _list_credentials(settings)
        self.endpoints = {
            name: Endpoint(name, settings.base_url, _connect(name, settings), credentials)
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


def _connect(name: str, settings: Settings) -> Model:
    model = _make_model(name, settings)
    # pydantic-ai cuts `<think>` tags out of a reply even inside a JSON string, where they are
    # quoted code. Giving it other tags to look for leaves the reply whole for agents/reply.py.
    if model.profile.get("thinking_tags") == DEFAULT_THINKING_TAGS:
        model.profile = model.profile | {"thinking_tags": _UNUSED_TAGS}
    return model


def _make_model(name: str, settings: Settings) -> Model:
    key = settings.api_key.get_secret_value() if settings.api_key else None
    if settings.base_url:
        return _make_compatible_model(name, settings.base_url, key or "none")
    provider, colon, model = name.partition(":")

    def with_key(kind: str) -> Provider[Any]:
        is_for_this_provider = key and (settings.model or "").startswith(f"{provider}:")
        return infer_provider_class(kind)(**({"api_key": key} if is_for_this_provider else {}))

    try:
        if not colon:
            raise ValueError(name)
        # OpenAI's own models reason with tools only over its Responses API, which stand-ins lack.
        redirected = provider == "openai" and os.environ.get("OPENAI_BASE_URL")
        if provider == "openai-responses" or (provider == "openai" and not redirected):
            return _make_openai_model(model, with_key(provider))
        return infer_model(f"openai-chat:{model}" if redirected else name, with_key)
    except ImportError:
        if extra := next((extra for extra in _EXTRAS if provider.startswith(extra)), None):
            raise missing_extra(f"The model {name}", extra) from None
        package = f"pydantic-ai-slim[{provider}]"
        raise DiffproofError(f"The model {name} needs {package}; install it.") from None
    except UserError as error:
        raise DiffproofError(f"Cannot use {name}: {_extract_user_advice(error)}.") from None
    except ValueError:
        raise DiffproofError(
            f"'{name}' names no known provider; write provider:name, such as "
            "anthropic:claude-sonnet-5-6, or give a --base-url."
        ) from None


def _list_credentials(settings: Settings) -> list[str]:
    """List the keys that a server might echo in an error, so that they can be masked."""
    values = [value for name, value in os.environ.items() if name.endswith("_API_KEY")]
    if settings.api_key:
        values.append(settings.api_key.get_secret_value())
    return [value.strip() for value in values]


def _make_openai_model(name: str, provider: Provider[Any]) -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings

    # This API keeps each request, and so the code in it, unless told not to.
    unstored = OpenAIResponsesModelSettings(openai_store=False)
    return OpenAIResponsesModel(name, provider=provider, settings=unstored)


def _make_compatible_model(name: str, base_url: str, key: str) -> Model:
    from openai import Omit
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    # The SDK fills these from OPENAI_* variables, which were not meant for this host.
    custom = (line.partition(":")[0] for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").split("\n"))
    names = filter(None, ["OpenAI-Organization", "OpenAI-Project", *map(str.strip, custom)])
    headers: dict[str, Any] = {name: Omit() for name in names if name.lower() != "authorization"}
    headers["Authorization"] = f"Bearer {key}"
    profile = OpenAIModelProfile(
        supports_json_schema_output=True,
        # Many chat templates refuse a system message anywhere but first.
        supports_inline_system_prompts=False,
        # Ollama ignores the newer field's name.
        openai_chat_supports_max_completion_tokens=False,
    )
    provider = OpenAIProvider(base_url=base_url, api_key=key)
    return OpenAIChatModel(
        name, provider=provider, profile=profile, settings={"extra_headers": headers}
    )


def _extract_user_advice(error: UserError) -> str:
    """Keep the start of pydantic-ai's message. The rest is advice for programmers."""
    advice = str(error).split(" or pass it")[0].split("\n")[0].rstrip(".")
    return advice[:1].lower() + advice[1:]
