"""Checking each finding of the last review again: by its test, or else by the verifier."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from diffproof.agents.verifier import VERIFIER, recheck_task, rulings_by_index
from diffproof.domain.change import Content, Status
from diffproof.domain.finding import Evidence, Finding
from diffproof.domain.memory import Remembered
from diffproof.domain.review import Gap
from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten
from diffproof.domain.unit import Excerpt, Unit
from diffproof.domain.vocabulary import Reason
from diffproof.proof.reproduce import trial_of
from diffproof.proof.suite import Suite
from diffproof.review.ground import concerns_the_change
from diffproof.review.heal import Healer
from diffproof.review.identify import placed
from diffproof.review.job import Job
from diffproof.review.pack import pack, tokens_of
from diffproof.review.quotes import Place
from diffproof.review.relocate import at_the_nearest_change, relocated
from diffproof.review.sites import apart
from diffproof.review.verify import BATCH_SIZE, Batch, Verified, halve, nearest_rows

_PUSHED_TOKENS = 6000
_ROWS_AROUND = 40
_LONGEST_REASONING = 600


async def recheck(job: Job, suite: Suite | None, gaps: Sequence[Gap]) -> Verified:
    """The models' earlier findings as they stand now, site by site. A check's are raised anew."""
    earlier = job.inputs.earlier
    assert earlier
    ours = [
        part for each in earlier.findings if not each.finding.from_check for part in apart(each)
    ]
    missed = {path for gap in gaps for path in gap.paths}
    if not job.runner:
        missed = set(job.change.by_path)
    carried = await asyncio.to_thread(lambda: [_carried(each, job, missed) for each in ours])
    if earlier.content == job.content and not job.unread:
        return Verified(carried)
    tested = await asyncio.gather(*(_retested(finding, job, suite) for finding in carried))
    result = Verified([after or before for before, after in zip(carried, tested, strict=True)])
    # One below the floor, or dismissed, is not worth a call.
    shown = {each.finding.id for each in ours if each.finding.reason in (None, Reason.OVER_CAP)}
    unsure = [
        f for f, t in zip(carried, tested, strict=True) if not t and f.is_open and f.id in shown
    ]
    unsure = [finding for finding in unsure if not _is_out_of_sight(finding, job)]
    if job.runner and unsure:
        await _ask_the_verifier(job, unsure, result)
    return result


def _carried(remembered: Remembered, job: Job, missed: set[str]) -> Finding:
    """`missed` holds the files that no model has read this time."""
    before = remembered.finding.but(reason=None, reason_detail=None, fix=None, blocking=False)
    found = relocated(before, job)
    if found is None:
        awaits_its_test = before.proof and not before.quote and job.change.files
        if remembered.finding.is_open and (awaits_its_test or _is_out_of_sight(before, job)):
            return before.but(quote="")
        # A rewrite may keep the fault, and only a specialist would have said so.
        is_in_doubt = remembered.finding.is_open and before.side == "new" and before.path in missed
        moved = at_the_nearest_change(before, job) if is_in_doubt else None
        return moved or before.withheld(Reason.FIXED, "the code that it quotes is gone")
    file, place = job.file(found.path), Place(found.start_line, found.end_line)
    assert file
    is_inside = concerns_the_change(file, found.side, place)
    if not is_inside and (remembered.is_in_the_change or not job.change.files):
        return before.withheld(Reason.FIXED, "the change no longer touches that code")
    is_as_it_was = (found.quote, found.path) == (before.quote, before.path)
    return placed(found, job).but(suggestion=remembered.suggestion if is_as_it_was else None)


def _is_out_of_sight(finding: Finding, job: Job) -> bool:
    """Its file is still edited, and is now of a kind that no model reads."""
    file = job.change.by_path.get(finding.path)
    if not file or file.status is Status.DELETED or job.policy.skips(file.path):
        return False
    is_edited = bool(file.hunks) or file.content is not Content.TEXT
    return is_edited and file.path not in job.triage.readable_paths


async def _retested(finding: Finding, job: Job, suite: Suite | None) -> Finding | None:
    """None if its test has nothing to say."""
    proof = finding.proof
    if not (suite and proof and proof.test_code and proof.passes_on):
        return None
    result = await suite.bench.run(suite.tree.oid, trial_of(proof, suite))
    if result.is_ok and result.passes(proof.tests):
        return finding.withheld(Reason.FIXED, "its test passes now")
    if not result.failures or any(each.kind == "broken" for each in result.failures.values()):
        return None
    if finding.is_open or not job.change.files:
        return finding
    unplaced = finding.but(quote="", reason=None, reason_detail=None)
    return at_the_nearest_change(finding, job) or unplaced


async def _ask_the_verifier(job: Job, unsure: Sequence[Finding], result: Verified) -> None:
    assert job.runner
    healer = Healer(
        job.runner, lambda batch: recheck_task(batch.findings, batch.unit, job.assignment), halve
    )
    groups = [tuple(unsure[n : n + BATCH_SIZE]) for n in range(0, len(unsure), BATCH_SIZE)]
    batches = [Batch(Unit(f"earlier-{n}", _excerpts(job, g)), g) for n, g in enumerate(groups, 1)]
    fixed = {}
    for healed in await asyncio.gather(*map(healer.heal, batches)):
        result.runs += healed.runs
        result.gaps += [Gap(source=VERIFIER, cause=cause) for _, cause in healed.failed]
        for batch, answer in healed.answered:
            for index, ruling in rulings_by_index(answer.verdicts, len(batch.findings)).items():
                if ruling.action == "drop":
                    why = shorten(mask(ruling.reasoning), _LONGEST_REASONING)
                    said = Evidence(kind="verifier", source=VERIFIER, detail=f"fixed: {why}")
                    finding = batch.findings[index].with_evidence(said)
                    fixed[finding.id] = finding.withheld(Reason.FIXED, why)
    result.findings = [fixed.get(finding.id, finding) for finding in result.findings]


def _excerpts(job: Job, findings: Sequence[Finding]) -> tuple[Excerpt, ...]:
    """The code around each, and what the push changed, where a fix may be."""
    pushed, room = {}, _PUSHED_TOKENS
    for excerpt in map(pack, job.unread):
        if tokens_of(excerpt) <= room:
            pushed[excerpt.path], room = excerpt, room - tokens_of(excerpt)
    own = []
    for finding in findings:
        file = job.change.by_path.get(finding.path)
        if file and file.hunks and job.may_quote(file) and file.path not in pushed:
            whole = pack(file)
            rows = nearest_rows(whole.rows, finding, _ROWS_AROUND)
            own.append(replace(whole, rows=rows, partial=rows != whole.rows))
    return (*dict.fromkeys(own), *pushed.values())
