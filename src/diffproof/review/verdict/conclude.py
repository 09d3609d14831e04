"""Putting the results of all the stages together as one `Review`."""

from diffproof.domain.review import Review
from diffproof.domain.roles import ASKING
from diffproof.domain.usage import Usage
from diffproof.review.findings.anchor import find_anchor
from diffproof.review.findings.rank import sort_by_importance
from diffproof.review.prepare.change_map import draw_diagram
from diffproof.review.prepare.project_tests import SuiteResults
from diffproof.review.prepare.triage import name_left_out
from diffproof.review.state import ReviewRun, State, list_runs
from diffproof.review.verdict import gate
from diffproof.review.verdict.approval import request_approval
from diffproof.review.verdict.coverage import find_coverage, find_gaps
from diffproof.review.verdict.notes import write_notes


def build_review(run: ReviewRun, state: State, tests: SuiteResults) -> Review:
    ctx, runs, decided = run.ctx, list_runs(state), list(state["decided"].values())
    findings, gaps = sort_by_importance(state["findings"].values()), find_gaps(ctx, state)
    teams = [state["teams"][name] for name in run.agent_ids if name in state["teams"]]
    if ctx.inputs.pull:
        findings = [
            f.copy_with(anchor=find_anchor(f, ctx.change.by_path.get(f.path))) if f.is_open else f
            for f in findings
        ]
    coverage = find_coverage(ctx, gaps)
    usage = sum((each.usage for each in runs), Usage())
    headline = gate.summarise(findings, gaps, coverage, tests.headline, checks_only=not ctx.runner)
    headline = name_left_out(headline, ctx.inputs.snapshot, gaps)
    asking = decided
    if any(gap.paths for gap in gaps):
        # An approval request lasts as long as the change does, so a partial review makes none.
        # The exception is an outright request on a pull request, where gaps can be overridden.
        asking = [each for each in asking if ctx.inputs.pull and each.verdict in ASKING]
    return Review(
        id=ctx.session_id,
        verdict=gate.decide_verdict(findings, gaps, tests.records, teams, decided, ctx.policy),
        summary=f"{headline}\n\n{state.get('walkthrough', '')}".strip(),
        diagram=draw_diagram(state["callers"]),
        target=ctx.inputs.snapshot.label,
        pull=ctx.inputs.pull,
        mode="swarm" if ctx.runner else "checks-only",
        topology=ctx.policy.topology,
        tier=state["plan"].tier,
        gate=ctx.policy.gate,
        findings=tuple(finding for finding in findings if finding.reason is None),
        withheld=tuple(finding for finding in findings if finding.reason),
        coverage=tuple(coverage),
        gaps=tuple(gaps),
        notes=(*write_notes(ctx, usage), *tests.notes),
        deployment=tuple(state["static_checks"].facts),
        checks=tuple(tests.records),
        repair=state.get("repair"),
        teams=gate.withdraw_passes(teams, sum(map(ctx.policy.blocks, findings))),
        hold=request_approval(ctx, asking),
        runs=tuple(runs),
        usage=usage,
        timings=ctx.tracker.timings,
        duration_ms=ctx.tracker.elapsed(),
    )
