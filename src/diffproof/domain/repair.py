"""The tested patches and their tests, checked together, which `diffproof fix` prints."""

from diffproof.domain.record import Record
from diffproof.domain.usage import Usage


class Mended(Record):
    id: str
    title: str
    command: str
    """A command that fails without the patch and passes with it."""
    is_revert: bool


class Repair(Record):
    patch: str = ""
    """Input for `git apply` on the reviewed tree. Empty if no patch was tested."""
    mends: tuple[Mended, ...] = ()
    """The findings that the patch fixes."""
    left_out: tuple[str, ...] = ()
    """Each finding that the patch does not fix, with the reason."""
    checks: tuple[str, ...] = ()
    """The repository's checks that were run with the patch, and showed no new failure."""
    made_for: dict[str, str | None] = {}
    """The git blob that each file must still be for the patch to apply. Null for a new file."""
    usage: Usage | None = None
    """What the repair cost. Null inside a review, whose own usage includes it."""
