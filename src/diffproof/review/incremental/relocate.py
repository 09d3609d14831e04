"""Finding an earlier finding's code in a later version of the change."""

from collections.abc import Iterator
from functools import partial

from diffproof.codegraph.extract import parse_facts
from diffproof.domain.change import FileChange
from diffproof.domain.finding import Evidence, Finding
from diffproof.review.context import ReviewContext
from diffproof.review.findings.identify import add_location_details
from diffproof.review.findings.quotes import LineSpan
from diffproof.review.incremental.same_code import find_same_code

REWRITTEN = Evidence(
    kind="quote",
    source="recall",
    detail="The code that it first quoted has been rewritten. It stands at the closest new code.",
)


def mark_rewritten(finding: Finding) -> Finding:
    return finding if REWRITTEN in finding.evidence else finding.with_evidence(REWRITTEN)


def relocate(finding: Finding, ctx: ReviewContext) -> Finding | None:
    """Return the finding at its code's new lines, or None if that code is gone."""
    own = ctx.file(finding.path)
    for file, renames in _list_files_to_search(finding, own, ctx):
        code = file.cells or file
        version = code.version(finding.side)
        places = find_same_code(finding.quote, version.lines, file.path, renames=renames)
        if finding.side == "old":
            places = [p for p in places if any(_overlaps(p, hunk.old) for hunk in code.hunks)]
        elif file is not own:
            places = [p for p in places if p.start in code.added_lines]
        if not places:
            continue
        facts = parse_facts(file.path, version.data)
        candidates = [place for place in places if facts.symbol_at(place.start) == finding.symbol]
        if not candidates and not renames:
            candidates = _find_in_another_function(finding, places, file, ctx)
        if candidates:
            in_file = partial(file.line_in_file, finding.side)
            place = min(candidates, key=lambda each: abs(in_file(each.start) - finding.start_line))
            return finding.copy_with(
                path=file.path,
                start_line=in_file(place.start),
                end_line=in_file(place.end),
                quote=version.excerpt(place.start, place.end),
            )
    return None


def move_to_nearest_change(finding: Finding, ctx: ReviewContext) -> Finding | None:
    """Move an open finding whose lines were rewritten to the nearest added line."""
    file = ctx.change.by_path.get(finding.path)
    if not (file and file.added_lines and ctx.may_quote(file)):
        return None
    line = min(file.added_lines, key=lambda each: (abs(each - finding.start_line), each))
    moved = finding.copy_with(path=file.path, side="new", start_line=line, end_line=line, sites=())
    return add_location_details(
        moved.copy_with(quote=file.new.excerpt(line, line), reason=None, reason_detail=None), ctx
    )


def _list_files_to_search(
    finding: Finding, own: FileChange | None, ctx: ReviewContext
) -> Iterator[tuple[FileChange, bool]]:
    """Yield each file to search, with whether to allow for a renamed variable."""
    if own and (own.hunks or finding.side == "new") and ctx.may_quote(own):
        yield own, False
        yield own, True
    if finding.side == "new":
        yield from ((file, False) for file in ctx.unread if file is not own)


def _find_in_another_function(
    finding: Finding, places: list[LineSpan], file: FileChange, ctx: ReviewContext
) -> list[LineSpan]:
    """Find the quoted code outside its old function.

    An identical line is ignored if it already existed on the base, or has a finding of its own.
    """
    facts = parse_facts(file.path, file.version(finding.side).data)
    if not any(each.symbol == finding.symbol for each in facts.definitions):
        return places
    assert ctx.inputs.earlier
    earlier = (each.finding for each in ctx.inputs.earlier.findings)
    taken = {f.symbol for f in earlier if (f.path, f.quote) == (file.path, finding.quote)}
    added = (p for p in places if finding.side == "new" and p.start in file.added_lines)
    return [place for place in added if facts.symbol_at(place.start) not in taken]


def _overlaps(place: LineSpan, span: range) -> bool:
    return span.start <= place.end and place.start < span.stop
