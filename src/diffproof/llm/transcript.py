"""A request as plain text, without the times and ids that change between runs."""

import json
import re
from dataclasses import dataclass
from functools import cached_property

from pydantic_ai import messages as m
from pydantic_ai.models import ModelRequestParameters

from diffproof.domain.text import estimate_tokens

# Tokenizers spend a token or more on nearly every such piece.
_PIECE = re.compile(r"\w+|[^\w\s]+")
MIN_TOKENS_PER_PIECE = 0.6
# Some gateways count by characters instead.
MAX_CHARACTERS_PER_TOKEN = 5
# No server has a smaller context, so a smaller count is a miscount and not a cut.
MIN_WINDOW_SIZE = 256
MIN_ROUND_WINDOW_SIZE = 2000


@dataclass(frozen=True)
class Transcript:
    turns: tuple[tuple[str, str], ...]
    schemas: str
    has_tools: bool

    @classmethod
    def of(cls, messages: list[m.ModelMessage], asked: ModelRequestParameters) -> "Transcript":
        instructions = [("instructions", part.content) for part in asked.instruction_parts or ()]
        parts = [
            (f"{part.part_kind} {getattr(part, 'tool_name', '')}", get_part_text(part))
            for each in messages
            for part in each.parts
        ]
        tools = [
            (tool.name, tool.description, tool.parameters_json_schema)
            for tool in (*asked.function_tools, *asked.output_tools)
        ]
        answer = asked.output_object.json_schema if asked.output_object else None
        schemas = tools if asked.output_tools else [*tools, answer]
        return cls((*instructions, *parts), json.dumps(schemas), bool(tools))

    @cached_property
    def tokens(self) -> int:
        return estimate_tokens(self.schemas) + sum(estimate_tokens(text) for _, text in self.turns)

    @cached_property
    def pieces(self) -> int:
        return sum(len(_PIECE.findall(text)) for _, text in self.turns)

    def was_cut(self, counted: int) -> bool:
        """Whether a server that counted this many prompt tokens must have dropped some."""
        characters = sum(len(text) for _, text in self.turns)
        fewest = min(self.pieces * MIN_TOKENS_PER_PIECE, characters / MAX_CHARACTERS_PER_TOKEN)
        return MIN_WINDOW_SIZE <= counted < fewest

    def may_have_been_cut(self, counted: int) -> bool:
        """A slight cut shows only as a count that is a round number, as context sizes are."""
        is_round = any((counted + short) % step == 0 for step in (500, 512) for short in (0, 1))
        return is_round and MIN_ROUND_WINDOW_SIZE <= counted < self.tokens


def get_part_text(part: object) -> str:
    if isinstance(part, m.ToolCallPart):
        return part.args if isinstance(part.args, str) else json.dumps(part.args)
    content = getattr(part, "content", "")
    if isinstance(content, list) and isinstance(part, m.UserPromptPart):
        return "\n".join(item for item in content if isinstance(item, str))
    return content if isinstance(content, str) else json.dumps(content, default=str)


def get_answer_text(response: m.ModelResponse) -> str:
    parts = (part for part in response.parts if isinstance(part, m.TextPart | m.ToolCallPart))
    return "\n".join(map(get_part_text, parts))
