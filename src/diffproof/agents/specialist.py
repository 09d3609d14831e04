"""The specialists, which read a unit and propose findings."""

from statistics import fmean

from diffproof.agents.answers import Findings
from diffproof.agents.prompting import render, render_context
from diffproof.agents.task import Task
from diffproof.domain.change import Change
from diffproof.domain.policy import Policy
from diffproof.domain.unit import Unit

# The rest is kept for the verifier, without which nothing that they find can block.
BUDGET_SHARE = 0.9


def specialist_task(role: str, unit: Unit, change: Change, policy: Policy) -> Task[Findings]:
    return Task(
        role=role,
        unit=unit.id,
        paths=unit.paths,
        instructions=render("specialist"),
        context=render_context(change, policy, unit),
        brief=render(f"roles/{role}"),
        answer=Findings,
        tally=_tally,
        budget_share=BUDGET_SHARE,
    )


def _tally(answer: Findings) -> tuple[int, float | None]:
    if not answer.findings:
        return 0, answer.empty_scan_confidence
    return len(answer.findings), round(fmean(claim.confidence for claim in answer.findings), 2)
