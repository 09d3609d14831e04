"""How a session's work is laid out, and when each piece of it ran."""

from datetime import datetime
from typing import Literal

from diffproof.domain.record import Record


class Step(Record):
    label: str
    kind: Literal["stage", "specialist", "role"]
    name: str
    """That of its spans."""


class PipelineNode(Record):
    """A node of the swarm's graph: an agent, or stages that belong to none."""

    id: str
    title: str
    steps: tuple[Step, ...]
    after: tuple[str, ...] = ()
    """The stations that it waits for."""


class Span(Record):
    """A stage, or one role's attempt at one unit. Times count from the start of the course."""

    number: int
    kind: Literal["stage", "run"]
    name: str
    unit: str = ""
    start_ms: int
    end_ms: int | None = None
    outcome: Literal["done", "failed", "stopped"] | None = None
    detail: str = ""


class Timeline(Record):
    """Of a session's latest attempt."""

    began_at: datetime
    stations: tuple[PipelineNode, ...]
    """Each comes after those that it waits for."""
    spans: tuple[Span, ...] = ()
