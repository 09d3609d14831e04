"""What a running session tells whoever is watching."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class SessionStarted:
    session_id: str
    target: str


@dataclass(frozen=True)
class StageStarted:
    stage: str


@dataclass(frozen=True)
class StageProgressed:
    stage: str
    done: int
    total: int


@dataclass(frozen=True)
class StageFinished:
    stage: str
    milliseconds: int
    detail: str


Event = SessionStarted | StageStarted | StageProgressed | StageFinished
Listener = Callable[[Event], None]
