"""What is stored about a session for its page or report: the masked diff and the timeline."""

from datetime import datetime
from typing import Literal, NamedTuple

from diffproof.domain.change import Status
from diffproof.domain.early_results import EarlyResults
from diffproof.domain.record import Record
from diffproof.domain.review import Review
from diffproof.domain.session import Session


class Line(NamedTuple):
    mark: Literal[" ", "+", "-"]
    old: int | None
    new: int | None
    text: str
    heading: str | None = None
    """Set on the first line after a gap: the enclosing symbol, or the empty string."""


class ChangedFile(Record):
    number: int
    path: str
    old_path: str
    status: Status
    added: int
    removed: int
    line_count: int
    """How many lines are stored. It is 0 for a file that reviewers may not read."""
    is_cut: bool


class FileDiff(ChangedFile):
    lines: tuple[Line, ...]


class Step(Record):
    label: str
    kind: Literal["stage", "specialist", "role"]
    name: str
    """The name of the spans that belong to this step."""


class PipelineNode(Record):
    """A node of the review's graph: an agent, or a group of stages that belong to no agent."""

    id: str
    title: str
    steps: tuple[Step, ...]
    after: tuple[str, ...] = ()
    """The ids of the nodes that this one waits for."""


class Span(Record):
    """A stage, or one role's attempt at one unit. Times count from the start of the timeline."""

    number: int
    kind: Literal["stage", "run"]
    name: str
    unit: str = ""
    start_ms: int
    end_ms: int | None = None
    outcome: Literal["done", "failed", "stopped"] | None = None
    detail: str = ""


class Timeline(Record):
    """The timeline of a session's latest attempt."""

    began_at: datetime
    stations: tuple[PipelineNode, ...]
    """The nodes of the review's graph. Each comes after those that it waits for."""
    spans: tuple[Span, ...] = ()
    early_results: EarlyResults | None = None
    """The findings so far, which a page shows until the attempt has a review."""


class SessionDetails(Record):
    session: Session
    review: Review | None
    course: Timeline | None
    files: tuple[ChangedFile, ...]
    """The changed files without their lines, which are loaded only when they are shown."""
