"""What a review of a pull request or a branch leaves for the next one."""

from datetime import datetime

from diffproof.domain.finding import Finding, Site
from diffproof.domain.record import Record
from diffproof.domain.usage import Usage


class ReviewedFile(Record):
    """A file that has been reviewed."""

    digest: str
    """Of its changed lines as they were shown, with the policy and the models."""
    reads: dict[str, dict[str, str]] = {}
    """The other code that was read for it: a hash by path and symbol, or "" for the whole file."""


class StoredSite(Site):
    quote: str
    symbol: str | None = None
    is_in_the_change: bool = True


class StoredFinding(Record):
    finding: Finding
    suggestion: str | None = None
    is_in_the_change: bool = True
    """Otherwise it quotes a caller of changed code."""
    sites: tuple[StoredSite, ...] = ()
    """Its other sites, with what it takes to find each again."""
    first_quote: str = ""
    """What it quoted before its code was rewritten. If this is set, its lines are a best guess."""


class StoredDecision(Record):
    """A decision's answer."""

    verdict: str
    confidence: float
    reasoning: str


class PreviousReview(Record):
    at: datetime
    content: str
    """The key of the whole change."""
    commit: str = ""
    files: dict[str, ReviewedFile] = {}
    findings: tuple[StoredFinding, ...] = ()
    edits: tuple[str, ...] = ()
    """A hash of each edit in the change, by which the next review knows what a push wrote."""
    spent: Usage = Usage()
    """By this review and all those before it."""
    walkthrough: str = ""
    decisions: dict[str, StoredDecision] = {}
    """By agent and skill."""
    decided_on: str = ""
    """The content and the settings for which the decisions were given."""
