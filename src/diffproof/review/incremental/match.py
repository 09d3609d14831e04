"""Matching this review's findings with the last review's, so that each keeps its id."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count

from diffproof.checks.imported import IMPORTED
from diffproof.domain.finding import Finding, Site
from diffproof.domain.review import Gap
from diffproof.domain.text import digest
from diffproof.domain.vocabulary import Reason, Standing
from diffproof.review.context import ReviewContext
from diffproof.review.findings.merge import (
    SAME_FAULT,
    SAME_FAULT_IN_ANOTHER_CATEGORY,
    compare_findings,
)
from diffproof.review.incremental.carry_over import carry_over
from diffproof.review.incremental.relocate import REWRITTEN, move_to_nearest_change, relocate
from diffproof.review.incremental.rewrites import Rewrites
from diffproof.review.incremental.sites import join_sites, strip_site_suffix
from diffproof.review.prepare import suite_findings
from diffproof.review.prepare.checks import find_checks_that_ran
from diffproof.review.prepare.project_tests import SuiteResults

SAME_FAULT_AT_A_REWRITE = 0.2
"""Less likeness is needed where a new finding is on the lines that replaced an earlier one's."""
_PLACE = {*Site.model_fields, "quote", "symbol", "anchor_line", "fingerprint"}


def carry_over_check_findings(
    ctx: ReviewContext, tested: SuiteResults, gaps: Iterable[Gap]
) -> Iterator[Finding]:
    """Yield the last review's findings from checks, closed if their check has run again.

    A finding that the check raises again is reopened by `match_with_earlier`.
    """
    assert ctx.inputs.earlier
    finished, rewrites = find_checks_that_ran(ctx, gaps), Rewrites(ctx)
    for remembered in (each for each in ctx.inputs.earlier.findings if each.finding.from_check):
        finding = remembered.finding.copy_with(reason=None, reason_detail=None, fix=None)
        if finding.sources[0] != suite_findings.SOURCE:
            has_run = _has_checked(finding, ctx, finished)
        elif could_judge := [
            could
            for name, could in tested.could_judge.items()
            if finding.rule_ids[0] in (name, suite_findings.BUILD)
        ]:
            passed = tested.passed.get(finding.rule_ids[0], frozenset())
            now_pass = bool(finding.cases) and passed.issuperset(finding.cases)
            has_run = now_pass or any(could_judge)
            if not has_run:
                # The finding's lines were only a guess at the cause, so rewriting them is no sign
                # of a fix.
                found = relocate(finding, ctx) or move_to_nearest_change(finding, ctx)
                yield found or finding.copy_with(quote="")
                continue
        else:
            # Its check is gone. With a sandbox, the base's version of its tests has been run.
            has_run = bool(ctx.test_executor)
        carried = carry_over(remembered, rewrites)
        yield (
            carried.withhold(Reason.FIXED, "its check no longer raises it") if has_run else carried
        )


def _has_checked(finding: Finding, ctx: ReviewContext, finished: Collection[str]) -> bool:
    """Whether the check that raised the finding has looked at its file this time."""
    file = ctx.change.by_path.get(finding.path)
    if file and file.path in {each.path for each in ctx.triage.left_out if each.status == "failed"}:
        return False
    tool = finding.sources[0]
    imported = {each.tool for each in ctx.inputs.imported} if IMPORTED in finished else set()
    if any(each.source == IMPORTED for each in finding.evidence):
        return (
            tool in imported
            # An imported tool may have the name of one of our analysers, and other rules.
        )
    return tool in finished or tool in imported


def pair_with_earlier(
    new: Collection[Finding], earlier: Collection[Finding]
) -> Iterator[tuple[Finding, Finding, list[Finding]]]:
    """Yield each earlier finding, its new match, and all the open ones that the new one resembles.

    An earlier site matches at most one new finding, so two faults on a line stay two.
    """
    pairs = [
        (one, other)
        for one in earlier
        for other in new
        if other.is_open and _is_same_fault(one, other)
    ]
    pairs.sort(key=lambda pair: _rank_match(*pair), reverse=True)
    paired: dict[str, str] = {}
    for one, other in pairs:
        if one.id not in paired.values() and other.id not in paired:
            paired[other.id] = one.id
            yield one, other, [each for each, match in pairs if match is other and each.is_open]


def match_with_earlier(new: Collection[Finding], earlier: Sequence[Finding]) -> list[Finding]:
    """Give each new finding the id of the earlier one that it matches."""
    standing, names = {finding.id: finding for finding in earlier}, dict[str, str]()
    for one, other, known in pair_with_earlier(new, earlier):
        names[other.id] = one.id
        standing[one.id] = _combine(one, other, known)
    rest = [finding for finding in new if finding.id not in names]
    taken = {*standing, *(finding.id for finding in rest)}
    for finding in (each for each in rest if each.id in standing):
        spare = (digest(finding.id, number)[:10] for number in count())
        names[finding.id] = next(name for name in spare if name not in taken)
    return [*join_sites(standing.values()), *(_apply_new_ids(finding, names) for finding in rest)]


def _rank_match(earlier: Finding, new: Finding) -> tuple[bool, bool, float]:
    """The title comes first, since two findings on one line get their ids by their order."""
    if not earlier.from_check:
        return False, False, compare_findings(earlier, new)
    return earlier.title == new.title, earlier.id == new.id, compare_findings(earlier, new)


def _is_same_rule(earlier: Finding, new: Finding) -> bool:
    """The rule ids of a test finding name its check and then its kind, so they all count."""
    if earlier.sources[:1] != new.sources[:1]:
        return False
    if new.sources[0] != suite_findings.SOURCE:
        return earlier.rule_ids[:1] == new.rule_ids[:1]
    # A model's claim that was merged into the earlier finding may have added rule ids to it.
    was_merged = len(earlier.sources) > 1
    return earlier.rule_ids[: len(new.rule_ids) if was_merged else None] == new.rule_ids


def _is_same_fault(earlier: Finding, new: Finding) -> bool:
    if earlier.from_check or new.from_check:
        is_one_per_rule = new.sources[0] == suite_findings.SOURCE
        is_same_place = is_one_per_rule or earlier.id == new.id or earlier.overlaps(new)
        return is_same_place and _is_same_rule(earlier, new)
    if not earlier.is_open or REWRITTEN in earlier.evidence:
        # The earlier finding's lines are gone or are a guess, so only the wording can be compared.
        is_near = (earlier.path, earlier.symbol) == (new.path, new.symbol) or not earlier.quote
        is_there = earlier.is_open and earlier.overlaps(new)
        needed = SAME_FAULT_AT_A_REWRITE if is_there else SAME_FAULT
        is_alike = earlier.category is new.category and compare_findings(earlier, new) >= needed
        return (is_near or is_there) and is_alike
    return any(earlier.overlaps(site) for site in (new, *new.sites)) and (
        earlier.category is new.category
        or compare_findings(earlier, new) >= SAME_FAULT_IN_ANOTHER_CATEGORY
    )


def _combine(earlier: Finding, new: Finding, known: Sequence[Site]) -> Finding:
    """Keep the earlier wording, which people have read, unless the new finding is more severe.

    `known` are those of the new one's sites that already have a finding.
    """
    assert earlier.standing and new.standing
    is_more_severe = new.severity.rank > earlier.severity.rank and new.standing.reaches(
        earlier.standing
    )
    stands_higher = new.standing.rank > earlier.standing.rank
    if new.from_check or not earlier.is_open or is_more_severe:
        return new.copy_with(id=earlier.id)
    # The new finding says where the fault is now.
    if REWRITTEN in earlier.evidence:
        evidence = tuple(each for each in earlier.evidence if each != REWRITTEN)
        earlier = earlier.copy_with(evidence=evidence, **new.model_dump(include=_PLACE))
    if not earlier.proof and (new.proof or stands_higher):
        earlier = earlier.copy_with(
            standing=new.standing, evidence=new.evidence, why_unproved=new.why_unproved
        )
    rated = (earlier, new) if new.standing.reaches(Standing.VERIFIED) else (earlier,)
    return earlier.copy_with(
        severity=max((each.severity for each in rated), key=lambda each: each.rank),
        sites=tuple(site for site in (new.site, *new.sites) if not any(map(site.overlaps, known))),
    )


def _apply_new_ids(finding: Finding, names: dict[str, str]) -> Finding:
    start, _, last = (finding.reason_detail or "").rpartition(" ")
    detail = f"{start} {strip_site_suffix(names[last])}" if last in names else finding.reason_detail
    return finding.copy_with(id=names.get(finding.id, finding.id), reason_detail=detail)
