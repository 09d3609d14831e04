"""The task that each role is given. The verifier's tasks are in `verifier.py`."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from diffproof.agents.answers import (
    Findings,
    Judgement,
    Notes,
    Reply,
    Summary,
    build_judgement_type,
)
from diffproof.agents.prompting import PromptContext, render
from diffproof.agents.task import Task
from diffproof.domain.change import Change
from diffproof.domain.finding import Finding
from diffproof.domain.paths import is_test_doc_or_setting
from diffproof.domain.roles import READ_ONLY, Decision, Specialist
from diffproof.domain.unit import Excerpt, Unit

DISCOURSE = "discourse"
PROVER = "prover"
FIXER = "fixer"
SUMMARY = "summary"
ANSWERER = "answerer"

WHOLE_CHANGE = "change"
MAX_OTHER_FILES = 60
# The share of the budget for specialists and discourse. The rest is kept for the verifier,
# because a finding that is not verified cannot block.
BUDGET_SHARE = 0.9


def build_specialist_task(
    specialist: Specialist, unit: Unit, prompts: PromptContext
) -> Task[Findings]:
    """A specialist reads a unit and proposes findings."""
    # Tests and documents are not attacked, so security skips them if another role reads them.
    is_built_in_security = specialist.name == "security" and not specialist.prompt
    reads_only_source = is_built_in_security and {"correctness", "generalist"} & {*unit.roles}
    brief = render("assignment", specialist=specialist)
    if prompts.has_source and all(map(is_test_doc_or_setting, unit.paths)):
        brief += f"\n\n{render('beside_source')}"
    return Task(
        role=specialist.name,
        unit=unit.id,
        paths=unit.paths,
        instructions=prompts.instructions("specialist"),
        context=prompts.context(unit),
        more_code="" if reads_only_source else prompts.more_code(unit),
        brief=brief,
        grants=specialist.grants,
        required_scopes=specialist.required_scopes,
        answer=Findings,
        tally=_tally_findings,
        reports_findings=True,
        budget_share=BUDGET_SHARE,
    )


def _tally_findings(answer: Findings) -> tuple[int, float | None]:
    if not answer.findings:
        return 0, answer.empty_scan_confidence
    return len(answer.findings), round(fmean(claim.confidence for claim in answer.findings), 2)


def build_discourse_task(
    findings: Sequence[Finding], unit: Unit, prompts: PromptContext
) -> Task[Notes]:
    """The discourse role compares a unit's findings with each other."""
    return Task(
        role=DISCOURSE,
        unit=unit.id,
        paths=unit.paths,
        instructions=prompts.instructions("discourse"),
        context=prompts.context(unit),
        brief=f"{render('candidates', findings=findings)}\n\nGive your notes.",
        more_code=prompts.more_code(unit),
        grants=READ_ONLY,
        answer=Notes,
        tally=lambda answer: (sum(bool(note.finding) for note in answer.notes), None),
        reports_findings=True,
        budget_share=BUDGET_SHARE,
    )


@dataclass(frozen=True)
class Overview:
    """The whole change in brief, as the summary and the decisions see it."""

    change: Change
    excerpts: tuple[Excerpt, ...]

    @property
    def text(self) -> str:
        shown = {excerpt.path for excerpt in self.excerpts}
        others = [file for file in self.change.files if file.path not in shown]
        return render(
            "overview",
            description=self.change.description,
            excerpts=[(self.change.by_path[each.path], each) for each in self.excerpts],
            others=others[:MAX_OTHER_FILES],
            unlisted=len(others[MAX_OTHER_FILES:]),
        )


def build_summary_task(overview: Overview) -> Task[Summary]:
    return Task(
        role=SUMMARY,
        unit=WHOLE_CHANGE,
        paths=tuple(excerpt.path for excerpt in overview.excerpts),
        instructions=render("reader"),
        context=overview.text,
        brief=render("summary"),
        answer=Summary,
    )


def build_decision_task(
    decision: Decision, overview: Overview, records: dict[str, list[str]]
) -> Task[Judgement]:
    return Task(
        role=decision.name,
        unit=WHOLE_CHANGE,
        paths=tuple(excerpt.path for excerpt in overview.excerpts),
        instructions=render("reader"),
        context=overview.text,
        brief=render("decision", decision=decision, records=records),
        answer=build_judgement_type(decision.verdicts),
        tally=lambda answer: (0, answer.confidence),
        grants=decision.grants if decision.grants.scopes or decision.grants.tools else None,
        required_scopes=decision.required_scopes,
    )


def build_answer_task(
    finding: Finding, thread: Sequence[tuple[str, str]], unit: Unit, prompts: PromptContext
) -> Task[Reply]:
    """The answerer replies to a question in a finding's thread."""
    return Task(
        role=ANSWERER,
        unit=unit.id,
        paths=unit.paths,
        instructions=render("answerer"),
        context=prompts.context(unit),
        brief=render("thread", finding=finding, proof=finding.proof, thread=thread),
        grants=READ_ONLY,
        answer=Reply,
    )
