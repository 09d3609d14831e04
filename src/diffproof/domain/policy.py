"""What a repository asks of its reviews."""

from collections.abc import Iterable
from functools import lru_cache

from pathspec import GitIgnoreSpec

from diffproof.domain.finding import Finding
from diffproof.domain.record import Record
from diffproof.domain.vocabulary import Approvals, Gate, Severity, Standing, Tier, Verification

MAX_PROOFS = 40
PREPARING_STEPS = ("setup", "build")
FILE_PLACEHOLDER = "{file}"


class Rule(Record):
    id: str
    text: str
    source: str
    folder: str = ""
    """The folder that the rule applies to, ending in a slash. Empty for the whole repository."""
    paths: tuple[str, ...] = ()
    """Gitignore patterns within the folder. With none, the rule covers all of it."""

    def covers(self, path: str) -> bool:
        if not path.startswith(self.folder):
            return False
        return not self.paths or matches(self.paths, path.removeprefix(self.folder))


class RunnerSettings(Record):
    """What the policy says about a check, besides its command. Paths start at the root."""

    report: tuple[str, ...] = ()
    """Patterns for the JUnit XML or TAP files that the command writes."""
    file_command: str = ""
    """The command that runs one test file, whose path replaces `{file}`."""
    test_files: tuple[str, ...] = ()
    """Gitignore patterns for the test files that `file_command` can run."""


class Policy(Record):
    tier: Tier = Tier.AUTO
    floor: Severity = Severity.MEDIUM
    block_on: Severity = Severity.HIGH
    block_standing: Standing = Standing.VERIFIED
    max_comments: int = 5
    nit_cap: int | None = None
    gate: Gate = Gate.ENFORCE
    verification: Verification = Verification.FULL
    topology: str = "code-review"
    approvals: Approvals = Approvals.AUTO
    approval_threshold: float = 0.8
    approval_paths: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    focus: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    prove_on: Severity = Severity.MEDIUM
    max_proofs: int = 10
    """Unless the policy sets this, a large change gets more. See `count_allowed_proofs`."""
    require_graph: bool = False
    require_checks: bool = False
    """If true, tests that did not run make the review incomplete."""
    require_model: bool | None = None
    """Whether a pull request's gate needs a model's review. If None, it does, except in a job that
    runs `diffproof ci --no-model`."""
    upload_sarif: bool = False
    """If true, a pull request's findings also go to GitHub's code scanning."""
    language: str = ""
    """The language that comments are written in. If empty, the models are told nothing."""
    checks: dict[str, str] = {}
    runners: dict[str, RunnerSettings] = {}
    """The settings of the checks that are written as tables, by the name of the check."""
    rules: tuple[Rule, ...] = ()
    sources: dict[str, str] = {}
    """Where each value that is not a default was set."""
    files: tuple[str, ...] = ()
    """The repository's files that the policy was read from, including the targets of links."""

    @property
    def setup(self) -> str:
        return self.checks.get("setup", "")

    @property
    def build(self) -> str:
        return self.checks.get("build", "")

    def list_commands(self) -> list[str]:
        file_commands = (each.file_command for each in self.runners.values())
        return [*self.checks.values(), *filter(None, file_commands)]

    def skips(self, path: str) -> bool:
        return matches(self.skip, path) or (bool(self.include) and not matches(self.include, path))

    def rules_for(self, paths: Iterable[str]) -> list[Rule]:
        wanted = list(paths)
        return [rule for rule in self.rules if any(map(rule.covers, wanted))]

    def reopen(self, finding: Finding) -> Finding:
        """Return a withheld finding as an open one, which blocks if this policy says so."""
        return finding.reopen().copy_with(blocking=self.blocks(finding.reopen()))

    def blocks(self, finding: Finding) -> bool:
        needed = self.block_standing
        if self.verification is Verification.OFF and needed is Standing.VERIFIED:
            needed = Standing.QUOTED
        return (
            finding.is_open
            and finding.severity.reaches(self.block_on)
            and finding.standing is not None
            and finding.standing.reaches(needed)
        )


def matches(patterns: tuple[str, ...], path: str) -> bool:
    return compile_patterns(patterns).match_file(path)


@lru_cache(maxsize=4096)
def compile_patterns(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)
