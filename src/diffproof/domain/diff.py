"""The diff that is stored for people to read, with secrets masked."""

from typing import Literal, NamedTuple

from diffproof.domain.change import Status
from diffproof.domain.record import Record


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
