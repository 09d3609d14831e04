"""The records of the server's queue: jobs, leases, events, workers and failures."""

from datetime import datetime
from typing import Any, Literal, get_args

from diffproof.domain.record import Record
from diffproof.domain.vocabulary import Tier

Step = Literal["errand", "review", "publish"]
"""What a session does next.

An errand is a small job, such as reading a comment. Its row is deleted afterwards, unless it leads
to a review.
"""
GateKind = Literal["refresh", "branch-pipeline", "merge-group"]
"""The errands that only update a gate.

`refresh` is for the pull request `number`, and `branch-pipeline` for those on the commit `head`.
`merge-group` is for the group `head`, which merges `number` into the branch `base`.
"""
GATE_KINDS = get_args(GateKind)
BY_WEBHOOK = "a webhook"
UNFINISHED = ("queued", "running")


class Job(Record):
    kind: Literal["gate", "audit", "pull", "comment", "thumbs", "merge", "cancel"] | GateKind
    """`cancel` closes a cancelled review's gate."""
    repository: str
    """A registered repository's address, or a folder."""
    is_local: bool = False
    base: str = ""
    head: str = ""
    commits: tuple[str, str] | None = None
    """The commits that `base` and `head` named when they were first resolved."""
    number: int | None = None
    paths: tuple[str, ...] = ()
    tier: Tier | None = None
    topology: str | None = None
    no_model: bool = False
    fresh: bool = False
    publish: bool = False
    by: str = ""
    follows: str | None = None
    """For a follow-up that the server queued itself, the session whose gate it updates."""
    only_if_open: bool = False
    """Whether the job is cancelled if its pull request turns out to be merged or closed."""


class Lease(Record):
    """A worker's exclusive right to run a session, which expires unless it is renewed."""

    session_id: str
    organisation: str
    token: str
    job: Job
    step: Step
    line: str
    deaths: int
    """How many workers have died or stalled while running this session."""


class QueueEntry(Record):
    """A session that a worker should take, once it is due."""

    id: str
    priority: int
    due_at: datetime


class StoredEvent(Record):
    id: int
    type: str
    data: dict[str, Any]
    at: datetime


class WorkerState(Record):
    name: str
    slots: int
    busy: int
    seen_at: datetime


class Failure(Record):
    """A session that waits to be resumed. Its change and cause are private to its organisation."""

    id: str
    organisation: str
    created_at: datetime
    status: str
    is_incomplete: bool
    deaths: int
