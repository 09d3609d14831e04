"""Reading topologies, archetypes and skills, and resolving them into one tree of agents."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import yaml

from diffproof.agents.verifier import VERIFIER
from diffproof.domain.unit import Specialist
from diffproof.domain.vocabulary import Tier

DEFAULT_TOPOLOGY = "code-review"


@dataclass(frozen=True)
class Agent:
    id: str
    role: Literal["root", "leader", "worker"]
    specialists: tuple[Specialist, ...]
    stages: tuple[str, ...]
    children: tuple["Agent", ...]
    depends_on: tuple[str, ...]

    def walk(self) -> Iterator["Agent"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def all_specialists(self) -> list[Specialist]:
        return [specialist for agent in self.walk() for specialist in agent.specialists]

    @property
    def model_roles(self) -> list[str]:
        return [*(specialist.role for specialist in self.all_specialists), VERIFIER]


@cache
def load_topology(name: str = DEFAULT_TOPOLOGY) -> Agent:
    return _agent(_document("topologies", name)["agents"]["root"])


def _agent(node: dict[str, Any]) -> Agent:
    fields = _document("archetypes", node["archetype"])["defaults"] | node
    skills = {name: _document("skills", name)["implementation"] for name in fields["skills"]}
    return Agent(
        id=fields["id"],
        role=fields["role"],
        specialists=tuple(
            Specialist(name, frozenset(map(Tier, how["tiers"])), how.get("needs_rules", False))
            for name, how in skills.items()
            if how["type"] == "specialist"
        ),
        stages=tuple(how["stage"] for how in skills.values() if how["type"] == "stage"),
        children=tuple(map(_agent, fields.get("children", ()))),
        depends_on=tuple(fields.get("depends_on", ())),
    )


def _document(kind: str, name: str) -> Any:
    return yaml.safe_load(files(__package__).joinpath(f"builtin/{kind}/{name}.yaml").read_bytes())
