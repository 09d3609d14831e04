"""Asking a model for one answer at a time, for work that cannot be split."""

from dataclasses import dataclass, field

from diffproof.agents.task import A, Task
from diffproof.domain.review import Run
from diffproof.review.context import ReviewContext
from diffproof.review.proof.claim import ModelUnavailable
from diffproof.review.retry import Retrier


@dataclass
class Asker:
    job: ReviewContext
    runs: list[Run] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """By role."""

    async def __call__(self, task: Task[A]) -> A:
        assert self.job.runner
        healed = await Retrier[None, A](self.job.runner, lambda _: task, lambda _: []).heal(None)
        self.runs += healed.runs
        for _, cause in healed.failed:
            self.failures[task.role] = cause
            raise ModelUnavailable(f"the {task.role} failed: {cause}")
        return healed.answered[0][1]
