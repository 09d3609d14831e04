"""The events that a running session sends to its listener."""

from collections.abc import Callable
from dataclasses import dataclass

from diffproof.domain.early_results import EarlyResults
from diffproof.domain.previous_review import PreviousReview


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


@dataclass(frozen=True)
class UnitStarted:
    unit: str


@dataclass(frozen=True)
class UnitFinished:
    unit: str


@dataclass(frozen=True)
class RunStarted:
    role: str
    unit: str


@dataclass(frozen=True)
class RunFinished:
    role: str
    unit: str
    failed: bool


@dataclass(frozen=True)
class ModelCalled:
    role: str
    unit: str
    model: str
    milliseconds: int
    input_tokens: int
    output_tokens: int
    cost_usd: float
    """0 if the model has no known price."""
    replayed: bool
    prompt: str
    answer: str | None
    """None if the call failed."""


@dataclass(frozen=True)
class FindingsUpdated:
    """The findings have been judged, or a patch for one of them has passed or been given up."""

    session_id: str
    results: EarlyResults
    memory: PreviousReview | None
    """What a pull request's comments must record about the shown findings. None outside a pull
    request, and if no patch is awaited."""


Event = (
    SessionStarted
    | StageStarted
    | StageProgressed
    | StageFinished
    | UnitStarted
    | UnitFinished
    | RunStarted
    | RunFinished
    | ModelCalled
    | FindingsUpdated
)
Listener = Callable[[Event], None]
