"""The model calls that each stage would make, and their sizes, worked out with no model."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from diffproof.agents.answers import Findings
from diffproof.agents.roles import DISCOURSE, SUMMARY, build_specialist_task
from diffproof.agents.verifier import VERIFIER
from diffproof.domain.text import estimate_tokens
from diffproof.domain.vocabulary import Tier, Verification
from diffproof.review.prepare.excerpts import count_excerpt_tokens
from diffproof.review.prepare.plan import Plan
from diffproof.review.state import ReviewRun
from diffproof.review.verdict.decisions import OVERVIEW_TOKENS

ASSUMED_ANSWER_TOKENS = 1500


@dataclass(frozen=True)
class PlannedCall:
    role: str
    input_tokens: int
    unit: str | None = None
    """None for a call about the whole change."""


@dataclass(frozen=True)
class CallEstimator:
    run: ReviewRun
    plan: Plan

    def count_specialists(self) -> list[PlannedCall]:
        return self._specialist_calls

    def count_discourse(self) -> Iterator[PlannedCall]:
        if self.plan.tier is Tier.THOROUGH:
            yield from self._count_once_for_each_unit(DISCOURSE)

    def count_verifier(self) -> Iterator[PlannedCall]:
        if self.run.ctx.policy.verification is not Verification.OFF:
            yield from self._count_once_for_each_unit(VERIFIER)

    def count_summary(self) -> Iterator[PlannedCall]:
        if self.run.wants_a_summary and self.plan.has_leaders:
            yield self.count_overview(SUMMARY)

    def count_overview(self, role: str) -> PlannedCall:
        """One call by a role that sees the whole change in brief, with the records so far."""
        excerpts = (excerpt for unit in self.plan.units for excerpt in unit.excerpts)
        size = min(OVERVIEW_TOKENS, sum(map(count_excerpt_tokens, excerpts)))
        return PlannedCall(role, size + ASSUMED_ANSWER_TOKENS)

    @cached_property
    def _specialist_calls(self) -> list[PlannedCall]:
        schema, calls = estimate_tokens(json.dumps(Findings.model_json_schema())), []
        for unit in self.plan.units:
            for role in unit.roles:
                specialist = self.run.get_specialist(role)
                task = build_specialist_task(specialist, unit, self.run.ctx.assignment)
                calls.append(PlannedCall(role, schema + estimate_tokens(task.text), unit.id))
        return calls

    def _count_once_for_each_unit(self, role: str) -> Iterator[PlannedCall]:
        """Such a call is taken to be as large as the unit's largest call to a specialist."""
        largest: dict[str | None, int] = {}
        for call in self._specialist_calls:
            largest[call.unit] = max(largest.get(call.unit, 0), call.input_tokens)
        return (PlannedCall(role, tokens, unit) for unit, tokens in largest.items())
