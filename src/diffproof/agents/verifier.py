"""The verifier, which tries to refute the specialists' findings."""

from collections.abc import Sequence

from diffproof.agents.answers import Ruling, Rulings
from diffproof.agents.prompting import Assignment, render
from diffproof.agents.task import Task
from diffproof.domain.finding import Finding
from diffproof.domain.roles import READ_ONLY
from diffproof.domain.unit import Unit

VERIFIER = "verifier"


def verifier_task(findings: Sequence[Finding], unit: Unit, assignment: Assignment) -> Task[Rulings]:
    def tally(answer: Rulings) -> tuple[int, None]:
        rulings = rulings_by_index(answer, len(findings)).values()
        return sum(ruling.action != "drop" for ruling in rulings), None

    return Task(
        role=VERIFIER,
        unit=unit.id,
        paths=unit.paths,
        instructions=assignment.instructions("verifier"),
        context=assignment.context(unit),
        brief=f"{render('candidates', findings=findings)}\n\nGive your verdict on each index.",
        grants=READ_ONLY,
        answer=Rulings,
        tally=tally,
        is_whole=lambda answer: len(rulings_by_index(answer, len(findings))) == len(findings),
    )


def rulings_by_index(answer: Rulings, candidates: int) -> dict[int, Ruling]:
    """The first ruling on each candidate. Those on an unknown index are ignored."""
    return {r.index: r for r in reversed(answer.verdicts) if r.index in range(candidates)}
