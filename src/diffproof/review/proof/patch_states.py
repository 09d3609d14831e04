"""The state machine for fixing a claim: its phases, its events and its transitions."""

from dataclasses import dataclass
from enum import StrEnum

from diffproof.domain.finding import Fix, Proof

MAX_ATTEMPTS = 3


class Phase(StrEnum):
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
    code: str


@dataclass(frozen=True)
class Proposed:
    patch: str


@dataclass(frozen=True)
class Rejected:
    diagnostics: str
    output: str = ""


@dataclass(frozen=True)
class Passed:
    fix: Fix
    output: str


@dataclass(frozen=True)
class GaveUp:
    reason: str


Event = Triaged | Analysed | Proposed | Rejected | Passed | GaveUp


def transition(phase: Phase, event: Event, attempts: int) -> Phase:
    """Return the next phase. `attempts` is the number of patches proposed so far.

    The limit prevents another attempt. The last allowed attempt may still pass.
    """
    match phase, event:
        case Phase.TRIAGE, Triaged():
            return Phase.ANALYSIS
        case Phase.ANALYSIS, Analysed():
            return Phase.PATCH_GEN
        case Phase.PATCH_GEN, Proposed():
            return Phase.VERIFY
        case Phase.VERIFY, Passed():
            return Phase.DONE
        case Phase.VERIFY, Rejected() if attempts < MAX_ATTEMPTS:
            return Phase.PATCH_GEN
    return Phase.FAILED
