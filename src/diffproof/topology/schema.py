"""The shapes of a workspace's files. `diffproof schema KIND` prints them as JSON Schemas.

They are SwarmKit's shapes, with two more types of skill. Keys that are not listed are ignored.
"""

import re
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from diffproof.domain.roles import Subject
from diffproof.domain.vocabulary import Tier
from diffproof.review.pipeline import STAGES

if TYPE_CHECKING:
    StageName: TypeAlias = str
else:  # A type checker cannot follow a Literal that is built from a table.
    StageName = Literal[tuple(stage.name for stage in STAGES if stage.is_a_skill)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]
Scope = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_.-]*:[a-z][a-z0-9_.-]*$")]
AgentRole = Literal["root", "leader", "worker"]
_TIERS: list[Tier] = [tier for tier in Tier if tier is not Tier.AUTO]
_CREDENTIAL = re.compile(r"(authorization|cookie|token|secret|password|[-_]key|apikey)$", re.I)


def _refuse_approval_scopes(scope: str) -> str:
    if scope.startswith("approval") and not scope.endswith(":read"):
        raise ValueError(f"no agent can hold '{scope}', as only a person resolves an approval")
    return scope


def _refuse_auto(tier: Tier) -> Tier:
    if tier is Tier.AUTO:
        raise ValueError("'auto' stands for 'full' or 'trivial'; name those")
    return tier


def _is_an_option_and_its_value(word: str, after: str) -> bool:
    is_a_switch = word.startswith("--no-") or re.match(r"--[a-z]", after)
    return word.startswith("-") and not is_a_switch


HeldScope = Annotated[Scope, AfterValidator(_refuse_approval_scopes)]


class Shape(BaseModel):
    model_config = ConfigDict(extra="allow", str_strip_whitespace=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, data: object) -> object:
        is_a_mapping = isinstance(data, dict)
        return {str(k): v for k, v in data.items() if v is not None} if is_a_mapping else data  # type: ignore[attr-defined]


class WorkspaceDocument(Shape):
    apiVersion: Literal["diffproof/v1", "swarmkit/v1"]


class Metadata(Shape):
    id: Name
    name: str = ""
    description: str = ""


class Prompt(Shape):
    system: str = ""
    persona: str = ""


class Iam(Shape):
    base_scope: list[HeldScope] = []
    elevated_scopes: list[HeldScope] = Field(default=[], description="Checked, and never granted.")


class Defaults(Shape):
    skills: list[Name | dict[str, Any]] | None = None
    prompt: Prompt | None = None
    iam: Iam | None = None


class AgentNode(Defaults):
    id: Name
    role: AgentRole
    archetype: Name | None = None
    skills_additional: list[Name] = []
    depends_on: list[Name] = []
    children: list["AgentNode"] = []


class Agents(Shape):
    root: AgentNode


class TopologyMetadata(Shape):
    name: Name
    version: str | float = ""
    description: str = ""


class Topology(WorkspaceDocument):
    kind: Literal["Topology"]
    metadata: TopologyMetadata
    agents: Agents


class Archetype(WorkspaceDocument):
    kind: Literal["Archetype"]
    metadata: Metadata
    role: AgentRole
    defaults: Defaults = Field(default_factory=Defaults)


class StageSkill(Shape):
    type: Literal["stage"]
    stage: StageName


class SpecialistSkill(Shape):
    type: Literal["specialist"]
    prompt: str | None = Field(default=None, description="Optional only for a built-in role.")
    role: Name | None = Field(default=None, description="By default, the skill's id.")
    tiers: list[Annotated[Tier, AfterValidator(_refuse_auto)]] = Field(default=_TIERS, min_length=1)
    paths: list[str] = []
    needs_rules: bool = False
    needs_focus: list[str] = []
    auto_needs: Subject | None = None


class PromptSkill(Shape):
    type: Literal["llm_prompt"]
    prompt: str


class McpSkill(Shape):
    type: Literal["mcp_tool"]
    server: Name
    tool: str
    arguments: dict[str, Any] = {}


class ComposedSkill(Shape):
    type: Literal["composed"]
    composes: list[Name]


class Needs(Shape):
    required_scopes: list[Scope] = []


class Skill(WorkspaceDocument):
    kind: Literal["Skill"]
    metadata: Metadata
    category: str = ""
    outputs: dict[str, Any] = {}
    iam: Needs = Field(default_factory=Needs)
    implementation: StageSkill | SpecialistSkill | PromptSkill | McpSkill | ComposedSkill = Field(
        discriminator="type"
    )


class Server(Shape):
    id: Name
    transport: Literal["stdio", "http"] = "stdio"
    command: list[str] = []
    cwd: str | None = None
    env: dict[str, str] = {}
    endpoint: str | None = None
    headers: dict[str, str] = {}

    @model_validator(mode="after")
    def _can_be_reached(self) -> "Server":
        needed = "command" if self.transport == "stdio" else "endpoint"
        if not getattr(self, needed):
            raise ValueError(f"a {self.transport} server needs a '{needed}'")
        return self

    @model_validator(mode="after")
    def _holds_no_credential(self) -> "Server":
        """Refuse a literal credential, because each session stores this file."""
        words = [part for word in self.command for part in word.split("=", 1)]
        options = (pair for pair in pairwise(words) if _is_an_option_and_its_value(*pair))
        for name, value in (*self.env.items(), *self.headers.items(), *options):
            if _CREDENTIAL.search(name) and "${" not in value:
                raise ValueError(f"{name} is a credential, so write ${{VARIABLE}} for its value")
        return self


class WorkspaceSettings(WorkspaceDocument):
    model_config = ConfigDict(title="Settings")  # The title in the published JSON Schema.

    kind: Literal["Workspace"]
    metadata: Metadata | None = None
    mcp_servers: list[Server] = []


KINDS: dict[str, type[WorkspaceDocument]] = {
    "Topology": Topology,
    "Archetype": Archetype,
    "Skill": Skill,
    "Workspace": WorkspaceSettings,
}
