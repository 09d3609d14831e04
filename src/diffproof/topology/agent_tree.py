"""Resolving a topology, with its archetypes and skills, into one tree of agents."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from diffproof.domain.errors import DiffproofError, suggest
from diffproof.domain.roles import Decision, Grants, McpTool, Role, Specialist
from diffproof.domain.session import Origin
from diffproof.review.pipeline import STAGES, Phase, list_stages
from diffproof.topology import schema
from diffproof.topology.schema import AgentNode, StageName
from diffproof.topology.skills import Meaning, interpret_skill
from diffproof.topology.workspace import KeyPath, Workspace
from diffproof.topology.yaml_file import YamlFile

MAX_AGENTS = 100


@dataclass(frozen=True)
class Agent:
    id: str
    role: str
    grants: Grants = Grants()
    specialists: tuple[Specialist, ...] = ()
    decisions: tuple[Decision, ...] = ()
    stages: tuple[StageName, ...] = ()
    children: tuple["Agent", ...] = ()
    depends_on: tuple[str, ...] = ()

    def walk(self) -> Iterator["Agent"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def has_stage(self, stage: StageName) -> bool:
        return any(stage in agent.stages for agent in self.walk())

    @property
    def all_specialists(self) -> dict[str, Specialist]:
        """The specialists by role.

        One that several agents hold runs once, with the grants of the first.
        """
        specialists: dict[str, Specialist] = {}
        for specialist in (each for agent in self.walk() for each in agent.specialists):
            specialists.setdefault(specialist.name, specialist)
        return specialists

    @property
    def all_decisions(self) -> list[Decision]:
        return [decision for agent in self.walk() for decision in agent.decisions]

    @property
    def all_roles(self) -> list[Role]:
        return [*self.all_specialists.values(), *self.all_decisions]


def resolve(workspace: Workspace, name: str) -> Agent:
    if name not in workspace.topologies:
        raise DiffproofError(
            f"There is no topology '{name}' (a review reads .diffproof from the base commit); "
            + suggest(name, workspace.topologies)
        )
    entry = workspace.topologies[name]
    resolver = _Resolver(workspace, entry.file, entry.document.apiVersion == "swarmkit/v1")
    if entry.document.agents.root.role != "root":
        raise entry.file.error(("agents", "root", "role"), "the root's role must be 'root'.")
    root = resolver.agent(entry.document.agents.root, ("agents", "root"))
    root = replace(root, specialists=(*root.specialists, *_find_unattached_specialists(workspace)))
    _check_roles(root, workspace)
    return root


@dataclass(frozen=True)
class _Resolver:
    workspace: Workspace
    file: YamlFile
    is_swarmkit: bool
    ids: set[str] = field(default_factory=set)
    stages: dict[str, str] = field(default_factory=dict)

    def agent(self, node: AgentNode, at: KeyPath) -> Agent:
        if node.id in self.ids or len(self.ids) == MAX_AGENTS:
            problem = "is used twice" if node.id in self.ids else f"is one more than {MAX_AGENTS}"
            raise self.file.error((*at, "id"), f"the agent '{node.id}' {problem}.")
        self.ids.add(node.id)
        defaults, skills = self._read_defaults_and_skills(node, at)
        iam, prompt = node.iam or defaults.iam, node.prompt or defaults.prompt
        tools = tuple(each for each in skills if isinstance(each, McpTool))
        grants = Grants(frozenset(iam.base_scope if iam else ()), tools)
        persona = f"{prompt.persona}\n{prompt.system}".strip() if prompt else ""
        roles = [replace(e, grants=grants, persona=persona) for e in skills if isinstance(e, Role)]
        stages = tuple(stage.name for stage in STAGES if stage.name in skills)
        for stage in stages:
            if (holder := self.stages.setdefault(stage, node.id)) != node.id:
                raise self.file.error(at, f"the stage '{stage}' is already held by '{holder}'.")
        return Agent(
            id=node.id,
            role=node.role,
            grants=grants,
            specialists=tuple(each for each in roles if isinstance(each, Specialist)),
            decisions=tuple(each for each in roles if isinstance(each, Decision)),
            stages=stages,
            children=self._resolve_children(node.children, (*at, "children")),
            depends_on=tuple(node.depends_on),
        )

    def _read_defaults_and_skills(
        self, node: AgentNode, at: KeyPath
    ) -> tuple[schema.Defaults, list[Meaning]]:
        archetypes, defaults = self.workspace.archetypes, schema.Defaults()
        lists: list[tuple[YamlFile, KeyPath, list[object]]] = [
            (self.file, (*at, "skills"), [*(node.skills or ())])
        ]
        if node.archetype:
            if node.archetype not in archetypes:
                hint = suggest(node.archetype, archetypes)
                problem = f"there is no archetype '{node.archetype}'; {hint}"
                raise self.file.error((*at, "archetype"), problem)
            defaults = archetypes[node.archetype].document.defaults
            if node.skills is None:
                lists = [
                    (
                        archetypes[node.archetype].file,
                        ("defaults", "skills"),
                        [*(defaults.skills or ())],
                    )
                ]
        lists.append((self.file, (*at, "skills_additional"), [*node.skills_additional]))
        seen: set[str] = set()
        return defaults, [
            meaning
            for file, place, names in lists
            for number, name in enumerate(names)
            if isinstance(name, str)  # SwarmKit also allows placeholders for skills.
            for meaning in interpret_skill(self.workspace, name, file, (*place, number), seen)
        ]

    def _resolve_children(self, nodes: list[AgentNode], at: KeyPath) -> tuple[Agent, ...]:
        siblings = [node.id for node in nodes]
        for number, node in enumerate(nodes):
            for name in (name for name in node.depends_on if name not in siblings):
                problem = f"'{name}' is no sibling of '{node.id}'; {suggest(name, siblings)}"
                raise self.file.error((*at, number, "depends_on"), problem)
        try:
            TopologicalSorter({node.id: node.depends_on for node in nodes}).prepare()
        except CycleError as error:
            cycle = error.args[1]
            place = (*at, siblings.index(cycle[0]), "depends_on")
            raise self.file.error(
                place, f"these agents wait for each other: {' → '.join(cycle)}."
            ) from None
        children = [self.agent(node, (*at, number)) for number, node in enumerate(nodes)]
        if self.is_swarmkit and not any(child.depends_on for child in children):
            # SwarmKit's parents delegate to their children one after another.
            children[1:] = [
                replace(c, depends_on=(before,))
                for before, c in zip(siblings, children[1:], strict=False)
            ]
        self._check_order(children, at)
        return tuple(children)

    def _check_order(self, children: list[Agent], at: KeyPath) -> None:
        """Two agents that rewrite the findings at once would undo each other's work."""
        before: dict[str, set[str]] = {}
        needs = {child.id: child.depends_on for child in children}
        for name in TopologicalSorter(needs).static_order():
            before[name] = {*needs[name]}.union(*(before[other] for other in needs[name]))
        names = [stage.name for stage in list_stages(Phase.TEAMS)]
        holders = [child.id for child in children if any(map(child.has_stage, names))]
        for one, other in combinations(holders, 2):
            if one not in before[other] and other not in before[one]:
                problem = (
                    f"'{one}' and '{other}' both hold stages, so one must depend on the other."
                )
                raise self.file.error((*at, list(needs).index(other)), problem)


def _find_unattached_specialists(workspace: Workspace) -> Iterator[Specialist]:
    """A user's specialist that nothing names joins every topology, so that one file is enough."""
    for name, entry in workspace.unnamed_skills().items():
        if isinstance(entry.document.implementation, schema.SpecialistSkill):
            [found] = interpret_skill(workspace, name, entry.file, (), set())
            assert isinstance(found, Specialist)
            # A specialist with paths is an addition, so the generalist still reads each unit.
            yield replace(found, paths=found.paths or ("*",))


def _check_roles(root: Agent, workspace: Workspace) -> None:
    """A role runs once, so a second skill with its name would silence the first."""
    first = root.all_specialists
    for each in (each for agent in root.walk() for each in agent.specialists):
        if (other := first[each.name]).skill != each.skill:
            ours, theirs = sorted(
                (each.skill, other.skill),
                key=lambda name: workspace.skills[name].origin is not Origin.BUILT_IN,
            )
            problem = (
                f"'{ours}' has the role '{each.name}'; choose another, or that id to replace it."
            )
            raise workspace.skills[theirs].file.error(("metadata", "id"), problem)
