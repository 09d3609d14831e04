"""Making one attempt at a task: the prompt, the tool loop and the check of the answer."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_ai import (
    Agent,
    CachePoint,
    ModelResponse,
    ModelRetry,
    NativeOutput,
    PromptedOutput,
    RunContext,
    TextPart,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import AgentRunError, OutputRetriesExceeded, UserError
from pydantic_ai.output import OutputContext

from diffproof.agents.mcp_client import McpClients
from diffproof.agents.prompting import render
from diffproof.agents.reply import UnclearReply, drop_reasoning, find_answer
from diffproof.agents.task import A, Attempt, Mode, Task
from diffproof.agents.tool_loop import ToolLoop, build_mcp_toolset, build_toolset
from diffproof.agents.tools import Lookups
from diffproof.domain.events import Listener, ModelCalled, RunFinished, RunStarted
from diffproof.domain.review import Run
from diffproof.domain.roles import Grants
from diffproof.domain.secrets import mask
from diffproof.domain.text import digest, shorten
from diffproof.llm.endpoint import Endpoint
from diffproof.llm.failures import Cause, ModelFailure
from diffproof.llm.journaled import JournaledModel
from diffproof.llm.router import Router
from diffproof.llm.transcript import get_answer_text, get_part_text

SHARE_OF_THE_TIME = 0.6
"""The share of its time that a role may spend using tools before it has to answer."""
MAX_EXCERPT_LENGTH = 400
_ANSWER_TOOL = "final_result"  # pydantic-ai's name for it.


@dataclass(frozen=True)
class Runner:
    router: Router
    lookups: Lookups | None = None
    mcp: McpClients = field(default_factory=lambda: McpClients({}))
    listen: Listener = lambda _: None
    run_command: Callable[[str], Awaitable[str]] | None = None
    language: str = ""
    """The policy's language for everything that a role writes for people."""
    tool_problems: dict[str, set[str]] = field(default_factory=dict)
    """A sentence for each way in which tools failed or were withdrawn, with the roles affected."""

    async def attempt(self, task: Task[A], mode: Mode, seconds: float) -> Attempt[A]:
        """Ask in a new conversation. The time limit starts once the task has a slot to run in."""
        if self.language:
            in_language = render("language", language=mask(self.language))
            task = replace(task, instructions=f"{task.instructions}\n\n{in_language}")
        model = self.router.model_for(task.role, task.budget_share)
        model.report = lambda **call: self.listen(ModelCalled(task.role, task.unit, **call))
        endpoint = model.metered.endpoint
        async with self.router.slots:
            self.listen(RunStarted(task.role, task.unit))
            started = time.monotonic()
            deadline = started + seconds * SHARE_OF_THE_TIME
            loop = self._build_tool_loop(task, model, deadline) if mode == "tools" else None
            outcome = await self._ask(model, task, mode, seconds, loop)
            # Replies are journaled on arrival, so a run that was cancelled or killed may have left
            # one that it never checked. A stored reply must not fail this run too.
            if model.ended_on_a_replay and _is_bad_answer(task, outcome):
                model.start_over_without_last_reply()
                loop = self._build_tool_loop(task, model, deadline) if mode == "tools" else None
                left = seconds - (time.monotonic() - started - model.metered.queued)
                outcome = await self._ask(model, task, mode, left, loop)
        self.listen(RunFinished(task.role, task.unit, isinstance(outcome, ModelFailure)))
        answer = get_answer_text(model.responses[-1]) if model.responses else None
        run = Run(
            role=task.role,
            unit=task.unit,
            model=endpoint.name,
            runner=mode,
            paths=task.paths,
            tool_calls=len(loop.uses) if loop else 0,
            tools=tuple(loop.uses) if loop else (),
            response_sha256=hashlib.sha256(answer.encode()).hexdigest() if answer else None,
            response_excerpt=shorten(drop_reasoning(answer or ""), MAX_EXCERPT_LENGTH),
            duration_ms=round((time.monotonic() - started - model.metered.queued) * 1000),
            usage=model.metered.usage,
        )
        if isinstance(outcome, ModelFailure):
            model.forget()
            return Attempt(run.copy_with(error=str(outcome)), outcome)
        endpoint.answered(with_tools=mode == "tools")
        if not task.is_whole(outcome):
            model.forget()
        self._note_tool_problems(task, endpoint, loop)
        found, confidence = task.tally(outcome)
        return Attempt(run.copy_with(finding_count=found, confidence=confidence), outcome)

    def _note_tool_problems(self, task: Task[A], endpoint: Endpoint, loop: ToolLoop | None) -> None:
        problems = loop.problems if loop else set()
        if not loop and self.lookups and task.grants and self.router.settings.tool_turns:
            problems = {
                f"{endpoint.name} gave no usable answer with tools, so it answered without them "
                "and could not read or search the rest of the repository."
            }
        for problem in problems:
            self.tool_problems.setdefault(problem, set()).add(task.role)

    def _build_tool_loop(
        self, task: Task[A], model: JournaledModel, deadline: float
    ) -> ToolLoop | None:
        metered, journal = model.metered, self.router.journal
        # A replay uses no time or budget, so the journal records the step at which they ran short.
        key = digest("last step", metered.endpoint.identity, task.text)

        def may_go_on(step: int) -> bool:
            in_time = time.monotonic() < deadline + metered.queued
            if in_time and metered.can_afford_more() and journal.recall(key) != str(step):
                return True
            model.keys.append(key)
            journal.record(key, str(step))
            return False

        turns = self.router.settings.tool_turns
        if not self.lookups or not task.grants or not turns:
            return None
        return ToolLoop(self.lookups, task.grants, turns, may_go_on, self.run_command)

    async def _ask(
        self,
        model: JournaledModel,
        task: Task[A],
        mode: Mode,
        seconds: float,
        loop: ToolLoop | None,
    ) -> A | ModelFailure:
        if lacking := (task.grants or Grants()).lacks(task.required_scopes):
            refusal = f"refused: its agent does not hold the scope {lacking}"
            return ModelFailure(Cause.FINAL, refusal)
        endpoint = model.metered.endpoint
        mcp_tools = loop.grants.tools if loop else ()
        more = [build_mcp_toolset(mcp_tools, self.mcp)] if mcp_tools else []
        about_tools = f"\n\n{render('tools', turns=loop.turns)}" if loop else ""
        output_kind = _choose_output_kind(endpoint, mode)
        agent = _build_agent(task.answer, output_kind, task.instructions + about_tools)
        prompt: str | list[str | CachePoint] = f"{task.context}\n\n{task.brief}"
        if model.profile.get("supports_cache") and not endpoint.base_url:
            prompt = [task.context, CachePoint(), task.brief]
        try:
            async with asyncio.timeout(seconds) as model.metered.time_limit:
                answer: A = (await agent.run(prompt, model=model, deps=loop, toolsets=more)).output
        except ModelFailure as failure:
            return failure
        except TimeoutError:
            limit = self.router.settings.seconds_per_role
            endpoint.failed(late := f"it timed out after {limit:g} s; see DIFFPROOF_ROLE_TIMEOUT")
            return ModelFailure(Cause.FINAL, late)
        except OutputRetriesExceeded:
            flaw = _describe_flaw(model.responses[-1], task.answer)
            return ModelFailure(Cause.UNUSABLE, f"{endpoint.name} answered {flaw}")
        except (AgentRunError, UserError) as error:
            detail = shorten(mask(error.message), 200)
            return ModelFailure(Cause.UNUSABLE, f"{endpoint.name} gave no usable answer ({detail})")
        except Exception as error:  # noqa: BLE001 - one role's crash must not cost the others' work.
            detail = shorten(mask(f"{type(error).__name__}: {error}"), 200)
            return ModelFailure(Cause.UNUSABLE, f"the run broke down ({detail})")
        is_empty = task.reports_findings and not task.tally(answer)[0]
        if is_empty and any(_names_a_finding(each, loop) for each in model.responses[:-1]):
            problem = f"{endpoint.name} lost its findings when asked again"
            return ModelFailure(Cause.UNUSABLE, problem)
        return answer


def _is_bad_answer(task: Task[A], outcome: A | ModelFailure) -> bool:
    if isinstance(outcome, ModelFailure):
        return outcome.cause is Cause.UNUSABLE
    return not task.is_whole(outcome)


def _names_a_finding(response: ModelResponse, loop: ToolLoop | None) -> bool:
    """Whether this rejected answer held a finding. A turn that only calls tools is no answer."""
    looked_up = {use.tool for use in loop.uses} if loop else set()
    if response.tool_calls and all(call.tool_name in looked_up for call in response.tool_calls):
        return False
    return '"title":' in get_answer_text(response).replace('\\"', "")


@dataclass
class _OneAnswer(AbstractCapability[ToolLoop | None]):
    """Rejects a reply that does not hold exactly one answer.

    By default, pydantic-ai would take the first fenced block or the first of several calls.
    """

    answer: type[BaseModel]

    async def before_output_validate(
        self, ctx: RunContext[ToolLoop | None], *, output_context: OutputContext, output: Any
    ) -> str:
        response = next(m for m in reversed(ctx.messages) if isinstance(m, ModelResponse))
        try:
            return _extract_answer(response, self.answer, is_a_retry=ctx.retry > 0)
        except UnclearReply as flaw:
            raise ModelRetry(
                f"You answered {flaw}. Answer once, with everything in one complete JSON object, "
                "and write nothing before or after it."
            ) from None


def _extract_answer(response: ModelResponse, answer: type[BaseModel], *, is_a_retry: bool) -> str:
    """A reply's text and its calls of the answer tool must agree on one answer.

    Words after the JSON may take it back, so the model is asked again. Some models always add such
    words, so the second reply may have them.
    """
    text = "".join(part.content for part in response.parts if isinstance(part, TextPart))
    calls = [get_part_text(call) for call in response.tool_calls if call.tool_name == _ANSWER_TOOL]
    reply = "\n".join([text, *(find_answer(call, answer.model_fields) for call in calls)])
    return find_answer(reply, answer.model_fields, allow_closing_words=is_a_retry)


def _choose_output_kind(endpoint: Endpoint, mode: Mode) -> Any:
    if mode == "tools":
        return None
    native = endpoint.takes_schemas and endpoint.model.profile.get("supports_json_schema_output")
    return NativeOutput if native else PromptedOutput


@cache
def _build_agent(
    answer: type[BaseModel], kind: Any, instructions: str
) -> Agent[ToolLoop | None, Any]:
    output = kind(answer) if kind else answer
    return Agent[ToolLoop | None, Any](
        output_type=output,
        instructions=instructions,
        name=answer.__name__,
        retries={"output": 1, "tools": 2},
        toolsets=[build_toolset()],
        capabilities=[_OneAnswer(answer)],
    )


def _describe_flaw(response: ModelResponse, answer: type[BaseModel]) -> str:
    """Say what was wrong with an answer. It is not repaired, as a cut list would look complete."""
    try:
        answer.model_validate_json(_extract_answer(response, answer, is_a_retry=True))
    except UnclearReply as flaw:
        return str(flaw)
    except ValidationError as error:
        first = error.errors()[0]
        return f"in the wrong shape ({'.'.join(map(str, first['loc']))}: {first['msg']})"
    return "in a form that was not asked for"
