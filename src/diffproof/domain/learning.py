"""What people have taught the reviewer."""

from datetime import datetime
from typing import Literal

from diffproof.domain.finding import Finding
from diffproof.domain.record import Record
from diffproof.domain.vocabulary import Category, Scope, Severity


class About(Record):
    """The details of a finding that are needed to recognise it in a later review."""

    id: str
    title: str
    body: str
    path: str
    symbol: str | None
    quote: str
    category: Category
    severity: Severity
    neighbours: tuple[str, ...] = ()
    """The text of other findings on the same code, to which the learning does not apply."""
    cases: tuple[str, ...] = ()
    """The failing tests or the credentials that the finding stood for."""

    @classmethod
    def of(cls, finding: Finding, others: tuple[Finding, ...] = ()) -> "About":
        beside = (f for f in others if f.id != finding.id and f.is_open and f.overlaps(finding))
        own = finding.model_dump(include=set(cls.model_fields))
        return cls(**own, neighbours=tuple(each.words for each in beside), cases=finding.cases)


class Learning(Record):
    id: str
    kind: Literal["rule", "dismissal", "thumb-up", "thumb-down"]
    scope: Scope
    owner: str
    """The key of the pull request, branch or repository that it applies to. Empty for the whole
    organisation."""
    text: str = ""
    """The rule, or the reason for a dismissal."""
    about: About | None = None
    by: str
    created_at: datetime

    def bears_on(self, repository: str) -> bool:
        """Whether it applies to this repository, or to one of its pull requests or branches."""
        return self.owner in ("", repository) or self.owner.startswith(f"{repository}#")
