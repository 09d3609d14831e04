"""Carrying an earlier finding over to this version of the change.

Only a revert or a deletion of its code closes it here. If the code was rewritten, the finding moves
to the new code and stays open until its test, its check or the verifier shows that it is fixed.
"""

from diffproof.domain.change import Content, Status
from diffproof.domain.finding import Finding
from diffproof.domain.previous_review import StoredFinding
from diffproof.domain.vocabulary import Reason
from diffproof.review.context import ReviewContext
from diffproof.review.findings.ground import concerns_the_change
from diffproof.review.findings.identify import add_location_details
from diffproof.review.findings.quotes import LineSpan
from diffproof.review.incremental.relocate import mark_rewritten, relocate
from diffproof.review.incremental.rewrites import Rewrites


def carry_over(remembered: StoredFinding, rewrites: Rewrites) -> Finding:
    ctx = rewrites.ctx
    before = remembered.finding.copy_with(reason=None, reason_detail=None, fix=None, blocking=False)
    before = mark_rewritten(before) if remembered.first_quote else before
    remembered = remembered.copy_with(finding=before)
    found = relocate(before, ctx)
    if found and (_is_in_the_change(found, ctx) or _is_a_caller(remembered, ctx)):
        is_as_it_was = (found.quote, found.path) == (before.quote, before.path)
        return add_location_details(found, ctx).copy_with(
            suggestion=remembered.suggestion if is_as_it_was else None
        )
    if is_out_of_sight(before, ctx):
        return mark_rewritten(before).copy_with(quote="")
    if rewritten := rewrites.find(
        remembered, only_similar=bool(found) and not remembered.first_quote
    ):
        return add_location_details(mark_rewritten(rewritten), ctx)
    awaits_its_test = before.proof and not before.quote and ctx.change.files
    if awaits_its_test or (
        _is_a_caller(remembered, ctx) and before.path in ctx.graph.home.tree.entries
    ):
        return mark_rewritten(before).copy_with(quote="")
    if ctx.policy.skips(before.path) and before.path in ctx.change.by_path:
        return before.withhold(Reason.IGNORED, "the policy now skips its file")
    why = "the change no longer touches that code" if found else "its code was reverted or deleted"
    return before.withhold(Reason.FIXED, why)


def is_out_of_sight(finding: Finding, ctx: ReviewContext) -> bool:
    """Its file is still edited, and is now of a kind that no model reads."""
    file = ctx.change.by_path.get(finding.path)
    if not file or file.status is Status.DELETED or ctx.policy.skips(file.path):
        return False
    is_edited = bool((file.cells or file).hunks) or file.content is not Content.TEXT
    return is_edited and file.path not in ctx.triage.readable_paths


def _is_in_the_change(finding: Finding, ctx: ReviewContext) -> bool:
    file = ctx.file(finding.path)
    assert file
    return concerns_the_change(file, finding.side, LineSpan(finding.start_line, finding.end_line))


def _is_a_caller(remembered: StoredFinding, ctx: ReviewContext) -> bool:
    """It quotes untouched code that the change breaks, so the fix may be anywhere."""
    return not remembered.is_in_the_change and bool(ctx.change.files)
