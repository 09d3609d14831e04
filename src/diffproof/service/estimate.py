"""What a review would do and cost, without calling a model."""

import json

from diffproof.agents.answers import Findings
from diffproof.agents.specialist import BUDGET_SHARE, specialist_task
from diffproof.agents.verifier import VERIFIER
from diffproof.domain.review import Estimate, PlannedUnit, Usage
from diffproof.domain.settings import Settings
from diffproof.domain.text import estimate_tokens
from diffproof.domain.vocabulary import Verification
from diffproof.llm.prices import price_tokens
from diffproof.review.context import with_related_code
from diffproof.review.job import Clock, Job
from diffproof.review.notes import notes
from diffproof.review.plan import plan
from diffproof.service.graph import scratch_folder
from diffproof.service.job import open_job
from diffproof.service.request import Request, freeze
from diffproof.service.settings import load_settings
from diffproof.swarm.workspace import load_topology

ASSUMED_ANSWER_TOKENS = 1500


def dry_run(request: Request) -> Estimate:
    settings = load_settings(request.flags)
    with scratch_folder() as scratch:
        clock = Clock(lambda _: None)
        clock.start("change")
        return estimate(
            open_job("", freeze(request, settings, scratch), settings, clock, scratch, None)
        )


def estimate(job: Job) -> Estimate:
    """It assumes one call for each role, and one to the verifier, on every unit."""
    inputs, change, settings, policy, files = (
        job.inputs,
        job.change,
        job.settings,
        job.policy,
        job.triage,
    )
    planned = plan(job, load_topology().all_specialists if job.wants_a_model else [])
    schema = estimate_tokens(json.dumps(Findings.model_json_schema()))
    units, usage = [], Usage()
    for unit in with_related_code(planned.units, job):
        calls = {
            role: schema + estimate_tokens(specialist_task(role, unit, change, policy).text)
            for role in unit.roles
        }
        if calls and policy.verification is not Verification.OFF:
            calls[VERIFIER] = max(calls.values())
        usage = sum((_call(role, tokens, settings) for role, tokens in calls.items()), usage)
        tokens = sum(calls.values())
        units.append(
            PlannedUnit(id=unit.id, paths=unit.paths, roles=unit.roles, input_tokens=tokens)
        )

    remarks = list(notes(change, policy, settings, usage))
    if usage.requests and settings.tool_turns:
        remarks.append(
            "Each turn in which a model uses tools sends its prompt again, on top of this."
        )
    if usage.tokens > settings.max_tokens * BUDGET_SHARE:
        remarks.append(f"This may not fit the budget of {settings.max_tokens:,} tokens.")
    if settings.max_cost is not None and (usage.cost_usd or 0) > settings.max_cost * BUDGET_SHARE:
        remarks.append(f"This may not fit the budget of ${settings.max_cost:g}.")
    return Estimate(
        target=inputs.snapshot.label,
        tier=planned.tier,
        models=() if inputs.no_model else settings.model_names,
        units=tuple(units),
        left_out=files.left_out,
        untracked=tuple(
            file.path for file in files.readable if file.path in inputs.snapshot.untracked
        ),
        usage=usage,
        notes=tuple(remarks),
    )


def _call(role: str, tokens: int, settings: Settings) -> Usage:
    cost = None
    if settings.model:
        model = settings.model_for(role)
        cost = price_tokens(model, settings.base_url, tokens, ASSUMED_ANSWER_TOKENS)
    return Usage(
        requests=1, input_tokens=tokens, output_tokens=ASSUMED_ANSWER_TOKENS, cost_usd=cost
    )
