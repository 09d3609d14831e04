"""What `diffproof test` and `diffproof init` say about the repository's checks."""

from typing import Literal

from diffproof.domain.record import Record
from diffproof.domain.review import CheckRun


class RunLog(Record):
    """The whole output of one run in the sandbox, as plain text with secrets masked."""

    check: str
    """The name of the check that the run belongs to, or else `setup` or `build`."""
    side: Literal["change", "base", "base's tests"]
    """The last is the change's code, with the base's test files put back."""
    command: str
    exit_code: int
    stop: str | None
    """The limit that ended the run, if one did."""
    duration_ms: int
    output: str


class CheckReport(Record):
    target: str
    result: Literal["passed", "failed", "not-run"]
    """This is `not-run` if nothing failed, and some tests could not run or none were found."""
    summary: str
    checks: tuple[CheckRun, ...]
    logs: tuple[RunLog, ...]
    notes: tuple[str, ...]

    @property
    def exit_code(self) -> int:
        return {"passed": 0, "failed": 1, "not-run": 3}[self.result]
