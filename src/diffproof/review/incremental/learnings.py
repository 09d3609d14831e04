"""Holding findings against what people have dismissed, liked and disliked."""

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
        if same := [f for f in by_id.values() if f.is_open and _is_it(f, about, ctx)]:
            finding = max(same, key=lambda each: _likeness(each, about))
            by_id[finding.id] = finding.withhold(Reason.DISMISSED, _cause("dismissed", learning))
    return [_by_likeness(finding, taught, ctx) for finding in by_id.values()]


def _is_it(finding: Finding, about: About, ctx: ReviewContext) -> bool:
    """By its code, wherever that has moved and however the finding is worded."""
    if not set(finding.cases) <= set(about.cases):
        return False
    if _is_another_diagnostic(finding, about):
        return False
    alike = _likeness(finding, about)
    if any(
        measure_similarity(finding.words, other, about.quote) > alike for other in about.neighbours
    ):
        return False
    if finding.severity.rank > about.severity.rank and alike < SAME_FAULT:
        return False  # Whoever dismissed the milder one never saw this.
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
    # The same line in another file is a second fault, unless it has left the first.
    is_at_home = old_file is not None and old_file.path == finding.path
    return is_at_home or (alike > 0 and _has_left(about, ctx))


def _is_another_diagnostic(finding: Finding, about: About) -> bool:
    """A check does not reword a finding, so another title is another fault, even under one id."""
    return finding.from_check and not finding.cases and finding.title != about.title


def _has_left(about: About, ctx: ReviewContext) -> bool:
    file = ctx.change.by_path.get(about.path) or ctx.file(about.path)
    return not file or not find_same_code(about.quote, file.new.lines, file.path)


def _by_likeness(
    finding: Finding, taught: list[tuple[Learning, About]], ctx: ReviewContext
) -> Finding:
    if not finding.is_open:
        return finding
    alike = [learning for learning, about in taught if _is_like(finding, about)]
    if liked := [each for each in alike if each.kind == "thumb-up"]:
        note = Evidence(kind="learning", source="learnings", detail=_cause("valued", liked[-1]))
        return finding if note in finding.evidence else finding.with_evidence(note)
    if not alike or ctx.policy.blocks(finding):
        return finding
    how = "dismissed" if alike[-1].kind == "dismissal" else "marked down"
    return finding.withhold(Reason.LEARNED, f"like a finding that was {_cause(how, alike[-1])}")


def _is_like(finding: Finding, about: About) -> bool:
    if finding.from_check and (finding.id != about.id or set(finding.cases) - set(about.cases)):
        return False  # A check words all its findings of a kind alike.
    if _is_another_diagnostic(finding, about):
        return False
    if finding.category is not about.category or finding.words in about.neighbours:
        return False
    return _likeness(finding, about) >= THE_SAME_COMPLAINT


def _cause(how: str, learning: Learning) -> str:
    why = f": {shorten(learning.text, 200)}" if learning.text else ""
    return f"{how} by {learning.by} (learning {learning.id}){why}"


def _likeness(finding: Finding, about: About) -> float:
    return measure_similarity(
        finding.words, f"{about.title} {about.title} {about.body}", about.quote
    )
