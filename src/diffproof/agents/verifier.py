"""The verifier, which judges the specialists' claims and the tests that were written for them."""

from collections.abc import Collection, Mapping, Sequence
from posixpath import basename

from pydantic import BaseModel, Field

from diffproof.agents.answers import Ruling, Rulings, index_answers
from diffproof.agents.prompting import PromptContext, render
from diffproof.agents.proof_roles import condense_output
from diffproof.agents.task import Task
from diffproof.domain.change import Change
from diffproof.domain.finding import Finding, Proof
from diffproof.domain.roles import READ_ONLY
from diffproof.domain.unit import Unit

VERIFIER = "verifier"


def build_verifier_task(
    findings: Sequence[Finding], proofs: Mapping[str, Proof], unit: Unit, prompts: PromptContext
) -> Task[Rulings]:
    """`proofs` has the tests that were run, by finding."""
    proofs = {each.id: condense_output(proofs[each.id]) for each in findings if each.id in proofs}
    passes = [proof.passes_on == "change" for proof in proofs.values()]
    instructions = render(
        "verifier",
        has_failing=not all(passes),
        has_passing=any(passes),
        has_untested=len(passes) < len(findings),
    )
    if prompts.is_audit:
        instructions += f"\n\n{render('audit')}"
    candidates = render("candidates", findings=findings, proofs=proofs)

    def tally(answer: Rulings) -> tuple[int, None]:
        rulings = index_answers(answer.verdicts, len(findings)).values()
        return sum(ruling.action != "drop" for ruling in rulings), None

    return Task(
        role=VERIFIER,
        unit=unit.id,
        paths=unit.paths,
        instructions=instructions,
        context=prompts.context(unit),
        more_code=prompts.more_code(unit, about={each.path for each in findings}),
        brief=f"{candidates}\n\nGive your verdict on each index.",
        grants=READ_ONLY,
        answer=Rulings,
        tally=tally,
        is_whole=lambda answer: len(index_answers(answer.verdicts, len(findings))) == len(findings),
    )


class Recheck(Ruling):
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
        more_code=prompts.more_code(unit, about={each.path for each in findings}),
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
        for index, ruling in index_answers(answer.verdicts, len(findings)).items()
        if ruling.action != "drop" or _locates_fix(ruling, findings[index], change)
    }


def _locates_fix(ruling: Recheck, finding: Finding, change: Change) -> bool:
    """Whether the ruling names the finding's file or a changed one, or else gives a reason."""
    if not ruling.fixed_in:
        return bool(ruling.reasoning.strip())
    return any(basename(path) in ruling.fixed_in for path in (finding.path, *change.by_path))
