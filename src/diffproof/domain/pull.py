"""A pull request as a session knows it, and what people have ruled on it."""

from typing import Literal

from diffproof.domain.record import Record


class Pull(Record):
    url: str
    repository: str
    """The address of its repository."""
    number: int
    commit: str
    """The head that is reviewed."""
    base_commit: str
    base_branch: str = ""


class Ruling(Record):
    kind: Literal["approve", "reject", "override"]
    by: str
    reason: str
    content: str
    """The key of the change that it is about. It lapses with the next edit."""
