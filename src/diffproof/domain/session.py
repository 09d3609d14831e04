"""A review's inputs and its place in the store."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal

from diffproof.domain.diagnostic import Diagnostic, ImportedRun
from diffproof.domain.keys import pull_key
from diffproof.domain.learning import Learning
from diffproof.domain.policy import Policy
from diffproof.domain.previous_review import PreviousReview
from diffproof.domain.pull import Pull
from diffproof.domain.record import Record
from diffproof.domain.snapshot import LinkedRepository, Snapshot
from diffproof.domain.vocabulary import Verdict

SessionStatus = Literal["queued", "running", "interrupted", "completed", "failed", "cancelled"]


class Origin(StrEnum):
    """Who a workspace's file comes from, which decides what it may declare."""

    BUILT_IN = "built-in"
    REPOSITORY = "repository"
    OPERATOR = "operator"
    CHANGE = "change"
    """The operator named its folder, and the change edits that folder."""


class WorkspaceFile(Record):
    source: str
    text: str
    origin: Origin


class Inputs(Record):
    """Everything that a session freezes when it starts. It holds no credential."""

    snapshot: Snapshot
    policy: Policy
    repository: str = ""
    """Its key, under which findings and learnings are kept."""
    pull: Pull | None = None
    earlier: PreviousReview | None = None
    learnings: tuple[Learning, ...] = ()
    """Those about findings. The rules are in the policy."""
    workspace: tuple[WorkspaceFile, ...] = ()
    linked: tuple[LinkedRepository, ...] = ()
    imported: tuple[Diagnostic | ImportedRun, ...] = ()
    """Other tools' runs and results, from SARIF files."""
    notes: tuple[str, ...] = ()
    no_model: bool = False
    fresh: bool = False
    flags: dict[str, Any] = {}
    """The settings given as flags, which a resume applies again."""
    routing: dict[str, Any] = {}
    """The models and endpoint in force, for a resume in a shell that names none."""

    @property
    def history_key(self) -> str:
        """What this and later reviews are versions of: a pull request, a branch, or a target."""
        if self.pull:
            return pull_key(self.pull.repository, self.pull.number)
        return f"{self.repository}#{self.snapshot.branch or self.snapshot.label}"


class Session(Record):
    id: str
    status: SessionStatus
    repository: str
    target: str
    created_at: datetime
    verdict: Verdict | None = None
    finding_count: int | None = None
    finished_at: datetime | None = None
    error: str | None = None
    """Why it failed or was cancelled, or why its review was not posted."""

    @classmethod
    def begin(cls, session_id: str, inputs: Inputs) -> "Session":
        return cls(
            id=session_id,
            status="running",
            repository=inputs.pull.repository if inputs.pull else inputs.snapshot.root,
            target=inputs.snapshot.label,
            created_at=datetime.now(UTC),
        )
