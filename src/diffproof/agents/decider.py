"""The roles that see the whole change in brief: the summary, and each decision."""

from dataclasses import dataclass

from diffproof.agents.answers import Judgement, Summary, build_judgement_type
from diffproof.agents.prompting import render
from diffproof.agents.task import Task
from diffproof.domain.change import Change
from diffproof.domain.roles import Decision
from diffproof.domain.unit import Excerpt

SUMMARY = "summary"
_WHOLE_CHANGE = "change"
MAX_OTHER_FILES = 60


@dataclass(frozen=True)
class Overview:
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
        unit=_WHOLE_CHANGE,
        paths=tuple(excerpt.path for excerpt in overview.excerpts),
        instructions=render("reader"),
        context=overview.text,
        brief=render("summary"),
        answer=Summary,
        tally=lambda _: (0, None),
    )


def build_decision_task(
    decision: Decision, overview: Overview, records: dict[str, list[str]]
) -> Task[Judgement]:
    return Task(
        role=decision.name,
        unit=_WHOLE_CHANGE,
        paths=tuple(excerpt.path for excerpt in overview.excerpts),
        instructions=render("reader"),
        context=overview.text,
        brief=render("decision", decision=decision, records=records),
        answer=build_judgement_type(decision.verdicts),
        tally=lambda answer: (0, answer.confidence),
        grants=decision.grants if decision.grants.scopes or decision.grants.tools else None,
        required_scopes=decision.required_scopes,
    )
