"""The order in which graph.py runs a topology, as nodes and edges for people to look at."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from diffproof.domain.timeline import PipelineNode, Step
from diffproof.review.prepare.plan import GENERALIST
from diffproof.topology.agent_tree import SETTLING, Agent
from diffproof.topology.graph import PREPARING

# The tests start with the first wave. Their stage only collects the result.
_SETTLING = tuple(name for name in SETTLING if name != "tests")


def list_pipeline_nodes(root: Agent, *, with_a_model: bool) -> tuple[PipelineNode, ...]:
    route = _Route()
    if not with_a_model:
        prepared = route.add("prepare", _stages(["change", "checks"]), [])
        tested = route.add("sandbox", _stages(["tests"]), prepared)
        route.add("conclude", _stages(["recall", "judge", "gate"]), tested)
        return tuple(route.stations)

    prepared = route.add("prepare", _stages(["change", *PREPARING]), [])
    wave = [
        name for title, steps in _first_wave(root) for name in route.add(title, steps, prepared)
    ]
    first_held = next((n for n, name in enumerate(SETTLING) if root.has_stage(name)), len(SETTLING))
    early = [name for name in _SETTLING if name in SETTLING[:first_held]]
    late = [name for name in _SETTLING if name not in early and not root.has_stage(name)]
    decided = route.add_team(root, route.add("settle", _stages(early), wave) or wave)
    route.add("conclude", _stages([*late, "gate"]), decided)
    return tuple(route.stations)


def _first_wave(root: Agent) -> Iterator[tuple[str, list[Step]]]:
    taken: set[str] = set()
    for agent in (*list(root.walk())[1:], root):
        roles = [each.name for each in agent.specialists]
        if agent is root:  # It stands in wherever no other role is due.
            roles.append(GENERALIST.name)
        fresh = [role for role in dict.fromkeys(roles) if role not in taken]
        taken.update(fresh)
        steps = [Step(label=role, kind="specialist", name=role) for role in fresh]
        if "summary" in agent.stages:
            steps.append(Step(label="summary", kind="role", name="summary"))
        yield agent.id, steps
    yield "sandbox", _stages(["tests"])


def _stages(names: Iterable[str]) -> list[Step]:
    return [Step(label=name, kind="stage", name=name) for name in names]


@dataclass
class _Route:
    stations: list[PipelineNode] = field(default_factory=list)
    _before: dict[str, set[str]] = field(default_factory=dict)

    def add(self, title: str, steps: Sequence[Step], after: Sequence[str]) -> list[str]:
        """Its id, or nothing if it has no steps. An edge that others imply is left out."""
        if not steps:
            return []
        name = f"station-{len(self.stations)}"
        implied = {earlier for each in after for earlier in self._before[each]}
        direct = tuple(each for each in dict.fromkeys(after) if each not in implied)
        self._before[name] = implied | set(after)
        self.stations.append(PipelineNode(id=name, title=title, steps=tuple(steps), after=direct))
        return [name]

    def add_team(self, agent: Agent, after: Sequence[str]) -> list[str]:
        """Returns the stations that whatever follows the agent has to wait for."""
        children = {child.id: child for child in agent.children}
        needs = {child.id: child.depends_on for child in agent.children}
        ends: dict[str, list[str]] = {}
        for name in TopologicalSorter(needs).static_order():
            awaited = [end for other in needs[name] for end in ends[other]]
            ends[name] = self.add_team(children[name], awaited or after)
        ready = [end for each in ends.values() for end in each] or list(after)
        steps = _stages(name for name in agent.stages if name in _SETTLING)
        if agent.decisions:
            label = ", ".join(decision.name for decision in agent.decisions)
            steps.append(Step(label=label, kind="stage", name=f"ask {agent.id}"))
        return self.add(agent.id, steps, ready) or ready
