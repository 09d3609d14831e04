"""A finding with several sites is checked again as one finding for each, and then put together."""

from collections.abc import Iterable, Iterator

from diffproof.domain.finding import Finding
from diffproof.domain.previous_review import StoredFinding
from diffproof.domain.vocabulary import Standing
from diffproof.review.incremental.relocate import REWRITTEN, mark_rewritten


def split_by_site(remembered: StoredFinding) -> Iterator[StoredFinding]:
    finding = remembered.finding
    # The finding's own test proves only its first site, and its duplicates' tests the others.
    elsewhere = finding.proofs[1:] if remembered.sites else []
    own = tuple(each for each in finding.evidence if each.proof not in elsewhere)
    yield remembered.copy_with(finding=finding.copy_with(sites=(), evidence=own), sites=())
    evidence = tuple(each for each in finding.evidence if not each.proof)
    standing = Standing.VERIFIED if finding.standing is Standing.REPRODUCED else finding.standing
    untested = finding.copy_with(sites=(), evidence=evidence, standing=standing)
    for number, site in enumerate(remembered.sites, 1):
        place = site.model_dump(exclude={"is_in_the_change"})
        part = untested.copy_with(id=f"{finding.id}.{number}", **place)
        yield StoredFinding(
            finding=part,
            is_in_the_change=site.is_in_the_change,
            first_quote=site.quote if remembered.first_quote else "",
        )


def strip_site_suffix(name: str) -> str:
    return name.partition(".")[0]


def join_sites(parts: Iterable[Finding]) -> Iterator[Finding]:
    """Put each finding together again. It is open if any site is, and moves to the most severe."""
    by_id: dict[str, list[Finding]] = {}
    for part in parts:
        by_id.setdefault(strip_site_suffix(part.id), []).append(part)
    for name, group in by_id.items():
        left = [part for part in group if part.is_open] or group[:1]
        main = max(left, key=lambda part: part.severity.rank)
        if any(REWRITTEN in part.evidence for part in left):
            main = mark_rewritten(main)
        sites = list(main.sites)
        for site in (site for part in left for site in (part.site, *part.sites)):
            if not any(map(site.overlaps, (main, *sites))):
                sites.append(site)
        yield main.copy_with(id=name, sites=tuple(sites))
