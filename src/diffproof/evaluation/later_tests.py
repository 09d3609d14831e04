"""Running the tests that came with a bug's fix on other versions of the code."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from diffproof.domain.paths import is_test
from diffproof.git.merge import copy_edits, follow_renames
from diffproof.git.objects import Entry
from diffproof.git.tree import Tree
from diffproof.testing.check import Check
from diffproof.testing.error_patterns import names_missing_code
from diffproof.testing.executor import TestExecutor
from diffproof.testing.proof_runners import ProofRunners
from diffproof.testing.restore import tolerate_missing_imports, write_tree
from diffproof.testing.results import RunResult
from diffproof.testing.runners import find_runner_for_source

MAX_TEST_FILES = 3
MAX_SECONDS = 120


@dataclass(frozen=True)
class LaterRun:
    """The tests' results on one tree, with one `RunResult` for each test file."""

    tree: str
    results: tuple[RunResult, ...]

    @property
    def passed(self) -> frozenset[str]:
        return frozenset(name for each in self.results for name in each.passed)

    @property
    def obstacle(self) -> str:
        """The reason why no test ran, if none did."""
        if self.reached_code or self.lacked_code:
            return ""
        return self.results[0].first_error if self.results else "no runner takes their files"

    @property
    def failed(self) -> frozenset[str]:
        """The tests that reached the code, and found it wrong."""
        return frozenset(
            name
            for each in self.results
            for name, failure in each.failures.items()
            if failure.kind in ("assertion", "crash") and each.runner != "diagnostics"
        ).difference(self.lacked_code)

    @property
    def reached_code(self) -> frozenset[str]:
        return self.passed | self.failed

    @property
    def lacked_code(self) -> frozenset[str]:
        """The tests that failed because a module, function or parameter does not exist."""
        return frozenset(
            name
            for each in self.results
            for name, failure in each.failures.items()
            if failure.kind != "assertion" and names_missing_code(failure.message)
        )


@dataclass(frozen=True)
class LaterTests:
    test_executor: TestExecutor
    fix: str
    """The commit of the fix. It is compared with its first parent."""

    async def run_on(self, commit: str, names: Collection[str] = ()) -> LaterRun:
        """Add the fix's tests to another commit, and run those that are named, or else all."""
        runs = []
        for tree in self._add_to(self.test_executor.objects.tree_of(commit)):
            runs.append(run := await self.run(tree, names))
            if run.reached_code.issuperset(names):
                return run

        def count_results(run: LaterRun) -> tuple[int, int]:
            return len(run.reached_code & {*names}), len(run.lacked_code & {*names})

        return max(reversed(runs), key=count_results)

    async def run(self, tree: str, names: Collection[str], sample: int = 0) -> LaterRun:
        """Run them on a tree that has them. Pass another `sample` to run them again."""
        results = []
        for check in self._build_checks(tree).values():
            test_command = replace(check.test_command, only=names, seconds=MAX_SECONDS)
            results.append(await self.test_executor.run(tree, test_command, sample))
        return LaterRun(tree, tuple(results))

    def add_fix_to(self, tree: str) -> str | None:
        """Apply the fix's other edits to a tree. Return None if they conflict with it."""
        objects = self.test_executor.objects
        edits = [(old, new) for old, new in self._edits if not is_test(new.path)]
        return copy_edits(objects, follow_renames(objects, edits, f"{self.fix}^", tree), tree)

    def _add_to(self, tree: str) -> Iterator[str]:
        """Yield the tree with the fix's edits to its tests, and then with those files whole.

        The edits alone may need a helper that came in between. The whole files may hold other
        tests that do not compile yet.
        """
        objects = self.test_executor.objects
        edits = [(old, new) for old, new in self._edits if is_test(new.path)]
        merged = copy_edits(objects, edits, tree, overwrite_conflicts=True)
        whole = write_tree(objects, tree, [new for _, new in edits])
        for each in dict.fromkeys([merged or whole, whole]):
            yield tolerate_missing_imports(objects, each, self._build_checks(each))

    def _build_checks(self, tree: str) -> dict[str, Check]:
        """Return the command that runs each of the fix's test files, by its path."""
        files = Tree(self.test_executor.objects, tree)
        runners = ProofRunners(files, self.test_executor.sandbox.policy)
        paths = (new.path for _, new in self._edits if is_test(new.path))
        versions = files.read_many(paths)
        chosen = {path: runner for path in versions if (runner := runners.find_for_test(path))}
        # A project's configuration may take files whose names a runner would not by default.
        chosen = chosen or {
            path: runner
            for path in filter(find_runner_for_source, versions)
            for runner in runners.list_for_source(path)[-1:]
        }
        first = islice(chosen.items(), MAX_TEST_FILES)
        return {path: runner.build_check(path, versions[path].text) for path, runner in first}

    @cached_property
    def _edits(self) -> list[tuple[Entry, Entry]]:
        return self.test_executor.objects.differences(f"{self.fix}^", self.fix, "--no-renames")
