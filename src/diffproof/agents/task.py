"""What a role is asked, and what came of asking once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

from diffproof.domain.review import Run
from diffproof.domain.roles import Grants
from diffproof.llm.failures import ModelFailure

A = TypeVar("A", bound=BaseModel)
Mode = Literal["tools", "one-turn"]


@dataclass(frozen=True)
class Task(Generic[A]):
    role: str
    unit: str
    paths: tuple[str, ...]
    instructions: str
    context: str
    """With `instructions`, the opening that is the same for every role on a unit."""
    brief: str
    answer: type[A]
    tally: Callable[[A], tuple[int, float | None]] = lambda _: (0, None)
    """The audit's count of findings and its confidence."""
    is_whole: Callable[[A], bool] = lambda _: True
    """An answer that fails this is used but not journaled, so that a resume asks again."""
    reports_findings: bool = False
    """If so, a second try that has lost those of the first is a failure."""
    budget_share: float = 1
    grants: Grants | None = None
    """With None, it is offered no tools."""
    required_scopes: frozenset[str] = frozenset()

    @property
    def text(self) -> str:
        return f"{self.instructions}\n\n{self.context}\n\n{self.brief}"


@dataclass(frozen=True)
class Attempt(Generic[A]):
    run: Run
    outcome: A | ModelFailure
