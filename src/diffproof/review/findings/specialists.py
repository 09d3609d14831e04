"""Asking one specialist about one unit."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from diffproof.agents.answers import Claim
from diffproof.agents.roles import build_specialist_task
from diffproof.domain.events import Listener, UnitFinished, UnitStarted
from diffproof.domain.review import Gap, Run
from diffproof.domain.roles import Specialist
from diffproof.domain.unit import Unit
from diffproof.review.context import ReviewContext
from diffproof.review.prepare.plan import split_unit
from diffproof.review.retry import Retrier


@dataclass(frozen=True)
class SpecialistResult:
    """The claims that one specialist made about one unit, with its calls and failures."""

    unit: Unit
    role: str
    claims: tuple[Claim, ...]
    runs: tuple[Run, ...]
    gaps: tuple[Gap, ...]


class UnitLimit:
    """Limits how many units are being read at once. Units are admitted in order of arrival."""

    def __init__(self, units: int, listen: Listener) -> None:
        self._listen = listen
        self._free = asyncio.Semaphore(units)
        self._turns: dict[str, asyncio.Task[None]] = {}
        self._roles: Counter[str] = Counter()

    @asynccontextmanager
    async def admit(self, unit: Unit) -> AsyncIterator[None]:
        if unit.id not in self._turns:
            self._turns[unit.id] = asyncio.create_task(self._wait_for_room(unit))
        self._roles[unit.id] += 1
        await self._turns[unit.id]
        try:
            yield
        finally:
            self._roles[unit.id] -= 1
            if not self._roles[unit.id]:
                del self._turns[unit.id]
                self._listen(UnitFinished(unit.id))
                self._free.release()

    async def _wait_for_room(self, unit: Unit) -> None:
        await self._free.acquire()
        self._listen(UnitStarted(unit.id))


async def review_unit(ctx: ReviewContext, unit: Unit, specialist: Specialist) -> SpecialistResult:
    assert ctx.runner
    role = specialist.name
    retried = await Retrier(
        ctx.runner,
        task_for=lambda piece: build_specialist_task(specialist, piece, ctx.assignment),
        split=lambda piece: split_unit(piece, ctx.change),
    ).run(unit)
    return SpecialistResult(
        unit,
        role,
        claims=tuple(claim for _, answer in retried.answered for claim in answer.findings),
        runs=tuple(retried.runs),
        gaps=tuple(Gap(source=role, cause=why, paths=piece.paths) for piece, why in retried.failed),
    )
