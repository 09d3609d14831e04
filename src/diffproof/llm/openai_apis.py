"""Finding the form of OpenAI's API that a server takes, from the errors that it answers with.

OpenAI's newer models reason with tools only over the Responses API, while many other servers have
only Chat Completions. There, the limit on an answer's length has two names.
"""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, Self, TypeVar

from pydantic_ai import RunContext
from pydantic_ai import exceptions as errors
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from diffproof.llm.error_text import ABOUT_STREAMING, get_error_text, refuses_length_field

T = TypeVar("T")

_NO_SUCH_ROUTE = (404, 405, 501)
# A server that takes every request for a chat completion says that `messages` is missing.
_ABOUT_THE_ROUTE = re.compile(r"\b(?:responses|endpoint|route|path|url|messages['\"` ])", re.I)
_ASKS_FOR_RESPONSES = re.compile(r"/responses|responses api", re.I)


class AdaptiveOpenAIModel(WrapperModel):
    """`wrapped` is the form in use. A refused request is not billed, so it is simply sent again.

    `chats` are two Chat Completions models, one for each name of the limit, the likelier first.
    `get_responses` returns the same Responses model each time.
    """

    def __init__(
        self, chats: list[Model], get_responses: Callable[[], Model] | None, first: Model
    ) -> None:
        super().__init__(first)
        self._chats = chats
        self._get_responses = get_responses
        self._first = first
        self._has_used_responses = False

    async def __aenter__(self) -> Self:
        await self._first.__aenter__()  # This opens the connections, which all the forms share.
        return self

    async def __aexit__(self, *details: Any) -> bool | None:
        return await self._first.__aexit__(*details)

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        asked = model_request_parameters
        return await self._send(lambda form: form.request(messages, model_settings, asked))

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        arguments = messages, model_settings, model_request_parameters, run_context
        async with AsyncExitStack() as stack:
            yield await self._send(
                lambda form: stack.enter_async_context(form.request_stream(*arguments))
            )

    async def _send(self, send: Callable[[Model], Awaitable[T]]) -> T:
        tried: list[Model] = []
        while True:
            tried.append(form := self.wrapped)
            try:
                answer = await send(form)
            except errors.AgentRunError as error:
                other = self._choose_after(form, error)
                if other is None or any(other is each for each in tried):
                    raise
                self.wrapped = other
            else:
                self._has_used_responses |= not self._is_chat(form)
                return answer

    def _is_chat(self, form: Model) -> bool:
        return any(form is chat for chat in self._chats)

    def _choose_after(self, form: Model, error: errors.AgentRunError) -> Model | None:
        """Return the form that the error points to, if any."""
        text = get_error_text(error)
        if not self._is_chat(form):
            if self._has_used_responses or not _lacks_the_route(error, text):
                return None
            self._get_responses = None
            return self._chats[0]
        if not isinstance(error, errors.ModelRequestRejectedError):
            return None
        if _ASKS_FOR_RESPONSES.search(text):
            return self._get_responses() if self._get_responses else None
        if refuses_length_field(text):
            return next(chat for chat in self._chats if chat is not form)
        return None


def _lacks_the_route(error: errors.AgentRunError, text: str) -> bool:
    is_about_the_route = bool(_ABOUT_THE_ROUTE.search(text))
    if isinstance(error, errors.ModelHTTPError):
        is_rejected = isinstance(error, errors.ModelRequestRejectedError)
        is_missing = error.status_code in _NO_SUCH_ROUTE or (is_rejected and is_about_the_route)
        return is_missing and not ABOUT_STREAMING.search(text)
    # Some servers answer a route that they do not know with status 200.
    if isinstance(error, errors.ModelInvalidResponseError | errors.ModelEmptyResponseError):
        return True
    return is_about_the_route and not isinstance(error, errors.ModelConnectionError)
