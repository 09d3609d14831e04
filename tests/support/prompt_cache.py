"""A provider's prompt cache, following the rules that Anthropic and OpenAI document.

A prompt is its tools, its response schema, its system prompt and its messages, in that order. Only
an exact prefix of 1,024 tokens or more is cached, and it can be read once the response that wrote
it has begun. Four characters count as a token.
"""

import json
from dataclasses import dataclass

MIN_TOKENS = 1024
MAX_BREAKPOINTS = 4
MAX_BLOCKS_LOOKED_BACK = 20
AUTOMATIC_STEP = 128
_MARKS = ("cache_control", "prompt_cache_breakpoint")


@dataclass(frozen=True)
class Lookup:
    total: int
    read: int
    written: int
    entries: tuple


class PromptCache:
    def __init__(self):
        self._entries = set()

    def look_up(self, call):
        body, text, ends, marks = call.body, "", [], []
        for block, is_marked in _list_blocks(body):
            text += block
            ends.append(len(text))
            marks += [len(ends) - 1] * is_marked
        is_anthropic = "/messages" in call.path
        has_breakpoints = is_anthropic or body["model"].startswith("gpt-6")
        if has_breakpoints:
            mode = body.get("prompt_cache_options", {}).get("mode")
            if body.get("cache_control") if is_anthropic else mode != "explicit":
                marks.append(len(ends) - 1)
            assert len(set(marks)) <= MAX_BREAKPOINTS
            writable = [ends[n] for n in marks]
            readable = [end for n in marks for end in ends[: n + 1][-MAX_BLOCKS_LOOKED_BACK:]]
        else:
            writable = readable = range(0, len(text), AUTOMATIC_STEP * 4)
        entries = {end: (body["model"], hash(text[:end])) for end in {*writable, *readable}}
        writable = [end for end in writable if end >= MIN_TOKENS * 4]
        read = max((end for end in readable if entries[end] in self._entries), default=0)
        written = max([read, *writable]) - read if has_breakpoints else 0
        return Lookup(len(text) // 4, read // 4, written // 4, tuple(entries[e] for e in writable))

    def store(self, lookup):
        self._entries.update(lookup.entries)


def _list_blocks(body):
    """Yield the text of each block of a request, and whether it is marked as a breakpoint."""
    yield from _split(body.get("tools"))
    for name in ("response_format", "text", "output_config"):
        yield from _split([body[name]] if body.get(name) else None)
    yield from _split(body.get("system") or body.get("instructions"))
    # Anthropic's cache of the messages does not outlive a change of `tool_choice`.
    yield from _split([body["tool_choice"]] if isinstance(body.get("tool_choice"), dict) else None)
    for message in body.get("messages") or body["input"]:
        yield from _split(message.get("content") or message.get("output"))
        yield from _split(message.get("tool_calls") or message.get("arguments"))


def _split(content):
    for block in [{"text": content}] if isinstance(content, str) else content or ():
        plain = {name: value for name, value in block.items() if name not in _MARKS}
        yield block.get("text") or json.dumps(plain), plain != block
