"""Asking a model for one answer at a time, for tasks that cannot be split into smaller ones."""

from dataclasses import dataclass, field

from diffproof.agents.task import A, Task
from diffproof.domain.review import Run
from diffproof.review.context import ReviewContext
from diffproof.review.retry import Retrier


class ModelUnavailable(Exception):
    """The model gave no usable answer. The message says why."""


@dataclass
class Asker:
    ctx: ReviewContext
    runs: list[Run] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """The cause of the last failure, by the role of the model that failed."""

    async def __call__(self, task: Task[A]) -> A:
        assert self.ctx.runner
        retried = await Retrier[None, A](self.ctx.runner, lambda _: task, lambda _: []).run(None)
        self.runs += retried.runs
        for _, cause in retried.failed:
            self.failures[task.role] = cause
            raise ModelUnavailable(f"the {task.role} failed: {cause}")
        return retried.answered[0][1]
