"""Asking models about tasks that are not split, and keeping the audit of those calls."""

from dataclasses import dataclass, field

from diffproof.agents.task import A, Task
from diffproof.domain.review import Run
from diffproof.llm.failures import ModelFailure
from diffproof.review.context import ReviewContext
from diffproof.review.conversation import Conversation


class ModelUnavailable(Exception):
    """The model gave no usable answer. The message says why."""


@dataclass
class Asker:
    ctx: ReviewContext
    runs: list[Run] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """The cause of the last failure, by the role of the model that failed."""

    async def __call__(self, task: Task[A]) -> A:
        return await self.take_turn(self.start(task))

    def start(self, task: Task[A]) -> Conversation[A]:
        assert self.ctx.runner
        return Conversation(self.ctx.runner, task)

    async def take_turn(self, conversation: Conversation[A], message: str = "") -> A:
        """Ask for the first answer or, with a message, for another."""
        role, known = conversation.task.role, len(conversation.runs)
        try:
            return await (conversation.follow_up(message) if message else conversation.ask())
        except ModelFailure as failure:
            self.failures[role] = str(failure)
            raise ModelUnavailable(f"the {role} failed: {failure}") from None
        finally:
            self.runs += conversation.runs[known:]
