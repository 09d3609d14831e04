"""The result of a session. `diffproof schema` prints its JSON Schema."""

from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from diffproof.domain.approval import Approval, ApprovalRequest, apply_approval
from diffproof.domain.diagnostic import DeploymentFact
from diffproof.domain.errors import DiffproofError
from diffproof.domain.finding import Finding
from diffproof.domain.previous_review import PreviousReview
from diffproof.domain.pull import Pull, Ruling
from diffproof.domain.record import Record
from diffproof.domain.repair import Repair
from diffproof.domain.usage import Usage
from diffproof.domain.vocabulary import Gate, Tier, Verdict

_EXIT_CODES = {Verdict.REQUEST_CHANGES: 1, Verdict.INCOMPLETE: 3, Verdict.NEEDS_HUMAN: 4}


class Coverage(Record):
    path: str
    status: Literal["reviewed", "skipped", "failed"]
    reason: str | None = None


class Gap(Record):
    """Work that should have been done and was not. A review with one is never green."""

    source: str
    """The role, check or stage."""
    cause: str
    paths: tuple[str, ...] = ()


CheckStatus = Literal["passed", "failed", "inconclusive", "not-run"]


class Obstacle(Record):
    """Why a check could not judge all of the change, and what to do about it."""

    cause: str
    remedy: str
    is_a_changed_dependency: bool = False
    """A test fails, and the cause may be a dependency that the change needs and the run lacked."""


class CheckRun(Record):
    """One of the repository's own checks."""

    name: str
    command: str
    status: CheckStatus
    """`failed` only if the change is to blame. Any other failure is `inconclusive`."""
    detail: str
    runs_tests: bool = True
    """False for a linter, a formatter, a type checker or a build."""
    obstacle: Obstacle | None = None
    duration_ms: int = 0
    unexecuted: dict[str, tuple[int, ...]] | None = None
    """The changed lines of Python that no test ran. Null if that was not measured."""


class Team(Record):
    id: str
    verdict: str
    confidence: float
    reasoning: str


class ToolUse(Record):
    tool: str
    arguments: str
    characters: int
    """The length of what the model got back."""
    refused: str | None
    """Why, if it was."""
    places: SkipJsonSchema[tuple[tuple[str, int], ...]] = Field(default=(), exclude=True)
    """The files and lines that it showed. Line 0 stands for a whole file."""


class Run(Record):
    """One attempt by one role: a row of the audit."""

    role: str
    unit: str
    model: str
    runner: Literal["tools", "one-turn"]
    paths: tuple[str, ...]
    tool_calls: int = 0
    tools: tuple[ToolUse, ...] = ()
    finding_count: int = 0
    confidence: float | None = None
    """The model's own: the mean over its findings or, with none, that it missed nothing."""
    response_sha256: str | None = None
    response_excerpt: str = ""
    duration_ms: int = 0
    usage: Usage = Usage()
    error: str | None = None


class Review(Record):
    id: str
    verdict: Verdict
    summary: str
    """The outcome, worded by code; then, after a blank line, a model's walkthrough."""
    diagram: str | None = None
    """A Mermaid map of the changed definitions and their callers."""
    target: str
    """What was compared with what."""
    pull: Pull | None = None
    mode: Literal["swarm", "checks-only"]
    topology: str
    tier: Tier
    gate: Gate
    findings: tuple[Finding, ...]
    withheld: tuple[Finding, ...]
    coverage: tuple[Coverage, ...]
    gaps: tuple[Gap, ...]
    notes: tuple[str, ...]
    deployment: tuple[DeploymentFact, ...] = ()
    checks: tuple[CheckRun, ...] = ()
    repair: Repair | None = None
    teams: tuple[Team, ...]
    approval: Approval | None = None
    hold: SkipJsonSchema[ApprovalRequest | None] = Field(default=None, exclude=True)
    """The store turns this into an approval."""
    override: Ruling | None = None
    """A person let it through although it is incomplete."""
    memory: SkipJsonSchema[PreviousReview | None] = Field(default=None, exclude=True)
    """The store keeps this for the next review."""
    runs: tuple[Run, ...]
    usage: Usage
    timings: dict[str, int]
    """Milliseconds by stage."""
    duration_ms: int

    @property
    def headline(self) -> str:
        return self.summary.partition("\n\n")[0]

    @property
    def walkthrough(self) -> str:
        return self.summary.partition("\n\n")[2]

    def with_approval(self, approval: Approval | None) -> "Review":
        verdict = apply_approval(approval.status if approval else None, self.verdict)
        return self.copy_with(approval=approval, verdict=verdict)

    @property
    def exit_code(self) -> int:
        if self.override and self.verdict is Verdict.INCOMPLETE:
            lifted = self.copy_with(override=None, verdict=Verdict.COMMENT)
            return lifted.with_approval(self.approval).exit_code
        return 0 if self.gate is Gate.ADVISORY else _EXIT_CODES.get(self.verdict, 0)

    def showing_all(self) -> "Review":
        """The same review, with the findings below the floor and over the cap shown too."""
        held_back = (
            f.copy_with(reason=None, reason_detail=None) for f in self.withheld if f.is_open
        )
        return self.copy_with(
            findings=(*self.findings, *held_back),
            withheld=tuple(finding for finding in self.withheld if not finding.is_open),
        )


class NotPublished(DiffproofError):
    """The review is done and stored, and the forge did not take all of it."""

    def __init__(self, review: Review, cause: DiffproofError) -> None:
        super().__init__(
            f"{cause} The review is kept: `diffproof sessions publish {review.id}` posts it."
        )
        self.review, self.cause = review, cause


class PlannedUnit(Record):
    id: str
    paths: tuple[str, ...]
    roles: tuple[str, ...]
    input_tokens: int


class Estimate(Record):
    """What a review would do and roughly cost, worked out with no model call."""

    target: str
    is_audit: bool
    tier: Tier
    models: tuple[str, ...]
    units: tuple[PlannedUnit, ...]
    left_out: tuple[Coverage, ...]
    untracked: tuple[str, ...]
    usage: Usage
    notes: tuple[str, ...]
