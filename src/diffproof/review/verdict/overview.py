"""The whole change in brief, for the summary and the decisions."""

from collections.abc import Sequence

from diffproof.agents.roles import Overview
from diffproof.codegraph.extract import parse_facts
from diffproof.domain.change import FileChange
from diffproof.domain.paths import is_prose, is_test
from diffproof.domain.roles import Decision
from diffproof.domain.unit import Excerpt, Row
from diffproof.review.context import ReviewContext
from diffproof.review.prepare.excerpts import count_row_tokens, list_changed_rows

MAX_TOKENS = 6000
MAX_FILES = 30
_SUMMARY_TOKENS_PER_FILE = 200
_DECISION_TOKENS_PER_FILE = 600
_SMALLEST_SIZE = 600


def choose_size(files: Sequence[FileChange], decision: Decision | None) -> int:
    """Return the tokens of an overview for this decision, or with None for the summary.

    A hazard to a deployment can be any one line, so its gate is shown the most.
    """
    if decision and decision.gates_deployment:
        return MAX_TOKENS
    # A long document gets a share of the room, and adds none.
    code = sum(not is_prose(file.path) for file in _select_files(files, decision, ()))
    each = _DECISION_TOKENS_PER_FILE if decision else _SUMMARY_TOKENS_PER_FILE
    return min(MAX_TOKENS, _SMALLEST_SIZE + each * code)


def build_overview(
    ctx: ReviewContext,
    files: Sequence[FileChange],
    decision: Decision | None,
    tokens: int,
    first: Sequence[str] = (),
) -> Overview:
    """The changed lines alone. Each file gets an equal share of what the smaller ones leave."""
    chosen = _select_files(files, decision, first)[:MAX_FILES]
    changed = {file.path: tuple(list_changed_rows(file)) for file in chosen}
    excerpts = {}
    for number, file in enumerate(sorted(chosen, key=lambda f: count_row_tokens(changed[f.path]))):
        rows = _fit_rows(file, changed[file.path], tokens // (len(chosen) - number))
        tokens -= count_row_tokens(rows)
        excerpts[file.path] = Excerpt(file.path, rows, partial=len(rows) < len(changed[file.path]))
    return Overview(ctx.change, tuple(excerpts[file.path] for file in chosen))


def _select_files(
    files: Sequence[FileChange], decision: Decision | None, first: Sequence[str]
) -> list[FileChange]:
    """The summary and the deployment gate see only the names of tests, if there is other code."""
    if not decision or decision.gates_deployment:
        files = [file for file in files if file.path in first or not is_test(file.path)] or files
    return sorted(files, key=lambda f: (f.path not in first, is_test(f.path), is_prose(f.path)))


def _fit_rows(file: FileChange, rows: tuple[Row, ...], tokens: int) -> tuple[Row, ...]:
    """If not all fit, keep the first line of each definition, and then the earliest rows."""
    starts = {each.start for each in parse_facts(file.path, file.new.data).definitions}
    opens = [row.mark == "+" and row.number in starts for row in rows]
    kept = set()
    for index in sorted(range(len(rows)), key=lambda index: not opens[index]):
        if (tokens := tokens - count_row_tokens((rows[index],))) < 0:
            break
        kept.add(index)
    return tuple(
        row._replace(heading=row.heading or "") if index and index - 1 not in kept else row
        for index, row in enumerate(rows)
        if index in kept
    )
