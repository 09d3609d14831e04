"""Checking each claim against the code. A finding's lines are those where its quote is found."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from diffproof.agents.answers import Claim
from diffproof.codegraph.extract import parse_facts
from diffproof.domain.change import SIDES, FileChange, Side
from diffproof.domain.finding import Evidence, Finding
from diffproof.domain.notebook import CELL_MARK
from diffproof.domain.paths import is_notebook
from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten
from diffproof.domain.vocabulary import Reason, Standing
from diffproof.review.context import ReviewContext
from diffproof.review.findings.identify import assign_ids
from diffproof.review.findings.ignore import ignore_by_name
from diffproof.review.findings.quotes import LineSpan, QuoteFinder, list_quote_variants
from diffproof.review.findings.specialists import SpecialistResult
from diffproof.review.findings.suggestions import expand_to_whole_lines
from diffproof.review.prepare.excerpts import build_excerpt
from diffproof.review.prepare.related_code import add_graph_evidence, uses_what_changed

_NEAR = 3
MAX_TITLE_LENGTH = 200
MAX_TEXT_LENGTH = 4000
_TEXTS = ("reasoning", "title", "body", "path", "quote")


def ground(
    ctx: ReviewContext, found: Iterable[SpecialistResult], taken: Iterable[Finding]
) -> list[Finding]:
    """Return a finding for each claim. `taken` are the findings that already have ids."""
    grounder = _Grounder(ctx)
    findings = [grounder.ground(claim, result) for result in found for claim in result.claims]
    identified = assign_ids(
        [ignore_by_name(finding, ctx.policy) for finding in findings], ctx, taken
    )
    return add_graph_evidence(identified, ctx)


@dataclass(frozen=True)
class _Grounder:
    ctx: ReviewContext
    finders: dict[tuple[str, Side], QuoteFinder] = field(default_factory=dict)

    def ground(self, claim: Claim, result: SpecialistResult) -> Finding:
        finding = _build_finding(claim, result)
        file = self._find_file(claim.path)
        if file is None or not self.ctx.may_quote(file):
            if file or claim.path in self.ctx.objects.listing(self.ctx.inputs.snapshot.head):
                return finding.withhold(Reason.OUTSIDE_CHANGE, "that file is not under review")
            return finding.withhold(Reason.UNGROUNDED, "there is no such file")
        code = file.cells or file
        if notebook := file.new.notebook:
            line = bisect_left(notebook.file_lines, claim.start_line) + 1
            claim = claim.model_copy(update={"start_line": line})
        found = self._find_places(claim, code)
        if not found:
            return finding.withhold(Reason.UNGROUNDED, "its quote is not in that file")

        side, place = min(found, key=lambda each: _rank_place(claim, code, *each))
        covering = {rule.id for rule in self.ctx.policy.rules_for([file.path])}
        others = {rule.id for rule in self.ctx.policy.rules} - covering
        finding = finding.copy_with(
            path=file.path,
            side=side,
            start_line=file.line_in_file(side, place.start),
            end_line=file.line_in_file(side, place.end),
            quote=code.version(side).excerpt(place.start, place.end),
            standing=Standing.QUOTED,
            rule_ids=tuple(name for name in finding.rule_ids if name not in others),
            suggestion=expand_to_whole_lines(claim.suggested_fix, place) if side == "new" else None,
        )
        if not concerns_the_change(code, side, place) and not uses_what_changed(
            finding, result.unit, self.ctx
        ):
            return finding.withhold(Reason.OUTSIDE_CHANGE, "the change does not touch that code")
        located = Evidence(kind="quote", source="ground", detail=f"Found at {finding.location}.")
        return finding.copy_with(evidence=(located, *finding.evidence))

    def _find_file(self, path: str) -> FileChange | None:
        tidied = path.strip().strip('"`').replace("\\", "/")
        spellings = (path, tidied, *(tidied.removeprefix(p) for p in ("./", "/", "a/", "b/")))
        return next(filter(None, map(self.ctx.file, spellings)), None)

    def _find_places(self, claim: Claim, file: FileChange) -> list[tuple[Side, LineSpan]]:
        new, old = (self._find(claim, file, side) for side in SIDES)
        # Code that a hunk rewrites and keeps is still there, so it is not quoted as removed.
        rewritten = [h.old for h in file.hunks if any(_overlaps(place, h.new) for place in new)]
        old = [place for place in old if not any(_overlaps(place, span) for span in rewritten)]
        found: list[tuple[Side, LineSpan]] = [("new", place) for place in new]
        found += [("old", place) for place in old]
        return found or [("new", place) for place in _find_across_both_sides(claim, file)]

    def _find(self, claim: Claim, file: FileChange, side: Side) -> list[LineSpan]:
        if (file.path, side) not in self.finders:
            self.finders[file.path, side] = QuoteFinder(file.version(side).lines)
        for pieces in list_quote_variants(
            mask(claim.quote), hidden_mark="-" if side == "new" else "+"
        ):
            places = self.finders[file.path, side].find(pieces, near=claim.start_line)
            if side == "old":
                places = [place for place in places if _holds_changed_lines(file, side, place)]
            if places:
                return places
        return []


def _find_across_both_sides(claim: Claim, file: FileChange) -> Iterator[LineSpan]:
    """Locate a quote that mixes removed and added rows, and return its lines in the new file."""
    rows = build_excerpt(file).rows
    finder = QuoteFinder([row.text for row in rows])
    for pieces in list_quote_variants(claim.quote, hidden_mark=""):
        for place in finder.find(pieces):
            if kept := [row.number for row in rows[place.start - 1 : place.end] if row.mark != "-"]:
                yield LineSpan(kept[0], kept[-1], elided=True)


def _build_finding(claim: Claim, result: SpecialistResult) -> Finding:
    claim = claim.model_copy(update={name: mask(getattr(claim, name)) for name in _TEXTS})
    reasoning = claim.reasoning.strip()[:MAX_TEXT_LENGTH]
    return Finding(
        title=shorten(claim.title, MAX_TITLE_LENGTH),
        body=claim.body.strip()[:MAX_TEXT_LENGTH],
        path=shorten(claim.path, MAX_TEXT_LENGTH),
        start_line=claim.start_line,
        end_line=claim.end_line,
        quote=claim.quote[:MAX_TEXT_LENGTH],
        severity=claim.severity,
        category=claim.category,
        model_confidence=claim.confidence,
        rule_ids=tuple(shorten(mask(name), MAX_TITLE_LENGTH) for name in claim.rule_ids or ()),
        sources=(result.role,),
        evidence=(Evidence(kind="reasoning", source=result.role, detail=reasoning),),
        unit=result.unit.id,
    )


def _rank_place(claim: Claim, file: FileChange, side: Side, place: LineSpan) -> tuple[int, ...]:
    """Order the places where a quote occurs, likeliest first. The model's line breaks a tie."""
    away = max(place.start - claim.start_line, claim.start_line - place.end, 0)
    untouched = not _holds_changed_lines(file, side, place)
    return away > 0, untouched, not concerns_the_change(file, side, place), away


def _overlaps(place: LineSpan, span: range, margin: int = 0) -> bool:
    reaches = span.start - margin <= place.end and place.start < span.stop + margin
    return reaches and bool(span or margin)


def _holds_changed_lines(file: FileChange, side: Side, place: LineSpan, margin: int = 0) -> bool:
    return any(_overlaps(place, h.new if side == "new" else h.old, margin) for h in file.hunks)


def _find_cell(cells: FileChange, place: LineSpan) -> LineSpan:
    starts = [n for n, line in enumerate(cells.new.lines, 1) if line.startswith(CELL_MARK)]
    starts.append(len(cells.new.lines) + 1)
    before = [n for n in starts if n <= place.start]
    after = [n for n in starts if n > place.end]
    return LineSpan(before[-1], after[0] - 1) if before and after else place


def concerns_the_change(file: FileChange, side: Side, place: LineSpan) -> bool:
    """Whether the place is in changed lines, close to them, or in their function or cell."""
    if file.cells and (notebook := file.new.notebook) and side == "new":
        start = bisect_left(notebook.file_lines, place.start) + 1
        in_cells = LineSpan(start, max(start, bisect_right(notebook.file_lines, place.end)))
        return concerns_the_change(file.cells, side, in_cells)
    if side == "old" or _holds_changed_lines(file, side, place):
        return True
    if is_notebook(file.path) and _holds_changed_lines(file, side, _find_cell(file, place)):
        return True
    functions = [
        d for d in parse_facts(file.path, file.new.data).around(place.start) if d.is_function
    ]
    if not functions:
        return _holds_changed_lines(file, side, place, _NEAR)
    lines = functions[-1].lines
    return any(
        hunk.new.start < lines.stop and lines.start < hunk.new.stop
        if hunk.new
        else lines.start <= hunk.new.start <= lines.stop
        for hunk in file.hunks
    )
