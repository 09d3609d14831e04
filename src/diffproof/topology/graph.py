"""Compiling a tree of agents into a LangGraph graph, and running it.

Whatever the topology, a review goes: prepare, the first wave, the teams, settle, gate. LangGraph
ends a whole step before it starts the next, so each agent is a subgraph: a slow one then holds up
only those that depend on it.
"""

from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache, partial
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Send
from langsmith import tracing_context

from diffproof.domain.review import Review
from diffproof.domain.unit import Unit
from diffproof.review.context import ReviewContext
from diffproof.topology import teams
from diffproof.topology.agent_tree import SETTLING, Agent
from diffproof.topology.schema import StageName
from diffproof.topology.stages import Stages
from diffproof.topology.state import State, diff_state

Builder = StateGraph[State, Stages, State, State]
Graph = CompiledStateGraph[State, Stages, State, State]
Node = Callable[[State], Awaitable[State]]
After = str | list[str]

PREPARING: tuple[StageName, ...] = ("checks", "plan", "context")
MAX_STEPS = 1000


class SpecialistInput(TypedDict):
    unit: Unit
    role: str


async def run_swarm(ctx: ReviewContext, root: Agent) -> Review:
    # LangGraph would upload each state to LangSmith if the user's shell happened to enable that.
    with tracing_context(enabled=False):
        state = await compile_review(root).ainvoke(
            State(), {"recursion_limit": MAX_STEPS}, context=Stages(ctx, root)
        )
    review: Review = state["review"]
    return review


@lru_cache(32)
def compile_review(root: Agent) -> Graph:
    """It holds nothing of one review, so a worker need not compile it for each."""
    graph = StateGraph(State, Stages)
    prepared = _chain(graph, START, ((name, partial(_stage, name)) for name in PREPARING))

    # All that needs only the diff starts at once, whichever team it belongs to.
    graph.add_node("specialist", _read, input_schema=SpecialistInput)
    graph.add_node("summary", _summary)
    graph.add_conditional_edges(str(prepared), _first_wave, ["specialist", "summary"])
    graph.add_node("first-wave", _nothing)
    graph.add_edge("specialist", "first-wave")
    graph.add_edge("summary", "first-wave")

    # The stages before the first that an agent holds run now, so that the teams see their results.
    first_held = next((n for n, name in enumerate(SETTLING) if root.has_stage(name)), len(SETTLING))
    early = [(name, partial(_stage, name)) for name in SETTLING[:first_held]]
    # Each stage takes up only what is new to it, so whatever a topology left unsettled is settled.
    late = [(f"final-{name}", partial(_stage, name)) for name in SETTLING]
    delegate = ("teams", partial(_delegate, _compile_agent(root)))
    _chain(graph, "first-wave", [*early, delegate, *late, ("gate", partial(_stage, "gate"))])
    return graph.compile(name="review")


def _compile_agent(agent: Agent) -> Graph:
    """Its children, in the order that `depends_on` gives; its stages; its decisions."""
    graph = StateGraph(State, Stages)
    for child in agent.children:
        graph.add_node(f"agent-{child.id}", _turn_of(child))  # type: ignore[arg-type]
    for child in agent.children:
        graph.add_edge([f"agent-{name}" for name in child.depends_on] or START, f"agent-{child.id}")
    steps: list[tuple[str, Node]] = [(n, partial(_stage, n)) for n in agent.stages if n in SETTLING]
    steps.append(("decide", partial(_decide, agent)))
    _chain(graph, [f"agent-{child.id}" for child in agent.children] or START, steps)
    return graph.compile(name=agent.id)


def _turn_of(agent: Agent) -> Node:
    """Most workers have only one step left after the first wave, and need no graph for it."""
    if agent.children or set(agent.stages) & set(SETTLING):
        return partial(_delegate, _compile_agent(agent))
    return partial(_decide, agent)


def _chain(graph: Builder, after: After, steps: Iterable[tuple[str, Node]]) -> After:
    for name, node in steps:
        graph.add_node(name, node)  # type: ignore[arg-type]
        graph.add_edge(after, name)
        after = name
    return after


def _stages() -> Stages:
    return get_runtime(Stages).context


async def _stage(name: StageName, state: State) -> State:
    return await _stages().named(name)(state)


async def _summary(state: State) -> State:
    return await _stages().summary(state)


async def _decide(agent: Agent, state: State) -> State:
    return await teams.decide(_stages(), agent, state)


async def _delegate(child: Graph, state: State) -> State:
    after: Any = await child.ainvoke(state)
    return diff_state(state, after)


async def _first_wave(state: State) -> list[Send]:
    stages, units = _stages(), state["plan"].units
    assignments = [SpecialistInput(unit=unit, role=role) for unit in units for role in unit.roles]
    await stages.begin_tests()
    stages.begin_specialists(len(assignments))
    return [*(Send("specialist", each) for each in assignments), Send("summary", state)]


async def _read(state: SpecialistInput) -> State:
    return await _stages().specialist(state["unit"], state["role"])


async def _nothing(state: State) -> State:
    return {}
