"""The model as the budget sees it: every call is reserved, timed, retried and charged."""

import asyncio
import random

from pydantic_ai import exceptions as errors
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from diffproof.domain.review import Usage
from diffproof.domain.settings import Settings
from diffproof.domain.text import estimate_tokens
from diffproof.llm.budget import Budget
from diffproof.llm.endpoint import Endpoint
from diffproof.llm.failures import Cause, ModelFailure
from diffproof.llm.prices import price, price_tokens
from diffproof.llm.transcript import Transcript, answer_text

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30


class MeteredModel(WrapperModel):
    """Made for one agent run, whose usage it adds up."""

    def __init__(self, endpoint: Endpoint, budget: Budget, share: float, limits: Settings) -> None:
        super().__init__(endpoint.model)
        self.endpoint = endpoint
        self.budget = budget
        self.share = share
        self.limits = limits
        self.usage = Usage()

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        asked, endpoint = model_request_parameters, self.endpoint
        transcript = Transcript.of(messages, asked)
        tools = bool(asked.function_tools or asked.output_tools)
        retries = 0
        while True:
            endpoint.check(tools=tools)
            if endpoint.window and transcript.pieces > endpoint.window:
                raise _cut_prompt(endpoint.window)
            limited = endpoint.takes_max_tokens
            try:
                return await self._call(messages, asked, transcript, tools)
            except errors.ModelAPIError as error:
                if limited and endpoint.refuses_max_tokens(error):
                    endpoint.takes_max_tokens = False
                    continue
                if retries == self.limits.retries or not endpoint.is_passing(error):
                    raise endpoint.give_up(error, tools=tools) from None
                backoff = min(_FIRST_BACKOFF * 2**retries, _LONGEST_BACKOFF)
                await endpoint.pause(error.retry_after or backoff * random.uniform(0.75, 1))
                retries += 1

    def charge(self, usage: Usage) -> None:
        self.usage += usage
        self.budget.charge(usage)

    def quote(self, used: int, made: int) -> Usage:
        cost = price_tokens(self.endpoint.name, self.endpoint.base_url, used, made)
        return Usage(input_tokens=used, output_tokens=made, cost_usd=cost)

    async def _call(
        self,
        messages: list[ModelMessage],
        asked: ModelRequestParameters,
        transcript: Transcript,
        tools: bool,
    ) -> ModelResponse:
        timeout = self.limits.call_timeout
        async with self.budget.reserve(
            lambda made: self.quote(transcript.tokens, made),
            self.limits.max_output_tokens,
            self.share,
        ) as answer_tokens:
            self.endpoint.check(tools=tools)
            # The SDKs' own retries would go round the budget.
            settings = ModelSettings(max_retries=0, timeout=timeout + 1)
            if self.endpoint.takes_max_tokens:
                settings["max_tokens"] = answer_tokens
            self.charge(Usage(requests=1))
            try:
                async with asyncio.timeout(timeout):
                    response = await self.wrapped.request(messages, settings, asked)
            except TimeoutError:
                self.charge(self.quote(transcript.tokens, 0))  # It was probably read, and billed.
                raise errors.ModelTimeoutError(
                    self.endpoint.name, f"no answer in {timeout:g} s; see DIFFPROOF_CALL_TIMEOUT"
                ) from None
            self.charge(self._measure(response, transcript))
        self._check_whole(response, transcript)
        return response

    def _measure(self, response: ModelResponse, transcript: Transcript) -> Usage:
        counted = response.usage
        if not counted.input_tokens:
            return self.quote(transcript.tokens, estimate_tokens(answer_text(response)))
        return Usage(
            input_tokens=counted.input_tokens,
            output_tokens=counted.output_tokens,
            cost_usd=price(self.endpoint.name, self.endpoint.base_url, counted),
        )

    def _check_whole(self, response: ModelResponse, transcript: Transcript) -> None:
        may_cut = self.endpoint.base_url or self.endpoint.name.startswith("ollama:")
        counted = response.usage.input_tokens
        certain = transcript.was_cut(counted) or counted == self.endpoint.window
        if may_cut and (certain or transcript.may_have_been_cut(counted)):
            if certain or counted == self.endpoint.suspected_window:
                self.endpoint.window = counted
            self.endpoint.suspected_window = counted
            raise _cut_prompt(counted)
        if response.finish_reason == "length":
            raise ModelFailure(
                Cause.TOO_LONG,
                "the answer was cut short at its length limit; see DIFFPROOF_MAX_OUTPUT_TOKENS",
            )
        if response.finish_reason in ("content_filter", "error"):
            raise ModelFailure(
                Cause.UNUSABLE, f"the provider stopped the answer ({response.finish_reason})"
            )


def _cut_prompt(window: int) -> ModelFailure:
    return ModelFailure(
        Cause.TOO_LONG,
        f"the server cuts prompts at about {window:,} tokens; raise its context length "
        "(for Ollama, OLLAMA_CONTEXT_LENGTH or num_ctx)",
    )
