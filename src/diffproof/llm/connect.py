"""Making the client for a model that the settings name."""

import os
import re
from functools import cache, partial
from typing import Any, Literal

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.profiles import DEFAULT_THINKING_TAGS, ModelProfile
from pydantic_ai.profiles.openai import OpenAIModelProfile, openai_model_profile
from pydantic_ai.providers import Provider, infer_provider_class

from diffproof.domain.certificates import reporting_bad_certificate_file
from diffproof.domain.errors import DiffproofError, missing_extra
from diffproof.domain.settings import Settings
from diffproof.llm.openai_apis import AdaptiveOpenAIModel

_EXTRAS = ("bedrock", "cohere", "google", "groq", "mistral", "xai")
_OPENAI_PROVIDERS = ("openai", "openai-chat", "openai-responses", "azure", "azure-responses")
# pydantic-ai cuts `<think>` tags out of a reply even inside a JSON string, where they are
# quoted code. Giving it other tags to look for leaves the reply whole for agents/reply.py.
_UNUSED_TAGS = ModelProfile(thinking_tags=("<earlier-reasoning>", "</earlier-reasoning>"))
# Otherwise pydantic-ai takes a Chat Completions stream that stops early for a finished one.
_STRICT_STREAMS = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
# Some gateways repeat the token counts in every chunk, and they must not be added up.
_LAST_COUNT = OpenAIModelProfile(openai_chat_streaming_repeats_usage_totals=True)
_COMPATIBLE_SERVER = OpenAIModelProfile(
    supports_json_schema_output=True,
    # Many chat templates refuse a system message anywhere but first.
    supports_inline_system_prompts=False,
    # Ollama ignores the newer field's name.
    openai_chat_supports_max_completion_tokens=False,
)


def make_model(name: str, settings: Settings) -> Model:
    provider = name.partition(":")[0]
    try:
        with reporting_bad_certificate_file():
            model = _make_model(name, settings)
    except ImportError as error:
        if "socksio" in str(error):
            raise DiffproofError("A SOCKS proxy needs the socksio package; install it.") from None
        if extra := next((extra for extra in _EXTRAS if provider.startswith(extra)), None):
            raise missing_extra(f"The model {name}", extra) from None
        package = f"pydantic-ai-slim[{provider}]"
        raise DiffproofError(f"The model {name} needs {package}; install it.") from None
    except UserError as error:
        raise DiffproofError(f"Cannot use {name}: {_extract_user_advice(error)}.") from None
    if settings.headers_for(name) and "extra_headers" in model.unsupported_settings:
        raise DiffproofError(f"The client for {name} cannot send headers; unset `headers`.")
    return model


def build_headers(name: str, settings: Settings) -> dict[str, Any]:
    headers: dict[str, Any] = {}
    if settings.base_url:
        from openai import Omit

        # The SDK fills these from OPENAI_* variables, which were not meant for this host.
        custom = os.getenv("OPENAI_CUSTOM_HEADERS", "").lower().split("\n")
        names = [line.partition(":")[0].strip() for line in custom if line.strip()]
        headers = {name: Omit() for name in ("openai-organization", "openai-project", *names)}
        headers["authorization"] = f"Bearer {settings.key_for(name) or 'none'}"
    return headers | settings.headers_for(name)


def may_be_local(name: str, settings: Settings) -> bool:
    """Whether a server other than a hosted provider's may be what runs this model."""
    provider, _, model = name.partition(":")
    is_redirected = provider in ("openai", "openai-chat") and os.environ.get("OPENAI_BASE_URL")
    return bool(settings.base_url or provider == "ollama" or (is_redirected and not _is_gpt(model)))


def _is_gpt(model: str) -> bool:
    """Whether this is the name of one of OpenAI's own reasoning models."""
    return bool(openai_model_profile(model).get("openai_supports_encrypted_reasoning_content"))


def _make_model(name: str, settings: Settings) -> Model:
    if settings.base_url:
        from pydantic_ai.providers.openai import OpenAIProvider

        key = settings.key_for(name) or "none"
        server = OpenAIProvider(base_url=settings.base_url, api_key=key)
        return _make_openai_model(name, server, _COMPATIBLE_SERVER, "chat")
    kind, _, model_name = name.partition(":")
    provider = _make_provider(name, settings)
    if kind in _OPENAI_PROVIDERS:
        profile = _COMPATIBLE_SERVER if may_be_local(name, settings) else ModelProfile()
        return _make_openai_model(model_name, provider, profile, _choose_api(kind, model_name))
    model = infer_model(name, lambda _: provider)
    if model.profile.get("thinking_tags") == DEFAULT_THINKING_TAGS:
        model.profile = model.profile | _UNUSED_TAGS
    model.profile = model.profile | _STRICT_STREAMS
    return model


def _make_provider(name: str, settings: Settings) -> Provider[Any]:
    kind, colon, _ = name.partition(":")
    try:
        provider_class = infer_provider_class(kind if colon else "")
    except ValueError:
        raise DiffproofError(
            f"'{name}' names no known provider; write provider:name, such as "
            "anthropic:claude-sonnet-5-6, or give a --base-url."
        ) from None
    options: dict[str, Any] = {"api_key": key} if (key := settings.key_for(name)) else {}
    if kind == "bedrock":
        options["aws_read_timeout"] = settings.call_timeout + 1
        # The SDK's own retries would bypass the budget, and no setting of a call turns them off.
        os.environ["AWS_MAX_ATTEMPTS"] = "1"
    try:
        return provider_class(**options)
    except (ImportError, OSError, UserError):
        raise
    except Exception as error:  # noqa: BLE001 - each SDK has its own errors for a bad set-up.
        raise UserError(str(error)) from None


_Api = Literal["chat", "responses", "only chat", "only responses"]


def _choose_api(kind: str, model: str) -> _Api:
    """Choose the API to try first. Local servers have Responses only in part, if at all."""
    if kind == "openai-chat":
        return "only chat"
    if kind.endswith("-responses") or (kind == "openai" and not os.environ.get("OPENAI_BASE_URL")):
        return "only responses"
    return "responses" if _is_gpt(model) else "chat"


def _make_openai_model(
    name: str, provider: Provider[Any], profile: ModelProfile, api: _Api
) -> Model:
    from pydantic_ai.models.openai import (
        OpenAIChatModel,
        OpenAIResponsesModel,
        OpenAIResponsesModelSettings,
    )

    # This API keeps each request, and so the code in it, unless told not to. Some gateways refuse
    # the field that asks for cache diagnostics.
    plain = OpenAIResponsesModelSettings(openai_store=False, openai_prompt_cache_diagnostics=False)
    if api == "only responses":
        return OpenAIResponsesModel(name, provider=provider, profile=_UNUSED_TAGS, settings=plain)
    # The name of a deployment or a local model does not show what it can do, so the server decides.
    open_minded: Any = OpenAIModelProfile(
        supports_thinking=True, openai_chat_function_tools_require_reasoning_off=False
    )
    shared = open_minded | _UNUSED_TAGS | _STRICT_STREAMS | _LAST_COUNT | profile
    # Making this one imports more of the SDK, which most reviews over Chat Completions never need.
    make_responses = cache(
        partial(OpenAIResponsesModel, name, provider=provider, profile=shared, settings=plain)
    )
    chat = OpenAIChatModel(name, provider=provider, profile=shared)
    field = "openai_chat_supports_max_completion_tokens"
    renamed = shared | {field: not chat.profile.get(field, True)}
    return AdaptiveOpenAIModel(
        [chat, OpenAIChatModel(name, provider=provider, profile=renamed)],
        None if api == "only chat" else make_responses,
        first=make_responses() if api == "responses" else chat,
    )


def _extract_user_advice(error: UserError) -> str:
    """Keep the start of pydantic-ai's message. The rest is advice for programmers."""
    if "`region_name`" in str(error):
        return "set the `AWS_DEFAULT_REGION` environment variable"
    advice = str(error).split(" or pass it")[0].split("\n")[0].rstrip(".")
    advice = re.sub(r"^Must provide .*? argument or (set the `\w+`).*", r"\1 variable", advice)
    return advice[:1].lower() + advice[1:]
