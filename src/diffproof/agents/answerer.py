"""The role that answers a question in a finding's thread."""

from collections.abc import Sequence

from diffproof.agents.answers import Reply
from diffproof.agents.prompting import PromptContext, render
from diffproof.agents.task import Task
from diffproof.domain.finding import Finding
from diffproof.domain.roles import READ_ONLY
from diffproof.domain.unit import Unit

ANSWERER = "answerer"


def build_answer_task(
    finding: Finding, thread: Sequence[tuple[str, str]], unit: Unit, assignment: PromptContext
) -> Task[Reply]:
    return Task(
        role=ANSWERER,
        unit=unit.id,
        paths=unit.paths,
        instructions=render("answerer"),
        context=assignment.context(unit),
        brief=render("thread", finding=finding, proof=finding.proof, thread=thread),
        grants=READ_ONLY,
        answer=Reply,
        tally=lambda _: (0, None),
    )
