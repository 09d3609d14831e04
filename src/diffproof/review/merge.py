"""Folding findings that say the same thing into one.

Merging two different faults loses one, while a duplicate that slips through is caught by the
verifier. So these tests are strict.
"""

from collections.abc import Callable, Hashable, Iterable

from diffproof.domain.finding import Evidence, Finding
from diffproof.domain.vocabulary import Reason, Standing
from diffproof.review.likeness import likeness

SAME_FAULT = 0.4
NEARLY_THE_SAME_WORDS = 0.8


def merge_claims(findings: Iterable[Finding]) -> list[Finding]:
    """Before verification: the roles' reports of one fault in one place."""
    claims = [finding for finding in findings if finding.is_open and not finding.from_check]
    return _fold(claims, lambda finding: finding.path, _same_fault)


def merge_survivors(findings: Iterable[Finding]) -> list[Finding]:
    """After it: a fault that a check raised too, and one root cause at several sites.

    These wait so that refuting one claim can never remove a check's finding or another site.
    """
    merged = _fold([f for f in findings if f.is_open], lambda f: f.path, _same_as_a_check)
    claims = [finding for finding in merged if finding.is_open and not finding.from_check]
    return merged + _fold(claims, lambda f: (f.category, f.title.lower()), _same_root_cause)


def absorb(kept: Finding, duplicate: Finding) -> tuple[Finding, Finding]:
    """The first finding with what the second adds, and the second withheld."""
    sites = list(kept.sites)
    for site in (duplicate.site, *duplicate.sites):
        if not any(site.overlaps(other) for other in (kept, *sites)):
            sites.append(site)
    joined = [source for source in duplicate.sources if source not in kept.sources]
    agreement = (Evidence(kind="agreement", source=s, detail=duplicate.title) for s in joined)
    same_lines = duplicate.site == kept.site
    merged = kept.with_evidence(*agreement).but(
        sources=(*kept.sources, *joined),
        rule_ids=tuple(dict.fromkeys(kept.rule_ids + duplicate.rule_ids)),
        sites=tuple(sites),
        suggestion=kept.suggestion or (duplicate.suggestion if same_lines else None),
    )
    return merged, duplicate.withheld(Reason.DUPLICATE, f"the same fault as {kept.id}")


def _fold(
    findings: list[Finding],
    bucket: Callable[[Finding], Hashable],
    same: Callable[[Finding, Finding], bool],
) -> list[Finding]:
    kept: dict[Hashable, list[Finding]] = {}
    duplicates = []
    for finding in sorted(findings, key=_strength, reverse=True):
        peers = kept.setdefault(bucket(finding), [])
        twin = next((n for n, peer in enumerate(peers) if same(peer, finding)), None)
        if twin is None:
            peers.append(finding)
        else:
            peers[twin], duplicate = absorb(peers[twin], finding)
            duplicates.append(duplicate)
    return [finding for peers in kept.values() for finding in peers] + duplicates


def _strength(finding: Finding) -> tuple[int, int, float]:
    """The strongest of a set of duplicates is kept, so merging never lifts a block."""
    standing = finding.standing or Standing.QUOTED
    return standing.rank, finding.severity.rank, finding.model_confidence or 0


def _likeness(first: Finding, second: Finding) -> float:
    ours, theirs = (f"{f.title} {f.title} {f.body}" for f in (first, second))
    return likeness(ours, theirs, f"{first.quote} {second.quote}")


def _same_fault(first: Finding, second: Finding) -> bool:
    if first.title.lower() == second.title.lower() and first.overlaps(second):
        return _likeness(first, second) >= SAME_FAULT
    # A role that gives two findings for one place means two faults.
    if set(first.sources) & set(second.sources) or not first.overlaps(second):
        return False
    titles = likeness(first.title, second.title, first.quote + second.quote)
    return titles > 0 and _likeness(first, second) >= SAME_FAULT


def _same_as_a_check(first: Finding, second: Finding) -> bool:
    if first.from_check == second.from_check or first.category is not second.category:
        return False
    check, claim = (first, second) if first.from_check else (second, first)
    at_its_site = any(claim.overlaps(site) for site in (check, *check.sites))
    said = likeness(check.title, f"{claim.title} {claim.body}")
    return at_its_site and said >= SAME_FAULT * 0.75


def _same_root_cause(first: Finding, second: Finding) -> bool:
    return not first.overlaps(second) and _likeness(first, second) >= NEARLY_THE_SAME_WORDS
