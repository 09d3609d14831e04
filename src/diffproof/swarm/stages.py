"""The stages that a skill can name, in the order in which a review meets them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from diffproof.domain.finding import Finding
from diffproof.domain.review import Gap, Review, Run, Usage
from diffproof.domain.text import count
from diffproof.domain.unit import Unit
from diffproof.git.run import GitError
from diffproof.review import gate
from diffproof.review.checks import run_checks
from diffproof.review.context import with_checks, with_related_code
from diffproof.review.coverage import find_coverage, find_gaps
from diffproof.review.ground import ground
from diffproof.review.job import Job
from diffproof.review.judge import judge, ranked
from diffproof.review.merge import merge_claims
from diffproof.review.notes import notes
from diffproof.review.plan import Plan, choose_tier, plan
from diffproof.review.specialists import Reading, UnitLimit, read_unit
from diffproof.review.verify import batches, verify
from diffproof.swarm.state import State
from diffproof.swarm.workspace import Agent


@dataclass
class Stages:
    job: Job
    root: Agent
    _advance: Callable[[], int] | None = None

    @cached_property
    def _limit(self) -> UnitLimit:
        return UnitLimit(self.job.settings.max_concurrent)

    def named(self, stage: str) -> Callable[[Agent, State], Awaitable[State]]:
        return {
            "checks": self.checks,
            "plan": self.plan,
            "context": self.context,
            "ground": self.ground,
            "merge": self.merge,
            "verify": self.verify,
            "judge": self.judge,
            "team-verdict": self.team_verdict,
            "gate": self.gate,
        }[stage]

    async def checks(self, _: Agent, state: State) -> State:
        self.job.clock.start("checks")
        checked = await asyncio.to_thread(run_checks, self.job)
        self.job.clock.finish("checks", count(_open(checked.findings), "finding"))
        return {
            "checked": checked,
            "findings": _by_id(checked.findings),
            "gaps": {"checks": checked.gaps},
        }

    async def plan(self, _: Agent, state: State) -> State:
        job = self.job
        if not job.runner:
            return {"plan": choose_tier(job.triage.readable, job.policy)}
        job.clock.start("plan")
        planned = await asyncio.to_thread(plan, job, self.root.all_specialists)
        job.clock.finish("plan", f"{count(len(planned.units), 'unit')}, {planned.tier} tier")
        return {"plan": planned}

    async def context(self, _: Agent, state: State) -> State:
        job, planned, checked = self.job, state["plan"], state["checked"]
        if not planned.units:
            return {}
        job.clock.start("context")
        units, gaps = [with_checks(u, checked.findings, checked.hints) for u in planned.units], []
        try:
            units = await asyncio.to_thread(with_related_code, units, job)
        except GitError as error:
            gaps.append(Gap(source="graph", cause=str(error)))
        job.clock.finish("context", count(sum(len(unit.related) for unit in units), "excerpt"))
        return {"plan": replace(planned, units=tuple(units)), "gaps": {"context": gaps}}

    def begin_specialists(self, planned: Plan) -> None:
        """Each worker calls this. The first starts the clock for them all."""
        assignments = sum(len(unit.roles) for unit in planned.units)
        if assignments and not self._advance:
            self.job.clock.start("specialists")
            self._advance = self.job.clock.counter("specialists", assignments)

    async def specialist(self, unit: Unit, role: str) -> State:
        async with self._limit.turn_of(unit):
            reading = await read_unit(self.job, unit, role)
        if self._advance and not self._advance():
            self.job.clock.finish("specialists")
        return {"readings": {(unit.id, role): reading}}

    async def ground(self, _: Agent, state: State) -> State:
        if not state["readings"]:
            return {}
        self.job.clock.start("ground")
        findings = await asyncio.to_thread(
            ground, self.job, _readings(state), state["findings"].values()
        )
        self.job.clock.finish("ground", f"{_open(findings)} of {count(len(findings), 'claim')}")
        return {"findings": _by_id(findings)}

    async def merge(self, _: Agent, state: State) -> State:
        if not state["readings"]:
            return {}
        self.job.clock.start("merge")
        findings = merge_claims(state["findings"].values())
        self.job.clock.finish("merge", f"{_open(findings)} distinct")
        return {"findings": _by_id(findings)}

    async def verify(self, _: Agent, state: State) -> State:
        work = list(batches(state["findings"].values(), state["plan"].units, self.job.policy))
        if not work:
            return {}
        self.job.clock.start("verify")
        verified = await verify(self.job, work)
        self.job.clock.finish("verify", f"{_open(verified.findings)} kept")
        return {
            "findings": _by_id(verified.findings),
            "runs": {"verify": verified.runs},
            "gaps": {"verify": verified.gaps},
        }

    async def judge(self, _: Agent, state: State) -> State:
        self.job.clock.start("judge")
        findings = await asyncio.to_thread(judge, self.job, state["findings"].values())
        self.job.clock.finish("judge", f"{sum(f.reason is None for f in findings)} to show")
        return {"findings": _by_id(findings)}

    async def team_verdict(self, leader: Agent, state: State) -> State:
        if not state["plan"].units or state["plan"].prose_only:
            return {}
        name, findings = leader.id.removesuffix("-leader"), list(state["findings"].values())
        team = gate.team_verdict(name, findings, self._gaps(state), _runs(state), self.job.policy)
        return {"teams": {name: team}}

    async def gate(self, _: Agent, state: State) -> State:
        job, runs, gaps = self.job, _runs(state), self._gaps(state)
        findings, teams = ranked(state["findings"].values()), list(state["teams"].values())
        coverage = find_coverage(job, gaps)
        usage = sum((run.usage for run in runs), Usage())
        review = Review(
            id=job.session_id,
            verdict=gate.decide(findings, gaps, teams, job.policy),
            summary=gate.summarise(findings, gaps, coverage, checks_only=not job.runner),
            target=job.inputs.snapshot.label,
            mode="swarm" if job.runner else "checks-only",
            tier=state["plan"].tier,
            gate=job.policy.gate,
            findings=tuple(finding for finding in findings if finding.reason is None),
            withheld=tuple(finding for finding in findings if finding.reason),
            coverage=tuple(coverage),
            gaps=tuple(gaps),
            notes=tuple(notes(job.change, job.policy, job.settings, usage)),
            deployment=tuple(state["checked"].facts),
            teams=tuple(teams),
            runs=tuple(runs),
            usage=usage,
            timings=job.clock.timings,
        )
        return {"review": review}

    def _gaps(self, state: State) -> list[Gap]:
        of_stages = (gap for gaps in state["gaps"].values() for gap in gaps)
        return find_gaps(self.job, state["plan"], state["readings"], of_stages)


def _readings(state: State) -> list[Reading]:
    """In the plan's order, not that of arrival, so that later prompts are the same every time."""
    keys = ((unit.id, role) for unit in state["plan"].units for role in unit.roles)
    return [state["readings"][key] for key in keys if key in state["readings"]]


def _runs(state: State) -> list[Run]:
    groups = [*(reading.runs for reading in _readings(state)), *state["runs"].values()]
    return [run for runs in groups for run in runs]


def _by_id(findings: Iterable[Finding]) -> dict[str, Finding]:
    return {finding.id: finding for finding in findings}


def _open(findings: Iterable[Finding]) -> int:
    return sum(finding.is_open for finding in findings)
