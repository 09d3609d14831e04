"""Getting a tested patch for each finding that has a failing test."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from diffproof.review.proof.claimed_bug import build_claimed_bug
from diffproof.review.proof.code_at_fault import show_unit
from diffproof.review.proof.combine_patches import combine_patches
from diffproof.review.proof.judge_test import can_be_run
from diffproof.review.proof.patch_job import PatchJob
from diffproof.review.proof.patch_loop import UnitFixer, run_patch_jobs
from diffproof.review.proof.patch_states import Rejected
from diffproof.review.proof.verify_patch import PatchTester
from diffproof.testing.suite import Suite

MAX_PATCHES_WITHOUT_A_TEST = 10
OnPatched = Callable[[list[Finding]], Awaitable[None]]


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
    on_patched: OnPatched,
) -> FixerResult:
    """`on_patched` gets all the findings that have a tested patch so far, after each round."""
    fixing = _FixRun(findings, build_patch_tester(asker.ctx, suite), asker)
    await fixing.patch_each(units, on_patched)
    await fixing.try_other_patches()
    repair = await fixing.combine()
    return FixerResult(fixing.conclude(), repair, fixing.list_imported_outcomes())


@dataclass
class _FixRun:
    findings: Sequence[Finding]
    tester: PatchTester
    asker: Asker
    jobs: dict[str, PatchJob] = field(default_factory=dict)
    shown: dict[str, ShownCode] = field(default_factory=dict)
    """The code that the fixer is shown for each finding."""
    jobs_by_claim: dict[int, PatchJob] = field(default_factory=dict)
    """The job that tried each imported claim's patch, by the claim's index."""

    @property
    def ctx(self) -> ReviewContext:
        return self.asker.ctx

    async def patch_each(self, units: Sequence[Unit], on_patched: OnPatched) -> None:
        """Try the patches that each finding already has, and ask the fixer if none passes."""
        for finding in self.findings:
            job = await self._start_job(finding, self._list_ready_patches(finding))
            self.jobs[finding.id] = job
            self.jobs_by_claim |= {claim.index: job for claim in finding.imported}
        writers = []
        for batch in build_batches(self.ctx, self.findings, units):
            shown, names = show_unit(self.ctx, batch.unit), [each.id for each in batch.findings]
            self.shown |= dict.fromkeys(names, shown)
            fixer = UnitFixer(shown, [self.jobs[name] for name in names], self.asker)
            writers.append(fixer.write_patches)

        async def report() -> None:
            patched = (each for each in self.findings if self.jobs[each.id].fix)
            await on_patched([_conclude(each, self.jobs[each.id]) for each in patched])

        await run_patch_jobs(self.tester, [*self.jobs.values()], writers, report)

    async def try_other_patches(self) -> None:
        """Try the other findings' patches on each failure of the repository's own tests.

        An imported claim's patch is tried too, and if it passes, that claim needs no test.
        """
        untested = [claim for claim in self.ctx.inputs.claims or () if not claim.has_a_test]
        patches = list(dict.fromkeys(job.fix.patch for job in self.jobs.values() if job.fix))
        patches += _list_patches(untested)[:MAX_PATCHES_WITHOUT_A_TEST]
        for finding in self.findings:
            first = self.jobs[finding.id]
            if not patches or first.fix or first.proof.test_code:
                continue
            job = await self._start_job(finding, list(patches))
            await run_patch_jobs(self.tester, [job], [job.try_ready_patches])
            if job.fix:
                self.jobs[finding.id] = job
            for claim in untested:
                if not _has_passed(claim, self.jobs_by_claim.get(claim.index)):
                    self.jobs_by_claim[claim.index] = job

    async def combine(self) -> Repair | None:
        """Join the tested patches, and ask for one joint patch wherever some conflict."""
        repair = await _combine(self.tester, self.jobs)
        earlier = {patch for f in self.findings for patch in _list_earlier_patches(self.ctx, f)}
        for name, job in list(self.jobs.items()):
            rivals = _list_rivals(job, self.jobs, repair)
            # If no patch among them is new, the last review has tried this already.
            is_new = any(each.fix and each.fix.patch not in earlier for each in (job, *rivals))
            if rivals and is_new and self.ctx.runner:
                joint = await _write_joint_patch(job, rivals, self.shown[name], self.asker)
                if joint.fix:
                    self.jobs[name] = joint
                    repair = await _combine(self.tester, self.jobs)
        return repair

    def conclude(self) -> list[Finding]:
        return [_conclude(finding, self.jobs[finding.id]) for finding in self.findings]

    def list_imported_outcomes(self) -> dict[int, Fix | Rejected]:
        return {
            claim.index: outcome
            for claim in self.ctx.inputs.claims or ()
            if (job := self.jobs_by_claim.get(claim.index))
            and (outcome := job.outcomes.get(claim.patch))
        }

    async def _start_job(self, finding: Finding, ready: list[str]) -> PatchJob:
        assert finding.proof
        others = [proof for proof in finding.proofs[1:] if can_be_run(proof, self.tester.suite)]
        bug = build_claimed_bug(finding, self.ctx)
        job = PatchJob(bug, finding.proof, self.tester, ready, others)
        await asyncio.to_thread(job.analyse)
        return job

    def _list_ready_patches(self, finding: Finding) -> list[str]:
        return [
            *_list_patches(finding.imported),
            *_list_earlier_patches(self.ctx, finding),
            *(proof.draft_patch for proof in finding.proofs[:1] if proof.draft_patch),
            *_list_suggestions(finding, self.findings),
        ]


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
