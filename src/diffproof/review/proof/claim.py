"""What the prover and the fixer work on: a finding, or a bug report."""

from dataclasses import dataclass
from typing import Protocol

from diffproof.agents.task import A, Task


@dataclass(frozen=True)
class Suspicion:
    id: str
    title: str
    body: str
    context: str
    """The change and the code around it, formatted for a prompt."""
    path: str | None = None
    line: int = 1
    function: range | None = None
    """The lines of the body of the function that holds the claimed fault."""
    is_a_report: bool = False
    """Whether this is a bug report, which has no change and so no base to compare with."""


class ModelUnavailable(Exception):
    """The model gave no usable answer. The message says why."""


class Ask(Protocol):
    async def __call__(self, task: Task[A]) -> A: ...
