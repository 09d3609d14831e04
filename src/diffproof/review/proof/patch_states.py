"""The state machine for fixing a claim: its phases, its events and its transitions."""

from dataclasses import dataclass
from enum import StrEnum

from diffproof.domain.finding import Fix, Proof

MAX_ATTEMPTS = 3


class PatchPhase(StrEnum):
    TRIAGE = "TRIAGE"
    ANALYSIS = "ANALYSIS"
    PATCH_GEN = "PATCH_GEN"
    VERIFY = "VERIFY"
    DONE = "DONE"
    FAILED = "FAILED"


@dataclass(frozen=True)
class Triaged:
    proof: Proof


@dataclass(frozen=True)
class Analysed:
    locations: tuple[tuple[str, int], ...]
    """The files and lines to show the fixer."""


@dataclass(frozen=True)
class Proposed:
    patch: str


@dataclass(frozen=True)
class Rejected:
    """Why a patch or a test does not count."""

    objection: str
    output: str = ""


@dataclass(frozen=True)
class Passed:
    fix: Fix
    output: str


@dataclass(frozen=True)
class GaveUp:
    """Why a claim gets no patch, or no test."""

    why: str
    is_postponed: bool = False
    """True if the attempt could not be made or finished, as when the model failed."""


Event = Triaged | Analysed | Proposed | Rejected | Passed | GaveUp


def transition(phase: PatchPhase, event: Event, attempts: int) -> PatchPhase:
    """Return the next phase. `attempts` is the number of patches that the fixer has written.

    The limit prevents another attempt. The last allowed attempt may still pass.
    """
    match phase, event:
        case PatchPhase.TRIAGE, Triaged():
            return PatchPhase.ANALYSIS
        case PatchPhase.ANALYSIS, Analysed():
            return PatchPhase.PATCH_GEN
        case PatchPhase.PATCH_GEN, Proposed():
            return PatchPhase.VERIFY
        case PatchPhase.VERIFY, Passed():
            return PatchPhase.DONE
        case PatchPhase.VERIFY, Rejected() if attempts < MAX_ATTEMPTS:
            return PatchPhase.PATCH_GEN
    return PatchPhase.FAILED
