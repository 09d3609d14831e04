"""The stages that need no answer from a model. `review/pipeline.py` gives their order."""

import asyncio
from dataclasses import replace

from diffproof.domain.review import Gap
from diffproof.domain.text import count
from diffproof.git.run import GitError
from diffproof.review.findings.identify import assign_ids
from diffproof.review.prepare.change_map import find_callers_of_changes
from diffproof.review.prepare.checks import run_checks
from diffproof.review.prepare.plan import plan_units
from diffproof.review.prepare.project_tests import build_suite, run_tests
from diffproof.review.prepare.related_code import (
    add_check_results,
    add_related_code,
    build_hints_from_last_review,
)
from diffproof.review.state import ReviewRun, State, count_open, index_by_id


async def run_static_checks(run: ReviewRun, state: State) -> State:
    run.ctx.tracker.start("checks")
    results = await asyncio.to_thread(run_checks, run.ctx)
    run.ctx.tracker.finish("checks", count(count_open(results.findings), "finding"))
    findings = index_by_id(results.findings)
    return State(static_checks=results, findings=findings, gaps={"checks": results.gaps})


async def plan_review(run: ReviewRun, state: State) -> State:
    run.ctx.tracker.start("plan")
    plan = await asyncio.to_thread(plan_units, run.ctx, run.specialists.values())
    run.ctx.tracker.finish("plan", f"{count(len(plan.units), 'unit')}, {plan.tier} tier")
    return State(plan=plan)


async def add_context(run: ReviewRun, state: State) -> State:
    ctx, plan, checks = run.ctx, state["plan"], state["static_checks"]
    if not plan.units:
        return State()
    ctx.tracker.start("context")
    hints = [*build_hints_from_last_review(ctx), *checks.hints]
    units, gaps = [add_check_results(unit, checks.findings, hints) for unit in plan.units], []
    try:
        units = await asyncio.to_thread(add_related_code, units, ctx)
    except GitError as error:
        gaps.append(Gap(source="graph", cause=str(error)))
    callers = {} if plan.is_audit else await asyncio.to_thread(find_callers_of_changes, ctx, plan)
    ctx.tracker.finish("context", count(sum(len(unit.related) for unit in units), "excerpt"))
    return State(plan=replace(plan, units=tuple(units)), callers=callers, gaps={"context": gaps})


async def start_tests(run: ReviewRun, state: State) -> State:
    """The tests run as a background task, since a stage would hold up every stage after it."""
    run.suite = await asyncio.to_thread(build_suite, run.ctx)
    run.running_tests = asyncio.create_task(run_tests(run.ctx, run.suite))
    return State()


async def collect_tests(run: ReviewRun, state: State) -> State:
    results = await run.wait_for_tests()
    findings = assign_ids(results.findings, run.ctx, state["findings"].values())
    return State(findings=index_by_id(findings), gaps={"tests": results.gaps})
