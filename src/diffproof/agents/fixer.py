"""The fixer, which writes a patch that makes a failing test pass."""

from collections.abc import Mapping, Sequence

from diffproof.agents.answers import Patch
from diffproof.agents.prompting import render
from diffproof.agents.prover import FailedAttempt
from diffproof.agents.task import Task
from diffproof.domain.roles import READ_ONLY

FIXER = "fixer"


def build_fixer_task(
    unit: str, path: str | None, brief: Mapping[str, object], setbacks: Sequence[FailedAttempt]
) -> Task[Patch]:
    return Task(
        role=FIXER,
        unit=unit,
        paths=(path,) if path else (),
        instructions=render("fixer"),
        context=render("claim", **brief),
        brief=render("fix", setbacks=setbacks, **brief),
        grants=READ_ONLY,
        answer=Patch,
        tally=lambda _: (0, None),
    )
