"""Applying people's dismissals and thumbs to the findings of a new review."""

from collections.abc import Iterable

from diffproof.domain.finding import Evidence, Finding
from diffproof.domain.learning import About, Learning
from diffproof.domain.text import shorten
from diffproof.domain.vocabulary import Reason
from diffproof.review.context import ReviewContext
from diffproof.review.findings.merge import (
    SAME_FAULT,
    SAME_FAULT_IN_ANOTHER_CATEGORY,
    THE_SAME_COMPLAINT,
)
from diffproof.review.findings.similarity import measure_similarity
from diffproof.review.incremental.same_code import find_same_code


def apply_learnings(ctx: ReviewContext, findings: Iterable[Finding]) -> list[Finding]:
    by_id = {finding.id: finding for finding in findings}
    taught = [(each, each.about) for each in ctx.inputs.learnings if each.about]
    for learning, about in (pair for pair in taught if pair[0].kind == "dismissal"):
        # One dismissal hides one finding.
        if same := [
            f for f in by_id.values() if f.is_open and _is_the_dismissed_finding(f, about, ctx)
        ]:
            finding = max(same, key=lambda each: _compare_wording(each, about))
            by_id[finding.id] = finding.withhold(
                Reason.DISMISSED, _describe_feedback("dismissed", learning)
            )
    return [_apply_similar_feedback(finding, taught, ctx) for finding in by_id.values()]


def _is_the_dismissed_finding(finding: Finding, about: About, ctx: ReviewContext) -> bool:
    """Recognise a dismissed finding by its code, even if that has moved or the wording differs."""
    if not set(finding.cases) <= set(about.cases):
        return False
    if _is_another_diagnostic(finding, about):
        return False
    alike = _compare_wording(finding, about)
    if any(
        measure_similarity(finding.words, other, about.quote) > alike for other in about.neighbours
    ):
        return False
    if finding.severity.rank > about.severity.rank and alike < SAME_FAULT:
        # The person dismissed a milder finding, and never saw this one.
        return False
    if finding.id == about.id:
        return True
    if finding.category is not about.category and alike < SAME_FAULT_IN_ANOTHER_CATEGORY:
        return False
    file, old_file = ctx.file(finding.path), ctx.file(about.path)
    places = (
        find_same_code(about.quote, file.version(finding.side).lines, file.path) if file else []
    )
    is_there = any(p.start <= finding.end_line and finding.start_line <= p.end for p in places)
    if not is_there or (len(places) > 1 and finding.symbol != about.symbol):
        return False
    # The same line in another file is a second fault, unless the code was moved there.
    is_in_the_same_file = old_file is not None and old_file.path == finding.path
    return is_in_the_same_file or (alike > 0 and _has_left_its_file(about, ctx))


def _is_another_diagnostic(finding: Finding, about: About) -> bool:
    """A check never rewords a finding, so a different title means a different fault."""
    return finding.from_check and not finding.cases and finding.title != about.title


def _has_left_its_file(about: About, ctx: ReviewContext) -> bool:
    file = ctx.change.by_path.get(about.path) or ctx.file(about.path)
    return not file or not find_same_code(about.quote, file.new.lines, file.path)


def _apply_similar_feedback(
    finding: Finding, taught: list[tuple[Learning, About]], ctx: ReviewContext
) -> Finding:
    if not finding.is_open:
        return finding
    alike = [learning for learning, about in taught if _is_similar(finding, about)]
    if liked := [each for each in alike if each.kind == "thumb-up"]:
        note = Evidence(
            kind="learning", source="learnings", detail=_describe_feedback("valued", liked[-1])
        )
        return finding if note in finding.evidence else finding.with_evidence(note)
    if not alike or ctx.policy.blocks(finding):
        return finding
    how = "dismissed" if alike[-1].kind == "dismissal" else "marked down"
    return finding.withhold(
        Reason.LEARNED, f"like a finding that was {_describe_feedback(how, alike[-1])}"
    )


def _is_similar(finding: Finding, about: About) -> bool:
    if finding.from_check and (finding.id != about.id or set(finding.cases) - set(about.cases)):
        # A check uses the same words for all its findings of one kind.
        return False
    if _is_another_diagnostic(finding, about):
        return False
    if finding.category is not about.category or finding.words in about.neighbours:
        return False
    return _compare_wording(finding, about) >= THE_SAME_COMPLAINT


def _describe_feedback(how: str, learning: Learning) -> str:
    why = f": {shorten(learning.text, 200)}" if learning.text else ""
    return f"{how} by {learning.by} (learning {learning.id}){why}"


def _compare_wording(finding: Finding, about: About) -> float:
    return measure_similarity(
        finding.words, f"{about.title} {about.title} {about.body}", about.quote
    )
