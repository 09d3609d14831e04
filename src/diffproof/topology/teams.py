"""An agent's own turn, once its children are done: its decisions and, if it leads, its verdict."""

import asyncio

from diffproof.domain.review import Team
from diffproof.review.verdict import gate
from diffproof.review.verdict.decisions import Briefing, ask_for_decision
from diffproof.topology.agent_tree import Agent
from diffproof.topology.stages import Stages
from diffproof.topology.state import State, list_runs


async def decide(stages: Stages, agent: Agent, state: State) -> State:
    ctx, plan = stages.ctx, state["plan"]
    update: State = {"decided": {}, "runs": {}, "gaps": {}}
    if due := [decision for decision in agent.decisions if plan.asks(decision)]:
        briefing = Briefing(
            state["callers"],
            list(state["findings"].values()),
            state["checked"].facts,
            list(state["teams"].values()),
            [each for (holder, _), each in state["decided"].items() if holder in agent.depends_on],
            (await stages.tested()).records,
        )
        stage = f"ask {agent.id}"
        ctx.clock.start(stage)
        answers = await asyncio.gather(
            *(ask_for_decision(ctx, f"{agent.id} {d.name}", d, briefing) for d in due)
        )
        for decision, (decided, runs, gaps) in zip(due, answers, strict=True):
            key = f"{agent.id} {decision.name}"
            update["runs"][key], update["gaps"][key] = runs, gaps
            update["decided"] |= {(agent.id, decision.name): decided} if decided else {}
        ctx.clock.finish(stage, ", ".join(each.verdict for each in update["decided"].values()))
    leads = agent.role == "leader" or (agent.role == "root" and _decides_outside_any_team(agent))
    if leads and (team := _team(stages, agent, state, update)):
        update["teams"] = {agent.id: team}
    return update


def _team(stages: Stages, leader: Agent, state: State, own: State) -> Team | None:
    members = {agent.id for agent in leader.walk()}
    decided = [
        d for (holder, _), d in (state["decided"] | own["decided"]).items() if holder in members
    ]
    name = leader.id.removesuffix("-leader")
    if leader.all_decisions:
        due = [decision for decision in leader.all_decisions if state["plan"].asks(decision)]
        if not due:
            return None
        return gate.judge_team_by_decisions(name, decided, is_whole=len(decided) == len(due))
    if not leader.all_specialists or not state["plan"].has_teams:
        return None
    # The leader who verifies answers for every finding, and any other for its own specialists'.
    answers_for_all = leader.has_stage("verify") or not stages.root.has_stage("verify")
    roles = leader.all_specialists
    findings = [
        f for f in state["findings"].values() if answers_for_all or roles.keys() & f.sources
    ]
    runs = [run for run in list_runs(state) if run.role in roles]
    return gate.judge_team_by_findings(
        name, findings, stages.gaps_of(state), runs, stages.ctx.policy
    )


def _decides_outside_any_team(agent: Agent) -> bool:
    outside = (child for child in agent.children if child.role != "leader")
    return bool(agent.decisions) or any(map(_decides_outside_any_team, outside))
