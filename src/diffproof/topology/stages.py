"""The stages of a review, in the order in which it meets them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from diffproof.domain.finding import Finding
from diffproof.domain.review import Gap
from diffproof.domain.text import count
from diffproof.domain.unit import Unit
from diffproof.domain.vocabulary import Standing, Tier
from diffproof.git.run import GitError
from diffproof.review.context import ReviewContext
from diffproof.review.findings import discourse
from diffproof.review.findings.ground import ground
from diffproof.review.findings.identify import assign_ids
from diffproof.review.findings.merge import merge_claims
from diffproof.review.findings.rank import rank_findings
from diffproof.review.findings.specialists import UnitLimit, review_unit
from diffproof.review.findings.verify import VerifierResult, build_batches, verify
from diffproof.review.incremental.learnings import apply_learnings
from diffproof.review.incremental.match import carry_over_check_findings, match_with_earlier
from diffproof.review.incremental.recheck import recheck
from diffproof.review.incremental.save import save_for_next_review
from diffproof.review.prepare.change_map import find_callers_of_changes
from diffproof.review.prepare.checks import run_checks
from diffproof.review.prepare.plan import GENERALIST, choose_tier, plan_units
from diffproof.review.prepare.project_tests import SuiteResults, build_suite, run_tests
from diffproof.review.prepare.related_code import (
    add_check_results,
    add_related_code,
    build_hints_from_last_review,
)
from diffproof.review.proof.asking import Asker
from diffproof.review.proof.fix import fix_findings, select_fixable
from diffproof.review.proof.prove import prove, select_provable
from diffproof.review.verdict.conclude import StageResults, conclude
from diffproof.review.verdict.coverage import find_gaps
from diffproof.review.verdict.decisions import write_walkthrough
from diffproof.testing.suite import Suite
from diffproof.topology.agent_tree import Agent
from diffproof.topology.schema import StageName
from diffproof.topology.state import State, list_runs, list_specialist_results


@dataclass
class Stages:
    ctx: ReviewContext
    root: Agent
    _advance: Callable[[], int] | None = None
    _suite: Suite | None = None
    _testing: asyncio.Task[SuiteResults] | None = None

    def named(self, stage: StageName) -> Callable[[State], Awaitable[State]]:
        method: Callable[[State], Awaitable[State]] = getattr(self, stage)
        return method

    async def checks(self, state: State) -> State:
        self.ctx.clock.start("checks")
        checked = await asyncio.to_thread(run_checks, self.ctx)
        self.ctx.clock.finish("checks", count(_open(checked.findings), "finding"))
        findings = _by_id(checked.findings)
        return {"checked": checked, "findings": findings, "gaps": {"checks": checked.gaps}}

    async def plan(self, state: State) -> State:
        ctx = self.ctx
        if not ctx.runner:
            return {"plan": choose_tier(ctx)}
        ctx.clock.start("plan")
        planned = await asyncio.to_thread(plan_units, ctx, self.root.all_specialists.values())
        ctx.clock.finish("plan", f"{count(len(planned.units), 'unit')}, {planned.tier} tier")
        return {"plan": planned}

    async def context(self, state: State) -> State:
        ctx, planned, checked = self.ctx, state["plan"], state["checked"]
        if not planned.units:
            return {}
        ctx.clock.start("context")
        hints = [*build_hints_from_last_review(ctx), *checked.hints]
        units, gaps = [add_check_results(u, checked.findings, hints) for u in planned.units], []
        try:
            units = await asyncio.to_thread(add_related_code, units, ctx)
        except GitError as error:
            gaps.append(Gap(source="graph", cause=str(error)))
        callers = (
            {}
            if planned.is_audit
            else await asyncio.to_thread(find_callers_of_changes, ctx, planned)
        )
        ctx.clock.finish("context", count(sum(len(unit.related) for unit in units), "excerpt"))
        return {
            "plan": replace(planned, units=tuple(units)),
            "callers": callers,
            "gaps": {"context": gaps},
        }

    async def begin_tests(self) -> None:
        """They run beside the graph, since a node would hold up every step after its own."""
        self._suite = await asyncio.to_thread(build_suite, self.ctx)
        self._testing = asyncio.create_task(run_tests(self.ctx, self._suite))

    async def tested(self) -> SuiteResults:
        assert self._testing
        return await self._testing

    def begin_specialists(self, assignments: int) -> None:
        if assignments:
            self.ctx.clock.start("specialists")
            self._advance = self.ctx.clock.counter("specialists", assignments)

    async def specialist(self, unit: Unit, role: str) -> State:
        async with self._limit.turn_of(unit):
            reading = await review_unit(
                self.ctx, unit, self.root.all_specialists.get(role, GENERALIST)
            )
        if self._advance and not self._advance():
            self.ctx.clock.finish("specialists")
        return {"readings": {(unit.id, role): reading}}

    async def summary(self, state: State) -> State:
        if not (self.root.has_stage("summary") and state["plan"].has_leaders):
            return {}
        text, runs, gaps = await write_walkthrough(self.ctx)
        return {"walkthrough": text or "", "runs": {"summary": runs}, "gaps": {"summary": gaps}}

    async def ground(self, state: State) -> State:
        if not state["readings"] or "ground" in state["seen"]:
            return {}
        self.ctx.clock.start("ground")
        taken = state["findings"].values()
        findings = await asyncio.to_thread(ground, self.ctx, list_specialist_results(state), taken)
        self.ctx.clock.finish("ground", f"{_open(findings)} of {count(len(findings), 'claim')}")
        return {"findings": _by_id(findings), "seen": {"ground": frozenset()}}

    async def merge(self, state: State) -> State:
        if "ground" not in state["seen"] or "merge" in state["seen"]:
            return {}
        self.ctx.clock.start("merge")
        findings = merge_claims(state["findings"].values())
        self.ctx.clock.finish("merge", f"{_open(findings)} distinct")
        return {"findings": _by_id(findings), "seen": {"merge": frozenset()}}

    async def discourse(self, state: State) -> State:
        is_due = state["plan"].tier is Tier.THOROUGH
        if not is_due or "ground" not in state["seen"] or "discourse" in state["seen"]:
            return {}
        self.ctx.clock.start("discourse")
        held = await discourse.cross_review(self.ctx, state["plan"].units, state["findings"])
        self.ctx.clock.finish("discourse", count(held.notes, "note"))
        return {
            "findings": held.findings,
            "seen": {"discourse": frozenset()},
            "runs": {"discourse": held.runs},
            "gaps": {"discourse": held.gaps},
        }

    async def verify(self, state: State) -> State:
        asked = state["seen"].get("verify", frozenset())
        claims = [f for f in state["findings"].values() if f.standing is Standing.QUOTED]
        unasked = [finding for finding in claims if finding.id not in asked]
        if not (work := list(build_batches(unasked, state["plan"].units, self.ctx.policy))):
            return {}
        self.ctx.clock.start("verify")
        verified = await verify(self.ctx, work)
        self.ctx.clock.finish("verify", f"{_open(verified.findings)} kept")
        return {
            "findings": _by_id(verified.findings),
            "seen": {"verify": asked | {finding.id for finding in unasked}},
            "runs": {"verify": [*state["runs"].get("verify", ()), *verified.runs]},
            "gaps": {"verify": [*state["gaps"].get("verify", ()), *verified.gaps]},
        }

    async def tests(self, state: State) -> State:
        if "tests" in state["seen"]:
            return {}
        tested = await self.tested()
        findings = assign_ids(tested.findings, self.ctx, state["findings"].values())
        return {
            "findings": _by_id(findings),
            "gaps": {"tests": tested.gaps},
            "seen": {"tests": frozenset()},
        }

    async def recall(self, state: State) -> State:
        ctx, findings = self.ctx, list(state["findings"].values())
        if "recall" in state["seen"] or not (ctx.inputs.earlier or ctx.inputs.learnings):
            return {}
        ctx.clock.start("recall")
        earlier = VerifierResult()
        if ctx.inputs.earlier:
            earlier = await recheck(ctx, self._suite)
            earlier.findings += carry_over_check_findings(
                ctx, await self.tested(), state["checked"].gaps
            )
            findings = match_with_earlier(findings, earlier.findings)
        findings = await asyncio.to_thread(apply_learnings, ctx, findings)
        ctx.clock.finish("recall", f"{_open(earlier.findings)} still open")
        return {
            "findings": dict.fromkeys(state["findings"]) | _by_id(findings),  # type: ignore[typeddict-item]
            "seen": {"recall": frozenset()},
            "runs": {"recall": earlier.runs},
            "gaps": {"recall": earlier.gaps},
        }

    async def judge(self, state: State) -> State:
        if state["seen"].get("judge") == frozenset(state["findings"].values()):
            return {}
        self.ctx.clock.start("judge")
        findings = await asyncio.to_thread(rank_findings, self.ctx, state["findings"].values())
        self.ctx.clock.finish("judge", f"{sum(f.reason is None for f in findings)} to show")
        return {"findings": _by_id(findings), "seen": {"judge": frozenset(findings)}}

    async def prove(self, state: State) -> State:
        ctx, suite = self.ctx, self._suite
        wanted = select_provable(ctx, state["findings"].values())
        if not (ctx.runner and suite and wanted) or "prove" in state["seen"]:
            return {}
        ctx.clock.start("prove")
        findings = await prove(ctx, suite, wanted, state["plan"].units, ask := Asker(ctx))
        ctx.clock.finish("prove", f"{sum(bool(f.proof) for f in findings)} of {len(findings)} fail")
        return await self._judged_anew("prove", state, findings, ask)

    async def fix(self, state: State) -> State:
        ctx, suite = self.ctx, self._suite
        wanted = select_fixable(ctx, state["findings"].values())
        if not (ctx.runner and ctx.settings.fixes and suite and wanted) or "fix" in state["seen"]:
            return {}
        ctx.clock.start("fix")
        findings, repair = await fix_findings(
            ctx, suite, wanted, state["plan"].units, ask := Asker(ctx)
        )
        ctx.clock.finish("fix", f"{len(repair.mends) if repair else 0} of {len(findings)} tested")
        return await self._judged_anew("fix", state, findings, ask) | {"repair": repair}

    async def _judged_anew(
        self, stage: str, state: State, changed: list[Finding], ask: Asker
    ) -> State:
        every = (state["findings"] | _by_id(changed)).values()
        findings = await asyncio.to_thread(rank_findings, self.ctx, every)
        # Where only a proof can block, a model's outage must not pass for a failure to reproduce.
        gates = self.ctx.policy.block_standing is Standing.REPRODUCED
        return {
            "findings": _by_id(findings),
            "seen": {stage: frozenset(), "judge": frozenset(findings)},
            "runs": {stage: sorted(ask.runs, key=lambda run: run.unit)},
            "gaps": {stage: [Gap(source=r, cause=why) for r, why in ask.failures.items() if gates]},
        }

    async def gate(self, state: State) -> State:
        order = [agent.id for agent in self.root.walk()]
        records = StageResults(
            plan=state["plan"],
            callers=state["callers"],
            findings=list(state["findings"].values()),
            gaps=self.gaps_of(state),
            runs=list_runs(state),
            teams=[state["teams"][name] for name in order if name in state["teams"]],
            decided=list(state["decided"].values()),
            facts=state["checked"].facts,
            walkthrough=state.get("walkthrough", ""),
            tested=await self.tested(),
            repair=state.get("repair"),
        )
        review = await asyncio.to_thread(conclude, ctx := self.ctx, records)
        if ctx.inputs.pull or (ctx.inputs.snapshot.branch and ctx.runner):
            decided = {" ".join(key): each for key, each in state["decided"].items()}
            memory = await asyncio.to_thread(
                save_for_next_review, ctx, review, state["plan"].units, decided
            )
            review = review.copy_with(memory=memory)
        return {"review": review}

    def gaps_of(self, state: State) -> list[Gap]:
        of_stages = (gap for gaps in state["gaps"].values() for gap in gaps)
        return find_gaps(self.ctx, state["plan"], state["readings"], of_stages)

    @cached_property
    def _limit(self) -> UnitLimit:
        return UnitLimit(self.ctx.settings.max_concurrent, self.ctx.clock.listen)


def _by_id(findings: Iterable[Finding]) -> dict[str, Finding]:
    return {finding.id: finding for finding in findings}


def _open(findings: Iterable[Finding]) -> int:
    return sum(finding.is_open for finding in findings)
