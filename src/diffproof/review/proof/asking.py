"""Asking models for answers that a review can do without, and keeping the audit of those calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from diffproof.agents.task import A, Task
from diffproof.domain.review import Run
from diffproof.llm.failures import Cause
from diffproof.review.context import ReviewContext
from diffproof.review.retry import Retrier, RetryOutcome, Work


class ModelUnavailable(Exception):
    """The model gave no usable answer. The message says why."""


@dataclass
class Asker:
    ctx: ReviewContext
    runs: list[Run] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """The cause of the last failure, by the role of the model that failed."""

    async def __call__(self, task: Task[A]) -> A:
        retried = await self.run(task, lambda whole: whole, lambda _: [])
        for _, why in retried.failed:
            raise ModelUnavailable(why)
        return retried.answered[0][1]

    async def run(
        self,
        work: Work,
        task_for: Callable[[Work], Task[A]],
        split: Callable[[Work], Sequence[Work]],
    ) -> RetryOutcome[Work, A]:
        """Split the work only if it is too long.

        Many pieces that fail in other ways would stop all calls to the model, the verifier's too.
        """
        assert self.ctx.runner
        retried = await Retrier(self.ctx.runner, task_for, split, [Cause.TOO_LONG]).run(work)
        self.runs += retried.runs
        role = retried.runs[-1].role
        for _, cause in retried.failed:
            self.failures[role] = cause
        failed = [(piece, f"the {role} failed: {cause}") for piece, cause in retried.failed]
        return replace(retried, failed=failed)
