"""The discourse stage: one more reader compares a unit's claims, at the thorough tier.

Its notes are evidence for the verifier. They remove nothing, and what it surfaces is a claim like
any other.
"""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from diffproof.agents.answers import Note
from diffproof.agents.roles import DISCOURSE, build_discourse_task
from diffproof.domain.finding import Evidence, Finding
from diffproof.domain.review import Gap, Run
from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten
from diffproof.domain.unit import Unit
from diffproof.review.context import ReviewContext
from diffproof.review.findings.ground import ground
from diffproof.review.findings.merge import merge_claims
from diffproof.review.findings.rank import sort_by_importance
from diffproof.review.findings.specialists import SpecialistResult
from diffproof.review.prepare.plan import split_unit
from diffproof.review.retry import Retrier

MAX_CLAIMS = 30
MAX_NOTE_LENGTH = 800


@dataclass
class DiscourseResult:
    findings: dict[str, Finding]
    notes: int = 0
    runs: list[Run] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


async def cross_review(
    ctx: ReviewContext, units: Sequence[Unit], findings: dict[str, Finding]
) -> DiscourseResult:
    assert ctx.runner
    claims = [f for f in sort_by_importance(findings.values()) if f.is_open and not f.from_check]

    def list_claims(unit: Unit) -> list[Finding]:
        ours = (f for f in claims if f.unit == unit.id.partition(".")[0])
        return [f for f in ours if f.path in unit.paths or f.unit == unit.id][:MAX_CLAIMS]

    retrier = Retrier(
        ctx.runner,
        task_for=lambda unit: build_discourse_task(list_claims(unit), unit, ctx.assignment),
        split=lambda unit: split_unit(unit, ctx.change),
    )
    result, surfaced = DiscourseResult(dict(findings)), []
    for unit, retried in zip(units, await asyncio.gather(*map(retrier.run, units)), strict=True):
        result.runs += retried.runs
        result.gaps += [Gap(source=DISCOURSE, cause=cause) for _, cause in retried.failed]
        for piece, answer in retried.answered:
            result.notes += len(answer.notes)
            _attach_notes(answer.notes, list_claims(piece), result.findings)
            new = tuple(n.finding for n in answer.notes if n.move == "SURFACE" and n.finding)
            surfaced.append(SpecialistResult(unit, DISCOURSE, new, (), ()))
    grounded = await asyncio.to_thread(ground, ctx, surfaced, result.findings.values())
    result.findings |= {finding.id: finding for finding in grounded}
    result.findings |= {finding.id: finding for finding in merge_claims(result.findings.values())}
    return result


def _attach_notes(
    notes: Iterable[Note], shown: list[Finding], findings: dict[str, Finding]
) -> None:
    for note in (note for note in notes if note.move != "SURFACE"):
        detail = f"{note.move}: {shorten(mask(note.reasoning), MAX_NOTE_LENGTH)}"
        evidence = Evidence(kind="discourse", source=DISCOURSE, detail=detail)
        for name in {shown[index].id for index in note.indexes if index in range(len(shown))}:
            findings[name] = findings[name].with_evidence(evidence)
