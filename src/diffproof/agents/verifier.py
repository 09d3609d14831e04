"""The verifier, which tries to refute the specialists' findings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from diffproof.agents.answers import Ruling, Rulings, SecondRulings
from diffproof.agents.prompting import Assignment, render
from diffproof.agents.task import Task
from diffproof.domain.finding import Finding, Proof
from diffproof.domain.roles import READ_ONLY
from diffproof.domain.unit import Unit

VERIFIER = "verifier"
R = TypeVar("R", bound=Ruling)


def verifier_task(findings: Sequence[Finding], unit: Unit, assignment: Assignment) -> Task[Rulings]:
    def tally(answer: Rulings) -> tuple[int, None]:
        rulings = rulings_by_index(answer.verdicts, len(findings)).values()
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
        is_whole=lambda answer: (
            len(rulings_by_index(answer.verdicts, len(findings))) == len(findings)
        ),
    )


def recheck_task(findings: Sequence[Finding], unit: Unit, assignment: Assignment) -> Task[Rulings]:
    """Whether findings of an earlier version are still there."""
    return replace(verifier_task(findings, unit, assignment), instructions=render("recheck"))


def retrial_task(
    finding: Finding, proof: Proof, unit: Unit, assignment: Assignment
) -> Task[SecondRulings]:
    """A second look at one finding, now that a test of it has been run."""
    return Task(
        role=VERIFIER,
        unit=finding.id,
        paths=unit.paths,
        instructions=assignment.instructions("verifier"),
        context=assignment.context(unit),
        brief=f"{render('candidates', findings=[finding])}\n\n{render('retrial', proof=proof)}",
        grants=READ_ONLY,
        answer=SecondRulings,
        tally=lambda answer: (sum(each.action != "drop" for each in answer.verdicts[:1]), None),
        is_whole=lambda answer: bool(rulings_by_index(answer.verdicts, 1)),
    )


def rulings_by_index(rulings: Sequence[R], candidates: int) -> dict[int, R]:
    """The first ruling on each candidate. Those on an unknown index are ignored."""
    return {r.index: r for r in reversed(rulings) if r.index in range(candidates)}
