"""The roles that a topology gives to models, and what each is allowed."""

from dataclasses import dataclass, field
from typing import Any, Literal

from diffproof.domain.vocabulary import Tier

PASSING = ("pass", "safe-to-deploy")
ASKING = ("needs-review", "block")
KNOWN_VERDICTS = (*PASSING, "conditional-pass", "needs-tests", "needs-changes", "fail", *ASKING)
"""The verdicts that a decision can give, from best to worst."""
Subject = Literal["security", "weakened-tests"]
"""What a unit may touch that calls for a specialist of its own."""


@dataclass(frozen=True)
class McpServer:
    """An MCP server. Its values may hold `${VAR}`, which is filled in only when it is started."""

    id: str
    command: tuple[str, ...] = ()
    url: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    folder: str | None = None


@dataclass(frozen=True)
class McpTool:
    skill: str
    description: str
    server: str
    tool: str
    required_scopes: frozenset[str]
    arguments: dict[str, Any] = field(default_factory=dict, hash=False)
    """The arguments that the skill fixes. They override the model's."""


@dataclass(frozen=True)
class Grants:
    """The scopes and tools that an agent may use. Whatever is not listed is denied."""

    scopes: frozenset[str] = frozenset()
    tools: tuple[McpTool, ...] = ()

    def lacks(self, required: frozenset[str]) -> str:
        """List the required scopes that are missing, separated by commas. Empty if none are."""
        return ", ".join(sorted(required - self.scopes))


READ_ONLY = Grants(frozenset({"repo:read"}))
"""The grants that the built-in reading tools need."""
MAY_RUN = frozenset({"tests:execute"})
"""The scope that `run_command` needs."""


@dataclass(frozen=True)
class Role:
    name: str
    prompt: str | None = None
    """None for a built-in role, whose prompt is a packaged file."""
    persona: str = ""
    grants: Grants = READ_ONLY
    required_scopes: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Specialist(Role):
    """A role that reads units and proposes findings."""

    skill: str = ""
    tiers: frozenset[Tier] = frozenset(Tier)
    paths: tuple[str, ...] = ()
    needs_rules: bool = False
    needs_focus: tuple[str, ...] = ()
    """If any are given, it runs only when the policy's focus holds one of these words."""
    auto_needs: Subject | None = None
    """If set, the `auto` tier gives it only the units that touch this subject."""


@dataclass(frozen=True)
class Decision(Role):
    """A role that reads the review's results so far and gives a verdict."""

    verdicts: tuple[str, ...] = ("pass", "fail", "needs-review")

    @property
    def gates_deployment(self) -> bool:
        return "safe-to-deploy" in self.verdicts


@dataclass(frozen=True)
class Decided:
    """A decision role, and the verdict that it gave."""

    decision: Decision
    verdict: str
    confidence: float
    reasoning: str

    @property
    def is_known(self) -> bool:
        return self.verdict in self.decision.verdicts and self.verdict in KNOWN_VERDICTS

    def is_unsure(self, threshold: float) -> bool:
        return self.decision.gates_deployment and self.confidence < threshold

    @property
    def badness(self) -> int:
        return KNOWN_VERDICTS.index(self.verdict) if self.is_known else len(KNOWN_VERDICTS)
