"""What a server has been asked to do, and a worker's hold on it."""

from datetime import datetime
from typing import Any, Literal

from diffproof.domain.record import Record
from diffproof.domain.vocabulary import Tier

Step = Literal["errand", "review", "publish"]
BY_WEBHOOK = "a webhook"


class Job(Record):
    kind: Literal["gate", "audit", "pull", "comment", "thumbs", "merge", "cancel", "refresh"]
    """`refresh` brings a commit's gate up to date, and reviews nothing."""
    repository: str
    """A registered repository's address, or a folder."""
    is_local: bool = False
    base: str = ""
    head: str = ""
    commits: tuple[str, str] | None = None
    """Those that `base` and `head` first stood for."""
    number: int | None = None
    paths: tuple[str, ...] = ()
    tier: Tier | None = None
    topology: str | None = None
    no_model: bool = False
    fresh: bool = False
    publish: bool = False
    by: str = ""
    follows: str | None = None
    """The session whose gate it brings up to date, if nobody asked for it as such."""


class Lease(Record):
    session_id: str
    organisation: str
    token: str
    job: Job
    step: Step
    line: str
    deaths: int
    """How many workers have died or stalled while they held it."""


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
