"""The ways in which a model can hand over its answer, and the checks on what it hands over."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_ai import (
    Agent,
    ModelResponse,
    ModelRetry,
    NativeOutput,
    PromptedOutput,
    TextOutput,
    TextPart,
    ToolCallPart,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.output import OutputContext

from diffproof.agents.reply import UnclearReply, find_answer
from diffproof.agents.task import Mode
from diffproof.agents.tool_loop import Context, ToolLoop, build_toolset
from diffproof.llm.endpoint import Endpoint
from diffproof.llm.transcript import get_part_text

MAX_ERRORS_SENT_BACK = 10
_ANSWER_TOOL = "final_result"  # pydantic-ai's name for it.


class OutputKind(Enum):
    TEXT = auto()
    """JSON in the reply's text, in a shape that the end of the prompt gives.

    Providers put an answer tool or a response schema before the prompt. Roles with different
    answers could then share no cached prefix.
    """
    TOOL = auto()
    """A call of an answer tool, for a role that has no other tools and shares no unit."""
    SCHEMA = auto()
    """The provider holds the reply to the schema. This and the next serve models without tools."""
    JSON_MODE = auto()


def choose_output_kind(endpoint: Endpoint, mode: Mode, *, may_look_up: bool) -> OutputKind:
    if mode == "tools":
        return OutputKind.TEXT if may_look_up else OutputKind.TOOL
    native = endpoint.takes_schemas and endpoint.model.profile.get("supports_json_schema_output")
    return OutputKind.SCHEMA if native else OutputKind.JSON_MODE


@cache
def build_agent(
    answer: type[BaseModel], kind: OutputKind, system_prompt: str
) -> Agent[ToolLoop | None, Any]:
    def parse(context: Context, _: str) -> BaseModel:
        try:
            return answer.model_validate_json(_find_one_answer(context, answer))
        except ValidationError as error:
            flaws = "; ".join(_list_errors(error)[:MAX_ERRORS_SENT_BACK])
            raise ModelRetry(f"Your answer has the wrong shape ({flaws}).") from None

    outputs: dict[OutputKind, Any] = {
        OutputKind.TEXT: TextOutput(parse),
        OutputKind.TOOL: answer,
        OutputKind.SCHEMA: NativeOutput(answer),
        OutputKind.JSON_MODE: PromptedOutput(answer, template=False),
    }
    return Agent[ToolLoop | None, Any](
        output_type=outputs[kind],
        instructions=system_prompt,
        name=answer.__name__,
        retries={"output": 1, "tools": 2},
        toolsets=[build_toolset()],
        capabilities=[_AnswerCallAsText() if kind is OutputKind.TEXT else _OneAnswer(answer)],
    )


def describe_flaw(response: ModelResponse, answer: type[BaseModel]) -> str:
    """Say what was wrong with an answer. It is not repaired, as a cut list would look complete."""
    try:
        answer.model_validate_json(_extract_answer(response, answer, is_a_retry=True))
    except UnclearReply as flaw:
        return str(flaw)
    except ValidationError as error:
        return f"in the wrong shape ({_list_errors(error)[0]})"
    return "in a form that was not asked for"


def _list_errors(error: ValidationError) -> list[str]:
    return [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]


@dataclass
class _OneAnswer(AbstractCapability[ToolLoop | None]):
    """Rejects a reply that does not hold exactly one answer.

    By default, pydantic-ai would take the first fenced block or the first of several calls.
    """

    answer: type[BaseModel]

    async def before_output_validate(
        self, ctx: Context, *, output_context: OutputContext, output: Any
    ) -> str:
        return _find_one_answer(ctx, self.answer)


class _AnswerCallAsText(AbstractCapability[ToolLoop | None]):
    """Reads a call of the answer tool as text, for a role that was not offered that tool."""

    async def after_model_request(
        self, ctx: Context, *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        parts = [
            TextPart(f"\n{get_part_text(part)}")
            if isinstance(part, ToolCallPart) and part.tool_name == _ANSWER_TOOL
            else part
            for part in response.parts
        ]
        return replace(response, parts=parts)


def _find_one_answer(context: Context, answer: type[BaseModel]) -> str:
    response = next(m for m in reversed(context.messages) if isinstance(m, ModelResponse))
    try:
        return _extract_answer(response, answer, is_a_retry=context.retry > 0)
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
