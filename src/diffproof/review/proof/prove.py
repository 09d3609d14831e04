"""Choosing the findings to prove, and having a test written and run for each."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from diffproof.checks.analysers.registry import list_unprovable_checks
from diffproof.domain.finding import Finding, Proof
from diffproof.domain.paths import is_prose
from diffproof.domain.policy import MAX_PROOFS
from diffproof.domain.unit import Unit
from diffproof.domain.vocabulary import Category, Standing
from diffproof.review.context import ReviewContext
from diffproof.review.findings.batches import Batch, build_batches
from diffproof.review.findings.ignore import ignore_by_phrase
from diffproof.review.findings.rank import compute_confidence, sort_by_importance
from diffproof.review.findings.verify import awaits_the_verifier
from diffproof.review.proof.asking import Asker
from diffproof.review.proof.attempts import has_been_tried, mark_unproved, postpone_proof
from diffproof.review.proof.claimed_bug import build_claimed_bug, is_optional
from diffproof.review.proof.code_at_fault import show_unit
from diffproof.review.proof.patch_states import GaveUp
from diffproof.review.proof.reproduce import describe_test_files, reproduce
from diffproof.testing.suite import Suite

LINES_PER_LIMIT = 500


@dataclass
class ProverResult:
    proofs: dict[str, Proof] = field(default_factory=dict)
    """The tests that count, by finding. No finding holds one until the verifier has read it."""
    unproved: list[Finding] = field(default_factory=list)
    tried: int = 0
    """The number of findings that the prover was asked about."""

    def add(self, finding: Finding, outcome: Proof | GaveUp, *, is_optional: bool) -> None:
        if isinstance(outcome, GaveUp):
            mark = postpone_proof if outcome.is_postponed else mark_unproved
            marked = mark(finding, outcome.why)
            # An optional claim may not have had all its attempts. It gets them if it is upgraded.
            untried = finding.copy_with(why_unproved=marked.why_unproved)
            self.unproved.append(untried if is_optional else marked)
        elif finding.from_check and outcome.passes_on == "change":
            # A test cannot refute what a check has raised.
            self.unproved.append(mark_unproved(finding, "its test passes"))
        else:
            self.proofs[finding.id] = outcome


def count_allowed_proofs(ctx: ReviewContext) -> int:
    """The default limit is for a small change, and is added again for each `LINES_PER_LIMIT`."""
    if "max_proofs" in ctx.policy.sources:
        return ctx.policy.max_proofs
    lines = sum(len(h.old) + len(h.new) for file in ctx.triage.readable for h in file.hunks)
    return min(ctx.policy.max_proofs * (1 + lines // LINES_PER_LIMIT), MAX_PROOFS)


def select_provable(ctx: ReviewContext, findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings that should get a test, the most important first.

    The severity floor and the comment cap play no part. A check's findings need proof less than a
    model's, and the optional ones come last.
    """
    wanted = [
        finding.copy_with(confidence=compute_confidence(finding))
        for finding in findings
        if _lacks_a_test(finding)
        and not _find_reason_to_skip(ctx, finding)
        and ignore_by_phrase(finding.copy_with(standing=Standing.VERIFIED), ctx.policy).is_open
    ]
    unranked = (finding.copy_with(blocking=False) for finding in wanted)
    return sorted(
        sort_by_importance(unranked), key=lambda f: (is_optional(f, ctx.policy), f.from_check)
    )


def explain_untried(ctx: ReviewContext, finding: Finding, otherwise: str) -> Finding:
    """Say why a model's finding got no test. `otherwise` is the reason if it was due one."""
    if finding.from_check or not _lacks_a_test(finding):
        return finding
    if is_optional(finding, ctx.policy):
        otherwise = finding.why_unproved or otherwise
    return finding.copy_with(why_unproved=_find_reason_to_skip(ctx, finding) or otherwise)


def _lacks_a_test(finding: Finding) -> bool:
    is_tried = has_been_tried(finding) or finding.standing is Standing.REPRODUCED
    return finding.is_open and not is_tried and finding.sources[0] not in list_unprovable_checks()


def _find_reason_to_skip(ctx: ReviewContext, finding: Finding) -> str | None:
    if not ctx.test_executor:
        return ctx.why_no_sandbox
    if not (finding.severity.reaches(ctx.policy.prove_on) or is_optional(finding, ctx.policy)):
        return f"only findings of {ctx.policy.prove_on} and above are tried"
    if is_optional(finding, ctx.policy) and is_prose(finding.path):
        return "it is a minor fault in a document"
    if finding.category is Category.TESTING:
        return "it is about the tests themselves"
    if finding.standing is Standing.QUOTED and not awaits_the_verifier(finding, ctx.policy):
        return "the policy does not send it to the verifier, which must read any test"
    return None


async def prove(
    suite: Suite,
    findings: Sequence[Finding],
    limit: int,
    units: Sequence[Unit],
    asker: Asker,
    stage: str,
) -> ProverResult:
    """Ask for a test of the first `limit` findings that the sandbox could run one for.

    `stage` is the one whose progress is reported.
    """
    ctx, result = asker.ctx, ProverResult()
    claims = {finding.id: build_claimed_bug(finding, ctx) for finding in findings}
    test_files: dict[str, list[str] | GaveUp] = {}
    chosen = list[Finding]()
    for finding in findings:
        if len(chosen) >= limit:
            break
        if finding.path not in test_files:
            test_files[finding.path] = await describe_test_files(claims[finding.id], suite)
        if isinstance(obstacle := test_files[finding.path], GaveUp):
            result.unproved.append(postpone_proof(finding, obstacle.why))
        else:
            chosen.append(finding)

    async def prove_batch(batch: Batch) -> list[Proof | GaveUp]:
        ways = (test_files[finding.path] for finding in batch.findings)
        described = dict.fromkeys(line for each in ways if isinstance(each, list) for line in each)
        own = [claims[finding.id] for finding in batch.findings]
        outcomes = await reproduce(own, [*described], show_unit(ctx, batch.unit), suite, asker)
        advance()
        return outcomes

    batches = list(build_batches(ctx, chosen, units))
    advance = ctx.tracker.counter(stage, len(batches))
    answers = await asyncio.gather(*map(prove_batch, batches))
    for batch, outcomes in zip(batches, answers, strict=True):
        for finding, outcome in zip(batch.findings, outcomes, strict=True):
            result.add(finding, outcome, is_optional=claims[finding.id].is_optional)
    result.tried = len(chosen)
    return result
