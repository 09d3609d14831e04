"""Compiling a tree of agents into a LangGraph graph, and running it.

LangGraph ends a whole step before it starts the next, so each agent is a subgraph: a slow one
then holds up only those that depend on it.
"""

from functools import partial
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Send
from langsmith import tracing_context

from diffproof.domain.review import Review
from diffproof.domain.unit import Unit
from diffproof.review.job import Job
from diffproof.swarm.stages import Stages
from diffproof.swarm.state import State, changes
from diffproof.swarm.workspace import Agent

Graph = CompiledStateGraph[State, None, State, State]


class Assignment(TypedDict):
    unit: Unit
    role: str


async def run_swarm(job: Job, root: Agent) -> Review:
    # LangGraph would upload each state to LangSmith if the user's shell happened to enable that.
    with tracing_context(enabled=False):
        state = await compile_agent(root, Stages(job, root)).ainvoke(State())
    review: Review = state["review"]
    return review


def compile_agent(agent: Agent, stages: Stages) -> Graph:
    graph = StateGraph(State)
    for child in agent.children:
        graph.add_node(child.id, partial(_delegate, compile_agent(child, stages)))
    for child in agent.children:
        graph.add_edge(list(child.depends_on) or START, child.id)
    finished: str | list[str] = [child.id for child in agent.children] or START

    if agent.specialists:
        roles = {specialist.role for specialist in agent.specialists}
        graph.add_node("assign", partial(_begin, stages))
        graph.add_node("specialist", partial(_read, stages), input_schema=Assignment)
        graph.add_node("collect", _nothing)
        graph.add_edge(finished, "assign")
        graph.add_conditional_edges("assign", partial(_fan_out, roles), ["specialist", "collect"])
        graph.add_edge("specialist", "collect")
        finished = "collect"

    for stage in agent.stages:
        graph.add_node(f"{stage}-stage", partial(stages.named(stage), agent))
        graph.add_edge(finished, f"{stage}-stage")
        finished = f"{stage}-stage"
    return graph.compile(name=agent.id)


async def _delegate(child: Graph, state: State) -> State:
    after: Any = await child.ainvoke(state)
    return changes(state, after)


async def _begin(stages: Stages, state: State) -> State:
    stages.begin_specialists(state["plan"])
    return {}


async def _fan_out(roles: set[str], state: State) -> list[Send] | str:
    return [
        Send("specialist", Assignment(unit=unit, role=role))
        for unit in state["plan"].units
        for role in unit.roles
        if role in roles
    ] or "collect"


async def _read(stages: Stages, state: Assignment) -> State:
    return await stages.specialist(state["unit"], state["role"])


async def _nothing(state: State) -> State:
    return {}
