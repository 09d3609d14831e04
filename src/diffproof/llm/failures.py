"""The reasons why a model gave no usable answer, grouped by what might help."""

from enum import Enum, auto


class Cause(Enum):
    UNUSABLE = auto()
    """Prose, nothing, or the wrong shape. Asking again, or in another way, may help."""
    NO_TOOLS = auto()
    """The model cannot call tools."""
    TOO_LONG = auto()
    """The prompt or the answer did not fit. Only a smaller unit helps."""
    UNAVAILABLE = auto()
    """The server still failed after the retries."""
    FINAL = auto()
    """Nothing helps within this review: a refused key, a spent budget, a role out of time."""


class ModelFailure(Exception):
    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause
