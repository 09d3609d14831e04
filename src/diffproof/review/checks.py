"""Running the checks that need no model."""

from collections.abc import Callable, Iterable, Sequence

from diffproof.checks.base import CheckFailed
from diffproof.checks.ruff import check_ruff
from diffproof.checks.secrets import check_secrets
from diffproof.domain.change import FileChange
from diffproof.domain.finding import Finding
from diffproof.domain.review import Gap
from diffproof.review.ground import identify
from diffproof.review.ignore import unless_named
from diffproof.review.job import Job

Check = Callable[[Sequence[FileChange]], Iterable[Finding]]


def run_checks(job: Job) -> tuple[list[Finding], list[Gap]]:
    checks: dict[str, tuple[Check, Sequence[FileChange]]] = {
        "secrets": (check_secrets, job.triage.scannable),
        "ruff": (check_ruff, job.triage.readable),
    }
    findings: list[Finding] = []
    gaps = []
    for name, (check, files) in checks.items():
        try:
            findings += check(files)
        except CheckFailed as failure:
            gaps.append(Gap(source=name, cause=str(failure)))
    return identify([unless_named(f, job.policy) for f in findings], job.change), gaps
