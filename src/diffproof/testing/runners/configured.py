"""A runner that the policy describes, which gives proofs to any language."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from shlex import quote

from diffproof.domain.policy import FILE_PLACEHOLDER, RunnerSettings, matches
from diffproof.testing.check import Check
from diffproof.testing.project import Ecosystem, Project
from diffproof.testing.results import RunResult
from diffproof.testing.runners.base import ProofConventions, ProvingRunner


@dataclass
class ConfiguredRunner(ProvingRunner):
    """Its results are read as TAP or JUnit XML, or by the runner whose report it writes."""

    check: Check
    settings: RunnerSettings

    def __post_init__(self) -> None:
        self.ecosystem = Ecosystem(sources="", manifests=(), programs=())
        self.names = ()
        self.conventions = ProofConventions(
            label=self.check.name,
            file_names="",
            example_names=self.settings.test_files,
            # Nothing is known about the language, so a test's report has to show that it asserts.
            assertions=r"(?s:.)",
            file_reads=r"(?i:\w*(?:open|read|slurp)\w*!?)",
        )

    def detect_checks(self, project: Project) -> Iterator[Check]:
        yield self.check

    def accepts_test_path(self, project: Project, path: str) -> bool:
        return matches(self.settings.test_files, path)

    def build_version_check(self, project: Project) -> Check:
        return Check(self.check.name, "true")

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        patterns = " or ".join(f"`{each}`" for each in self.settings.test_files)
        return f"A path that matches {patterns}, run by `{self.settings.file_command}`."

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        command = replace(self.check, command=self.settings.file_command)
        inside = replace(project, folder=command.test_command.folder).inside(path)
        # The placeholder may have been typed in quotes, and the path brings its own.
        line = command.command
        for written in (f'"{FILE_PLACEHOLDER}"', f"'{FILE_PLACEHOLDER}'"):
            line = line.replace(written, FILE_PLACEHOLDER)
        return replace(command, command=line.replace(FILE_PLACEHOLDER, quote(inside)))
