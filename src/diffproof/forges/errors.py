"""The ways in which a forge says no."""

from collections.abc import Sequence

from diffproof.domain.errors import DiffproofError
from diffproof.domain.forge import InlineComment


class ForgeError(DiffproofError):
    pass


class Unavailable(ForgeError):
    """A server error or no answer. A write may have taken effect all the same."""

    is_final = False
    """Its retries are used up, so an attempt that contains it is not repeated either."""


class RateLimited(ForgeError):
    """The forge wants a longer wait than we give it."""


class Malformed(ForgeError):
    """An answer or an event that lacks what the forge documents."""


class BadSignature(ForgeError):
    pass


class Refused(ForgeError):
    """The request had no effect, and would have none if repeated."""

    def __init__(self, message: str, complaint: str = "") -> None:
        super().__init__(message)
        self.complaint = complaint


class NotFound(Refused):
    pass


class Forbidden(Refused):
    pass


class ReadOnly(Forbidden):
    """A write with a token that may not make it, or with none."""


class UnsentReview(Refused):
    """A person uses the token's account and has begun a review, which ours would delete or send."""

    def __init__(self) -> None:
        super().__init__("The token's account has an unsent review here; send or discard it first.")


class BadAnchor(Refused):
    """A review was not posted, since a note lies outside the diff."""

    def __init__(self, notes: Sequence[InlineComment], complaint: str) -> None:
        super().__init__(
            f"The forge refused a review's inline comments ({complaint}); "
            "put those findings in the summary.",
            complaint,
        )
        self.notes = tuple(notes)
        """The notes at fault, or all of them where the forge does not say which."""
