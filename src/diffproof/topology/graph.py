"""Compiling the table of stages and a tree of agents into a LangGraph graph, and running it.

LangGraph finishes a whole step before it starts the next. So each agent that has children or stages
is a subgraph, and a slow one holds up only those that depend on it.
"""

from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache, partial
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import get_runtime
from langsmith import tracing_context

from diffproof.domain.review import Review
from diffproof.review.pipeline import Phase, Stage, list_stages
from diffproof.review.state import ReviewRun, State, diff_state
from diffproof.topology.agent_tree import Agent
from diffproof.topology.schedule import Schedule, schedule_stages
from diffproof.topology.teams import give_postponed_verdicts, give_verdicts

GraphBuilder = StateGraph[State, ReviewRun, State, State]
CompiledGraph = CompiledStateGraph[State, ReviewRun, State, State]
NodeFunction = Callable[[State], Awaitable[State]]
Predecessors = str | list[str]

MAX_STEPS = 1000


async def run_graph(run: ReviewRun, root: Agent) -> Review:
    # LangGraph would upload each state to LangSmith if the user's shell happened to enable that.
    with tracing_context(enabled=False):
        graph = compile_review(root)
        state = await graph.ainvoke(State(), {"recursion_limit": MAX_STEPS}, context=run)
    review: Review = state["review"]
    return review


@lru_cache(32)
def compile_review(root: Agent) -> CompiledGraph:
    """The graph holds nothing of any one review, so a worker compiles it only once."""
    graph, schedule = StateGraph(State, ReviewRun), schedule_stages(root)
    prepared = _add_in_order(graph, START, _build_nodes(list_stages(Phase.PREPARE)))
    reading = list_stages(Phase.READ)
    for stage in reading:
        _add_in_order(graph, prepared, _build_nodes([stage]))
    rest: list[tuple[str, NodeFunction]] = [
        *_build_nodes(schedule.before_teams),
        ("teams", partial(_run_subgraph, _compile_agent(root, root, schedule))),
        *_build_nodes(schedule.after_teams),
        ("postponed-verdicts", partial(_give_postponed_verdicts, root)),
        *_build_nodes(list_stages(Phase.CONCLUDE)),
    ]
    _add_in_order(graph, [stage.name for stage in reading], rest)
    return graph.compile(name="review")


def _compile_agent(agent: Agent, root: Agent, schedule: Schedule) -> CompiledGraph:
    """First its children, in the order that `depends_on` gives, then its stages and verdicts."""
    graph = StateGraph(State, ReviewRun)
    for child in agent.children:
        node: NodeFunction = partial(_give_verdicts, child, root)
        if child.children or schedule.by_agent[child.id]:
            node = partial(_run_subgraph, _compile_agent(child, root, schedule))
        graph.add_node(f"agent-{child.id}", node)  # type: ignore[call-overload]
    for child in agent.children:
        graph.add_edge([f"agent-{name}" for name in child.depends_on] or START, f"agent-{child.id}")
    own = _build_nodes(schedule.by_agent[agent.id])
    own.append(("verdicts", partial(_give_verdicts, agent, root)))
    _add_in_order(graph, [f"agent-{child.id}" for child in agent.children] or START, own)
    return graph.compile(name=agent.id)


def _build_nodes(stages: Iterable[Stage]) -> list[tuple[str, NodeFunction]]:
    return [(stage.name, partial(_run_stage, stage)) for stage in stages]


def _add_in_order(
    graph: GraphBuilder, after: Predecessors, nodes: Iterable[tuple[str, NodeFunction]]
) -> Predecessors:
    """Add the nodes one after another, and return the last."""
    for name, node in nodes:
        graph.add_node(name, node)  # type: ignore[call-overload]
        graph.add_edge(after, name)
        after = name
    return after


async def _run_stage(stage: Stage, state: State) -> State:
    return await stage.run(get_runtime(ReviewRun).context, state)


async def _give_verdicts(agent: Agent, root: Agent, state: State) -> State:
    return await give_verdicts(get_runtime(ReviewRun).context, agent, root, state)


async def _give_postponed_verdicts(root: Agent, state: State) -> State:
    return await give_postponed_verdicts(get_runtime(ReviewRun).context, root, state)


async def _run_subgraph(subgraph: CompiledGraph, state: State) -> State:
    after: Any = await subgraph.ainvoke(state)
    return diff_state(state, after)
