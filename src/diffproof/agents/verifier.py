"""The verifier, which tries to refute the specialists' findings."""

from collections.abc import Collection, Mapping, Sequence
from posixpath import basename
from typing import TypeVar

from pydantic import BaseModel, Field

from diffproof.agents.answers import ClaimRuling, Rulings, SecondRulings
from diffproof.agents.prompting import PromptContext, render
from diffproof.agents.task import Task
from diffproof.domain.change import Change
from diffproof.domain.finding import Finding, Proof
from diffproof.domain.roles import READ_ONLY
from diffproof.domain.unit import Unit

VERIFIER = "verifier"
R = TypeVar("R", bound=ClaimRuling)


def build_verifier_task(
    findings: Sequence[Finding], unit: Unit, prompts: PromptContext
) -> Task[Rulings]:
    def tally(answer: Rulings) -> tuple[int, None]:
        rulings = index_rulings(answer.verdicts, len(findings)).values()
        return sum(ruling.action != "drop" for ruling in rulings), None

    return Task(
        role=VERIFIER,
        unit=unit.id,
        paths=unit.paths,
        instructions=prompts.instructions("verifier"),
        context=prompts.context(unit),
        brief=f"{render('candidates', findings=findings)}\n\nGive your verdict on each index.",
        grants=READ_ONLY,
        answer=Rulings,
        tally=tally,
        is_whole=lambda answer: len(index_rulings(answer.verdicts, len(findings))) == len(findings),
    )


class Recheck(ClaimRuling):
    fixed_in: str | None = Field(
        default=None, description="With drop: the path of the file whose code shows the fix."
    )


class Rechecks(BaseModel):
    """Report one verdict for each candidate."""

    verdicts: list[Recheck]


def build_recheck_task(
    findings: Sequence[Finding],
    first_quotes: Mapping[str, str],
    unit: Unit,
    prompts: PromptContext,
) -> Task[Rechecks]:
    """Ask whether the findings of an earlier review are still there.

    `first_quotes` holds, by id, what a finding quoted before its code was rewritten.
    """
    rewritten = {n: first_quotes[f.id] for n, f in enumerate(findings) if f.id in first_quotes}
    candidates = render("candidates", findings=findings)

    def rulings(answer: Rechecks) -> Collection[Recheck]:
        return select_usable_rechecks(answer, findings, prompts.change).values()

    return Task(
        role=VERIFIER,
        unit=unit.id,
        paths=unit.paths,
        instructions=render("recheck"),
        context=prompts.context(unit),
        brief=f"{candidates}\n\n{render('rewritten', first_quotes=rewritten)}",
        grants=READ_ONLY,
        answer=Rechecks,
        tally=lambda answer: (sum(each.action != "drop" for each in rulings(answer)), None),
        is_whole=lambda answer: len(rulings(answer)) == len(findings),
    )


def select_usable_rechecks(
    answer: Rechecks, findings: Sequence[Finding], change: Change
) -> dict[int, Recheck]:
    """Return the ruling on each finding, except a `drop` that does not say where the fix is."""
    return {
        index: ruling
        for index, ruling in index_rulings(answer.verdicts, len(findings)).items()
        if ruling.action != "drop" or _locates_fix(ruling, findings[index], change)
    }


def _locates_fix(ruling: Recheck, finding: Finding, change: Change) -> bool:
    """Whether the ruling names the finding's file or a changed one, or else gives a reason."""
    if not ruling.fixed_in:
        return bool(ruling.reasoning.strip())
    return any(basename(path) in ruling.fixed_in for path in (finding.path, *change.by_path))


def build_test_review_task(
    finding: Finding, proof: Proof, unit: Unit, prompts: PromptContext
) -> Task[SecondRulings]:
    """Ask about one finding again, now that a test of it has been run."""
    return Task(
        role=VERIFIER,
        unit=finding.id,
        paths=unit.paths,
        instructions=prompts.instructions("verifier"),
        context=prompts.context(unit),
        brief=f"{render('candidates', findings=[finding])}\n\n{render('retrial', proof=proof)}",
        grants=READ_ONLY,
        answer=SecondRulings,
        tally=lambda answer: (sum(each.action != "drop" for each in answer.verdicts[:1]), None),
        is_whole=lambda answer: bool(index_rulings(answer.verdicts, 1)),
    )


def index_rulings(rulings: Sequence[R], candidates: int) -> dict[int, R]:
    """Return the first ruling on each candidate. Rulings on an unknown index are ignored."""
    return {r.index: r for r in reversed(rulings) if r.index in range(candidates)}
