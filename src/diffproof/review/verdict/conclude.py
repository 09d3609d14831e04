"""Putting the stages' records together as the one review."""

from dataclasses import dataclass

from diffproof.domain.diagnostic import DeploymentFact
from diffproof.domain.finding import Finding
from diffproof.domain.repair import Repair
from diffproof.domain.review import Gap, Review, Run, Team
from diffproof.domain.roles import ASKING, Decided
from diffproof.domain.usage import Usage
from diffproof.review.context import ReviewContext
from diffproof.review.findings.anchor import find_anchor
from diffproof.review.findings.rank import sort_by_importance
from diffproof.review.prepare.change_map import Callers, draw_diagram
from diffproof.review.prepare.left_out import name_left_out
from diffproof.review.prepare.plan import Plan
from diffproof.review.prepare.project_tests import SuiteResults
from diffproof.review.verdict import gate
from diffproof.review.verdict.approval import request_approval
from diffproof.review.verdict.coverage import find_coverage
from diffproof.review.verdict.notes import write_notes


@dataclass(frozen=True)
class StageResults:
    plan: Plan
    callers: Callers
    findings: list[Finding]
    gaps: list[Gap]
    runs: list[Run]
    teams: list[Team]
    decided: list[Decided]
    facts: list[DeploymentFact]
    walkthrough: str
    tested: SuiteResults
    repair: Repair | None


def conclude(job: ReviewContext, records: StageResults) -> Review:
    findings, gaps, tested = sort_by_importance(records.findings), records.gaps, records.tested
    if job.inputs.pull:
        findings = [
            f.but(anchor=find_anchor(f, job.change.by_path.get(f.path))) if f.is_open else f
            for f in findings
        ]
    coverage = find_coverage(job, gaps)
    usage = sum((run.usage for run in records.runs), Usage())
    headline = gate.summarise(findings, gaps, coverage, tested.headline, checks_only=not job.runner)
    headline = name_left_out(headline, job.inputs.snapshot, gaps)
    heeded = records.decided
    if any(gap.paths for gap in gaps):
        # A request stays with its content, so none is made on the strength of half a review.
        # But a pull request's gaps can be overridden, which an outright request has to outlast.
        heeded = [each for each in heeded if job.inputs.pull and each.verdict in ASKING]
    return Review(
        id=job.session_id,
        verdict=gate.decide_verdict(
            findings, gaps, tested.records, records.teams, records.decided, job.policy
        ),
        summary=f"{headline}\n\n{records.walkthrough}".strip(),
        diagram=draw_diagram(records.callers),
        target=job.inputs.snapshot.label,
        pull=job.inputs.pull,
        mode="swarm" if job.runner else "checks-only",
        topology=job.policy.topology,
        tier=records.plan.tier,
        gate=job.policy.gate,
        findings=tuple(finding for finding in findings if finding.reason is None),
        withheld=tuple(finding for finding in findings if finding.reason),
        coverage=tuple(coverage),
        gaps=tuple(gaps),
        notes=(*write_notes(job, usage), *tested.notes),
        deployment=tuple(records.facts),
        checks=tuple(tested.records),
        repair=records.repair,
        teams=tuple(records.teams),
        hold=request_approval(job, heeded),
        runs=tuple(records.runs),
        usage=usage,
        timings=job.clock.timings,
        duration_ms=job.clock.elapsed(),
    )
