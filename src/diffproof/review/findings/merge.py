"""Folding findings that say the same thing into one.

Merging two different faults loses one, while a duplicate that slips through is caught by the
verifier. So these tests are strict.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator

from diffproof.domain.finding import Evidence, Finding
from diffproof.domain.policy import Policy
from diffproof.domain.text import squash
from diffproof.domain.vocabulary import Category, Reason, Standing
from diffproof.review.findings.similarity import measure_similarity

SAME_FAULT = 0.4
SAME_FAULT_IN_ANOTHER_CATEGORY = 0.5
NEARLY_THE_SAME_WORDS = 0.8
THE_SAME_COMPLAINT = 0.6
"""These are calibrated in docs/measurements.md."""
_SAME_AS_A_CHECK = 0.3
MAX_COMPARED = 50


def merge_checks(findings: list[Finding]) -> list[Finding]:
    """Merge two tools' reports of one kind of fault on one line."""
    closed = [finding for finding in findings if not finding.is_open]
    return closed + _merge_matching(
        [finding for finding in findings if finding.is_open],
        lambda finding: (finding.site, finding.category),
        lambda first, second: second.sources[0] not in first.sources,
    )


def merge_claims(findings: Iterable[Finding]) -> list[Finding]:
    """Before verification, merge the specialists' reports of one fault in one place."""
    claims = [finding for finding in findings if finding.is_open and not finding.from_check]
    return _merge_matching(claims, lambda finding: finding.path, _are_surely_the_same)


def merge_survivors(findings: Iterable[Finding], policy: Policy) -> list[Finding]:
    """After verification, merge likely duplicates, and one root cause at several sites.

    These wait, so that refuting one claim can never remove another fault, another site or a
    check's finding.
    """
    merged = _merge_matching(
        [f for f in findings if f.is_open], lambda f: f.path, _are_probably_the_same, policy
    )
    claims = [finding for finding in merged if finding.is_open and not finding.from_check]
    return merged + _merge_matching(
        claims, lambda f: (f.category, f.title.lower()), _share_a_root_cause, policy
    )


def merge_across_units(findings: Iterable[Finding], policy: Policy) -> list[Finding]:
    """Merge a fault that was reported in two units, as at a definition and at its caller."""
    claims = (finding for finding in findings if finding.is_open and not finding.from_check)
    best = sorted(claims, key=_rank_evidence, reverse=True)[:MAX_COMPARED]
    return _merge_matching(
        best, lambda finding: finding.category, _are_one_fault_in_two_units, policy
    )


def restore_merged_checks(findings: Collection[Finding]) -> Iterator[Finding]:
    """Restore a static finding if the model's finding that absorbed it was dropped or lowered.

    No model may clear what a check has raised.
    """
    claims = [f for f in findings if not f.from_check and (f.is_open or f.reason is Reason.REFUTED)]
    for check in (f for f in findings if f.from_check and f.reason is Reason.DUPLICATE):
        holders = [
            claim
            for claim in claims
            if check.sources[0] in claim.sources and any(map(check.overlaps, (claim, *claim.sites)))
        ]
        if holders and not any(f.is_open and f.severity.reaches(check.severity) for f in holders):
            yield check.copy_with(reason=None, reason_detail=None)


def absorb(kept: Finding, duplicate: Finding) -> tuple[Finding, Finding]:
    """Return `kept` with the duplicate's sources and sites added, and the duplicate withheld.

    `kept` takes the duplicate's failing tests too, so that a patch must pass them all. If it has no
    test of its own, it takes them only if both are in one place.
    """
    sites = list(kept.sites)
    # A test that misses a fault is not another place where the fault is.
    is_about_a_test = (
        duplicate.category is Category.TESTING and kept.category is not Category.TESTING
    )
    for site in () if is_about_a_test else (duplicate.site, *duplicate.sites):
        if not any(site.overlaps(other) for other in (kept, *sites)):
            sites.append(site)
    joined = [source for source in duplicate.sources if source not in kept.sources]
    agreement = (Evidence(kind="agreement", source=s, detail=duplicate.title) for s in joined)
    merged = kept.with_evidence(*agreement).copy_with(
        sources=(*kept.sources, *joined),
        rule_ids=tuple(dict.fromkeys(kept.rule_ids + duplicate.rule_ids)),
        sites=tuple(sites),
        imported=(*kept.imported, *duplicate.imported),
    )
    tests = select_new_tests(kept, duplicate)
    if kept.proof and kept.proof.test_code:
        merged = merged.with_evidence(*tests)
    elif tests and not kept.proof and kept.overlaps(duplicate):
        merged = merged.copy_with(
            evidence=(*(each for each in merged.evidence if each.kind != "test"), *tests),
            standing=duplicate.standing,
            why_unproved=duplicate.why_unproved,
        )
    return merged, duplicate.withhold(Reason.DUPLICATE, f"the same fault as {kept.id}")


def select_new_tests(kept: Finding, duplicate: Finding) -> list[Evidence]:
    """Return the duplicate's failing tests that `kept` does not have yet."""
    known = {proof.test_code for proof in kept.proofs} | {None}
    new = [proof for proof in duplicate.proofs if proof.test_code not in known]
    return [each for each in duplicate.evidence if each.proof in new]


def _merge_matching(
    findings: list[Finding],
    bucket: Callable[[Finding], Hashable],
    same: Callable[[Finding, Finding], bool],
    policy: Policy | None = None,
) -> list[Finding]:
    """Merge the findings in each bucket for which `same` holds.

    A finding that blocks is always the one that is kept, so merging never lifts a block.
    """
    kept: dict[Hashable, list[Finding]] = {}
    duplicates = []
    for finding in sorted(
        findings, key=lambda f: (bool(policy and policy.blocks(f)), _rank_evidence(f)), reverse=True
    ):
        peers = kept.setdefault(bucket(finding), [])
        match = next((n for n in _select_peers(finding, peers) if same(peers[n], finding)), None)
        if match is None:
            peers.append(finding)
        else:
            peers[match], duplicate = absorb(peers[match], finding)
            duplicates.append(duplicate)
    return [finding for peers in kept.values() for finding in peers] + duplicates


def _select_peers(finding: Finding, peers: list[Finding]) -> list[int]:
    """Return the positions of the peers to compare with. Of very many, the likeliest are taken."""

    def rank(position: int) -> tuple[bool, bool]:
        return not peers[position].overlaps(finding), peers[position].title != finding.title

    return sorted(sorted(range(len(peers)), key=rank)[:MAX_COMPARED])


def _rank_evidence(finding: Finding) -> tuple[int, bool, int, float]:
    standing = finding.standing or Standing.QUOTED
    has_a_test = bool(finding.proof) or _brings_a_test(finding)
    return standing.rank, has_a_test, finding.severity.rank, finding.model_confidence or 0


def compare_findings(first: Finding, second: Finding) -> float:
    return measure_similarity(first.words, second.words, f"{first.quote} {second.quote}")


def _are_surely_the_same(first: Finding, second: Finding) -> bool:
    # An imported test is run first. If it passes, it must not take another claim down with its own.
    has_a_test = _brings_a_test(first) or _brings_a_test(second)
    if has_a_test and (first.title != second.title or _each_brings_a_test(first, second)):
        return False
    needed = SAME_FAULT if first.category is second.category else NEARLY_THE_SAME_WORDS
    return _are_alike_in_one_place(first, second, needed) or _suggest_one_edit(first, second)


def _brings_a_test(finding: Finding) -> bool:
    return any(claim.has_a_test for claim in finding.imported)


def _each_brings_a_test(first: Finding, second: Finding) -> bool:
    return _brings_a_test(first) and _brings_a_test(second)


def _suggest_one_edit(first: Finding, second: Finding) -> bool:
    """Whether two roles would replace the same lines with the same code."""
    ours, theirs = ((squash(f.quote), squash(f.suggestion or "")) for f in (first, second))
    are_two_roles = set(first.sources).isdisjoint(second.sources)
    return are_two_roles and first.overlaps(second) and ours == theirs and all(ours)


def _are_probably_the_same(first: Finding, second: Finding) -> bool:
    if not (first.from_check or second.from_check):
        return _are_alike_in_one_place(first, second, SAME_FAULT_IN_ANOTHER_CATEGORY)
    if first.from_check == second.from_check or first.category is not second.category:
        return False
    check, claim = (first, second) if first.from_check else (second, first)
    at_its_site = any(claim.overlaps(site) for site in (check, *check.sites))
    return (
        at_its_site
        and measure_similarity(check.title, f"{claim.title} {claim.body}") >= _SAME_AS_A_CHECK
    )


def _are_alike_in_one_place(first: Finding, second: Finding, needed: float) -> bool:
    if not first.overlaps(second):
        return False
    if first.title.lower() == second.title.lower():
        return compare_findings(first, second) >= SAME_FAULT
    # A role that gives two findings for one place means two faults. Imported claims may come from
    # several reviewers, so there it takes two tests to say so.
    if first.imported and second.imported:
        if _each_brings_a_test(first, second):
            return False
    elif set(first.sources) & set(second.sources):
        return False
    return (
        measure_similarity(first.title, second.title) > 0
        and compare_findings(first, second) >= needed
    )


def _share_a_root_cause(first: Finding, second: Finding) -> bool:
    if _each_brings_a_test(first, second):  # Each one's patch would have to pass both tests.
        return False
    return not first.overlaps(second) and compare_findings(first, second) >= NEARLY_THE_SAME_WORDS


def _are_one_fault_in_two_units(first: Finding, second: Finding) -> bool:
    """Findings of one unit are left to its verifier, which sees both and names duplicates."""
    are_apart = first.unit != second.unit and first.path != second.path
    return are_apart and compare_findings(first, second) >= THE_SAME_COMPLAINT
