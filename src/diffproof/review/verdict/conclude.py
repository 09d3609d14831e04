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


def conclude(ctx: ReviewContext, records: StageResults) -> Review:
    findings, gaps, tested = sort_by_importance(records.findings), records.gaps, records.tested
    if ctx.inputs.pull:
        findings = [
            f.copy_with(anchor=find_anchor(f, ctx.change.by_path.get(f.path))) if f.is_open else f
            for f in findings
        ]
    coverage = find_coverage(ctx, gaps)
    usage = sum((run.usage for run in records.runs), Usage())
    headline = gate.summarise(findings, gaps, coverage, tested.headline, checks_only=not ctx.runner)
    headline = name_left_out(headline, ctx.inputs.snapshot, gaps)
    heeded = records.decided
    if any(gap.paths for gap in gaps):
        # A request stays with its content, so none is made on the strength of half a review.
        # But a pull request's gaps can be overridden, which an outright request has to outlast.
        heeded = [each for each in heeded if ctx.inputs.pull and each.verdict in ASKING]
    return Review(
        id=ctx.session_id,
        verdict=gate.decide_verdict(
            findings, gaps, tested.records, records.teams, records.decided, ctx.policy
        ),
        summary=f"{headline}\n\n{records.walkthrough}".strip(),
        diagram=draw_diagram(records.callers),
        target=ctx.inputs.snapshot.label,
        pull=ctx.inputs.pull,
        mode="swarm" if ctx.runner else "checks-only",
        topology=ctx.policy.topology,
        tier=records.plan.tier,
        gate=ctx.policy.gate,
        findings=tuple(finding for finding in findings if finding.reason is None),
        withheld=tuple(finding for finding in findings if finding.reason),
        coverage=tuple(coverage),
        gaps=tuple(gaps),
        notes=(*write_notes(ctx, usage), *tested.notes),
        deployment=tuple(records.facts),
        checks=tuple(tested.records),
        repair=records.repair,
        teams=tuple(records.teams),
        hold=request_approval(ctx, heeded),
        runs=tuple(records.runs),
        usage=usage,
        timings=ctx.clock.timings,
        duration_ms=ctx.clock.elapsed(),
    )
