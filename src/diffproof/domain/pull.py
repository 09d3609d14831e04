"""A pull request as a session stores it, and people's decisions about it."""

from typing import Literal

from diffproof.domain.record import Record


class Pull(Record):
    url: str
    repository: str
    """The address of the pull request's repository."""
    number: int
    commit: str
    """The head commit that is reviewed."""
    base_commit: str
    base_branch: str = ""


class Ruling(Record):
    kind: Literal["approve", "reject", "override"]
    by: str
    reason: str
    content: str
    """A hash that identifies the change that was ruled on. The ruling lapses with the next edit."""
