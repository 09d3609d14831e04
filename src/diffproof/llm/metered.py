"""A model wrapper that reserves budget for every call, and times, retries and charges it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from diffproof.domain.settings import Settings
from diffproof.domain.usage import Usage
from diffproof.llm.answer_length import RAISE_FACTOR
from diffproof.llm.budget import Budget
from diffproof.llm.charges import Charges
from diffproof.llm.endpoint import Endpoint
from diffproof.llm.exchange import MAX_IDLE_PERIODS, Exchange
from diffproof.llm.failures import Cause, ModelFailure
from diffproof.llm.prompt_cache import build_cache_settings
from diffproof.llm.retries import Options, Retries
from diffproof.llm.stop_reasons import explain_refusal, find_fault, was_cut_by_reasoning
from diffproof.llm.transcript import Transcript

_PADDING = "These words only make the prompt longer. " * 5


@dataclass(frozen=True)
class _Request:
    messages: list[ModelMessage]
    settings: ModelSettings
    asked: ModelRequestParameters
    shortest: int = 0
    """The lowest limit on the answer with which it is worth sending."""

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript.of(self.messages, self.asked)


class MeteredModel(WrapperModel):
    """Each instance serves one agent run, and adds up that run's usage."""

    def __init__(self, endpoint: Endpoint, budget: Budget, share: float, limits: Settings) -> None:
        super().__init__(endpoint.model)
        self.endpoint = endpoint
        self.budget = budget
        self.share = share
        self.limits = limits
        self.usage = Usage()
        self.time_limit: asyncio.Timeout | None = None
        """The run's time limit, which is paused while a call waits for its turn."""
        self.queued = 0.0
        """The seconds for which that limit has been paused."""
        self.prefix: str | None = None
        """A hash of the start of the prompt, if other runs may share it."""
        self._charges = Charges(endpoint.name, limits)

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        """Return a response that the model finished, or raise a `ModelFailure`."""
        endpoint = self.endpoint
        request = _Request(messages, model_settings or {}, model_request_parameters)
        wanted = endpoint.length.raised or self.limits.max_output_tokens
        response, limit = await self._call_with_retries(request, wanted)
        if await self._was_prompt_cut(request, response.usage.input_tokens):
            endpoint.window = response.usage.input_tokens
            raise endpoint.describe_cut_prompt()
        if was_cut_by_reasoning(response, limit):
            response = await self._retry_with_higher_limit(request, limit)
        if response.finish_reason == "length":
            advice = "the answer was cut short at its length limit; see DIFFPROOF_MAX_OUTPUT_TOKENS"
            raise ModelFailure(Cause.TOO_LONG, advice)
        if response.finish_reason == "content_filter":
            raise endpoint.describe_refusal(explain_refusal(response))
        if fault := find_fault(response):
            raise ModelFailure(Cause.UNUSABLE, f"the provider stopped the answer ({fault})")
        return response

    def can_afford_more(self) -> bool:
        """Whether the budget allows another turn with tools, and then an answer."""
        return self.budget.is_ample(self.share, self.usage + self.usage)

    def replay(self, response: ModelResponse, transcript: Transcript) -> None:
        """Record an answer from the journal, which costs nothing, and what it saved."""
        first = self._charges.measure_answer(transcript, response, self.limits.max_output_tokens)
        saved = Usage(
            replayed=1,
            saved_tokens=first.tokens,
            saved_cached_tokens=first.cached_tokens,
            saved_output_tokens=first.output_tokens,
            saved_usd=first.cost_usd or 0,
        )
        self._charge(self._charges.quote(0, 0) + saved)

    async def _call_with_retries(
        self, request: _Request, answer_tokens: int
    ) -> tuple[ModelResponse, int]:
        """Return the response, and the limit on its length that the server and budget allowed."""
        retries = Retries(self.endpoint, self.limits, answer_tokens, request.transcript.has_tools)
        while True:
            try:
                async with self._take_turn(request, retries.answer_tokens) as (limit, on_start):
                    options = retries.choose_options(limit)
                    return await self._call(request, options, on_start), limit
            except ModelAPIError as error:
                await retries.recover_from(error, options)

    @asynccontextmanager
    async def _take_turn(
        self, request: _Request, answer_tokens: int
    ) -> AsyncIterator[tuple[int, Callable[[], None]]]:
        """Wait for the prompt's prefix to be cached, and hold the call's worst-case cost.

        Yield the answer's limit, and a function that releases the calls waiting for this prefix.
        """
        endpoint = self.endpoint
        endpoint.check(request.transcript)
        answer_tokens = min(answer_tokens, endpoint.length.highest or answer_tokens)
        if answer_tokens < request.shortest:
            raise ModelFailure(Cause.TOO_LONG, f"{endpoint.name} allows no longer answer")
        quote = partial(self._charges.quote, request.transcript.tokens)
        reservation = self.budget.reserve(quote, answer_tokens, self.share, request.shortest)
        async with AsyncExitStack() as held:
            with self._pause_time_limit():
                await endpoint.gate.wait(self.prefix, self.wrapped)
                on_start = held.enter_context(endpoint.gate.lead(self.prefix))
                limit = await held.enter_async_context(reservation)
            endpoint.check(request.transcript)  # Other calls may have failed during the wait.
            yield limit, on_start

    async def _call(
        self, request: _Request, options: Options, on_start: Callable[[], None]
    ) -> ModelResponse:
        """Send the request once, and charge it however it ends."""
        idle, prompt = self.limits.call_timeout, request.transcript
        # The SDK's own timeout must not come before ours.
        settings = self.endpoint.build_settings(idle * MAX_IDLE_PERIODS + 1) | request.settings
        if self.prefix:
            settings |= build_cache_settings(self.prefix, self.wrapped)
        if options.sends_limit:
            settings["max_tokens"] = options.limit
        exchange = Exchange(self.wrapped, request.messages, settings, request.asked, idle, on_start)
        self._charge(Usage(requests=1))
        try:
            response = await exchange.run(options.form, self.endpoint.streaming)
        except (Exception, asyncio.CancelledError) as error:
            # The run's time limit ends a call by cancelling it.
            cause = TimeoutError() if self.time_limit and self.time_limit.expired() else error
            received = exchange.received
            self._charge(self._charges.estimate_failure(prompt, cause, received, options.limit))
            raise
        self.endpoint.answer_count += 1
        self.endpoint.is_busy = False
        self._charge(self._charges.measure_answer(prompt, response, options.limit))
        return response

    async def _retry_with_higher_limit(self, request: _Request, limit: int) -> ModelResponse:
        length, raised = self.endpoint.length, self.limits.max_output_tokens * RAISE_FACTOR
        longer = replace(request, shortest=limit * 3 // 2)
        async with AsyncExitStack() as turn:
            with self._pause_time_limit():
                await turn.enter_async_context(length.raising)
            if length.raised:  # It is known to help, so the other calls need not wait for this one.
                await turn.aclose()
            try:
                if length.may_be_raised:
                    response, _ = await self._call_with_retries(longer, raised)
                    helped = response.finish_reason != "length"
                    length.record_raise(raised, helped=helped)
                    if helped:
                        return response
            except ModelFailure as failure:
                # If the server rejects the higher limit, the cut is still what went wrong.
                if not failure.may_repeat:
                    raise
        raise ModelFailure(
            Cause.TOO_LONG,
            "the answer was cut short, as reasoning used up its length limit; lower "
            "DIFFPROOF_EFFORT or raise DIFFPROOF_MAX_OUTPUT_TOKENS",
            may_repeat=False,
        )

    async def _was_prompt_cut(self, request: _Request, counted: int) -> bool:
        """Whether the server dropped part of the prompt without saying so.

        Local servers may do that. Hosted providers refuse a prompt that is too long.
        """
        if not self.endpoint.may_cut_prompts:
            return False
        transcript = request.transcript
        if transcript.was_cut(counted) or counted == self.endpoint.window:
            return True
        most = self.endpoint.most_counted = max(self.endpoint.most_counted, counted)
        if counted < most or not transcript.may_have_been_cut(counted):
            return False
        # The count may be round by chance. If so, the server counts more for a longer prompt.
        padding = ModelRequest.user_text_prompt(_PADDING)
        longer = replace(request, messages=[*request.messages, padding])
        response, _ = await self._call_with_retries(longer, 1)
        return response.usage.input_tokens <= counted

    def _charge(self, usage: Usage) -> None:
        self.usage += usage
        self.budget.charge(usage)

    @contextmanager
    def _pause_time_limit(self) -> Iterator[None]:
        now, limit = asyncio.get_running_loop().time, self.time_limit
        started, deadline = now(), limit.when() if limit else None
        if limit:
            limit.reschedule(None)
        yield
        self.queued += now() - started
        if limit and deadline:
            limit.reschedule(deadline + now() - started)
