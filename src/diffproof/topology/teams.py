"""What an agent does once its children are done: its decisions and, if it leads, its verdict."""

import asyncio

from diffproof.domain.review import Team
from diffproof.review.state import ReviewRun, State, apply_update, list_runs
from diffproof.review.verdict.coverage import find_gaps
from diffproof.review.verdict.decisions import Briefing, ask_for_decision
from diffproof.review.verdict.gate import judge_team_by_decisions, judge_team_by_findings
from diffproof.topology.agent_tree import Agent


async def give_verdicts(run: ReviewRun, agent: Agent, root: Agent, state: State) -> State:
    update = await _ask_for_decisions(run, agent, state)
    leads = agent.role == "leader" or (agent.role == "root" and _decides_outside_any_team(agent))
    if leads and (team := _judge_team(run, agent, root, apply_update(state, update))):
        update["teams"] = {agent.id: team}
    return update


async def _ask_for_decisions(run: ReviewRun, agent: Agent, state: State) -> State:
    if not (due := [decision for decision in agent.decisions if state["plan"].asks(decision)]):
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


def _judge_team(run: ReviewRun, leader: Agent, root: Agent, state: State) -> Team | None:
    """A team is judged by its members' decisions or, if it has none, by its findings."""
    name, plan = leader.id.removesuffix("-leader"), state["plan"]
    if leader.all_decisions:
        if not (due := [decision for decision in leader.all_decisions if plan.asks(decision)]):
            return None
        members = {agent.id for agent in leader.walk()}
        decided = [each for (holder, _), each in state["decided"].items() if holder in members]
        return judge_team_by_decisions(name, decided, is_whole=len(decided) == len(due))
    if not ((roles := leader.all_specialists) and plan.has_teams):
        return None
    # The leader who verifies answers for every finding, and any other for its own specialists'.
    answers_for_all = leader.has_stage("verify") or not root.has_stage("verify")
    findings = [
        f for f in state["findings"].values() if answers_for_all or roles.keys() & f.sources
    ]
    runs = [each for each in list_runs(state) if each.role in roles]
    return judge_team_by_findings(name, findings, find_gaps(run.ctx, state), runs, run.ctx.policy)


def _decides_outside_any_team(agent: Agent) -> bool:
    outside = (child for child in agent.children if child.role != "leader")
    return bool(agent.decisions) or any(map(_decides_outside_any_team, outside))
