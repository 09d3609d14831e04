"""How a session's work is laid out, and when each piece of it ran."""

from datetime import datetime
from typing import Literal

from diffproof.domain.record import Record


class Step(Record):
    label: str
    kind: Literal["stage", "specialist", "role"]
    name: str
    """The name of the spans that belong to this step."""


class PipelineNode(Record):
    """A node of the review's graph: an agent, or a group of stages that belong to no agent."""

    id: str
    title: str
    steps: tuple[Step, ...]
    after: tuple[str, ...] = ()
    """The ids of the nodes that this one waits for."""


class Span(Record):
    """A stage, or one role's attempt at one unit. Times count from the start of the timeline."""

    number: int
    kind: Literal["stage", "run"]
    name: str
    unit: str = ""
    start_ms: int
    end_ms: int | None = None
    outcome: Literal["done", "failed", "stopped"] | None = None
    detail: str = ""


class Timeline(Record):
    """The timeline of a session's latest attempt."""

    began_at: datetime
    stations: tuple[PipelineNode, ...]
    """The nodes of the review's graph. Each comes after those that it waits for."""
    spans: tuple[Span, ...] = ()
