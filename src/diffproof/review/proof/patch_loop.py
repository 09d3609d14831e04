"""Getting tested patches: each passes its own test alone, and then the checks run on them all."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from diffproof.agents.answers import Patches, index_answers
from diffproof.agents.prompting import render
from diffproof.agents.proof_roles import ShownCode, build_fixer_task, condense_output
from diffproof.review.conversation import Conversation
from diffproof.review.proof.asking import Asker, ModelUnavailable
from diffproof.review.proof.code_at_fault import list_lines_around, render_lines
from diffproof.review.proof.combine_patches import check_together
from diffproof.review.proof.patch_job import PatchJob
from diffproof.review.proof.patch_states import PatchPhase
from diffproof.review.proof.verify_patch import PatchTester


@dataclass
class UnitFixer:
    """The fixer's work on one unit."""

    shown: ShownCode
    jobs: Sequence[PatchJob]
    asker: Asker
    _conversations: list[tuple[Conversation[Patches], list[PatchJob]]] = field(default_factory=list)
    """There is a second one only if the checks reject a patch that was already written."""

    async def write_patches(self) -> None:
        """Go on until every job has a patch that passes its own test, or has failed."""
        await asyncio.gather(*(job.try_ready_patches() for job in self.jobs))
        known = [job for _, jobs in self._conversations for job in jobs]
        if new := [job for job in _select(self.jobs, PatchPhase.PATCH_GEN) if job not in known]:
            code = await asyncio.to_thread(self._read_more_code, new)
            bugs = [(job.claim, condense_output(job.proof)) for job in new]
            conversation = self.asker.start(build_fixer_task(self.shown, bugs=bugs, code=code))
            self._conversations.append((conversation, new))
            await self._take_turn(conversation, new, is_first=True)
        for conversation, jobs in self._conversations:
            while _select(jobs, PatchPhase.PATCH_GEN):
                await self._take_turn(conversation, jobs, is_first=False)

    async def _take_turn(
        self, conversation: Conversation[Patches], jobs: list[PatchJob], *, is_first: bool
    ) -> None:
        waiting = {n: job for n, job in enumerate(jobs) if job.phase is PatchPhase.PATCH_GEN}
        setbacks = {n: job.setback for n, job in waiting.items()}
        message = "" if is_first else render("setbacks", setbacks=setbacks)
        try:
            answer = await self.asker.take_turn(conversation, message)
        except ModelUnavailable as failure:
            for job in waiting.values():
                job.give_up(str(failure), is_postponed=True)
            return
        patches = index_answers(answer.patches, len(jobs))
        if patches.keys().isdisjoint(waiting):
            for job in waiting.values():
                job.give_up("the fixer gave no patch" if is_first else job.why_not)
            return
        await asyncio.gather(*(job.try_answer(patches.get(n)) for n, job in waiting.items()))

    def _read_more_code(self, jobs: Sequence[PatchJob]) -> str:
        tree = jobs[0].tester.suite.tree
        lines = (n for job in jobs for n in list_lines_around(job.locations, tree, imports=True))
        return render_lines(lines, tree, self.shown.lines)


async def run_patch_jobs(
    tester: PatchTester,
    jobs: Sequence[PatchJob],
    write_patches: Sequence[Callable[[], Awaitable[None]]],
    on_progress: Callable[[], Awaitable[None]] | None = None,
) -> None:
    """Run the checks on what `write_patches` leaves to verify, until no job gets any further.

    `on_progress` is called after each round of checks.
    """
    while True:
        await asyncio.gather(*(write() for write in write_patches))
        if not (unchecked := _select(jobs, PatchPhase.VERIFY)):
            return
        outcomes = await check_together(tester, [job.candidate for job in unchecked])
        for job in unchecked:
            job.record_checks(outcomes[job.claim.id])
        if on_progress:
            await on_progress()


def _select(jobs: Sequence[PatchJob], phase: PatchPhase) -> list[PatchJob]:
    return [job for job in jobs if job.phase is phase]
