"""Reporting the paths that a snapshot could not hold, such as a repository inside the checkout."""

from collections.abc import Sequence
from dataclasses import replace

from diffproof.domain.review import Gap
from diffproof.domain.snapshot import Snapshot
from diffproof.domain.text import count
from diffproof.review.prepare.triage import Triage

MAX_PATHS_NAMED = 3
SKIPPED_BY_POLICY = "skipped by policy"


def add_left_out(triaged: Triage, snapshot: Snapshot) -> Triage:
    """Give each of those paths one line in the coverage. A failed one then becomes a gap."""
    by_path = {entry.path: entry for entry in (*triaged.left_out, *snapshot.left_out)}
    return replace(triaged, left_out=tuple(by_path.values()))


def name_left_out(headline: str, snapshot: Snapshot, gaps: Sequence[Gap]) -> str:
    """Add those paths to the review's headline, with each reason that it does not already give."""
    entries = [entry for entry in snapshot.left_out if entry.reason != SKIPPED_BY_POLICY]
    entries.sort(key=lambda entry: entry.status != "failed")
    quoted = gaps[0].cause if gaps else None
    named = [
        entry.path if entry.reason == quoted else f"{entry.path} ({entry.reason})"
        for entry in entries[:MAX_PATHS_NAMED]
    ]
    if others := entries[MAX_PATHS_NAMED:]:
        named.append(count(len(others), "other path"))
    return f"{headline} Not reviewed: {', '.join(named)}." if named else headline
