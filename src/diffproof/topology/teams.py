"""What an agent does once its children are done: its decisions and, if it leads, its verdict.

No decision is asked for while a finding blocks the change, as the change cannot merge either way.
Any later review in which nothing blocks asks for them all, so an approval cannot be skipped.
"""

import asyncio

from diffproof.domain.review import Team
from diffproof.domain.roles import Decision
from diffproof.review.state import ReviewRun, State, apply_update, diff_state, list_runs
from diffproof.review.verdict.coverage import find_gaps
from diffproof.review.verdict.decisions import Briefing, ask_for_decision
from diffproof.review.verdict.gate import (
    judge_team_by_decisions,
    judge_team_by_findings,
    judge_unasked_team,
)
from diffproof.topology.agent_tree import Agent
from diffproof.topology.schedule import walk_in_running_order


async def give_verdicts(run: ReviewRun, agent: Agent, root: Agent, state: State) -> State:
    """If a finding may yet block, the agent's decisions are left to `give_postponed_verdicts`."""
    update = State()
    if _list_unasked(agent, state) and not await _may_be_blocked(run, state):
        update = await _ask_for_decisions(run, agent, state)
    state = apply_update(state, update)
    if _leads(agent) and not any(_list_unasked(each, state) for each in agent.walk()):
        update["teams"] = _judge_team(run, agent, root, state)
    return update


async def give_postponed_verdicts(run: ReviewRun, root: Agent, state: State) -> State:
    """Once the findings are final, ask for the decisions that are left, unless one blocks."""
    before, is_blocked = state, any(map(run.ctx.policy.blocks, state["findings"].values()))
    for agent in walk_in_running_order(root):
        if not is_blocked:
            state = apply_update(state, await _ask_for_decisions(run, agent, state))
        if _leads(agent) and any(_list_unasked(each, before) for each in agent.walk()):
            teams = (
                {agent.id: judge_unasked_team(_name_team(agent))}
                if is_blocked
                else _judge_team(run, agent, root, state)
            )
            state = apply_update(state, State(teams=teams))
    return diff_state(before, state)


def _list_unasked(agent: Agent, state: State) -> list[Decision]:
    due = (decision for decision in agent.decisions if state["plan"].asks(decision))
    return [decision for decision in due if f"{agent.id} {decision.name}" not in state["runs"]]


async def _may_be_blocked(run: ReviewRun, state: State) -> bool:
    """A team may run before the findings are verified, or the last review's are carried over."""
    earlier = run.ctx.inputs.earlier
    findings = [
        *state["findings"].values(),
        *(await run.wait_for_tests()).findings,
        *(each.finding for each in (earlier.findings if earlier else ())),
    ]
    return any(f.is_open and f.severity.reaches(run.ctx.policy.block_on) for f in findings)


async def _ask_for_decisions(run: ReviewRun, agent: Agent, state: State) -> State:
    if not (due := _list_unasked(agent, state)):
        return State()
    briefing = Briefing(
        state["callers"],
        list(state["findings"].values()),
        state["static_checks"].facts,
        list(state["teams"].values()),
        [each for (holder, _), each in state["decided"].items() if holder in agent.depends_on],
        (await run.wait_for_tests()).records,
    )
    ctx, stage = run.ctx, f"ask {agent.id}"
    ctx.tracker.start(stage)
    answers = await asyncio.gather(
        *(ask_for_decision(ctx, f"{agent.id} {each.name}", each, briefing) for each in due)
    )
    update = State(decided={}, runs={}, gaps={})
    for decision, (decided, runs, gaps) in zip(due, answers, strict=True):
        key = f"{agent.id} {decision.name}"
        update["runs"][key], update["gaps"][key] = runs, gaps
        if decided:
            update["decided"][agent.id, decision.name] = decided
    ctx.tracker.finish(stage, ", ".join(each.verdict for each in update["decided"].values()))
    return update


def _judge_team(run: ReviewRun, leader: Agent, root: Agent, state: State) -> dict[str, Team]:
    """A team is judged by its members' decisions or, if it has none, by its findings."""
    name, plan = _name_team(leader), state["plan"]
    if leader.all_decisions:
        if not (due := [decision for decision in leader.all_decisions if plan.asks(decision)]):
            return {}
        members = {agent.id for agent in leader.walk()}
        decided = [each for (holder, _), each in state["decided"].items() if holder in members]
        is_whole = len(decided) == len(due)
        return {leader.id: judge_team_by_decisions(name, decided, is_whole=is_whole)}
    if not ((roles := leader.all_specialists) and plan.has_teams):
        return {}
    # The leader who verifies answers for every finding, and any other for its own specialists'.
    answers_for_all = leader.has_stage("verify") or not root.has_stage("verify")
    findings = [
        f for f in state["findings"].values() if answers_for_all or roles.keys() & f.sources
    ]
    runs = [each for each in list_runs(state) if each.role in roles]
    gaps = find_gaps(run.ctx, state)
    return {leader.id: judge_team_by_findings(name, findings, gaps, runs, run.ctx.policy)}


def _name_team(leader: Agent) -> str:
    return leader.id.removesuffix("-leader")


def _leads(agent: Agent) -> bool:
    return agent.role == "leader" or (agent.role == "root" and _decides_outside_any_team(agent))


def _decides_outside_any_team(agent: Agent) -> bool:
    outside = (child for child in agent.children if child.role != "leader")
    return bool(agent.decisions) or any(map(_decides_outside_any_team, outside))
