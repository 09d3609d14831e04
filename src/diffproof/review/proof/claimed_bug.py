"""What the prover and the fixer work on: a finding, or a bug report."""

from dataclasses import dataclass

from diffproof.codegraph.extract import parse_facts
from diffproof.domain.finding import Finding
from diffproof.domain.policy import Policy
from diffproof.review.context import ReviewContext
from diffproof.review.findings.rank import is_a_reported_defect


@dataclass(frozen=True)
class ClaimedBug:
    id: str
    title: str
    body: str
    quote: str = ""
    location: str = ""
    path: str | None = None
    line: int = 1
    other_places: tuple[tuple[str, int], ...] = ()
    """The other files and lines that have the same fault."""
    symbol: str | None = None
    function: range | None = None
    """The lines of the body of the function that holds the claimed fault."""
    is_a_report: bool = False
    """Whether this is a bug report, which has no change and so no base to compare with."""
    is_optional: bool = False
    """Whether it is too minor to be worth a second call to the prover."""

    @property
    def places(self) -> list[tuple[str, int]]:
        return [(self.path, self.line), *self.other_places] if self.path else []


def is_optional(finding: Finding, policy: Policy) -> bool:
    """Whether this is a defect below the default `prove_on`, which the report still mentions."""
    is_minor = "prove_on" not in policy.sources and not finding.severity.reaches(policy.prove_on)
    return is_minor and is_a_reported_defect(finding, policy)


def build_claimed_bug(finding: Finding, ctx: ReviewContext) -> ClaimedBug:
    file, line = ctx.file(finding.path), finding.anchor_line or 1
    around = parse_facts(file.path, file.new.data).around(line) if file else []
    bodies = [range(d.header_end + 1, d.end + 1) for d in around if d.is_function]
    body = finding.body
    if finding.sites:
        body += "\nThe same fault is also at " + ", ".join(site.location for site in finding.sites)
    return ClaimedBug(
        id=finding.id,
        title=finding.title,
        body=body,
        quote=finding.quote,
        location=finding.location,
        path=finding.path,
        line=line,
        other_places=tuple((s.path, s.start_line) for s in finding.sites if s.side == "new"),
        symbol=finding.symbol,
        function=next(iter(bodies), None),
        is_optional=is_optional(finding, ctx.policy),
    )
