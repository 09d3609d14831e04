"""The stages and agents of a review as nodes and edges, for the diagram on a session's page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from diffproof.domain.session_details import PipelineNode, Step
from diffproof.review.pipeline import Needs, Phase, Stage, list_stages
from diffproof.review.prepare.plan import GENERALIST
from diffproof.topology.agent_tree import Agent
from diffproof.topology.schedule import Schedule, schedule_stages, sort_children

# Reading the change is timed like a stage, although it comes before the pipeline.
_READ_CHANGE = Step(label="change", kind="stage", name="change")
# The tests are drawn where they start, and not where their stage collects the results.
_TESTS = Step(label="tests", kind="stage", name="tests")


def list_pipeline_nodes(root: Agent, level: Needs) -> tuple[PipelineNode, ...]:
    has_agents = level is Needs.SPECIALISTS

    def list_steps(phase: Phase) -> list[Step]:
        return _build_steps(s for s in list_stages(phase) if s.needs <= level)

    diagram = _Diagram()
    prepared = diagram.add("prepare", [_READ_CHANGE, *list_steps(Phase.PREPARE)], [])
    groups = [*(_group_readers(root) if has_agents else ()), ("sandbox", [_TESTS])]
    ready = [name for title, steps in groups for name in diagram.add(title, steps, prepared)]
    last = list_steps(Phase.TEAMS)
    if has_agents:
        schedule = schedule_stages(root)
        ready = diagram.add("settle", _build_steps(schedule.before_teams), ready) or ready
        ready = diagram.add_agent(root, schedule, ready)
        last = _build_steps(schedule.after_teams)
    diagram.add("conclude", [*last, *list_steps(Phase.CONCLUDE)], ready)
    return tuple(diagram.nodes)


def _group_readers(root: Agent) -> Iterator[tuple[str, list[Step]]]:
    """The specialists and the summary, each under the first agent that holds it."""
    taken: set[str] = set()
    for agent in (*list(root.walk())[1:], root):
        roles = [each.name for each in agent.specialists]
        if agent is root:  # The generalist reads any unit that no other specialist does.
            roles.append(GENERALIST.name)
        own = [role for role in dict.fromkeys(roles) if role not in taken]
        taken.update(own)
        steps = [Step(label=role, kind="specialist", name=role) for role in own]
        if "summary" in agent.stages:
            steps.append(Step(label="summary", kind="role", name="summary"))
        yield agent.id, steps


def _build_steps(stages: Iterable[Stage]) -> list[Step]:
    names = (stage.name for stage in stages if stage.name != _TESTS.name)
    return [Step(label=name, kind="stage", name=name) for name in names]


@dataclass
class _Diagram:
    nodes: list[PipelineNode] = field(default_factory=list)
    _ancestors: dict[str, set[str]] = field(default_factory=dict)

    def add(self, title: str, steps: Sequence[Step], after: Sequence[str]) -> list[str]:
        """Add a node unless it has no steps, and return its id. Implied edges are left out."""
        if not steps:
            return []
        name = f"station-{len(self.nodes)}"
        implied = {earlier for each in after for earlier in self._ancestors[each]}
        direct = tuple(each for each in dict.fromkeys(after) if each not in implied)
        self._ancestors[name] = implied | set(after)
        self.nodes.append(PipelineNode(id=name, title=title, steps=tuple(steps), after=direct))
        return [name]

    def add_agent(self, agent: Agent, schedule: Schedule, after: Sequence[str]) -> list[str]:
        """Add an agent and its children, and return the nodes that its successors wait for."""
        ends: dict[str, list[str]] = {}
        for child in sort_children(agent):
            awaited = [end for other in child.depends_on for end in ends[other]]
            ends[child.id] = self.add_agent(child, schedule, awaited or after)
        ready = [end for each in ends.values() for end in each] or list(after)
        steps = _build_steps(schedule.by_agent[agent.id])
        if agent.decisions:
            label = ", ".join(decision.name for decision in agent.decisions)
            steps.append(Step(label=label, kind="stage", name=f"ask {agent.id}"))
        return self.add(agent.id, steps, ready) or ready
