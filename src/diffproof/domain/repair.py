"""Tested patches with their tests, checked together: what `diffproof fix` prints."""

from diffproof.domain.record import Record
from diffproof.domain.usage import Usage


class Mended(Record):
    id: str
    title: str
    command: str
    """It fails without the patch and passes with it."""
    is_revert: bool


class Repair(Record):
    patch: str = ""
    """Input for `git apply` on the reviewed tree. Empty if no patch was tested."""
    mends: tuple[Mended, ...] = ()
    left_out: tuple[str, ...] = ()
    """What is not mended, and why."""
    checks: tuple[str, ...] = ()
    """The repository's checks that ran with the patch, and lost nothing."""
    made_for: dict[str, str | None] = {}
    """The git blob that each file must still be. Null for a new file."""
    usage: Usage | None = None
    """Null within a review, whose own usage counts it."""
