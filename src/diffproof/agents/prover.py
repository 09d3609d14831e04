"""The prover, which writes a test for one claim."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from diffproof.agents.answers import NewTest
from diffproof.agents.prompting import render
from diffproof.agents.task import Task
from diffproof.domain.roles import READ_ONLY

PROVER = "prover"


@dataclass(frozen=True)
class FailedAttempt:
    """An earlier attempt, and what was wrong with it."""

    code: str
    objection: str
    output: str


def build_prover_task(
    unit: str, path: str | None, brief: Mapping[str, object], setbacks: Sequence[FailedAttempt]
) -> Task[NewTest]:
    return Task(
        role=PROVER,
        unit=unit,
        paths=(path,) if path else (),
        instructions=render("prover"),
        context=render("claim", **brief),
        brief=render("prove", setbacks=setbacks, **brief),
        grants=READ_ONLY,
        answer=NewTest,
        tally=lambda _: (0, None),
    )
