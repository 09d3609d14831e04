"""What a role is asked to do, and the result of one attempt at it."""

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
    """With `instructions`, this is the start of the prompt, which all roles on a unit share."""
    brief: str
    """The end of the prompt, which is particular to this task."""
    answer: type[A]
    tally: Callable[[A], tuple[int, float | None]] = lambda _: (0, None)
    """Returns an answer's number of findings and its confidence, for the audit."""
    is_whole: Callable[[A], bool] = lambda _: True
    """An answer that fails this test is used but not journaled, so that a resume asks again."""
    reports_findings: bool = False
    """If set, an empty second answer is a failure when the rejected first answer had findings."""
    budget_share: float = 1
    grants: Grants | None = None
    """The role's scopes and tools. With None, it is offered no tools."""
    required_scopes: frozenset[str] = frozenset()

    @property
    def text(self) -> str:
        return f"{self.instructions}\n\n{self.context}\n\n{self.brief}"


@dataclass(frozen=True)
class Attempt(Generic[A]):
    run: Run
    outcome: A | ModelFailure
