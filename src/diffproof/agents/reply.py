"""Finding the one answer in a model's reply, which may also hold reasoning and drafts.

The rule is the same for every role: once the reasoning is taken out, the reply must end with one
complete answer and hold no other. Anything else goes back to the model, because a wrong choice
between two answers could turn a reported bug into a clean review.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal

_TAG_NAMES = "think|thinking|thought|reasoning|reflection|analysis|scratchpad|seed:think"
_LANDMARK = re.compile(
    r'(?P<object>\{\s*["}])'
    rf"|(?P<open><(?:{_TAG_NAMES})>|\[THINK\]|◁think▷|<\|begin_of_thought\|>"
    r"|<\|channel\|>analysis)"
    rf"|(?P<close></(?:{_TAG_NAMES})>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
    r"|<\|channel\|>final)",
    re.IGNORECASE,
)
_WRAPPING = re.compile(r"(?:[\s`~]|</answer>|<\|\w+\|>)*+")
_DECODER = json.JSONDecoder()


class UnclearReply(Exception):
    """Its message completes the sentence "The model answered ..."."""


@dataclass(frozen=True)
class _Span:
    kind: Literal["object", "broken", "open", "close"]
    start: int
    end: int


def find_answer(reply: str, fields: Collection[str], *, allow_closing_words: bool = False) -> str:
    """Return the JSON text of the answer, or raise UnclearReply. Nothing is ever repaired.

    `fields` are the answer's keys. They distinguish it from code in the prose, such as
    `cache = {}`.
    """
    spans, end_of_reasoning = _scan_outside_reasoning(reply)
    if any(span.kind == "open" for span in spans):
        raise UnclearReply("with reasoning that never ends")
    keys = [json.dumps(name) for name in fields]
    spans = [s for s in spans if any(key in reply[s.start : s.end] for key in keys)] or spans
    if any(span.kind == "broken" for span in spans):
        raise UnclearReply("with JSON that is cut short or broken")
    if not spans:
        is_blank = not reply[end_of_reasoning:].strip()
        raise UnclearReply("with nothing" if is_blank else "in prose, not JSON")
    if len({_normalise(reply[span.start : span.end]) for span in spans}) > 1:
        raise UnclearReply("with several JSON objects that differ")
    end = spans[-1].end
    # A brace or a reasoning tag may belong to a second answer, however malformed.
    are_plain_words = end_of_reasoning < end and "{" not in reply[end:]
    if not ((allow_closing_words and are_plain_words) or _WRAPPING.fullmatch(reply, end)):
        raise UnclearReply("with more text after its JSON")
    return reply[spans[-1].start : spans[-1].end]


def drop_reasoning(reply: str) -> str:
    """Return what follows the reasoning, or the whole reply if nothing does."""
    return reply[_scan_outside_reasoning(reply)[1] :].strip() or reply


def _scan_outside_reasoning(reply: str) -> tuple[list[_Span], int]:
    """Return the spans that are not reasoning, and the position after the last closing tag."""
    kept: list[_Span] = []
    opened_at, end = None, 0
    for span in _scan(reply):
        if span.kind == "close":
            # Many chat templates put the opening tag in the prompt, so the reply lacks it.
            del kept[opened_at or 0 :]
            opened_at, end = None, span.end
            continue
        if span.kind == "open" and opened_at is None:
            opened_at = len(kept)
        kept.append(span)
    return kept, end


def _scan(reply: str) -> Iterator[_Span]:
    """Yield the JSON objects and the reasoning tags in order, ignoring tags inside JSON strings."""
    position = 0
    while found := _LANDMARK.search(reply, position):
        if found["object"]:
            span = _read_object(reply, found.start())
        else:
            span = _Span("open" if found["open"] else "close", *found.span())
        yield span
        position = span.end


def _read_object(reply: str, start: int) -> _Span:
    try:
        return _Span("object", start, _DECODER.raw_decode(reply, start)[1])
    except json.JSONDecodeError as error:
        ends_in_a_string = error.msg.startswith("Unterminated string")
        return _Span("broken", start, len(reply) if ends_in_a_string else error.pos)
    except (ValueError, RecursionError):  # A number or a nesting past Python's limits.
        return _Span("broken", start, len(reply))


def _normalise(text: str) -> str:
    try:
        return json.dumps(json.loads(text, object_pairs_hook=_refuse_repeats), sort_keys=True)
    except RecursionError:
        raise UnclearReply("with JSON that is nested too deeply") from None


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON parsers keep the last of two values for one key, and so would lose the first."""
    values = dict(pairs)
    if any(values[key] is not value and values[key] != value for key, value in pairs):
        raise UnclearReply("with JSON that gives one key two values")
    return values
