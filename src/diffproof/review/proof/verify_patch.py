"""Testing a patch: applying it, and running its proof and the checks. No model is involved."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from diffproof.domain.change import Version
from diffproof.domain.finding import Fix, Proof
from diffproof.domain.paths import is_notebook
from diffproof.domain.secrets import MASK, mask
from diffproof.domain.text import count
from diffproof.git.patch import Edit, apply_patch, is_revert_of
from diffproof.git.placement import PatchError, place
from diffproof.git.run import GitError
from diffproof.review.proof.judge_test import build_test_command
from diffproof.review.proof.patch_states import Rejected
from diffproof.testing.check import Check, TestCommand
from diffproof.testing.compare import Comparer
from diffproof.testing.diagnostics import find_unmatched_diagnostics
from diffproof.testing.generated_diagnostics import excuse_diagnostics
from diffproof.testing.protected_files import find_objections
from diffproof.testing.results import WHOLE, RunResult
from diffproof.testing.suite import Suite

MAX_NAMED = 5


@dataclass(frozen=True)
class AppliedPatch:
    """A patch that passes its own test alone. It is not tested until the checks have run too."""

    fix: Fix
    edits: tuple[Edit, ...]
    output: str
    """The output of its test."""


@dataclass(frozen=True)
class PatchTester:
    suite: Suite
    diagnose: Callable[[str], list[str]]
    """Returns what the analysers find in a tree and did not find in the reviewed tree."""

    def parse_edits(self, patch: str) -> list[Edit]:
        tree = self.suite.tree

        def read(path: str) -> bytes | None:
            if is_notebook(path):
                raise PatchError(f"{path} is a notebook, which a patch cannot change.")
            if (version := tree.read(path)) or path not in tree.entries:
                return version.stored if version else None
            raise PatchError(f"{path} is a link, binary, too large or kept from review.")

        return [
            Edit.of(path, tree.entries.get(path), read(path), after)
            for path, after in sorted(place(patch, read).items())
        ]

    async def try_alone(
        self, written: str, proof: Proof, other_proofs: Sequence[Proof]
    ) -> AppliedPatch | Rejected:
        """Apply a unified diff to the reviewed tree, and run its tests and the analysers."""
        suite, sandbox = self.suite, self.suite.test_executor.sandbox
        try:
            edits = await asyncio.to_thread(self.parse_edits, written)
            commands = [check.command for check in suite.checks] + [sandbox.policy.build]
            objections = find_objections(edits, commands, sandbox.policy.files, suite.tree.entries)
            if why := "; ".join(objections):
                return Rejected(why)
            patch = "".join(edit.patch(suite.tree.oid) for edit in edits)
            tree = await asyncio.to_thread(apply_patch, sandbox.objects, suite.tree.oid, patch)
        except (PatchError, GitError) as error:
            return Rejected(f"it does not apply: {mask(str(error)).rstrip('.')}")
        if any(self._exposes_a_secret(edit) for edit in edits):
            return Rejected("a secret stands in or beside the lines that it changes")
        output = await self.run_proofs(tree, [proof])
        if isinstance(output, Rejected):
            return output
        for other in other_proofs:
            outcome = await self._run_twice(tree, other, self._build_command(other))
            if isinstance(outcome, Rejected):
                why = f"it must make {other.test_path or other.command} pass too"
                return Rejected(why, outcome.output)
        is_revert = await asyncio.to_thread(self._is_revert, edits)
        shown = tuple(each for edit in edits for each in edit.replacements())
        fix = Fix(patch=patch, status="applies", replacements=shown, is_revert=is_revert)
        return AppliedPatch(fix, tuple(edits), output)

    async def run_proofs(self, tree: str, proofs: Sequence[Proof]) -> str | Rejected:
        """Run the proofs and the analysers on a patched tree, and return the last one's output."""
        output = ""
        test_commands = [self._build_command(proof) for proof in proofs]
        # Where tests are compiled as one, each may build alone and still clash with the others.
        together = {
            path: code
            for each in test_commands
            for path, code in each.files.items()
            if self.suite.proof_runners.get_for_test(path).conventions.are_built_together
        }
        for proof, alone in zip(proofs, test_commands, strict=True):
            may_clash = together.keys() & alone.files
            test_command = replace(alone, files=together) if may_clash else alone
            outcome = await self._run_twice(tree, proof, test_command)
            if isinstance(outcome, Rejected):
                return outcome
            output = outcome
        if found := await asyncio.to_thread(self.diagnose, tree):
            return Rejected(f"the analysers object: {'; '.join(found[:MAX_NAMED])}")
        return output

    async def run_checks(self, tree: str) -> tuple[str, ...] | Rejected:
        """Run the repository's checks on a patched tree, and name those that lost nothing."""
        passed_checks = []
        for check in (each for each in self.suite.checks if not each.skipped):
            outcome = await self._run_check(check, tree)
            if isinstance(outcome, Rejected):
                return outcome
            if outcome:
                passed_checks.append(check.name)
        return tuple(passed_checks)

    async def _run_twice(self, tree: str, proof: Proof, command: TestCommand) -> str | Rejected:
        """The test had to fail twice, so it must pass twice. Return its output if it does."""
        for sample in range(2):
            result = await self.suite.test_executor.run(tree, command, sample)
            if not await self._now_passes(proof, result):
                cause = f" ({result.stop})" if result.stop else ""
                return Rejected(f"the reproducing test still does not pass{cause}", result.output)
        return result.output

    def _build_command(self, proof: Proof) -> TestCommand:
        if proof.test_code:
            return build_test_command(proof, self.suite)
        checks = (c for c in self.suite.checks if proof.command in (c.command, c.fallback))
        return replace(self.suite.test_command(next(checks, Check("", proof.command))), watch={})

    async def _now_passes(self, proof: Proof, result: RunResult) -> bool:
        if proof.test_code:
            return result.passes(proof.tests)
        # The repository's other tests may have been failing before the patch, so they are ignored.
        if result.runner == "diagnostics" and WHOLE not in proof.tests:
            test_command = self._build_command(proof)
            before = await self.suite.test_executor.run(self.suite.tree.oid, test_command)
            remaining = before.failures.keys() - find_unmatched_diagnostics(before, result)
            return not result.stop and remaining.isdisjoint(proof.tests)
        # A test or a whole command must be seen to pass. The rest are named only when they fail.
        must_pass = [n for n in proof.tests if n == WHOLE or ("::" in n and result.runner)]
        return all(map(result.is_free_of, proof.tests)) and all(map(result.has_passed, must_pass))

    async def _run_check(self, check: Check, tree: str) -> bool | Rejected:
        """Return True if the patch passes the check, and False if the check is inconclusive."""
        test_executor, head = self.suite.test_executor, self.suite.tree.oid
        test_command = self.suite.test_command(check)
        comparer = Comparer(test_executor, head, tree)
        comparison = await comparer.compare(replace(test_command, watch={}))
        before, after = await test_executor.run(head, test_command), comparison.after
        # Only a linter is excused. Code that does not compile has not been shown to work.
        is_a_linter = check.is_about_style
        excused = await excuse_diagnostics(check, comparer, comparison) if is_a_linter else {}
        if broken := comparison.broken.difference(excused):
            names = ", ".join(sorted(broken)[:MAX_NAMED])
            return Rejected(f"it breaks {check.name} {names}".strip(), after.output)
        if before.could_not_run:
            return after.is_ok
        is_cut_short = before.stop and before.passed
        if WHOLE in before.failing and WHOLE in after.failing and not is_cut_short:
            if is_a_linter:  # What it may hide is a matter of style.
                return False
            why = f"{check.name} fails with and without it, and names no test, so it may hide harm"
            return Rejected(why, after.output)
        if after.failed_step or (after.stop and not before.stop):
            return Rejected(f"{check.name} no longer finishes: {after.first_error}", after.output)
        lost = len(before.passed) - len(after.passed) - len(comparison.flaky)
        if lost > 0 and not after.stop:
            return Rejected(f"{check.name} passes {count(lost, 'test')} fewer", after.output)
        return not (after.stop or excused)

    def _is_revert(self, edits: list[Edit]) -> bool:
        files = self.suite.change.by_path
        return all(
            edit.path in files and is_revert_of(files[edit.path].old.data, edit) for edit in edits
        )

    def _exposes_a_secret(self, edit: Edit) -> bool:
        """Whether the patch would reveal a secret.

        A patch must hold its lines unmasked, and a binary patch holds the whole file.
        """
        patch, known = edit.patch(self.suite.tree.oid), self.suite.tree.read(edit.path)
        if "\nGIT binary patch\n" in patch:
            return any(MASK in line for line in Version(edit.after or b"").lines)
        pairs = zip(known.lines, known.text.split("\n"), strict=False) if known else ()
        return mask(patch) != patch or any(MASK in shown and raw in patch for shown, raw in pairs)
