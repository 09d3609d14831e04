"""The runner for Ruby: RSpec, Minitest and test-unit. A project may have several of them."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun, Report
from diffproof.testing.project import Ecosystem, Project, Projects
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners.base import MAX_NAMES, ProofConventions, ProvingRunner
from diffproof.testing.runners.ruby import events, minitest, rspec
from diffproof.testing.runners.ruby.common import BUNDLER_FAILED, GEMFILES


class RubyRunner(ProvingRunner):
    ecosystem = Ecosystem(
        sources=r"\.(?:rb|rake)",
        manifests=(*GEMFILES, ".rspec"),
        programs=("ruby", "bundle", "rspec", "rake"),
        dependency_files=("Gemfile*.lock", "gems.locked", "*.gemspec"),
    )
    names = ("rspec", "minitest", "test-unit")
    command_pattern = "rspec|(?:rake|rails) test"
    always_reads_output = True
    conventions = ProofConventions(
        label="Ruby",
        file_names=r".*_(?:spec|test)\.rb|test_.*\.rb",
        example_names=("x_spec.rb", "x_test.rb"),
        assertions=r"\b(?:refute|flunk)|\.(?:must|wont)_",
        file_reads=r"read|readlines|foreach|open",
        module_paths=r"\bsource_location\b",
    )

    def detect_checks(self, project: Project) -> Iterator[Check]:
        if rspec.uses_rspec(project):
            yield rspec.build_check(project)
        if minitest.list_test_files(project):
            yield minitest.build_suite_check(project)

    def add_reporting(self, check: Check, project: Project) -> Check | None:
        return rspec.add_reporting(check, project)

    def build_environment(self, projects: Projects, folder: str, root: str) -> dict[str, str]:
        return events.VARIABLES if any(path.endswith(".rb") for path in projects.paths) else {}

    def read_report(self, report: Report, run: ParsedRun) -> bool:
        if report.path != events.REPORT:
            return rspec.read_report(report, run)
        events.read_events(report.data.decode(errors="replace"), run)
        return True

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        rspec.read_output(lines, run)

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        """Rerun whole files, since an example's id and its line may differ between the trees."""
        files = sorted({test.partition("::")[0] for test in tests})
        if len(files) > MAX_NAMES or not all(re.fullmatch(r"\w[\w./-]*\.rb", f) for f in files):
            return None
        if name == "rspec":
            return rspec.narrow(command, files)
        return replace(command, variables={**command.variables, **events.select_files(files)})

    def needs_fallback(self, result: RunResult) -> bool:
        return not result.runner and bool(BUNDLER_FAILED.search(result.output))

    def loaded_before(
        self, name: str, failure: TestFailure, before: RunResult, is_an_old_file: bool
    ) -> bool:
        is_a_new_spec = name.endswith("_spec.rb") and not is_an_old_file
        could_have_loaded = not ("::" in name or is_a_new_spec or before.could_not_run)
        return could_have_loaded and before.is_free_of(name)

    def accepts_test_path(self, project: Project, path: str) -> bool:
        has_a_runner = path.endswith("_spec.rb") or bool(minitest.list_test_files(project))
        return has_a_runner and super().accepts_test_path(project, path)

    def build_version_check(self, project: Project) -> Check:
        if minitest.list_test_files(project):
            return minitest.build_version_check(project)
        if rspec.uses_rspec(project):
            return replace(rspec.build_check(project, "--version"), reporting="")
        return Check("ruby", "false")  # Its maintainers would not keep a test for any of these.

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        ways = []
        if rspec.uses_rspec(project):
            example = posixpath.join(project.folder, "spec/NAME_spec.rb")
            ways.append(f"`{example}`, run by RSpec. Require the helper that other specs do.")
        if minitest.list_test_files(project):
            ways.append(minitest.describe_test_file(project))
        return " Or ".join(ways)

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        is_a_spec = path.endswith("_spec.rb") and rspec.uses_rspec(project)
        if is_a_spec or not minitest.list_test_files(project):
            return rspec.build_single_test_check(project, path)
        # Minitest's own Rake task ignores `TEST`, so the probe leaves the other files out too.
        check = minitest.build_single_test_check(project, path)
        return replace(check, variables=events.select_files([path]))
