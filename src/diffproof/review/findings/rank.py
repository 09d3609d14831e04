"""Deciding, in code alone, which findings the author sees and in what order."""

from collections.abc import Collection, Iterable

from diffproof.domain.finding import Finding
from diffproof.domain.policy import Policy
from diffproof.domain.vocabulary import Category, Reason, Severity, Standing
from diffproof.review.context import ReviewContext
from diffproof.review.findings.ignore import ignore_by_phrase
from diffproof.review.findings.merge import (
    merge_across_units,
    merge_survivors,
    restore_merged_checks,
)
from diffproof.review.findings.suggestions import build_fix

FIX_CONFIDENCE = 0.75
_CONFIDENCE_BY_STANDING = {
    None: 0.0,
    Standing.QUOTED: 0.45,
    Standing.VERIFIED: 0.75,
    Standing.REPRODUCED: 0.9,
}
_CONFIDENCE_OF_A_CHECK = 0.95
_PER_AGREEING_SOURCE = 0.05
_WEIGHT_OF_MODEL_CONFIDENCE = 0.25
_DEFECTS = (Category.CORRECTNESS, Category.SECURITY, Category.PERFORMANCE)
ADVICE = (Category.MAINTAINABILITY, Category.RULES, Category.TESTING)


def rank_findings(ctx: ReviewContext, findings: Iterable[Finding]) -> list[Finding]:
    policy, findings = ctx.policy, list(findings)
    # Findings are ranked again after their patches, so the floor and the cap are applied afresh.
    over_cap = {finding.id for finding in findings if finding.reason is Reason.OVER_CAP}
    reopened = (finding.reopen() if finding.is_open else finding for finding in findings)
    by_id = {finding.id: ignore_by_phrase(finding, policy) for finding in reopened}
    by_id |= {finding.id: finding for finding in restore_merged_checks(by_id.values())}
    by_id |= {finding.id: finding for finding in merge_survivors(by_id.values(), policy)}
    # In an audit, faults that sound alike seldom have one cause.
    if not ctx.inputs.snapshot.is_audit:
        by_id |= {finding.id: finding for finding in merge_across_units(by_id.values(), policy)}
    scored = (
        f.copy_with(confidence=compute_confidence(f), blocking=policy.blocks(f))
        for f in by_id.values()
    )
    ordered = _put_shown_first(sort_by_importance(scored), ctx, over_cap)
    return [
        _attach_suggestion(ctx, finding.copy_with(is_listed=_deserves_a_line(finding, policy)))
        for finding in _apply_floor_and_cap(ordered, policy)
    ]


def compute_confidence(finding: Finding) -> float:
    """Compute it from the evidence. The model's own figure moves it by an eighth at most."""
    if finding.from_check:
        return _CONFIDENCE_OF_A_CHECK
    if finding.standing is None:
        return 0
    agreement = _PER_AGREEING_SOURCE * min(len(finding.sources) - 1, 2)
    notes = {e.detail.partition(":")[0] for e in finding.evidence if e.kind == "discourse"}
    agreement += _PER_AGREEING_SOURCE * (("AGREE" in notes) - ("CHALLENGE" in notes))
    agreement += _PER_AGREEING_SOURCE * any(each.kind == "learning" for each in finding.evidence)
    stated = finding.model_confidence
    sway = 0 if stated is None else _WEIGHT_OF_MODEL_CONFIDENCE * (stated - 0.5)
    return round(min(_CONFIDENCE_BY_STANDING[finding.standing] + agreement + sway, 0.99), 2)


def sort_by_importance(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(
        findings,
        key=lambda f: (
            not f.blocking,
            -f.severity.rank,
            f.category not in _DEFECTS,
            -f.confidence,
            f.path,
            f.start_line,
            f.id,
        ),
    )


def _put_shown_first(
    findings: list[Finding], ctx: ReviewContext, over_cap: Collection[str]
) -> list[Finding]:
    """A finding that a reader has seen keeps its place under the cap.

    It is either open on the pull request, or was shown early by this review. `over_cap` has the ids
    of those that this review's first ranking left out.
    """
    earlier = ctx.inputs.earlier.findings if ctx.inputs.earlier and ctx.inputs.pull else ()
    posted = {each.finding.id for each in earlier if each.finding.reason is None}
    return sorted(findings, key=lambda f: (not f.blocking, f.id in over_cap, f.id not in posted))


def _apply_floor_and_cap(findings: list[Finding], policy: Policy) -> Iterable[Finding]:
    shown = nits = 0
    for finding in findings:
        is_nit = finding.severity is Severity.NIT
        if finding.is_open and not finding.blocking:
            if not finding.severity.reaches(policy.floor):
                finding = finding.withhold(Reason.BELOW_FLOOR, f"the floor is {policy.floor}")
            elif shown >= policy.max_comments:
                finding = finding.withhold(Reason.OVER_CAP, f"the cap is {policy.max_comments}")
            elif is_nit and nits == policy.nit_cap:
                finding = finding.withhold(Reason.OVER_CAP, f"the nit cap is {policy.nit_cap}")
        if finding.reason is None:
            shown, nits = shown + 1, nits + is_nit
        yield finding


def _deserves_a_line(finding: Finding, policy: Policy) -> bool:
    """Whether a finding that gets no comment is a defect that the reader should still hear of."""
    if finding.reason is Reason.OVER_CAP:
        return finding.severity.reaches(Severity.LOW)
    return finding.reason is Reason.BELOW_FLOOR and is_a_reported_defect(finding, policy)


def is_a_reported_defect(finding: Finding, policy: Policy) -> bool:
    """Whether this is a model's claim of a defect that, if it stands, gets a comment or a line."""
    # What a check rates low is a linter's hint, or a fixture that is broken on purpose.
    is_a_defect = finding.category not in ADVICE and not finding.from_check
    is_wanted = "floor" not in policy.sources or finding.severity.reaches(policy.floor)
    return is_a_defect and is_wanted and finding.severity.reaches(Severity.LOW)


def _attach_suggestion(ctx: ReviewContext, finding: Finding) -> Finding:
    if finding.has_tested_fix:
        return finding
    if not (ctx.settings.fixes and finding.is_open and finding.confidence >= FIX_CONFIDENCE):
        return finding
    file = ctx.file(finding.path)
    return finding.copy_with(
        fix=file and build_fix(finding, file, ctx.objects, ctx.inputs.snapshot.head)
    )
