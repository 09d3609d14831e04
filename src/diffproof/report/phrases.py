"""The wording that the terminal and Markdown reports share."""

from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher

from diffproof.domain.approval import Approval
from diffproof.domain.diagnostic import DeploymentFact
from diffproof.domain.finding import Finding, Fix
from diffproof.domain.review import Coverage, Gap, Review, Usage
from diffproof.domain.text import count

FIX_LABELS = {"applies": "Suggested fix (applies and parses; not run)", "tested": "Tested fix"}
_FACT_LABELS = {
    "migration": "Migrations",
    "dependency": "Dependencies",
    "environment": "New environment variables",
    "removed-symbol": "Removed public symbols",
    "ci": "CI",
    "infrastructure": "Infrastructure",
}
_MOST_FACTS = 5
_MOST_QUOTED_LINES = 12
_LONGEST_QUOTED_LINE = 300


def facts(finding: Finding) -> str:
    raised_by = [source for source in finding.sources if source != finding.category]
    parts = [
        f"{finding.standing}, confidence {finding.confidence:.2f}",
        finding.category,
        f"{'also ' if finding.category in finding.sources else ''}from {', '.join(raised_by)}"
        if raised_by
        else "",
        ", ".join(finding.rule_ids),
    ]
    return " · ".join(filter(None, parts))


def quoted_lines(finding: Finding) -> tuple[list[str], int]:
    """The lines of the quote that are worth a reader's room, and how many more there are."""
    lines = finding.quote.split("\n")
    shown = [
        line if len(line) <= _LONGEST_QUOTED_LINE else line[:_LONGEST_QUOTED_LINE] + "…"
        for line in lines[:_MOST_QUOTED_LINES]
    ]
    return shown, len(lines) - len(shown)


def fix_lines(fix: Fix) -> list[str]:
    """The fix as the lines of a diff."""
    lines = []
    for tag, i, j, k, m in SequenceMatcher(None, fix.removed, fix.added).get_opcodes():
        lines += [("  " if tag == "equal" else "- ") + line for line in fix.removed[i:j]]
        lines += ["+ " + line for line in fix.added[k:m] if tag != "equal"]
    return lines


def tally(words: Iterable[str]) -> str:
    return ", ".join(f"{times:,} {word}" for word, times in Counter(words).most_common())


def coverage_tally(coverage: Iterable[Coverage]) -> str:
    return tally(entry.status for entry in coverage) or "no files"


def gaps_by_cause(gaps: Iterable[Gap]) -> list[tuple[str, str]]:
    """Who failed, and why."""
    sources: dict[str, list[str]] = {}
    for gap in gaps:
        sources.setdefault(gap.cause, []).append(gap.source)
    return [(", ".join(names), cause) for cause, names in sources.items()]


def deployment(facts: Iterable[DeploymentFact]) -> list[str]:
    """A line for each kind of fact."""
    details: dict[str, list[str]] = {}
    for fact in facts:
        is_a_file = fact.kind in ("migration", "ci", "infrastructure") or "lock file" in fact.detail
        details.setdefault(fact.kind, []).append(
            f"{fact.path} ({fact.detail})" if is_a_file else fact.detail
        )
    return [
        f"{_FACT_LABELS[kind]}: {', '.join(items[:_MOST_FACTS])}"
        + f" and {len(items) - _MOST_FACTS} more" * (len(items) > _MOST_FACTS)
        for kind, items in details.items()
    ]


def decision(approval: Approval) -> str:
    if approval.status == "pending":
        return f"Approval {approval.id} is pending."
    why = f": {approval.note}" if approval.note else "."
    when = f"{approval.decided_at:%Y-%m-%d %H:%M} UTC"
    return f"Approval {approval.id} was {approval.status} by {approval.decided_by} at {when}{why}"


def next_step(approval: Approval) -> str | None:
    return f"diffproof approvals approve {approval.id}" if approval.status == "pending" else None


def dollars(usage: Usage) -> str:
    if usage.cost_usd is None:
        return "price unknown"
    return "under $0.01" if 0 < usage.cost_usd < 0.01 else f"${usage.cost_usd:,.2f}"


def cost(review: Review) -> str:
    usage = review.usage
    parts = []
    if usage.requests:
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        parts += [count(usage.requests, "call"), tokens, dollars(usage)]
    else:
        parts.append("no model calls")
    if usage.replayed:
        parts.append(f"{count(usage.replayed, 'answer')} replayed from the journal")
    return " · ".join([*parts, duration(review.duration_ms)])


def duration(milliseconds: int) -> str:
    minutes, seconds = divmod(milliseconds / 1000, 60)
    return f"{minutes:.0f} min {int(seconds)} s" if minutes else f"{seconds:.1f} s"
