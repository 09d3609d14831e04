"""The reader who sets a unit's claims against each other."""

from collections.abc import Sequence

from diffproof.agents.answers import Notes
from diffproof.agents.prompting import PromptContext, render
from diffproof.agents.specialist import BUDGET_SHARE
from diffproof.agents.task import Task
from diffproof.domain.finding import Finding
from diffproof.domain.unit import Unit

DISCOURSE = "discourse"


def build_discourse_task(
    findings: Sequence[Finding], unit: Unit, assignment: PromptContext
) -> Task[Notes]:
    return Task(
        role=DISCOURSE,
        unit=unit.id,
        paths=unit.paths,
        instructions=assignment.instructions("discourse"),
        context=assignment.context(unit),
        brief=f"{render('candidates', findings=findings)}\n\nGive your notes.",
        answer=Notes,
        tally=lambda answer: (sum(bool(note.finding) for note in answer.notes), None),
        reports_findings=True,
        budget_share=BUDGET_SHARE,
    )
