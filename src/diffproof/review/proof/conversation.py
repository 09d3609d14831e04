"""Asking the prover or the fixer about several claims at once, and again about those that fail."""

import asyncio
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from diffproof.agents.answers import T, index_answers
from diffproof.agents.prompting import render
from diffproof.agents.task import A, Task
from diffproof.review.proof.asking import Asker
from diffproof.review.proof.patch_states import GaveUp, Rejected

Candidate = TypeVar("Candidate", bound=Hashable)


@dataclass(frozen=True, eq=False)
class _Thread(Generic[Candidate, A]):
    task: Task[A]
    """It holds the messages so far."""
    candidates: Sequence[Candidate]
    """In the order of their indexes."""


@dataclass
class Conversation(Generic[Candidate, A, T]):
    """It is usually one thread of messages.

    A turn that is too long for the model is split, and each half goes on in a thread of its own.
    Candidates that come after the first turn start a new thread too.
    """

    asker: Asker
    build_task: Callable[[Sequence[Candidate]], Task[A]]
    list_answers: Callable[[A], Sequence[T]]
    _threads: dict[Candidate, _Thread[Candidate, A]] = field(default_factory=dict)

    async def ask(self, waiting: Mapping[Candidate, Rejected]) -> dict[Candidate, T | GaveUp]:
        """Return an answer for each candidate that the model did not pass over.

        If it was asked about a candidate before, it is told what was wrong with its last answer.
        """
        groups: dict[_Thread[Candidate, A] | None, list[Candidate]] = {}
        for candidate in waiting:
            groups.setdefault(self._threads.get(candidate), []).append(candidate)
        turns = (self._take_turn(thread, group, waiting) for thread, group in groups.items())
        return dict(item for answers in await asyncio.gather(*turns) for item in answers.items())

    async def _take_turn(
        self,
        thread: _Thread[Candidate, A] | None,
        group: Sequence[Candidate],
        setbacks: Mapping[Candidate, Rejected],
    ) -> dict[Candidate, T | GaveUp]:
        def build_task(piece: Sequence[Candidate]) -> Task[A]:
            if not thread:
                return self.build_task(piece)
            by_index = {thread.candidates.index(each): setbacks[each] for each in piece}
            return replace(thread.task, brief=render("setbacks", setbacks=by_index))

        retried = await self.asker.run(group, build_task, _halve)
        answers: dict[Candidate, T | GaveUp] = {}
        for piece, why in retried.failed:
            answers |= dict.fromkeys(piece, GaveUp(why, is_postponed=True))
        for (piece, answer), task in zip(retried.answered, retried.continuations, strict=True):
            candidates = thread.candidates if thread else piece
            self._threads |= dict.fromkeys(piece, _Thread(task, candidates))
            given = self.list_answers(answer)
            by_index = index_answers(given, len(candidates))
            for each in piece:
                if found := by_index.get(candidates.index(each)):
                    answers[each] = found
                elif not given:
                    answers[each] = GaveUp(f"the {task.role} gave up: {setbacks[each].objection}")
        return answers


def _halve(candidates: Sequence[Candidate]) -> list[Sequence[Candidate]]:
    middle = len(candidates) // 2
    return [candidates[:middle], candidates[middle:]] if middle else []
