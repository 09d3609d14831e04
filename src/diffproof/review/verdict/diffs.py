"""The lines of the change that are kept with its review: those that a specialist is shown."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from diffproof.domain.change import FileChange
from diffproof.domain.review import Review
from diffproof.domain.session_details import FileDiff, Line
from diffproof.review.context import ReviewContext
from diffproof.review.prepare.excerpts import build_excerpt

MAX_LINES = 3000
MAX_LINE_LENGTH = 1000


def build_stored_diffs(ctx: ReviewContext, review: Review) -> list[FileDiff]:
    """Call it after the checks, since an analyser can add to what is masked."""
    readable = ctx.triage.readable_paths
    # An audit would otherwise store the whole repository.
    if ctx.inputs.snapshot.is_audit:
        readable &= {finding.path for finding in (*review.findings, *review.withheld)}
    diffs = []
    for number, file in enumerate(ctx.change.files):
        lines = list(islice(_number_lines(file), MAX_LINES + 1)) if file.path in readable else []
        hunks = (file.cells or file).hunks
        diffs.append(
            FileDiff(
                number=number,
                path=file.path,
                old_path=file.old_path,
                status=file.status,
                added=sum(len(hunk.new) for hunk in hunks),
                removed=sum(len(hunk.old) for hunk in hunks),
                line_count=min(len(lines), MAX_LINES),
                is_cut=len(lines) > MAX_LINES,
                lines=tuple(lines[:MAX_LINES]),
            )
        )
    return diffs


def _number_lines(file: FileChange) -> Iterator[Line]:
    shift = 0
    old, new = partial(file.line_in_file, "old"), partial(file.line_in_file, "new")
    for mark, number, whole, heading in build_excerpt(file.cells or file).rows:
        text = whole if len(whole) <= MAX_LINE_LENGTH else whole[:MAX_LINE_LENGTH] + "…"
        if mark == "+":
            shift += 1
            yield Line(mark, None, new(number), text, heading)
        elif mark == "-":
            shift -= 1
            yield Line(mark, old(number), None, text, heading)
        else:
            yield Line(mark, old(number - shift), new(number), text, heading)
