"""Choosing, within a budget, the code beyond a unit's own that its reviewers should see."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from diffproof.codegraph.extract import parse_facts
from diffproof.codegraph.facts import Reference
from diffproof.codegraph.graph import Hit
from diffproof.codegraph.links import Link, Symbol
from diffproof.domain.diagnostic import Hint
from diffproof.domain.finding import Evidence, Finding
from diffproof.domain.paths import is_test
from diffproof.domain.text import count
from diffproof.domain.unit import Related, Row, Unit
from diffproof.git.run import GitError
from diffproof.review.context import ReviewContext
from diffproof.review.incremental.relocate import relocate
from diffproof.review.incremental.sites import split_by_site
from diffproof.review.prepare.excerpts import count_row_tokens

_SHARE_FOR_CALLEES = 0.6
MAX_SYMBOLS = 12
MAX_CALLS = 40
MAX_UNITS = 100
_CALLERS_SHOWN = 3
MAX_DEFINITION_LINES = 45
_LINES_BEFORE_A_CALL, _LINES_AFTER_A_CALL = 4, 6
_LABEL_TOKENS = 30
MAX_REMARKS = 20
_PLACES_NAMED = 5


def build_hints_from_last_review(ctx: ReviewContext) -> Iterator[Hint]:
    """Point the specialists to each open finding whose lines were rewritten."""
    remembered = ctx.inputs.earlier.findings if ctx.inputs.earlier else ()
    for finding in (part.finding for each in remembered for part in split_by_site(each)):
        if finding.reason is None and not finding.from_check and not relocate(finding, ctx):
            text = f"the last version had this fault, in lines since rewritten: {finding.title}"
            yield Hint(path=finding.path, text=text)


def add_check_results(unit: Unit, findings: Iterable[Finding], hints: Iterable[Hint]) -> Unit:
    """Add to the unit what the checks found or suspect in its files."""
    paths = set(unit.paths)
    reported = [f"{f.location}: {f.title}" for f in findings if f.is_open and f.path in paths]
    unsure = [f"{hint.path}: {hint.text}" for hint in hints if hint.path in paths]
    return replace(unit, reported=tuple(reported[:MAX_REMARKS]), hints=tuple(unsure[:MAX_REMARKS]))


def add_related_code(units: Sequence[Unit], ctx: ReviewContext) -> list[Unit]:
    """Add to each unit the definitions that it calls, then the callers of what it changes."""
    if not ctx.settings.context_tokens:
        return list(units)
    asked = [
        (unit, _list_changed_symbols(unit, ctx), _list_new_calls(unit, ctx))
        for unit in units[:MAX_UNITS]
    ]
    ctx.graph.prepare(
        (symbol for _, symbols, _ in asked for symbol in symbols),
        (call for _, _, calls in asked for call in calls),
    )
    return [*(_fill_unit(ctx, *each) for each in asked), *units[MAX_UNITS:]]


def uses_what_changed(finding: Finding, unit: Unit, ctx: ReviewContext) -> bool:
    """Whether the finding quotes code at, or just after, a use of what the unit changes."""
    lines = range(finding.start_line - _LINES_AFTER_A_CALL, finding.end_line + 1)
    within = ctx.graph.home.facts(finding.path).symbol_at(finding.start_line) or ""
    return any(
        (hit.repository, hit.path, hit.symbol) == ("", finding.path, within) and hit.line in lines
        for symbol in _list_changed_symbols(unit, ctx)
        for hit in ctx.graph.uses_in(finding.path, symbol)
    )


def add_graph_evidence(findings: list[Finding], ctx: ReviewContext) -> list[Finding]:
    """Add to each finding the callers of the definition that it is in."""
    symbols: dict[str, Symbol] = {}
    for finding in (each for each in findings if each.is_open and each.symbol):
        if (file := ctx.file(finding.path)) and len(symbols) < MAX_UNITS:
            facts = parse_facts(file.path, file.version(finding.side).data)
            symbols[finding.id] = Symbol(file.path, facts.around(finding.start_line)[0])
    try:
        ctx.graph.prepare(symbols.values())
        callers = {symbol: ctx.graph.callers(symbol) for symbol in set(symbols.values())}
    except GitError:
        return findings

    def attach(finding: Finding) -> Finding:
        if finding.id not in symbols or not (hits := callers[symbols[finding.id]]):
            return finding
        places = "; ".join(map(str, hits[:_PLACES_NAMED]))
        detail = f"`{finding.symbol}` is called from {count(len(hits), 'place')}: {places}."
        return finding.with_evidence(Evidence(kind="graph", source="graph", detail=detail))

    return list(map(attach, findings))


def _list_changed_symbols(unit: Unit, ctx: ReviewContext) -> list[Symbol]:
    """The changed definitions that the base had too, with those whose header changed first."""
    header_changed: dict[Symbol, bool] = {}
    for excerpt in (each for each in unit.excerpts if not is_test(each.path)):
        file = ctx.change.by_path[excerpt.path]
        old, new = parse_facts(file.old_path, file.old.data), parse_facts(file.path, file.new.data)
        for row in (row for row in excerpt.rows if row.mark != " "):
            for definition in (old if row.mark == "-" else new).around(row.number)[:1]:
                now = next(
                    (d for d in new.named(definition.name) if d.symbol == definition.symbol),
                    definition,
                )
                if old.named(definition.name):
                    symbol = Symbol(file.path, now)
                    header_changed[symbol] = (
                        header_changed.get(symbol) or row.number in definition.header
                    )
    return sorted(header_changed, key=lambda symbol: not header_changed[symbol])[:MAX_SYMBOLS]


def _list_new_calls(unit: Unit, ctx: ReviewContext) -> list[tuple[str, Reference]]:
    calls: dict[tuple[str, str, str], tuple[str, Reference]] = {}
    for excerpt in unit.shared_excerpts:
        added = {row.number for row in excerpt.rows if row.mark == "+"}
        for call in ctx.graph.home.facts(excerpt.path).calls:
            if call.line in added:
                calls.setdefault((excerpt.path, call.qualifier, call.name), (excerpt.path, call))
    return list(calls.values())[:MAX_CALLS]


def _fill_unit(
    ctx: ReviewContext, unit: Unit, symbols: list[Symbol], calls: list[tuple[str, Reference]]
) -> Unit:
    shown = {
        (each.path, row.number) for each in unit.excerpts for row in each.rows if row.mark != "-"
    }
    callees = list(_find_callees(ctx, calls))
    # Each symbol's best caller comes before any symbol's second.
    in_turns = zip_longest(*(_find_callers(ctx, symbol) for symbol in symbols))
    callers = [each for turn in in_turns for each in turn if each]
    related: list[Related] = []
    used, budget = 0, ctx.settings.context_tokens
    for offers, limit in (
        (callees, budget * _SHARE_FOR_CALLEES),
        (callers, budget),
        (callees, budget),
    ):
        for offer in offers:
            cost = count_row_tokens(offer.rows) + _LABEL_TOKENS
            if (offer.path, offer.line) not in shown and used + cost <= limit:
                related.append(offer)
                shown |= {
                    (offer.path, n) for n in (offer.line, *(row.number for row in offer.rows))
                }
                used += cost
    return replace(unit, related=tuple(related))


def _find_callees(ctx: ReviewContext, calls: list[tuple[str, Reference]]) -> Iterator[Related]:
    found = {
        s: (link, path) for path, call in calls for s, link in ctx.graph.targets(path, call)[:2]
    }
    for symbol, (link, caller) in sorted(
        found.items(), key=lambda each: each[1][0] is Link.BY_NAME
    ):
        definition = symbol.definition
        why = f"defines {definition.symbol}, which the change calls"
        why += ", going by its name only" * (link is Link.BY_NAME)
        lines = definition.lines[:MAX_DEFINITION_LINES]
        why += "; its end is left out" * (len(lines) < len(definition.lines))
        # The definition's header may be shown already, so its last line is what identifies it.
        yield Related(symbol.path, lines[-1], why, _read_rows(ctx, symbol.path, lines), caller)


def _find_callers(ctx: ReviewContext, symbol: Symbol) -> list[Related]:
    is_called = symbol.definition.is_function
    hits = ctx.graph.callers(symbol) if is_called else ctx.graph.references(symbol)
    changed = ctx.change.by_path
    hits = [
        hit
        for hit in hits
        if hit.repository
        or hit.path not in changed
        or hit.line not in changed[hit.path].added_lines
    ]
    if sum(hit.by_name for hit in hits) > _CALLERS_SHOWN:
        # Many calls by one name are likely to be of several methods.
        hits = [hit for hit in hits if not hit.by_name or ctx.graph.is_in_scope(hit, symbol)]
    hits.sort(key=lambda hit: (hit.by_name, is_test(hit.path), not hit.symbol))
    shown = 1 if symbol.definition.kind == "type" else _CALLERS_SHOWN
    ours = [hit for hit in hits if not hit.repository][:shown]
    theirs = [hit for hit in hits if hit.repository][:shown]
    return [_describe_caller(ctx, symbol, hit, len(hits)) for hit in ours + theirs]


def _describe_caller(ctx: ReviewContext, symbol: Symbol, hit: Hit, total: int) -> Related:
    why = f"uses {symbol.definition.symbol}{', going by its name only' * hit.by_name}"
    why += f"; one of {total} uses" * (total > 1)
    if hit.repository:
        # A linked repository's code is not shown, so that a model cannot repeat it in a comment.
        why = f"{hit.symbol or 'it'} {why}; a linked repository, whose code is not shown"
        return Related(hit.location, hit.line, why, (), symbol.path)
    around = ctx.graph.home.facts(hit.path).around(hit.line)
    lines = set(range(hit.line - _LINES_BEFORE_A_CALL, hit.line + _LINES_AFTER_A_CALL + 1))
    if around:
        lines = lines.intersection(around[0].lines).union(around[0].header[:_CALLERS_SHOWN])
    return Related(hit.path, hit.line, why, _read_rows(ctx, hit.path, sorted(lines)), symbol.path)


def _read_rows(ctx: ReviewContext, path: str, numbers: Sequence[int]) -> tuple[Row, ...]:
    version = ctx.graph.home.tree.read(path)
    lines = version.lines if version else []
    return tuple(
        Row(" ", n, lines[n - 1][:400], None if n - 1 in numbers or n == numbers[0] else "")
        for n in numbers
        if 1 <= n <= len(lines)
    )
