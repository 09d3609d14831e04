"""What the static checks and other tools report about a change."""

from typing import Literal

from diffproof.domain.record import Record
from diffproof.domain.vocabulary import Category, Severity


class Diagnostic(Record):
    tool: str
    code: str
    message: str
    path: str
    line: int
    end_line: int = 0
    column: int = 1
    severity: Severity = Severity.MEDIUM
    category: Category = Category.CORRECTNESS
    advice: str = ""
    url: str | None = None
    is_new: bool = False
    """The tool itself says that the change introduced it."""
    is_suppressed: bool = False
    """The tool reports it, and says that a comment in the source silences it."""
    is_moved: bool = False
    """The change moved its line between two files, and both versions have this diagnostic."""
    secret: str | None = None


class ImportedRun(Record):
    """One run in an imported SARIF file. It shows that the tool ran, even if it found nothing."""

    tool: str
    failure: str | None
    """Why the run did not finish, or null if it did."""


class Hint(Record):
    """An observation that is too uncertain to report, and is shown to the specialists."""

    path: str
    text: str


class DeploymentFact(Record):
    """Something about the change that whoever deploys it should know."""

    kind: Literal[
        "migration", "dependency", "environment", "removed-symbol", "ci", "infrastructure"
    ]
    path: str
    detail: str
