"""What a review would do and cost, without calling a model."""

import json
from collections.abc import Iterator

from diffproof.agents.answers import Findings
from diffproof.agents.decider import SUMMARY
from diffproof.agents.discourse import DISCOURSE
from diffproof.agents.specialist import BUDGET_SHARE, build_specialist_task
from diffproof.agents.verifier import VERIFIER
from diffproof.app.inputs import Request, freeze
from diffproof.app.review_context import open_review_context
from diffproof.app.settings import load_settings
from diffproof.domain.review import Estimate, PlannedUnit
from diffproof.domain.settings import Settings
from diffproof.domain.text import estimate_tokens
from diffproof.domain.unit import Unit
from diffproof.domain.usage import Usage
from diffproof.domain.vocabulary import Tier, Verification
from diffproof.llm.prices import price_tokens
from diffproof.review.context import ReviewContext, StageTracker
from diffproof.review.prepare.excerpts import count_excerpt_tokens
from diffproof.review.prepare.plan import GENERALIST, Plan, plan_units
from diffproof.review.prepare.related_code import add_related_code
from diffproof.review.verdict.decisions import OVERVIEW_TOKENS
from diffproof.review.verdict.notes import write_notes
from diffproof.store.scratch import scratch_folder
from diffproof.topology.agent_tree import Agent, resolve
from diffproof.topology.workspace import load_workspace

ASSUMED_ANSWER_TOKENS = 1500


def dry_run(request: Request) -> Estimate:
    settings = load_settings(request.flags)
    with scratch_folder() as scratch:
        clock = StageTracker(lambda _: None)
        clock.start("change")
        ctx = open_review_context(
            "", freeze(request, settings, scratch), settings, clock, scratch, None
        )
        return estimate(ctx, resolve(load_workspace(ctx.inputs.workspace), ctx.policy.topology))


def estimate(ctx: ReviewContext, root: Agent) -> Estimate:
    """It assumes one call for each role, and one to the verifier, on every unit."""
    snapshot, settings = ctx.inputs.snapshot, ctx.settings
    planned = plan_units(ctx, root.all_specialists.values())
    units, calls = [], []
    for unit in add_related_code(planned.units, ctx) if ctx.wants_a_model else planned.units:
        own = list(_calls_about(unit, planned, ctx, root)) if ctx.wants_a_model else []
        tokens, roles = sum(tokens for _, tokens in own), unit.roles if own else ()
        units.append(PlannedUnit(id=unit.id, paths=unit.paths, roles=roles, input_tokens=tokens))
        calls += own
    if ctx.wants_a_model:
        size = min(
            OVERVIEW_TOKENS, sum(count_excerpt_tokens(e) for u in planned.units for e in u.excerpts)
        )
        names = [each.name for each in root.all_decisions if planned.asks(each)]
        names += [SUMMARY] * (planned.has_leaders and root.has_stage("summary"))
        calls += [(name, size + ASSUMED_ANSWER_TOKENS) for name in names]
    usage = sum((_call(role, tokens, settings) for role, tokens in calls), Usage())
    return Estimate(
        target=snapshot.label,
        is_audit=snapshot.is_audit,
        tier=planned.tier,
        models=settings.model_names if ctx.wants_a_model else (),
        units=tuple(units),
        left_out=ctx.triage.left_out,
        untracked=tuple(
            sorted({file.path for file in ctx.triage.readable} & set(snapshot.untracked))
        ),
        usage=usage,
        notes=(*write_notes(ctx, usage), *_warnings(usage, settings)),
    )


def _calls_about(
    unit: Unit, planned: Plan, ctx: ReviewContext, root: Agent
) -> Iterator[tuple[str, int]]:
    schema, largest = estimate_tokens(json.dumps(Findings.model_json_schema())), 0
    for role in unit.roles:
        task = build_specialist_task(
            root.all_specialists.get(role, GENERALIST), unit, ctx.assignment
        )
        largest = max(largest, tokens := schema + estimate_tokens(task.text))
        yield role, tokens
    if planned.tier is Tier.THOROUGH:
        yield DISCOURSE, largest
    if ctx.policy.verification is not Verification.OFF:
        yield VERIFIER, largest


def _warnings(usage: Usage, settings: Settings) -> Iterator[str]:
    if usage.requests and settings.tool_turns:
        yield "Each turn in which a model uses tools sends its prompt again, on top of this."
    if usage.requests and settings.sandbox != "off":
        yield "Proving and fixing a serious finding takes three or more further calls."
    if usage.tokens > settings.max_tokens * BUDGET_SHARE:
        yield f"This may not fit the budget of {settings.max_tokens:,} tokens."
    if settings.max_cost is not None and (usage.cost_usd or 0) > settings.max_cost * BUDGET_SHARE:
        yield f"This may not fit the budget of ${settings.max_cost:g}."


def _call(role: str, tokens: int, settings: Settings) -> Usage:
    cost = None
    if settings.model:
        model = settings.model_for(role)
        cost = price_tokens(model, settings.base_url, tokens, ASSUMED_ANSWER_TOKENS)
    return Usage(
        requests=1, input_tokens=tokens, output_tokens=ASSUMED_ANSWER_TOKENS, cost_usd=cost
    )
