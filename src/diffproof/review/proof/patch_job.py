"""One claim's way through the state machine in `patch_states.py`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from diffproof.agents.answers import Patch
from diffproof.domain.finding import Fix, Proof
from diffproof.domain.paths import is_test
from diffproof.domain.text import shorten, squash
from diffproof.git.patch import Edit
from diffproof.git.placement import PatchError
from diffproof.review.proof.claimed_bug import ClaimedBug
from diffproof.review.proof.code_at_fault import Place, find_locations
from diffproof.review.proof.combine_patches import Candidate, Checks
from diffproof.review.proof.patch_states import (
    Analysed,
    Event,
    GaveUp,
    Passed,
    PatchPhase,
    Proposed,
    Rejected,
    Triaged,
    transition,
)
from diffproof.review.proof.verify_patch import AppliedPatch, PatchTester

MAX_REASONING_LENGTH = 400
_NO_PATCH = Rejected("no patch was given")


@dataclass(eq=False)
class PatchJob:
    claim: ClaimedBug
    proof: Proof
    tester: PatchTester
    ready: list[str] = field(default_factory=list)
    """Patches that were already written, which are tried before the fixer is asked."""
    other_proofs: Sequence[Proof] = ()
    """The further tests that its patch must pass, such as those of its duplicates."""
    phases: list[PatchPhase] = field(default_factory=lambda: [PatchPhase.TRIAGE])
    locations: tuple[Place, ...] = ()
    fix: Fix | None = None
    why_not: str = ""
    is_postponed: bool = False
    """True if the job failed because the model did."""
    setback: Rejected = _NO_PATCH
    """What was wrong with the fixer's last patch."""
    outcomes: dict[str, Fix | Rejected] = field(default_factory=dict)
    """What became of each patch that was tried."""
    _patch: str = ""
    """The patch that is being tried."""
    _applied: AppliedPatch | None = None
    _written: list[list[Edit] | str] = field(default_factory=list)
    """The effect of each patch that the fixer has written."""

    @property
    def phase(self) -> PatchPhase:
        return self.phases[-1]

    @property
    def candidate(self) -> Candidate:
        assert self._applied
        return Candidate(self.claim.id, self.claim.title, self._applied, self.proof)

    def describe(self) -> str:
        if self.fix and not self._written:
            return "The patch was already written, so the fixer was not asked."
        why = f": {self.why_not.rstrip('.')}" if self.why_not else ""
        if self.is_postponed and not self._written:  # The fixer never got to work on it.
            return f"No patch passed{why}."
        return f"{' → '.join(self.phases)}{why}."

    def analyse(self) -> None:
        """Find where the claim and its test's output say that the fault is."""
        self._record(Triaged(self.proof))
        sources = (path for path in self.tester.suite.tree.entries if not is_test(path))
        self._record(Analysed((*self.claim.places, *find_locations(self.proof.output, sources))))

    async def try_ready_patches(self) -> None:
        while self.ready and self.phase is PatchPhase.PATCH_GEN:
            await self._try_alone(self.ready.pop(0))

    async def try_answer(self, answer: Patch | GaveUp | None) -> None:
        """None stands for an answer that passed this job over, which uses up an attempt."""
        if isinstance(answer, GaveUp):
            return self._record(answer)
        if not answer:
            self._written.append("")
            self._record(Proposed(""))
            return self._record(self.setback)
        if not answer.patch.strip():
            reasoning = shorten(answer.reasoning or "", MAX_REASONING_LENGTH)
            return self._record(GaveUp(f"the fixer saw no way: {reasoning}".rstrip(": ")))
        effect: list[Edit] | str
        try:
            effect = await asyncio.to_thread(self.tester.parse_edits, answer.patch)
        except PatchError:
            effect = squash(answer.patch)
        if effect in self._written:
            return self._record(
                GaveUp(f"the fixer repeated a patch that had failed: {self.why_not}")
            )
        self._written.append(effect)
        return await self._try_alone(answer.patch)

    def record_checks(self, outcome: Checks | Rejected) -> None:
        """Finish testing a patch that has passed alone."""
        assert self._applied
        if not isinstance(outcome, Rejected):
            fix = self._applied.fix.copy_with(status="tested", checks=outcome)
            return self._record(Passed(fix, self._applied.output))
        return self._record(outcome)

    async def _try_alone(self, patch: str) -> None:
        self._record(Proposed(patch))
        outcome = await self.tester.try_alone(patch, self.proof, self.other_proofs)
        if isinstance(outcome, Rejected):
            self._record(outcome)
        else:
            self._applied = outcome

    def _record(self, event: Event) -> None:
        match event:
            case Analysed():
                self.locations = event.locations
            case Proposed():
                self._patch = event.patch
            case Rejected():
                self.outcomes[self._patch] = event
                self.why_not = event.objection
                self.setback = event if self._written else self.setback
            case GaveUp():
                self.why_not, self.is_postponed = event.why, event.is_postponed
            case Passed():
                self.fix, self.why_not = event.fix, ""
                self.outcomes[self._patch] = event.fix
                if not self.proof.passes_on:
                    self.proof = self.proof.copy_with(passes_on="fix", passing_output=event.output)
        self.phases.append(transition(self.phase, event, len(self._written)))
