"""The specialists, which read a unit and propose findings."""

from statistics import fmean

from diffproof.agents.answers import Findings
from diffproof.agents.prompting import PromptContext, render
from diffproof.agents.task import Task
from diffproof.domain.roles import Specialist
from diffproof.domain.unit import Unit

# The rest is kept for the verifier, without which nothing that they find can block.
BUDGET_SHARE = 0.9


def build_specialist_task(
    specialist: Specialist, unit: Unit, assignment: PromptContext
) -> Task[Findings]:
    return Task(
        role=specialist.name,
        unit=unit.id,
        paths=unit.paths,
        instructions=assignment.instructions("specialist"),
        context=assignment.context(unit),
        brief=render("assignment", specialist=specialist),
        grants=specialist.grants,
        required_scopes=specialist.required_scopes,
        answer=Findings,
        tally=_tally,
        reports_findings=True,
        budget_share=BUDGET_SHARE,
    )


def _tally(answer: Findings) -> tuple[int, float | None]:
    if not answer.findings:
        return 0, answer.empty_scan_confidence
    return len(answer.findings), round(fmean(claim.confidence for claim in answer.findings), 2)
