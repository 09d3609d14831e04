"""Choosing the runner for a proof: one that the policy describes, or one of ours."""

from dataclasses import dataclass
from functools import cached_property

from diffproof.codegraph.languages import detect_family
from diffproof.domain.policy import Policy
from diffproof.git.tree import Tree
from diffproof.testing.check import Check
from diffproof.testing.detect import MAX_PROJECTS, list_policy_checks, prepare_check
from diffproof.testing.project import Project, Projects
from diffproof.testing.results import RunResult
from diffproof.testing.runners import RUNNERS, find_runner_for_source
from diffproof.testing.runners.base import ProofConventions, ProvingRunner
from diffproof.testing.runners.configured import ConfiguredRunner


@dataclass(frozen=True)
class ProofRunner:
    """A runner, together with the project in which it would run a proof."""

    runner: ProvingRunner
    project: Project
    ecosystem: str | None
    """The runner's key in `RUNNERS`, or None for one that the policy describes."""

    @property
    def conventions(self) -> ProofConventions:
        return self.runner.conventions

    def build_version_check(self) -> Check:
        return self.runner.build_version_check(self.project).within(self.project.folder)

    def describe_test_file(self, version_run: RunResult) -> str:
        return self.runner.describe_test_file(self.project, version_run)

    def build_check(self, path: str, code: str) -> Check:
        """Return the check that runs only the tests in this new file."""
        check = self.runner.build_single_test_check(self.project, path, code)
        return check if self.ecosystem else prepare_check(check, self.project.tree)


@dataclass(frozen=True)
class ProofRunners:
    tree: Tree
    policy: Policy

    def list_for_source(self, path: str | None) -> list[ProofRunner]:
        """Return the runners that could test this file, the likeliest first.

        Any of the repository's projects could test a file that is not source code.
        """
        if path and (detect_family(path) or find_runner_for_source(path)):
            return [*self._configured, *self._list_around(path)[:1]]
        return self._configured + [
            ProofRunner(runner, self._build_project(projects, folder), name)
            for name, (runner, projects) in self._built_in.items()
            if any(map(runner.ecosystem.is_source, self.tree.entries))
            for folder in projects.folders[:MAX_PROJECTS]
        ]

    def find_for_test(self, path: str) -> ProofRunner | None:
        """Return the runner that would take a file at this path for one of its tests."""
        candidates = (*self._configured, *self._list_around(path)[:1])
        return next((c for c in candidates if c.runner.accepts_test_path(c.project, path)), None)

    def get_for_test(self, path: str) -> ProofRunner:
        """Return the runner for a test file whose path has already been accepted."""
        found = self.find_for_test(path)
        assert found
        return found

    def list_conventions(self) -> list[ProofConventions]:
        built_in = (runner.conventions for runner, _ in self._built_in.values())
        return [*(each.conventions for each in self._configured), *built_in]

    def _list_around(self, path: str) -> list[ProofRunner]:
        """Return the runners for this file's language, by how near their manifest is to it."""
        found = [
            ProofRunner(runner, self._build_project(projects, projects.around(path)), name)
            for name, (runner, projects) in self._built_in.items()
            if runner.ecosystem.is_source(path)
        ]

        def measure_nearness(each: ProofRunner) -> tuple[bool, int]:
            return each.project.folder in each.project.projects.manifests, len(each.project.folder)

        return sorted(found, key=measure_nearness, reverse=True)

    def _build_project(self, projects: Projects, folder: str) -> Project:
        return Project(self.tree, projects, folder, policy_checks=list_policy_checks(self.policy))

    @cached_property
    def _built_in(self) -> dict[str, tuple[ProvingRunner, Projects]]:
        return {
            name: (runner, Projects(self.tree.entries, runner.ecosystem))
            for name, runner in RUNNERS.items()
            if isinstance(runner, ProvingRunner)
        }

    @cached_property
    def _configured(self) -> list[ProofRunner]:
        runners = [
            ConfiguredRunner(check, settings)
            for check in list_policy_checks(self.policy)
            if (settings := self.policy.runners.get(check.name)) and settings.file_command
        ]
        return [
            ProofRunner(each, self._build_project(Projects((), each.ecosystem), ""), None)
            for each in runners
        ]
