"""Having the prover write a test, and deciding from its runs whether it proves anything."""

import asyncio
import posixpath
import re
from dataclasses import dataclass, replace

from diffproof.agents.answers import NewTest
from diffproof.agents.roles import FailedAttempt, build_prover_task
from diffproof.codegraph.languages import detect_family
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
from diffproof.testing.detect import MAX_PROJECTS, build_single_test_check
from diffproof.testing.project import Project, Projects
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners import (
    RUNNERS,
    detect_ecosystem,
    find_runner_for_source,
    get_proving_runner,
    list_proving_runners,
)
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
    check = build_single_test_check(suite.tree, proof.test_path, proof.test_code)
    files = {proof.test_path: proof.test_code}
    return replace(check.test_command, files=files, seconds=MAX_TEST_SECONDS)


async def reproduce(claim: Suspicion, suite: Suite, ask: Asker) -> ReproductionResult:
    """Ask the prover for a failing test. Raises `ModelUnavailable` if the model fails.

    The prover gets three attempts, and is told why each one did not count.
    """
    reproducer = _Reproducer(claim, suite)
    if not (runners := await reproducer.find_installed_runners()):
        labels = join_with_or([each.conventions.label for each in list_proving_runners().values()])
        why = f"the sandbox has no test runner for this code ({labels})"
        return ReproductionResult(why_not=why)
    obstacles = {name: await reproducer.find_obstacle(name) for name in runners}
    runners = {name: runner for name, runner in runners.items() if not obstacles[name]}
    if not runners:
        cause = min(filter(None, obstacles.values()))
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

    async def find_installed_runners(self) -> dict[str, RunResult]:
        """Return, by ecosystem, the successful version check of each runner that could run a test.

        This comes first, so that no model is paid for a test that cannot be run.
        """
        found = {}
        for name, project in await asyncio.to_thread(self._find_projects):
            if name not in found:
                command = await asyncio.to_thread(_build_version_command, name, project)
                result = await self.suite.test_executor.run(project.tree.oid, command)
                if result.is_ok:
                    found[name] = result
        return found

    def _find_projects(self) -> list[tuple[str, Project]]:
        """Return the projects that could hold the test, each with its ecosystem."""
        tree, runners = self.suite.tree, list_proving_runners()
        if self._is_about_source_code:
            name = detect_ecosystem(self.claim.path or "")
            return [(name, self._get_project(name))] if name and name in runners else []
        present = set(map(detect_ecosystem, tree.entries))
        return [
            (name, Project(tree, projects, folder))
            for name, runner in runners.items()
            if name in present
            for projects in [Projects(tree.entries, runner.ecosystem)]
            for folder in projects.folders[:MAX_PROJECTS]
        ]

    def _get_project(self, ecosystem: str) -> Project:
        return Project.around(self.suite.tree, self.claim.path or "", RUNNERS[ecosystem].ecosystem)

    @property
    def _is_about_source_code(self) -> bool:
        path = self.claim.path
        return bool(path and (detect_family(path) or find_runner_for_source(path)))

    async def find_obstacle(self, ecosystem: str) -> str | None:
        """Return the reason, if there is one, why no failure could be blamed on the change."""
        if self.claim.is_a_report:
            return None
        project = self._get_project(ecosystem)
        test_command = await asyncio.to_thread(_build_version_command, ecosystem, project)
        obstacle = await self.suite.dependencies.find_obstacle_to_all(ecosystem, test_command)
        return obstacle.cause if obstacle else None

    def read_sample_test(self) -> tuple[str, str] | None:
        """Return the start of the nearest test, to show how the project's tests import its code."""
        path, tree = self.claim.path or "", self.suite.tree
        stem = posixpath.splitext(posixpath.basename(path))[0]
        tests = [p for p in tree.entries if tree.is_readable(p) and not find_path_flaw(p, ())]
        if self._is_about_source_code:
            tests = [p for p in tests if detect_ecosystem(path) == detect_ecosystem(p)]
        tests.sort(key=lambda p: (stem not in p, -len(posixpath.commonprefix([p, path])), p))
        version = tree.read(tests[0]) if tests else None
        return (tests[0], version.excerpt(1, _SAMPLE_LINES)) if version else None

    def build_brief(
        self, installed: dict[str, RunResult], sample: tuple[str, str] | None
    ) -> dict[str, object]:
        test_files = [
            list_proving_runners()[name].describe_test_file(self._get_project(name), version_run)
            for name, version_run in installed.items()
        ]
        return {"claim": self.claim, "test_files": test_files, "sample": sample}

    async def judge(self, test: NewTest) -> tuple[Proof | None, str | None]:
        """Run the prover's test, and return it as a proof, with the reason if it does not count.

        The proof is None if the test was refused without being run.
        """
        test_executor = self.suite.test_executor
        snapshot = test_executor.sandbox.snapshot
        path = test.test_path.strip().removeprefix("./")
        taken = self.suite.tree.entries.keys() | test_executor.listing(snapshot.base).keys()
        if flaw := find_path_flaw(path, taken) or find_code_flaw(test.test_code, self._sources):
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
            hint = get_proving_runner(path).conventions.fallback_hint
            return proof, f"{objection}; {hint}" if first.fell_back else objection
        if first.is_ok:
            is_sound = has_assertion(test.test_code) and self._reached_the_function(first)
            return proof.copy_with(passes_on="change" if is_sound else None), "it passes"
        second = await test_executor.run(snapshot.head, test_command, sample=1)
        if second.failing != first.failing:
            return proof, "it does not fail the same way twice"
        if self.claim.is_a_report:
            return proof, None
        base = await test_executor.run(snapshot.base, test_command)
        ecosystem = detect_ecosystem(path)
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


def _build_version_command(ecosystem: str, project: Project) -> TestCommand:
    check = list_proving_runners()[ecosystem].build_version_check(project)
    return check.within(project.folder).test_command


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
