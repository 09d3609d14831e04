"""Deciding which agent runs each stage, so that every stage runs once and in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter

from diffproof.review.pipeline import Phase, Stage, list_stages
from diffproof.topology.agent_tree import Agent


@dataclass(frozen=True)
class Schedule:
    """Between them, these three hold each stage of the `TEAMS` phase exactly once."""

    before_teams: list[Stage]
    by_agent: dict[str, list[Stage]]
    after_teams: list[Stage]


def schedule_stages(root: Agent) -> Schedule:
    """An agent runs the stages that it holds, and any earlier ones that have not run yet.

    The stages before the first that any agent holds run before the teams, so that every team sees
    their results. Those after the last run afterwards.
    """
    stages = list_stages(Phase.TEAMS)
    held = [number for number, stage in enumerate(stages) if root.has_stage(stage.name)]
    first = done = held[0] if held else len(stages)
    by_agent = {}
    for agent in walk_in_running_order(root):
        own = (number + 1 for number in held if stages[number].name in agent.stages)
        end = max([done, *own])
        by_agent[agent.id], done = stages[done:end], end
    return Schedule(stages[:first], by_agent, stages[done:])


def sort_children(agent: Agent) -> list[Agent]:
    """An agent's children, each after the siblings that it depends on."""
    children = {child.id: child for child in agent.children}
    order = TopologicalSorter({child.id: child.depends_on for child in agent.children})
    return [children[name] for name in order.static_order()]


def walk_in_running_order(agent: Agent) -> Iterator[Agent]:
    """Siblings that hold stages must depend on each other, so their order is always this one."""
    for child in sort_children(agent):
        yield from walk_in_running_order(child)
    yield agent
