"""The change as the graph sees it: the definitions that it touches, and who calls them."""

from diffproof.codegraph.extract import parse_facts
from diffproof.codegraph.graph import Hit
from diffproof.codegraph.links import Symbol
from diffproof.domain.paths import is_test
from diffproof.git.run import GitError
from diffproof.report.mermaid import Box, render_flowchart
from diffproof.review.context import ReviewContext
from diffproof.review.prepare.plan import Plan

Callers = dict[Symbol, list[Hit]]

MAX_SYMBOLS = 12
_CALLERS_DRAWN = 3


def find_callers_of_changes(ctx: ReviewContext, plan: Plan) -> Callers:
    """Find the callers of the first few changed definitions outside tests."""
    symbols: dict[Symbol, None] = {}
    for path in (path for unit in plan.units for path in unit.paths if not is_test(path)):
        if len(symbols) >= MAX_SYMBOLS:
            break
        file = ctx.change.by_path[path]
        facts = parse_facts(path, file.new.data)
        touched = sorted(file.added_lines | {hunk.new.start for hunk in file.hunks})
        around = (each for line in touched for each in facts.around(line)[:1])
        symbols |= {Symbol(path, each): None for each in around if each.kind != "value"}
    wanted = list(symbols)[:MAX_SYMBOLS]
    try:
        ctx.graph.prepare(wanted)
        return {
            symbol: [
                h
                for h in ctx.graph.callers(symbol)
                if not h.by_name or ctx.graph.is_in_scope(h, symbol)
            ]
            for symbol in wanted
        }
    except GitError:
        return {}  # The context stage has recorded that the graph could not be searched.


def draw_diagram(callers: Callers) -> str | None:
    changed = [Box(symbol.path, symbol.definition.symbol) for symbol in callers]
    arrows = []
    for box, hits in zip(changed, callers.values(), strict=True):
        drawn = {
            Box(hit.location.rpartition(":")[0], hit.symbol): hit.by_name for hit in reversed(hits)
        }
        sources = sorted(
            drawn.keys() - {box}, key=lambda each: (each not in changed, is_test(each.group), each)
        )
        arrows += [(source, box, drawn[source]) for source in sources[:_CALLERS_DRAWN]]
    return render_flowchart(changed, arrows) if changed else None
