"""The tools as a model is offered them, and the limits on one run's use of them."""

import asyncio
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai import FunctionToolset, RunContext, Tool, ToolDefinition

from diffproof.agents.tools import Lookups, Refusal
from diffproof.domain.review import ToolUse
from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten
from diffproof.domain.vocabulary import Question

MOST_CALLS = 20
LONGEST_RESULT = 12_000
MOST_CHARACTERS = 48_000
SHARE_OF_THE_TIME = 0.6
_LAST_WORD = "That was the last look-up. Give your answer now, from what you have seen."


@dataclass
class ToolLoop:
    lookups: Lookups
    turns: int
    deadline: Callable[[], float]
    """When, on the monotonic clock, the model should turn to its answer."""
    can_afford_more: Callable[[], bool]
    uses: list[ToolUse] = field(default_factory=list)
    is_over: bool = False

    def has_room(self, step: int) -> bool:
        """Whether the request at this step, counted from 1, is still offered the tools."""
        self.is_over = self.is_over or not (
            step <= self.turns
            and len(self.uses) < MOST_CALLS
            and sum(use.characters for use in self.uses) < MOST_CHARACTERS
            and time.monotonic() < self.deadline()
            and self.can_afford_more()
        )
        return not self.is_over

    async def call(self, step: int, name: str, **arguments: Any) -> str:
        refused = False
        try:
            if not self.has_room(step) and self.uses:
                raise Refusal("the limit on look-ups has been reached")
            result = await asyncio.to_thread(getattr(self.lookups, name), **arguments)
        except Refusal as refusal:
            result, refused = f"Refused: {refusal}.", True
        if len(result) > LONGEST_RESULT:
            result = (
                result[:LONGEST_RESULT].rpartition("\n")[0] + "\nThe rest is cut; ask for less."
            )
        asked = json.dumps({key: value for key, value in arguments.items() if value is not None})
        self.uses.append(
            ToolUse(
                tool=name,
                arguments=shorten(mask(asked), 300),
                characters=len(result),
                refused=refused,
            )
        )
        is_last = step >= self.turns or not self.has_room(step)
        return f"{result}\n\n{_LAST_WORD}" if is_last else result


Context = RunContext[ToolLoop | None]


async def read_file(
    context: Context, path: str, start_line: int | None = None, end_line: int | None = None
) -> str:
    """Read up to 250 lines of a file as it is after the change. The path is from the root."""
    assert context.deps
    return await context.deps.call(
        context.run_step, "read_file", path=path, start_line=start_line, end_line=end_line
    )


async def search_code(context: Context, pattern: str) -> str:
    """List the lines, in all files, that match a regular expression."""
    assert context.deps
    return await context.deps.call(context.run_step, "search_code", pattern=pattern)


async def graph_query(context: Context, kind: Question, symbol: str) -> str:
    """Find a symbol's definition, references, callers, callees or tests, or a file's importers.

    Write the symbol as `name`, `Class.name` or `path:name`.
    """
    assert context.deps
    return await context.deps.call(context.run_step, "graph_query", kind=kind, symbol=symbol)


async def _while_there_is_room(context: Context, tool: ToolDefinition) -> ToolDefinition | None:
    return tool if context.deps and context.deps.has_room(context.run_step) else None


def toolset() -> FunctionToolset[ToolLoop | None]:
    # One at a time, so that the limits fall on the same call in every run.
    return FunctionToolset(
        [
            Tool(function, prepare=_while_there_is_room, sequential=True, max_retries=3)
            for function in (read_file, search_code, graph_query)
        ]
    )
