"""Telling the terminal, the pages and the pull request about findings before the review ends."""

import asyncio
from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from diffproof.domain.early_results import EarlyResults
from diffproof.domain.events import FindingsUpdated
from diffproof.domain.finding import Finding
from diffproof.domain.previous_review import PreviousReview
from diffproof.review.context import ReviewContext
from diffproof.review.findings.anchor import find_anchor
from diffproof.review.findings.rank import sort_by_importance
from diffproof.review.incremental.save import build_stored_findings


async def announce_findings(
    ctx: ReviewContext, findings: Iterable[Finding], awaiting_patch: Collection[str] = ()
) -> None:
    """Send all of the review's ranked findings. Each call replaces what the last one sent."""
    ranked = sort_by_importance(findings)
    shown = [finding for finding in ranked if finding.reason is None]
    listed = [finding for finding in ranked if finding.is_listed]
    memory = None
    if (pull := ctx.inputs.pull) and awaiting_patch:
        shown = [f.copy_with(anchor=find_anchor(f, ctx.change.by_path.get(f.path))) for f in shown]
        memory = await asyncio.to_thread(_remember, ctx, shown, pull.commit)
    results = EarlyResults(
        findings=tuple(shown), listed=tuple(listed), awaiting_patch=tuple(sorted(awaiting_patch))
    )
    ctx.tracker.listen(FindingsUpdated(ctx.session_id, results, memory))


def _remember(ctx: ReviewContext, findings: list[Finding], commit: str) -> PreviousReview:
    stored = build_stored_findings(ctx, findings)
    return PreviousReview(at=datetime.now(UTC), content=ctx.content, commit=commit, findings=stored)
