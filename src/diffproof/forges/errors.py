"""The errors that a forge's client raises."""

from collections.abc import Sequence

from diffproof.domain.errors import DiffproofError
from diffproof.domain.forge import InlineComment


class ForgeError(DiffproofError):
    pass


class Unavailable(ForgeError):
    """The forge failed or did not answer. A write may still have taken effect."""

    is_final = False
    """True once the retries are used up. An enclosing retry loop then gives up too."""


class RateLimited(ForgeError):
    """The forge's rate limit asks for a longer wait than diffproof allows."""


class Malformed(ForgeError):
    """A response or an event does not have the shape that the forge documents."""


class BadSignature(ForgeError):
    pass


class Refused(ForgeError):
    """The forge rejected the request. It had no effect, and repeating it would not help."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class Unauthorised(Refused):
    """The forge does not accept the token, which may have expired or been revoked."""


class NotFound(Refused):
    pass


class Forbidden(Refused):
    pass


class ReadOnly(Forbidden):
    """A write was attempted with no token, or with one that may not write."""


class UnsentReview(Refused):
    """A person who uses the token's account has a draft review. Ours would delete or send it."""

    def __init__(self) -> None:
        super().__init__("The token's account has an unsent review here; send or discard it first.")


class BadAnchor(Refused):
    """A review was not posted, because one of its inline comments is outside the diff."""

    def __init__(self, notes: Sequence[InlineComment], reason: str) -> None:
        super().__init__(
            f"The forge refused a review's inline comments ({reason}); "
            "put those findings in the summary.",
            reason,
        )
        self.notes = tuple(notes)
        """The comments at fault, or all of them if the forge does not say which."""
