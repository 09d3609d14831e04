"""What a review would do and cost, without calling a model."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from diffproof.agents.roles import BUDGET_SHARE
from diffproof.app.inputs import Request, freeze
from diffproof.app.planned_commands import list_commands_of_review
from diffproof.app.review_context import build_read_only_context
from diffproof.app.settings import load_settings
from diffproof.domain.review import Estimate, PlannedUnit
from diffproof.domain.settings import Settings
from diffproof.domain.usage import Usage
from diffproof.llm.pricing import check_cost_limit, price_tokens
from diffproof.review.context import ReviewContext
from diffproof.review.estimates import ASSUMED_ANSWER_TOKENS, CallEstimator, PlannedCall
from diffproof.review.pipeline import STAGES, Needs, get_stage_level
from diffproof.review.prepare.plan import Plan, plan_units
from diffproof.review.prepare.related_code import add_related_code
from diffproof.review.verdict.notes import write_notes
from diffproof.store.scratch import scratch_folder
from diffproof.topology.agent_tree import Agent, resolve
from diffproof.topology.run import build_run
from diffproof.topology.workspace import load_workspace


def dry_run(request: Request) -> Estimate:
    settings = load_settings(request.flags)
    with scratch_folder() as scratch:
        ctx = build_read_only_context(freeze(request, settings, scratch), settings, scratch)
        if ctx.wants_a_model:
            check_cost_limit(settings)
        planned = estimate(ctx, resolve(load_workspace(ctx.inputs.workspace), ctx.policy.topology))
        return planned.copy_with(commands=tuple(list_commands_of_review(ctx)))


def estimate(ctx: ReviewContext, root: Agent) -> Estimate:
    """Estimate a review as one call for each role on every unit."""
    snapshot, settings = ctx.inputs.snapshot, ctx.settings
    planned = plan_units(ctx, root.all_specialists.values())
    if ctx.inputs.claims is not None:  # Only the units that have claims go to a model.
        paths = {claim.path for claim in ctx.inputs.claims}
        claimed = (replace(u, roles=()) for u in planned.units if paths.intersection(u.paths))
        planned = replace(planned, units=tuple(claimed))
    calls = _list_calls(ctx, root, planned) if ctx.wants_a_model else []
    tokens = Counter[str | None]()
    for call in calls:
        tokens[call.unit] += call.input_tokens
    units = [
        PlannedUnit(
            id=unit.id,
            paths=unit.paths,
            roles=unit.roles if ctx.wants_a_model else (),
            input_tokens=tokens[unit.id],
        )
        for unit in planned.units
    ]
    usage = sum((_price_call(call.role, call.input_tokens, settings) for call in calls), Usage())
    untracked = {file.path for file in ctx.triage.readable} & set(snapshot.untracked)
    return Estimate(
        target=snapshot.label,
        is_audit=snapshot.is_audit,
        tier=planned.tier,
        models=settings.model_names if ctx.wants_a_model else (),
        units=tuple(units),
        left_out=ctx.triage.left_out,
        untracked=tuple(sorted(untracked)),
        usage=usage,
        notes=(*write_notes(ctx, usage), *_list_warnings(usage, settings)),
    )


def _list_calls(ctx: ReviewContext, root: Agent, plan: Plan) -> list[PlannedCall]:
    plan = replace(plan, units=tuple(add_related_code(plan.units, ctx)))
    estimator = CallEstimator(build_run(ctx, root), plan)
    level = get_stage_level(ctx, has_a_model=True)
    of_stages = [call for s in STAGES if s.needs <= level for call in s.estimate(estimator)]
    decisions = (d for d in root.all_decisions if level is Needs.SPECIALISTS and plan.asks(d))
    return of_stages + [estimator.count_decision(each) for each in decisions]


def _list_warnings(usage: Usage, settings: Settings) -> Iterator[str]:
    if usage.requests and settings.tool_turns:
        yield "Each turn in which a model uses tools sends its prompt again, on top of this."
    if usage.requests and settings.sandbox != "off":
        yield "A test or a patch that does not count is asked for again, on top of this."
    if usage.tokens > settings.max_tokens * BUDGET_SHARE:
        yield f"This may not fit the budget of {settings.max_tokens:,} tokens."
    if settings.max_cost is not None and (usage.cost_usd or 0) > settings.max_cost * BUDGET_SHARE:
        yield f"This may not fit the budget of ${settings.max_cost:g}."


def _price_call(role: str, tokens: int, settings: Settings) -> Usage:
    cost = None
    if settings.model:
        model = settings.model_for(role)
        cost = price_tokens(model, settings, tokens, ASSUMED_ANSWER_TOKENS)
    return Usage(
        requests=1, input_tokens=tokens, output_tokens=ASSUMED_ANSWER_TOKENS, cost_usd=cost
    )
