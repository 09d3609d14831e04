"""The tasks of the prover and the fixer. Each answers for all of a unit's claims at once."""

import re
from dataclasses import dataclass

from diffproof.agents.answers import NewTests, NewTestsAndPatches, Patches
from diffproof.agents.prompting import render
from diffproof.agents.roles import BUDGET_SHARE, FIXER, PROVER
from diffproof.agents.task import Task
from diffproof.domain.finding import Proof
from diffproof.domain.roles import READ_ONLY

# The verifier comes after the prover and must not go short, because a claim that is not verified
# cannot block.
PROVER_BUDGET_SHARE = 0.75
_PADDING = re.compile(r"([-=_─⎯])\1{3,}| {9,}(?=\[)")


@dataclass(frozen=True)
class ShownCode:
    """The code at the start of a prompt: a unit's, or what a bug report names."""

    id: str
    paths: tuple[str, ...]
    text: str
    lines: frozenset[tuple[str, int]]
    """The path and number of each line that `text` shows."""


def condense_output(proof: Proof) -> Proof:
    """Leave out of a test's output what tells a model nothing: rules, and the test's own lines."""
    own = {line.strip() for line in (proof.test_code or "").split("\n")}
    lines = (_PADDING.sub("", line) for line in proof.output.split("\n"))
    kept = (line for line in lines if line.strip() not in own and any(map(str.isalnum, line)))
    return proof.copy_with(output="\n".join(kept))


def build_prover_task(shown: ShownCode, *, with_patches: bool, **brief: object) -> Task[NewTests]:
    return Task(
        role=PROVER,
        unit=shown.id,
        paths=shown.paths,
        instructions=render("prover", with_patches=with_patches),
        context=shown.text,
        brief=render("prove", **brief),
        grants=READ_ONLY,
        answer=NewTestsAndPatches if with_patches else NewTests,
        tally=lambda answer: (sum(bool(each.test_code) for each in answer.tests), None),
        budget_share=PROVER_BUDGET_SHARE,
    )


def build_fixer_task(shown: ShownCode, **brief: object) -> Task[Patches]:
    return Task(
        role=FIXER,
        unit=shown.id,
        paths=shown.paths,
        instructions=render("fixer"),
        context=shown.text,
        brief=render("fix", **brief),
        grants=READ_ONLY,
        answer=Patches,
        tally=lambda answer: (sum(bool(each.patch) for each in answer.patches), None),
        budget_share=BUDGET_SHARE,  # The teams come later, and no review passes without them.
    )
