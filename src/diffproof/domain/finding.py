"""The one record that every check and role produces, and every report shows."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from diffproof.domain.change import Side
from diffproof.domain.record import Record
from diffproof.domain.vocabulary import Category, Reason, Severity, Standing


class Proof(Record):
    """A test and its runs: all that a reader needs to run it again."""

    contract: str
    """What the test holds the code to."""
    test_path: str | None = None
    test_code: str | None = None
    """With `test_path`, null where the tests are the repository's own."""
    tests: tuple[str, ...] = ()
    """Those that fail."""
    command: str = ""
    output: str = ""
    """On the change."""
    passes_on: Literal["base", "fix", "change"] | None = None
    """`change` is evidence against the finding. Null if it has not been seen to pass."""
    passing_output: str = ""


class Evidence(Record):
    kind: Literal[
        "quote",
        "reasoning",
        "agreement",
        "verifier",
        "check",
        "graph",
        "discourse",
        "test",
        "fix",
        "learning",
    ]
    source: str
    detail: str
    proof: Proof | None = None


class Replacement(Record):
    """Lines that a patch changes, with the unchanged ones between them."""

    path: str
    start_line: int
    removed: tuple[str, ...]
    added: tuple[str, ...]


class Fix(Record):
    patch: str
    """Input for `git apply` on the reviewed tree."""
    status: Literal["applies", "tested"]
    replacements: tuple[Replacement, ...] = ()
    is_revert: bool = False
    """It only puts back code that the change altered."""
    checks: tuple[str, ...] = ()
    """The repository's checks that ran with it, and lost nothing."""


class Site(Record):
    path: str
    start_line: int
    end_line: int
    side: Side = "new"
    """`old` when the lines are removed ones, numbered as in the base."""

    @property
    def site(self) -> "Site":
        return Site(
            path=self.path, start_line=self.start_line, end_line=self.end_line, side=self.side
        )

    @property
    def location(self) -> str:
        span = f"-{self.end_line}" if self.end_line != self.start_line else ""
        return f"{self.path}:{self.start_line}{span}{' (removed)' if self.side == 'old' else ''}"

    def overlaps(self, other: "Site", margin: int = 0) -> bool:
        return (
            (self.path, self.side) == (other.path, other.side)
            and self.start_line - margin <= other.end_line
            and other.start_line - margin <= self.end_line
        )


class Anchor(Record):
    """Lines of a forge's diff on which a comment can stand."""

    first_line: int
    last_line: int
    side: Side
    old_path: str | None = None
    old_line: int | None = None
    """Where the last line was before, if it is unchanged."""
    takes_the_fix: bool = False
    """They are exactly the lines that the fix replaces."""


class Finding(Site):
    id: str = ""
    fingerprint: str = ""
    """A hash of the path, the enclosing symbol and the quoted code."""
    title: str
    body: str
    quote: str
    symbol: str | None = None
    anchor_line: int | None = None
    """The line of the new file to attach a comment to. Null if that file has no lines."""
    anchor: Anchor | None = None
    """Only on a pull request, and null if the diff does not show its lines."""
    severity: Severity
    category: Category
    standing: Standing | None = None
    """Null only on a withheld finding that was never grounded."""
    blocking: bool = False
    confidence: float = 0
    """Computed from the evidence."""
    model_confidence: float | None = None
    rule_ids: tuple[str, ...] = ()
    sources: tuple[str, ...]
    """The roles and checks that raised it."""
    from_check: bool = False
    """A check raised it, and no model."""
    evidence: tuple[Evidence, ...] = ()
    sites: tuple[Site, ...] = ()
    """Other places with the same root cause."""
    secrets: tuple[str, ...] = ()
    """A few bits of a hash of each credential that it is about, since their quotes are masked."""
    fix: Fix | None = None
    reason: Reason | None = None
    """Why it is withheld. Null on a finding that is shown."""
    reason_detail: str | None = None

    unit: str | None = Field(default=None, exclude=True)
    suggestion: str | None = Field(default=None, exclude=True)
    """A model's replacement for the quoted lines. It is published only as a checked `fix`."""

    @property
    def is_open(self) -> bool:
        """No stage has ruled it out, though it may be ranked too low to show."""
        return self.reason in (None, Reason.BELOW_FLOOR, Reason.OVER_CAP)

    @property
    def cases(self) -> tuple[str, ...]:
        """One finding stands for all the tests that a change breaks, or a file's credentials."""
        return self.proof.tests if self.from_check and self.proof else self.secrets

    @property
    def words(self) -> str:
        """For telling whether two say the same. The title counts double."""
        return f"{self.title} {self.title} {self.body}"

    @property
    def proof(self) -> Proof | None:
        """The test that fails because of it."""
        proofs = (each.proof for each in self.evidence if each.proof)
        return next((proof for proof in proofs if proof.passes_on != "change"), None)

    def withhold(self, reason: Reason, detail: str) -> "Finding":
        return self.copy_with(reason=reason, reason_detail=detail)

    def with_evidence(self, *evidence: Evidence) -> "Finding":
        return self.copy_with(evidence=(*self.evidence, *evidence))


FindingState = Literal["open", "fixed", "dismissed", "gone"]


class Tracked(Record):
    """A finding that was shown, as its latest review left it."""

    id: str
    state: FindingState
    """`gone` is one that was not raised again, and that nothing showed to be fixed."""
    is_merged: bool
    repository: str
    line: str
    """The pull request or the branch."""
    session_id: str
    updated_at: datetime
    finding: Finding

    def flat(self) -> dict[str, Any]:
        return self.finding.model_dump(mode="json") | self.model_dump(
            mode="json", exclude={"finding"}
        )


class FindingFilter(Record):
    repository: str | None = None
    session_id: str | None = None
    state: FindingState | None = None
    severity: Severity | None = None
    standing: Standing | None = None
    category: Category | None = None
    search: str | None = Field(default=None, max_length=200)
    """Words that must all be in the title, the path or the symbol."""
