"""Getting a tested patch for each finding that has a failing test."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from diffproof.agents.proof_roles import ShownCode
from diffproof.domain.claims import ImportedClaim
from diffproof.domain.finding import Finding, Fix
from diffproof.domain.review import Repair
from diffproof.domain.unit import Unit
from diffproof.review.context import ReviewContext
from diffproof.review.findings.batches import build_batches
from diffproof.review.findings.rank import sort_by_importance
from diffproof.review.prepare.checks import diagnose_patch
from diffproof.review.prepare.suite_findings import REMOVED_TEST
from diffproof.review.proof.asking import Asker
from diffproof.review.proof.attempts import attach_fix, has_failed_to_patch, mark_unfixed
from diffproof.review.proof.code_at_fault import show_unit
from diffproof.review.proof.combine_patches import combine_patches
from diffproof.review.proof.judge_test import can_be_run
from diffproof.review.proof.patch_job import PatchJob
from diffproof.review.proof.patch_loop import UnitFixer, run_patch_jobs
from diffproof.review.proof.patch_states import Rejected
from diffproof.review.proof.suspicion import build_suspicion
from diffproof.review.proof.verify_patch import PatchTester
from diffproof.testing.suite import Suite

MAX_PATCHES_WITHOUT_A_TEST = 10


@dataclass(frozen=True)
class FixerResult:
    findings: list[Finding]
    repair: Repair | None
    imported: dict[int, Fix | Rejected]
    """The outcome of each imported claim's patch that was tried, by the claim's index."""


def select_fixable(ctx: ReviewContext, suite: Suite, findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings to fix, without those that an earlier review tried and failed to fix."""
    return [
        finding
        for finding in sort_by_importance(findings)
        if finding.is_open
        and finding.proof
        and can_be_run(finding.proof, suite)
        # A removed test no longer runs, so no run of the check could show that it is fixed.
        and REMOVED_TEST not in finding.rule_ids
        and (finding.severity.reaches(ctx.policy.prove_on) or not finding.from_check)
        and not has_failed_to_patch(finding)
    ]


def build_patch_tester(ctx: ReviewContext, suite: Suite) -> PatchTester:
    return PatchTester(suite, partial(diagnose_patch, ctx))


async def fix_findings(
    suite: Suite,
    findings: Sequence[Finding],
    units: Sequence[Unit],
    asker: Asker,
    on_patched: Callable[[list[Finding]], Awaitable[None]],
) -> FixerResult:
    """`on_patched` gets all the findings that have a tested patch so far, after each round."""
    ctx = asker.ctx
    tester = build_patch_tester(ctx, suite)

    async def start_job(finding: Finding, ready: list[str]) -> PatchJob:
        assert finding.proof
        others = [proof for proof in finding.proofs[1:] if can_be_run(proof, suite)]
        job = PatchJob(build_suspicion(finding, ctx), finding.proof, tester, ready, others)
        await asyncio.to_thread(job.analyse)
        return job

    async def report() -> None:
        await on_patched([_conclude(f, jobs[f.id]) for f in findings if jobs[f.id].fix])

    def list_ready_patches(finding: Finding) -> list[str]:
        imported, earlier = _list_patches(finding.imported), _list_earlier_patches(ctx, finding)
        drafts = [proof.draft_patch for proof in finding.proofs[:1] if proof.draft_patch]
        return imported + earlier + drafts + _list_suggestions(finding, findings)

    jobs = {
        finding.id: await start_job(finding, list_ready_patches(finding)) for finding in findings
    }
    fixers = [
        UnitFixer(show_unit(ctx, batch.unit), [jobs[f.id] for f in batch.findings], asker)
        for batch in build_batches(ctx, findings, units)
    ]
    await run_patch_jobs(tester, [*jobs.values()], [each.write_patches for each in fixers], report)
    tried = {claim.index: jobs[f.id] for f in findings for claim in f.imported}
    # The patch for another finding often fixes a failure of the repository's own tests too. So may
    # that of an imported claim, which then needs no test of its own.
    untested = [claim for claim in ctx.inputs.claims or () if not claim.has_a_test]
    patches = list(dict.fromkeys(job.fix.patch for job in jobs.values() if job.fix))
    patches += _list_patches(untested)[:MAX_PATCHES_WITHOUT_A_TEST]
    for finding in findings:
        if patches and not (jobs[finding.id].fix or jobs[finding.id].proof.test_code):
            job = await start_job(finding, list(patches))
            await run_patch_jobs(tester, [job], [job.try_ready_patches])
            jobs[finding.id] = job if job.fix else jobs[finding.id]
            tried |= {c.index: job for c in untested if not _has_passed(c, tried.get(c.index))}
    shown = {job.claim.id: fixer.shown for fixer in fixers for job in fixer.jobs}
    repair = await _combine(tester, jobs)
    earlier = {patch for finding in findings for patch in _list_earlier_patches(ctx, finding)}
    for name, job in list(jobs.items()):
        rivals = _list_rivals(job, jobs, repair)
        # If no patch among them is new, the last review has tried this already.
        is_new = any(each.fix and each.fix.patch not in earlier for each in (job, *rivals))
        if rivals and is_new and ctx.runner:
            joint = await _write_joint_patch(job, rivals, shown[name], asker)
            if joint.fix:
                jobs[name] = joint
                repair = await _combine(tester, jobs)
    imported = {
        claim.index: outcome
        for claim in ctx.inputs.claims or ()
        if claim.index in tried and (outcome := tried[claim.index].outcomes.get(claim.patch))
    }
    return FixerResult([_conclude(f, jobs[f.id]) for f in findings], repair, imported)


def _list_patches(claims: Iterable[ImportedClaim]) -> list[str]:
    return list(dict.fromkeys(claim.patch for claim in claims if claim.patch.strip()))


def _has_passed(claim: ImportedClaim, job: PatchJob | None) -> bool:
    return bool(job and isinstance(job.outcomes.get(claim.patch), Fix))


async def _combine(tester: PatchTester, jobs: Mapping[str, PatchJob]) -> Repair | None:
    tested = [job.candidate for job in jobs.values() if job.fix]
    return await combine_patches(tester, tested) if tested else None


def _list_rivals(
    job: PatchJob, jobs: Mapping[str, PatchJob], repair: Repair | None
) -> list[PatchJob]:
    """Return the jobs whose patches keep this one's out of the repair, by changing its lines."""
    mended = [jobs[each.id] for each in repair.mends] if repair else []
    if not job.fix or job in mended:
        return []
    return [other for other in mended if other.candidate.overlaps(job.candidate)]


async def _write_joint_patch(
    job: PatchJob, rivals: Sequence[PatchJob], shown: ShownCode, asker: Asker
) -> PatchJob:
    """Ask for one patch that passes the tests of all these jobs."""
    group = [job, *rivals]
    patches = "".join(dict.fromkeys(each.fix.patch for each in group if each.fix))
    body = (
        f"{job.claim.body}\nThe first patch below fixes this. What follows it fixes other bugs in "
        f"the same lines, so they conflict. One patch must do the work of them all.\n{patches}"
    )
    proof, *others = (proof for each in group for proof in (each.proof, *each.other_proofs))
    joint = PatchJob(replace(job.claim, body=body), proof, job.tester, other_proofs=others)
    await asyncio.to_thread(joint.analyse)
    await run_patch_jobs(job.tester, [joint], [UnitFixer(shown, [joint], asker).write_patches])
    return joint


def _list_earlier_patches(ctx: ReviewContext, finding: Finding) -> list[str]:
    earlier = (each.finding for each in ctx.inputs.earlier.findings) if ctx.inputs.earlier else ()
    return [f.fix.patch for f in earlier if f.id == finding.id and f.fix and f.has_tested_fix]


def _list_suggestions(finding: Finding, findings: Iterable[Finding]) -> list[str]:
    """Return the specialist's own suggestion, which spares the fixer if it passes.

    It replaces only the quoted lines, so it cannot fix another site or make room for another patch.
    """
    shares_lines = any(other.id != finding.id and other.overlaps(finding) for other in findings)
    if not finding.fix or finding.fix.is_revert or finding.sites or shares_lines:
        return []
    return [finding.fix.patch]


def _conclude(finding: Finding, job: PatchJob) -> Finding:
    if job.fix:
        return attach_fix(finding, job.fix, job.proof, job.describe())
    return mark_unfixed(finding, job.describe(), is_postponed=job.is_postponed)
