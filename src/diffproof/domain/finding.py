"""The one record that every check and role produces, and every report shows."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from diffproof.domain.change import Side
from diffproof.domain.claims import ImportedClaim
from diffproof.domain.record import Record
from diffproof.domain.vocabulary import Category, Reason, Scope, Severity, Standing


class Proof(Record):
    """A test and its results, with all that a reader needs to run it again."""

    contract: str
    """The behaviour that the test requires of the code."""
    test_path: str | None = None
    test_code: str | None = None
    """The test file. This and `test_path` are null if the tests are the repository's own."""
    tests: tuple[str, ...] = ()
    """The names of the tests that fail."""
    message: str = ""
    """The message with which the first of them fails. Only a new test has one."""
    command: str = ""
    output: str = ""
    """The test's output on the change."""
    passes_on: Literal["base", "fix", "change"] | None = None
    """The version on which the test passes, or null if it was not seen to pass. `change` is
    evidence against the finding."""
    passing_output: str = ""
    draft_patch: SkipJsonSchema[str] = Field(default="", exclude=True)
    """A patch that the prover wrote with the test. It is published only once it is tested."""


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
    """True if the patch only puts back code that the change altered."""
    checks: tuple[str, ...] = ()
    """The repository's checks that were run with the patch, and showed no new failure."""


class Site(Record):
    path: str
    start_line: int
    end_line: int
    side: Side = "new"
    """This is `old` for removed lines, which are numbered as in the base."""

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
    """The lines of a forge's diff to which a comment can be attached."""

    first_line: int
    last_line: int
    side: Side
    old_path: str | None = None
    old_line: int | None = None
    """The last line's number in the old file, if that line is unchanged."""
    takes_the_fix: bool = False
    """True if these are exactly the lines that the fix replaces."""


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
    """Where the inline comment goes. Null outside a pull request, or if the diff does not show the
    finding's lines."""
    severity: Severity
    category: Category
    standing: Standing | None = None
    """How well the finding is established. Null only if it is withheld because its quote was never
    matched to the code."""
    why_unproved: str | None = None
    """Why the finding is not `reproduced`, in a few words. Null if it is, or if it comes from a
    check and no test was called for."""
    blocking: bool = False
    confidence: float = 0
    """A score that diffproof computes from the evidence."""
    model_confidence: float | None = None
    rule_ids: tuple[str, ...] = ()
    sources: tuple[str, ...]
    """The roles and checks that raised the finding."""
    from_check: bool = False
    """True if a check raised the finding, and no model did."""
    evidence: tuple[Evidence, ...] = ()
    sites: tuple[Site, ...] = ()
    """Other places with the same root cause."""
    secrets: tuple[str, ...] = ()
    """A short hash of each credential that the finding is about. It tells them apart, because they
    are masked in the quote."""
    fix: Fix | None = None
    reason: Reason | None = None
    """Why the finding is withheld. Null if it is shown."""
    reason_detail: str | None = None
    is_listed: bool = False
    """True for a defect that is over the cap or below the default floor. It gets no comment of its
    own, but every report gives it one line."""

    unit: str | None = Field(default=None, exclude=True)
    suggestion: str | None = Field(default=None, exclude=True)
    """A model's replacement for the quoted lines. It is published only as a checked `fix`."""
    imported: SkipJsonSchema[tuple[ImportedClaim, ...]] = Field(default=(), exclude=True)
    """The other reviewer's claims that the finding stands for: its own, then its duplicates'."""

    @property
    def is_open(self) -> bool:
        """Whether no stage has ruled the finding out. It may still be ranked too low to show."""
        return self.reason in (None, Reason.BELOW_FLOOR, Reason.OVER_CAP)

    @property
    def is_hidden_by_feedback(self) -> bool:
        return self.reason in (Reason.DISMISSED, Reason.LEARNED)

    @property
    def has_tested_fix(self) -> bool:
        return self.fix is not None and self.fix.status == "tested"

    @property
    def cases(self) -> tuple[str, ...]:
        """The failing tests, or the credentials in one file, that this one finding stands for."""
        return self.proof.tests if self.from_check and self.proof else self.secrets

    @property
    def words(self) -> str:
        """The text by which findings are compared. The title counts double."""
        return f"{self.title} {self.title} {self.body}"

    @property
    def proofs(self) -> list[Proof]:
        """The tests that fail because of this finding: its own, and then its duplicates'."""
        return [e.proof for e in self.evidence if e.proof and e.proof.passes_on != "change"]

    @property
    def proof(self) -> Proof | None:
        """The test that fails because of this finding, if there is one."""
        return next(iter(self.proofs), None)

    def withhold(self, reason: Reason, detail: str) -> "Finding":
        return self.copy_with(reason=reason, reason_detail=detail, is_listed=False)

    def reopen(self) -> "Finding":
        return self.copy_with(reason=None, reason_detail=None, is_listed=False)

    def with_evidence(self, *evidence: Evidence) -> "Finding":
        return self.copy_with(evidence=(*self.evidence, *evidence))


FindingState = Literal["open", "fixed", "dismissed", "withheld", "gone"]


class Dismissed(Record):
    """Who dismissed a finding, when, why and for where."""

    by: str
    at: datetime
    reason: str
    scope: Scope


class Tracked(Record):
    """A finding that was shown, in its state after the latest review."""

    id: str
    state: FindingState
    """`withheld` means that a thumb down, or the dismissal of a similar finding, hides it. `gone`
    means that it was not raised again, but nothing showed that it was fixed."""
    dismissal: Dismissed | None = None
    is_merged: bool
    repository: str
    line: str
    """The key of the pull request or the branch that the finding is on."""
    session_id: str
    updated_at: datetime
    finding: Finding

    def flat(self) -> dict[str, Any]:
        """Return the finding's fields and the tracking fields in one JSON object."""
        tracking = self.model_dump(mode="json", exclude={"finding"})
        is_blocking = self.finding.blocking and self.state == "open"
        return self.finding.model_dump(mode="json") | tracking | {"blocking": is_blocking}


class FindingFilter(Record):
    repository: str | None = None
    session_id: str | None = None
    state: FindingState | None = None
    severity: Severity | None = None
    standing: Standing | None = None
    category: Category | None = None
    search: str | None = Field(default=None, max_length=200)
    """Words that must all be in the title, the path or the symbol."""
