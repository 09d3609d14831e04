"""Asking a role for an answer, and then for more in the same conversation."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Generic

from diffproof.agents.task import A, Task
from diffproof.domain.review import Run
from diffproof.llm.failures import Cause, ModelFailure
from diffproof.review.retry import Retrier

if TYPE_CHECKING:
    from diffproof.agents.runner import Runner


@dataclass
class Conversation(Generic[A]):
    """Each turn is retried, journaled and budgeted. One that fails raises ModelFailure."""

    runner: "Runner"
    task: Task[A]
    runs: list[Run] = field(default_factory=list)

    async def ask(self) -> A:
        return await self._take_turn(self.task)

    async def follow_up(
        self,
        message: str,
        *,
        is_whole: Callable[[A], bool] = lambda _: True,
        tally: Callable[[A], tuple[int, float | None]] | None = None,
    ) -> A:
        """Send a message after the last answer. The model still sees what it had looked up."""
        assert self.task.history, "there is no answer to follow up"
        tally = tally or self.task.tally
        return await self._take_turn(
            replace(self.task, brief=message, is_whole=is_whole, tally=tally)
        )

    async def _take_turn(self, task: Task[A]) -> A:
        retried = await Retrier[None, A](self.runner, lambda _: task, lambda _: []).run(None)
        self.runs += retried.runs
        for _, cause in retried.failed:
            raise ModelFailure(Cause.FINAL, cause)
        self.task = replace(task, history=retried.history)
        return retried.answered[0][1]
