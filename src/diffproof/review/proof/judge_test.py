"""Running a test of a claim, and deciding whether it proves anything. No model is involved."""

from dataclasses import dataclass, replace

from diffproof.domain.finding import Proof
from diffproof.domain.paths import is_test
from diffproof.domain.text import shorten, unfence
from diffproof.review.proof.claimed_bug import ClaimedBug
from diffproof.review.proof.patch_states import GaveUp, Rejected
from diffproof.review.proof.soundness import (
    find_code_flaw,
    find_path_flaw,
    has_assertion,
    skips_a_test,
)
from diffproof.testing.check import TestCommand
from diffproof.testing.error_patterns import names_missing_code
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners import find_runner_for_source
from diffproof.testing.suite import Suite

MAX_TEST_SECONDS = 120
MAX_CONTRACT_LENGTH = 600
MAX_MESSAGE_LENGTH = 200
_NOT_ABOUT_THE_TEST = ("sandbox", "setup")
"""If one of these steps fails, another test would fare no better, but the next review may."""


def can_be_run(proof: Proof, suite: Suite) -> bool:
    """False for an earlier review's test, if no runner takes its file any more."""
    return not proof.test_path or bool(suite.proof_runners.find_for_test(proof.test_path))


def build_test_command(proof: Proof, suite: Suite) -> TestCommand:
    assert proof.test_path and proof.test_code
    check = suite.proof_runners.get_for_test(proof.test_path).build_check(
        proof.test_path, proof.test_code
    )
    files = {proof.test_path: proof.test_code}
    return replace(check.test_command, files=files, seconds=MAX_TEST_SECONDS)


@dataclass(frozen=True)
class TestJudge:
    """Each test gets sandbox runs of its own, so one that is broken or hangs spoils no other."""

    claim: ClaimedBug
    suite: Suite
    shares_its_file: bool = False
    """True if the same file was given for another claim."""
    must_fail_in_the_function: bool = False
    """If so, a failing test that never ran the function at fault is taken to show another fault."""

    async def judge(self, contract: str, path: str, code: str) -> Proof | Rejected | GaveUp:
        """Run a new test file, and return it as a proof if it counts for the claim or against it.

        It counts against the claim if `passes_on` is `change`. If that is None, the base cannot run
        the test, and it proves the claim only once a patch makes it pass.
        """
        test_executor = self.suite.test_executor
        snapshot = test_executor.sandbox.snapshot
        path, code = path.strip().removeprefix("./"), unfence(code).strip("\n") + "\n"
        taken = self.suite.tree.entries.keys() | test_executor.listing(snapshot.base).keys()
        if flaw := find_path_flaw(path, taken, self.suite.proof_runners):
            return Rejected(flaw)
        runner = self.suite.proof_runners.get_for_test(path)
        sources = [p for p in self._sources if not runner.ecosystem or find_runner_for_source(p)]
        if flaw := find_code_flaw(code, sources, runner.conventions):
            return Rejected(flaw)
        contract = shorten(contract, MAX_CONTRACT_LENGTH)
        proof = Proof(contract=contract, test_path=path, test_code=code)
        test_command = build_test_command(proof, self.suite)
        watched = replace(test_command, watch=self._watched_lines)
        first = await test_executor.run(snapshot.head, watched)
        if first.failed_step in _NOT_ABOUT_THE_TEST:
            return GaveUp(f"the {first.failed_step} failed", is_postponed=True)
        failing = tuple(sorted(first.failures))
        message = shorten(first.failures[failing[0]].message, MAX_MESSAGE_LENGTH) if failing else ""
        command = test_command.command_of(first)
        proof = proof.copy_with(
            command=command, output=first.output, tests=failing, message=message
        )
        if objection := self._explain_invalid_run(first, code):
            hint = runner.conventions.fallback_hint
            return Rejected(f"{objection}; {hint}" if first.fell_back else objection, first.output)
        if first.is_ok:
            if not has_assertion(code, runner.conventions):
                return Rejected("it passes, and asserts nothing")
            if skips_a_test(code):
                return Rejected("it passes, but skips a test or expects one to fail", first.output)
            if not self._reached_the_function(first):
                return Rejected("it passes without running the function at fault")
            return proof.copy_with(passes_on="change")
        is_checked = self.must_fail_in_the_function and _is_traced(first, code)
        if is_checked and not self._reached_the_function(first):
            why = "it fails without running the quoted function; quote the lines that make it fail"
            return Rejected(why, first.output)
        return await self._confirm_failure(proof, first)

    async def _confirm_failure(self, proof: Proof, first: RunResult) -> Proof | Rejected | GaveUp:
        """Run a test that has failed again, and then on the base."""
        test_executor, test_command = (
            self.suite.test_executor,
            build_test_command(proof, self.suite),
        )
        snapshot = test_executor.sandbox.snapshot
        if self.shares_its_file and len(first.failures) + len(first.passed) > 1:
            # One claim's failure would prove them all, and no patch could pass the file alone.
            return Rejected("one file has the tests of several claims; give each a file of its own")
        second = await test_executor.run(snapshot.head, test_command, sample=1)
        if second.failing != first.failing:
            return Rejected("it does not fail the same way twice", first.output)
        if self.claim.is_a_report:
            return proof
        base = await test_executor.run(snapshot.base, test_command)
        if base.failed_step in _NOT_ABOUT_THE_TEST:
            return GaveUp(f"the {base.failed_step} failed on the base", is_postponed=True)
        ecosystem = self.suite.proof_runners.get_for_test(proof.test_path or "").ecosystem
        found = await self.suite.find_obstacles(ecosystem, test_command, proof.tests, first, base)
        if found:
            cause = min(each.cause for each in found.values())
            return Rejected(f"it fails, but {cause}", first.output)
        return self._compare_with_base(proof, first, base)

    def _explain_invalid_run(self, result: RunResult, code: str) -> str | None:
        if result.failed_step:
            return f"the {result.failed_step} failed"
        if broken := [each for each in result.failures.values() if each.kind == "broken"]:
            detail = f" ({broken[0].message})" if broken[0].message else ""
            return f"it did not import, build or set up{detail}"
        if not result.failures and not (result.is_ok and result.passed):
            return result.stop or "no test was run"
        if (
            _is_traced(result, code)
            and not result.executed
            and self.claim.path in result.executable
        ):
            return "it ran none of the code under review"
        return None

    def _reached_the_function(self, result: RunResult) -> bool:
        path, function = self.claim.path or "", self.claim.function
        if not function or path not in result.executable:
            return True
        return not result.executed.get(path, frozenset()).isdisjoint(function)

    def _compare_with_base(
        self, proof: Proof, head: RunResult, base: RunResult
    ) -> Proof | Rejected:
        if base.passes(proof.tests):
            return proof.copy_with(passes_on="base", passing_output=base.output)
        is_about_new_code = base.failures and all(
            _lacks_the_code(each, head.failures.get(name)) for name, each in base.failures.items()
        )
        if base.failed_step or is_about_new_code:
            return proof
        return Rejected("it does not pass before the change either", base.output)

    @property
    def _sources(self) -> list[str]:
        paths = [self.claim.path, *(file.path for file in self.suite.change.files)]
        everything = self.suite.tree.entries if self.claim.is_a_report else ()
        return [p for p in dict.fromkeys([*paths, *everything]) if p and not is_test(p)]

    @property
    def _watched_lines(self) -> dict[str, range]:
        wanted = [] if self.claim.is_a_report else [p for p in self._sources if p.endswith(".py")]
        versions = self.suite.tree.read_many(wanted[:50])
        return {path: range(1, len(version.lines) + 1) for path, version in versions.items()}


def _is_traced(result: RunResult, code: str) -> bool:
    """Whether the run shows which lines ran. Those in another process are not seen."""
    return bool(result.executable) and "subprocess" not in code + result.output


def _lacks_the_code(on_base: TestFailure, on_head: TestFailure | None) -> bool:
    """Whether the test failed on the base only because a module, function or parameter is new."""
    if on_base.kind != "crash":
        return on_base.kind == "broken"
    if on_head is None:
        return True
    then, now = on_base.stable_message, on_head.stable_message
    if then.partition(":")[0] != now.partition(":")[0]:
        return True
    return then != now and names_missing_code(then)
