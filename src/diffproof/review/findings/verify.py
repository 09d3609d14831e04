"""Having a separate model try to refute each claim."""

import asyncio
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from diffproof.agents.answers import ClaimRuling, Rulings
from diffproof.agents.verifier import VERIFIER, build_verifier_task, index_rulings
from diffproof.domain.finding import Evidence, Finding
from diffproof.domain.policy import Policy
from diffproof.domain.review import Gap, Run
from diffproof.domain.secrets import mask
from diffproof.domain.text import count, shorten
from diffproof.domain.unit import Excerpt, Row, Unit
from diffproof.domain.vocabulary import Reason, Severity, Standing, Verification
from diffproof.review.context import ReviewContext
from diffproof.review.findings.merge import absorb
from diffproof.review.retry import Retrier, RetryOutcome

BATCH_SIZE = 12
MAX_REASONING_LENGTH = 1500
MIN_ROWS = 20


@dataclass(frozen=True)
class VerifierBatch:
    unit: Unit
    findings: tuple[Finding, ...]


@dataclass
class VerifierResult:
    findings: list[Finding] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


def build_batches(
    findings: Iterable[Finding], units: Sequence[Unit], policy: Policy
) -> Iterator[VerifierBatch]:
    """Group the claims that the policy wants verified, each with a unit that shows its lines."""
    showing: dict[str, list[tuple[Unit, Excerpt]]] = {}
    for unit in units:
        for excerpt in unit.excerpts:
            showing.setdefault(excerpt.path, []).append((unit, excerpt))
    by_unit: dict[str | None, list[Finding]] = {}
    for finding in sorted(findings, key=lambda f: (f.path, f.start_line, f.id)):
        if finding.is_open and finding.standing is Standing.QUOTED and _is_wanted(finding, policy):
            candidates = [
                u.id for u, excerpt in showing.get(finding.path, ()) if _shows(excerpt, finding)
            ]
            chosen = finding.unit if finding.unit in candidates or not candidates else candidates[0]
            by_unit.setdefault(chosen, []).append(finding)
    for unit in units:
        claims = by_unit.get(unit.id, [])
        for start in range(0, len(claims), BATCH_SIZE):
            yield VerifierBatch(unit, tuple(claims[start : start + BATCH_SIZE]))


async def verify(
    ctx: ReviewContext, work: list[VerifierBatch], advance: Callable[[], None] = lambda: None
) -> VerifierResult:
    """`advance` is called as each batch is finished."""
    assert ctx.runner
    retrier = Retrier(
        ctx.runner,
        task_for=lambda batch: build_verifier_task(batch.findings, batch.unit, ctx.assignment),
        split=split_batch,
    )

    async def verify_batch(batch: VerifierBatch) -> RetryOutcome[VerifierBatch, Rulings]:
        retried = await retrier.run(batch)
        advance()
        return retried

    verified, unanswered = VerifierResult(), 0
    for retried in await asyncio.gather(*map(verify_batch, work)):
        verified.runs += retried.runs
        verified.gaps += [Gap(source=VERIFIER, cause=cause) for _, cause in retried.failed]
        for batch, answer in retried.answered:
            rulings = index_rulings(answer.verdicts, len(batch.findings))
            verified.findings += _apply_rulings(batch.findings, rulings)
            unanswered += len(batch.findings) - len(rulings)
    if unanswered:
        cause = f"it gave no verdict on {count(unanswered, 'finding')}"
        verified.gaps.append(Gap(source=VERIFIER, cause=cause))
    return verified


def _shows(excerpt: Excerpt, finding: Finding) -> bool:
    return any(_measure_distance(row, finding) == 0 for row in excerpt.rows)


def _measure_distance(row: Row, finding: Finding) -> float:
    same_side = (row.mark == "-") == (finding.side == "old")
    return abs(row.number - finding.start_line) if same_side else math.inf


def _is_wanted(finding: Finding, policy: Policy) -> bool:
    if policy.verification is Verification.SAMPLE:
        return finding.severity.reaches(policy.block_on) or finding.severity.reaches(Severity.HIGH)
    return policy.verification is Verification.FULL


def _apply_rulings(
    findings: tuple[Finding, ...], rulings: dict[int, ClaimRuling]
) -> Iterable[Finding]:
    judged = {
        index: apply_ruling(findings[index], ruling) for index, ruling in sorted(rulings.items())
    }
    absorbed_by: dict[int, int] = {}
    for index, ruling in sorted(rulings.items()):
        original = ruling.duplicate_of
        while original in absorbed_by:
            original = absorbed_by[original]
        if original is None or original == index or original not in judged:
            continue
        if not (kept := judged[original]).is_open:
            continue
        # A claim that is dropped as the duplicate of an open one has not been refuted.
        if ruling.action == "drop":
            judged[index] = apply_ruling(
                findings[index], ruling.model_copy(update={"action": "keep"})
            )
        severity = max(kept.severity, judged[index].severity, key=lambda each: each.rank)
        judged[original], judged[index] = absorb(kept.copy_with(severity=severity), judged[index])
        absorbed_by[index] = original
    return judged.values()


def apply_ruling(finding: Finding, ruling: ClaimRuling) -> Finding:
    reasoning = shorten(mask(ruling.reasoning), MAX_REASONING_LENGTH)
    detail = f"{ruling.action}: {reasoning}"
    finding = finding.with_evidence(Evidence(kind="verifier", source=VERIFIER, detail=detail))
    if ruling.action == "drop":
        return finding.withhold(Reason.REFUTED, reasoning)
    step = {"keep": 0, "downgrade": -1, "upgrade": 1}[ruling.action]
    named = ruling.severity
    goes_that_way = named and (named.rank - finding.severity.rank) * step > 0
    return finding.copy_with(
        standing=Standing.VERIFIED,
        severity=named if goes_that_way else finding.severity.shifted(step),
        suggestion=None if ruling.fix_is_wrong else finding.suggestion,
    )


def split_batch(batch: VerifierBatch) -> list[VerifierBatch]:
    """Split a batch that failed into smaller ones, or return none if it cannot shrink.

    Each half is shown only its own files. A single claim is shown fewer lines.
    """
    middle = len(batch.findings) // 2
    groups = [batch.findings[:middle], batch.findings[middle:]] if middle else [batch.findings]
    pieces = []
    for number, group in enumerate(groups, 1):
        paths = {finding.path for finding in group}
        excerpts = tuple(excerpt for excerpt in batch.unit.excerpts if excerpt.path in paths)
        # If no file matches, the claims are about callers of the change.
        excerpts = excerpts or batch.unit.excerpts
        if not middle and excerpts == batch.unit.excerpts and not batch.unit.related:
            excerpts = tuple(_shrink_around(excerpt, group[0]) for excerpt in excerpts)
            if excerpts == batch.unit.excerpts:
                return []
        pieces.append(VerifierBatch(batch.unit.piece(number, excerpts), group))
    return pieces


def _shrink_around(excerpt: Excerpt, finding: Finding) -> Excerpt:
    rows = excerpt.rows
    if len(rows) <= MIN_ROWS:
        return excerpt
    return replace(excerpt, rows=select_nearest_rows(rows, finding, len(rows) // 2), partial=True)


def select_nearest_rows(rows: tuple[Row, ...], finding: Finding, most: int) -> tuple[Row, ...]:
    centre = min(range(len(rows)), key=lambda n: _measure_distance(rows[n], finding), default=0)
    return rows if len(rows) <= most else rows[max(0, centre - most // 2) : centre + most // 2]
