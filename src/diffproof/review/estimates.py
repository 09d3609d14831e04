"""The model calls that each stage would make, and their sizes, worked out with no model."""

from collections.abc import Iterator
from dataclasses import dataclass

from diffproof.agents.answer_format import describe_answer
from diffproof.agents.prompting import render_system_prompt
from diffproof.agents.roles import (
    DISCOURSE,
    FIXER,
    PROVER,
    build_decision_task,
    build_specialist_task,
    build_summary_task,
)
from diffproof.agents.task import A, Task
from diffproof.agents.tools import TOOL_DEFINITION_TOKENS
from diffproof.agents.verifier import VERIFIER
from diffproof.domain.roles import Decision
from diffproof.domain.text import estimate_tokens
from diffproof.domain.vocabulary import Tier, Verification
from diffproof.review.prepare.plan import Plan
from diffproof.review.state import ReviewRun
from diffproof.review.verdict.overview import build_overview, choose_size

ASSUMED_ANSWER_TOKENS = 1500
# What a later role is sent after the unit: its instructions, and a few claims with their tests.
_ASSUMED_TOKENS_ABOUT_CLAIMS = 2000
_ASSUMED_RECORD_TOKENS = 300


@dataclass(frozen=True)
class PlannedCall:
    role: str
    input_tokens: int
    unit: str | None = None
    """None for a call about the whole change."""


@dataclass(frozen=True)
class CallEstimator:
    """It assumes that every unit has claims, and that none of them blocks the change."""

    run: ReviewRun
    plan: Plan

    def count_specialists(self) -> Iterator[PlannedCall]:
        for unit in self.plan.units:
            for role in unit.roles:
                specialist = self.run.get_specialist(role)
                task = build_specialist_task(specialist, unit, self.run.ctx.assignment)
                yield PlannedCall(role, self._measure(task), unit.id)

    def count_discourse(self) -> Iterator[PlannedCall]:
        if self.plan.tier is Tier.THOROUGH:
            yield from self._count_once_for_each_unit(DISCOURSE)

    def count_prover(self) -> Iterator[PlannedCall]:
        if self._may_prove:
            yield from self._count_once_for_each_unit(PROVER)

    def count_verifier(self) -> Iterator[PlannedCall]:
        if self.run.ctx.policy.verification is not Verification.OFF:
            yield from self._count_once_for_each_unit(VERIFIER)

    def count_fixer(self) -> Iterator[PlannedCall]:
        if self._may_prove and self.run.ctx.settings.fixes:
            yield from self._count_once_for_each_unit(FIXER)

    def count_summary(self) -> Iterator[PlannedCall]:
        if self.run.wants_a_summary and self.plan.has_leaders:
            ctx, files = self.run.ctx, self.run.ctx.triage.readable
            task = build_summary_task(build_overview(ctx, files, None, choose_size(files, None)))
            yield PlannedCall(task.role, self._measure(task))

    def count_decision(self, decision: Decision) -> PlannedCall:
        ctx, files = self.run.ctx, self.run.ctx.triage.readable
        overview = build_overview(ctx, files, decision, choose_size(files, decision))
        task = build_decision_task(decision, overview, {})
        return PlannedCall(task.role, self._measure(task) + _ASSUMED_RECORD_TOKENS)

    @property
    def _may_prove(self) -> bool:
        ctx = self.run.ctx
        has_sandbox = ctx.settings.sandbox != "off"
        return has_sandbox and bool(ctx.policy.max_proofs) and not self.plan.prose_only

    def _count_once_for_each_unit(self, role: str) -> Iterator[PlannedCall]:
        for unit in self.plan.units:
            shared = estimate_tokens(self.run.ctx.assignment.context(unit))
            tokens = self._measure_opening(with_tools=True) + shared + _ASSUMED_TOKENS_ABOUT_CLAIMS
            yield PlannedCall(role, tokens, unit.id)

    def _measure(self, task: Task[A]) -> int:
        own = estimate_tokens(task.text + describe_answer(task.answer))
        return self._measure_opening(with_tools=bool(task.grants)) + own

    def _measure_opening(self, *, with_tools: bool) -> int:
        turns = self.run.ctx.settings.tool_turns if with_tools else 0
        return estimate_tokens(render_system_prompt(turns)) + TOOL_DEFINITION_TOKENS * bool(turns)
