"""Running the state machine in `patch_states.py`, to get a tested patch for one claim."""

import asyncio
from dataclasses import dataclass, field

from diffproof.agents.roles import FailedAttempt, build_fixer_task
from diffproof.domain.finding import Fix, Proof
from diffproof.domain.paths import is_test
from diffproof.domain.text import shorten, squash
from diffproof.git.patch import Edit
from diffproof.git.placement import PatchError
from diffproof.review.proof.asking import Asker, ModelUnavailable
from diffproof.review.proof.code_at_fault import find_locations, read_code_around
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
from diffproof.review.proof.reproduce import Suspicion, reproduce
from diffproof.review.proof.verify_patch import PatchTester


@dataclass
class PatchLoop:
    claim: Suspicion
    tester: PatchTester
    ask: Asker
    proof: Proof | None = None
    """If no proof is given, the triage phase asks the prover to write a test."""
    fix: Fix | None = None
    why_not: str = ""
    phases: list[PatchPhase] = field(default_factory=list)
    _code: str = ""
    _patches: list[str] = field(default_factory=list)
    _tried: list[list[Edit] | str] = field(default_factory=list)
    _failed_attempts: list[FailedAttempt] = field(default_factory=list)

    async def run(self) -> "PatchLoop":
        steps = {
            PatchPhase.TRIAGE: self._triage,
            PatchPhase.ANALYSIS: self._analyse,
            PatchPhase.PATCH_GEN: self._write_patch,
            PatchPhase.VERIFY: self._verify,
        }
        phase = PatchPhase.TRIAGE
        while phase in steps:
            self.phases.append(phase)
            try:
                event = await steps[phase]()
            except ModelUnavailable as failure:
                event = GaveUp(str(failure))
            self._record(event)
            phase = transition(phase, event, len(self._patches))
        self.phases.append(phase)
        return self

    def _record(self, event: Event) -> None:
        match event:
            case Triaged():
                self.proof = event.proof
            case Analysed():
                self._code = event.code
            case Proposed():
                self._patches.append(event.patch)
            case Rejected():
                attempt = FailedAttempt(self._patches[-1], event.diagnostics, event.output)
                self._failed_attempts.append(attempt)
                self.why_not = event.diagnostics
            case GaveUp():
                self.why_not = event.reason
            case Passed():
                assert self.proof
                self.fix, self.why_not = event.fix, ""
                if not self.proof.passes_on:
                    self.proof = self.proof.copy_with(passes_on="fix", passing_output=event.output)

    async def _triage(self) -> Event:
        if self.proof:
            return Triaged(self.proof)
        attempted = await reproduce(self.claim, self.tester.suite, self.ask)
        if attempted.proof:
            return Triaged(attempted.proof)
        return GaveUp(f"no test reproduces it: {attempted.why_not}")

    async def _analyse(self) -> Event:
        return Analysed(await asyncio.to_thread(self._read_code_at_fault))

    def _read_code_at_fault(self) -> str:
        assert self.proof
        tree = self.tester.suite.tree
        sources = (path for path in tree.entries if not is_test(path))
        claimed = [(self.claim.path, self.claim.line)] if self.claim.path else []
        return read_code_around([*claimed, *find_locations(self.proof.output, sources)], tree)

    async def _write_patch(self) -> Event:
        brief = {"claim": self.claim, "proof": self.proof, "code": self._code}
        task = build_fixer_task(self.claim.id, self.claim.path, brief, self._failed_attempts)
        answer = await self.ask(task)
        if not answer.patch.strip():
            return GaveUp(f"the fixer saw no way: {shorten(answer.reasoning or '', 400)}")
        try:
            effect: list[Edit] | str = await asyncio.to_thread(
                self.tester.parse_edits, answer.patch
            )
        except PatchError:
            effect = squash(answer.patch)
        if effect in self._tried:
            return GaveUp(f"the fixer repeated a patch that had failed: {self.why_not}")
        self._tried.append(effect)
        return Proposed(answer.patch)

    async def _verify(self) -> Event:
        assert self.proof
        return await self.tester.verify(self._patches[-1], self.proof)
