"""What every forge can do."""

from collections.abc import Callable, Sequence
from typing import Protocol

from diffproof.domain.forge import (
    ApprovingReview,
    Comment,
    GateStatus,
    Host,
    InlineComment,
    Issue,
    PullHead,
    PullRequest,
    Remote,
    Thumb,
)


class Forge(Protocol):
    """One repository, for one thread. Text is posted as given: make it safe and short first."""

    host: Host
    repository: str
    largest_body: int
    """In bytes of UTF-8."""

    def suggestion_fence(self, lines: int) -> str | None:
        """What follows the backticks of a one-click suggestion, on a note of this many lines."""

    def before_each_write(self, check: Callable[[], None]) -> None:
        """It is called just before each write is sent, and stops that by raising."""

    def bot(self) -> str | None:
        """The author of what we write, or None without credentials."""

    def remote(self) -> Remote:
        """Ask just before git runs: an App's token expires."""

    def default_branch(self) -> str: ...

    def can_write(self, user: str) -> bool: ...

    def pull_request(self, number: int) -> PullRequest: ...

    def open_heads(self) -> list[PullHead]:
        """The head of every open pull request.

        GitHub's list for one commit leaves out the open ones once the default branch has that
        commit, and Gitea's has only the merged one, so neither can be used for the gate.
        """

    def issue(self, number: int) -> Issue: ...

    def comments(self, number: int) -> list[Comment]:
        """A pull request's published comments, top-level and inline, oldest first."""

    def thumbs(self, comment: Comment) -> list[Thumb]: ...

    def approvals(self, number: int) -> list[ApprovingReview]:
        """The approvals that still stand, whatever access their users have."""

    def comment(self, number: int, body: str) -> Comment: ...

    def edit(self, comment: Comment, body: str) -> None: ...

    def delete(self, comment: Comment) -> None:
        """Delete one comment. Raises `NotFound` if it is already gone."""

    def reply(self, comment: Comment, body: str) -> Comment:
        """In the comment's thread, or at the top level if it has none."""

    def review(self, number: int, commit: str, notes: Sequence[InlineComment]) -> None:
        """Post the notes as one review that neither approves nor rejects. Raises `BadAnchor`."""

    def resolve(self, comment: Comment) -> bool:
        """Resolve the comment's thread. False if that is refused or cannot be done."""

    def set_gate(self, number: int, commit: str, gate: GateStatus) -> None: ...

    def upload_sarif(self, ref: str, commit: str, sarif: str) -> bool:
        """False if the forge or the repository does not take it."""

    def open_draft(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        """A new draft pull request, or the one already open from this branch."""
