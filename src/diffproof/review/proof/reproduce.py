"""Having the prover write a test, and deciding from its runs whether it proves anything."""

import asyncio
import posixpath
import re
from dataclasses import dataclass, replace

from diffproof.agents.answers import NewTest
from diffproof.agents.roles import FailedAttempt, build_prover_task
from diffproof.domain.finding import Proof
from diffproof.domain.paths import is_test
from diffproof.domain.text import shorten, unfence
from diffproof.review.proof.asking import Asker
from diffproof.review.proof.soundness import (
    find_code_flaw,
    find_path_flaw,
    has_assertion,
    join_with_or,
)
from diffproof.testing.check import TestCommand
from diffproof.testing.proof_runners import ProofRunner
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners import find_runner_for_source
from diffproof.testing.suite import Suite

MAX_ATTEMPTS = 3
MAX_TEST_SECONDS = 120
_NO_SUCH_NAME = re.compile(
    r"(?<!'NoneType' object )has no attribute|is not (?:defined|a function|a constructor)"
    r"|unexpected keyword argument|(?:positional|keyword-only) argument|takes no arguments"
)
_SAMPLE_LINES = 30
MAX_CONTRACT_LENGTH = 600


@dataclass(frozen=True)
class Suspicion:
    """What the prover and the fixer work on: a finding, or a bug report."""

    id: str
    title: str
    body: str
    context: str
    """The change and the code around it, formatted for a prompt."""
    path: str | None = None
    line: int = 1
    function: range | None = None
    """The lines of the body of the function that holds the claimed fault."""
    is_a_report: bool = False
    """Whether this is a bug report, which has no change and so no base to compare with."""


@dataclass(frozen=True)
class ReproductionResult:
    proof: Proof | None = None
    """A test that failed twice. If the base cannot run it, it counts only once a fix passes it."""
    counter: Proof | None = None
    """A valid test that passes on the change, which is evidence against the claim."""
    why_not: str = ""


def build_test_command(proof: Proof, suite: Suite) -> TestCommand:
    assert proof.test_path and proof.test_code
    check = suite.proof_runners.get_for_test(proof.test_path).build_check(
        proof.test_path, proof.test_code
    )
    files = {proof.test_path: proof.test_code}
    return replace(check.test_command, files=files, seconds=MAX_TEST_SECONDS)


async def reproduce(claim: Suspicion, suite: Suite, ask: Asker) -> ReproductionResult:
    """Ask the prover for a failing test. Raises `ModelUnavailable` if the model fails.

    The prover gets three attempts, and is told why each one did not count.
    """
    reproducer = _Reproducer(claim, suite)
    if not (runners := await reproducer.find_installed_runners()):
        labels = join_with_or([each.label for each in suite.proof_runners.list_conventions()])
        why = f"the sandbox has no test runner for this code ({labels})"
        return ReproductionResult(why_not=why)
    obstacles = [await reproducer.find_obstacle(runner) for runner, _ in runners]
    runners = [each for each, obstacle in zip(runners, obstacles, strict=True) if not obstacle]
    if not runners:
        cause = min(filter(None, obstacles))
        return ReproductionResult(why_not=f"no test could count, as {cause}")
    failed_attempts: list[FailedAttempt] = []
    counter, sample = None, await asyncio.to_thread(reproducer.read_sample_test)
    for _ in range(MAX_ATTEMPTS):
        brief = reproducer.build_brief(runners, sample)
        test = await ask(build_prover_task(claim.id, claim.path, brief, failed_attempts))
        test.test_code = unfence(test.test_code).strip("\n") + "\n"
        if not test.test_code.strip():
            why = f"the prover saw no way: {shorten(test.contract, MAX_CONTRACT_LENGTH)}"
            return ReproductionResult(counter=counter, why_not=why)
        proof, objection = await reproducer.judge(test)
        if not objection:
            return ReproductionResult(proof=proof)
        counter = proof if proof and proof.passes_on == "change" else counter
        output = proof.output if proof else ""
        failed_attempts.append(FailedAttempt(test.test_code, objection, output))
    return ReproductionResult(counter=counter, why_not=failed_attempts[-1].objection)


@dataclass(frozen=True)
class _Reproducer:
    claim: Suspicion
    suite: Suite

    async def find_installed_runners(self) -> list[tuple[ProofRunner, RunResult]]:
        """Return each runner that could run a test, with its successful version check.

        This comes first, so that no model is paid for a test that cannot be run.
        """
        found: dict[str, tuple[ProofRunner, RunResult]] = {}
        runners = self.suite.proof_runners
        for runner in await asyncio.to_thread(runners.list_for_source, self.claim.path):
            if runner.conventions.label not in found:
                check = await asyncio.to_thread(runner.build_version_check)
                result = await self.suite.test_executor.run(self.suite.tree.oid, check.test_command)
                if result.is_ok:
                    found[runner.conventions.label] = runner, result
        return list(found.values())

    async def find_obstacle(self, runner: ProofRunner) -> str | None:
        """Return the reason, if there is one, why no failure could be blamed on the change."""
        if self.claim.is_a_report or not runner.ecosystem:
            return None
        check = await asyncio.to_thread(runner.build_version_check)
        dependencies = self.suite.dependencies
        obstacle = await dependencies.find_obstacle_to_all(runner.ecosystem, check.test_command)
        return obstacle.cause if obstacle else None

    def read_sample_test(self) -> tuple[str, str] | None:
        """Return the start of the nearest test, to show how the project's tests import its code."""
        path, tree = self.claim.path or "", self.suite.tree
        stem = posixpath.splitext(posixpath.basename(path))[0]
        runners = self.suite.proof_runners
        wanted = {each.conventions.label for each in runners.list_for_source(path)}
        paths = sorted(
            filter(tree.is_readable, tree.entries),
            key=lambda p: (stem not in p, -len(posixpath.commonprefix([p, path])), p),
        )
        for test in paths:
            if (runner := runners.find_for_test(test)) and runner.conventions.label in wanted:
                version = tree.read(test)
                return (test, version.excerpt(1, _SAMPLE_LINES)) if version else None
        return None

    def build_brief(
        self, installed: list[tuple[ProofRunner, RunResult]], sample: tuple[str, str] | None
    ) -> dict[str, object]:
        test_files = [runner.describe_test_file(version_run) for runner, version_run in installed]
        return {"claim": self.claim, "test_files": test_files, "sample": sample}

    async def judge(self, test: NewTest) -> tuple[Proof | None, str | None]:
        """Run the prover's test, and return it as a proof, with the reason if it does not count.

        The proof is None if the test was refused without being run.
        """
        test_executor = self.suite.test_executor
        snapshot = test_executor.sandbox.snapshot
        path = test.test_path.strip().removeprefix("./")
        taken = self.suite.tree.entries.keys() | test_executor.listing(snapshot.base).keys()
        if flaw := find_path_flaw(path, taken, self.suite.proof_runners):
            return None, flaw
        runner = self.suite.proof_runners.get_for_test(path)
        sources = [p for p in self._sources if not runner.ecosystem or find_runner_for_source(p)]
        if flaw := find_code_flaw(test.test_code, sources, runner.conventions):
            return None, flaw
        contract = shorten(test.contract, MAX_CONTRACT_LENGTH)
        proof = Proof(contract=contract, test_path=path, test_code=test.test_code)
        test_command = build_test_command(proof, self.suite)
        watched = replace(test_command, watch=self._watched_lines)
        first = await test_executor.run(snapshot.head, watched)
        failing = tuple(sorted(first.failures))
        proof = proof.copy_with(
            command=test_command.command_of(first), output=first.output, tests=failing
        )
        if objection := self._explain_invalid_run(first, test.test_code):
            hint = runner.conventions.fallback_hint
            return proof, f"{objection}; {hint}" if first.fell_back else objection
        if first.is_ok:
            asserts = has_assertion(test.test_code, runner.conventions)
            is_sound = asserts and self._reached_the_function(first)
            return proof.copy_with(passes_on="change" if is_sound else None), "it passes"
        second = await test_executor.run(snapshot.head, test_command, sample=1)
        if second.failing != first.failing:
            return proof, "it does not fail the same way twice"
        if self.claim.is_a_report:
            return proof, None
        base = await test_executor.run(snapshot.base, test_command)
        ecosystem = runner.ecosystem
        if found := await self.suite.find_obstacles(ecosystem, test_command, failing, first, base):
            return proof, f"it fails, but {min(each.cause for each in found.values())}"
        return self._compare_with_base(proof, first, base)

    def _explain_invalid_run(self, result: RunResult, code: str) -> str | None:
        if result.failed_step:
            return f"the {result.failed_step} failed"
        if broken := [each for each in result.failures.values() if each.kind == "broken"]:
            detail = f" ({broken[0].message})" if broken[0].message else ""
            return f"it did not import, build or set up{detail}"
        if not result.failures and not (result.is_ok and result.passed):
            return result.stop or "no test was run"
        is_watched = result.executable and "subprocess" not in code + result.output
        if is_watched and not result.executed and self.claim.path in result.executable:
            return "it ran none of the code under review"
        return None

    def _reached_the_function(self, result: RunResult) -> bool:
        path, function = self.claim.path or "", self.claim.function
        if not function or path not in result.executable:
            return True
        return not result.executed.get(path, frozenset()).isdisjoint(function)

    def _compare_with_base(
        self, proof: Proof, head: RunResult, base: RunResult
    ) -> tuple[Proof, str | None]:
        if base.passes(proof.tests):
            return proof.copy_with(passes_on="base", passing_output=base.output), None
        if base.failed_step in ("sandbox", "setup"):
            return proof, f"the {base.failed_step} failed on the base"
        is_about_new_code = base.failures and all(
            _lacks_the_code(each, head.failures.get(name)) for name, each in base.failures.items()
        )
        if base.failed_step or is_about_new_code:
            return proof, None
        return proof.copy_with(output=base.output), "it does not pass before the change either"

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


def _lacks_the_code(on_base: TestFailure, on_head: TestFailure | None) -> bool:
    """Whether the test failed on the base only because a module, function or parameter is new."""
    if on_base.kind != "crash":
        return on_base.kind == "broken"
    if on_head is None:
        return True
    then, now = on_base.stable_message, on_head.stable_message
    if then.partition(":")[0] != now.partition(":")[0]:
        return True
    return then != now and bool(_NO_SUCH_NAME.search(then))
