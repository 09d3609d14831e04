"""Choosing the lines of a file to show, and cutting an excerpt that is too long."""

from collections.abc import Iterator
from itertools import accumulate, chain

from diffproof.codegraph.extract import parse_facts
from diffproof.codegraph.facts import Facts
from diffproof.domain.change import FileChange
from diffproof.domain.paths import is_prose, is_test
from diffproof.domain.text import estimate_tokens
from diffproof.domain.unit import Excerpt, Row

NEARBY_LINES = 3
MAX_WHOLE_FILE_LINES = 100
MAX_WHOLE_FUNCTION_LINES = 80
_MORE_NEARBY_LINES = 15
MAX_HEADER_LINES = 12
_GUTTER_TOKENS = 3
_LEAD_IN_ROWS = 5


def build_excerpt(file: FileChange) -> Excerpt:
    """Show every added and removed line, inside the function that holds it."""
    if file.cells:
        return Excerpt(
            file.path, tuple(_renumber(row, file) for row in build_excerpt(file.cells).rows)
        )
    facts = parse_facts(file.path, file.new.data)
    shown = _choose_lines(file, facts)
    removed_before = {hunk.new.start: hunk.old for hunk in file.hunks}
    rows: list[Row] = []
    previous = None
    for line in sorted(shown | removed_before.keys()):
        here = [
            Row("-", n, file.old.lines[n - 1])
            for n in removed_before.get(line, ())
            if n <= len(file.old.lines)
        ]
        if line in shown:
            here.append(
                Row("+" if line in file.added_lines else " ", line, file.new.lines[line - 1])
            )
        if here and line - 1 != previous:
            here[0] = here[0]._replace(heading=facts.symbol_at(line) or "")
        rows += here
        previous = line
    return Excerpt(file.path, tuple(rows))


def list_changed_rows(file: FileChange) -> Iterator[Row]:
    """The added and removed lines alone."""
    if file.cells:
        yield from (_renumber(row, file) for row in list_changed_rows(file.cells))
        return
    facts = parse_facts(file.path, file.new.data)
    for hunk in file.hunks:
        removed = (Row("-", n, file.old.excerpt(n, n)) for n in hunk.old)
        rows = chain(removed, (Row("+", n, file.new.excerpt(n, n)) for n in hunk.new))
        for number, row in enumerate(rows):
            yield row if number else row._replace(heading=facts.symbol_at(hunk.new.start) or "")


def count_excerpt_tokens(excerpt: Excerpt) -> int:
    return count_row_tokens(excerpt.rows)


def count_row_tokens(rows: tuple[Row, ...]) -> int:
    return sum(map(_count_tokens, rows))


def split_excerpt(excerpt: Excerpt, file: FileChange, limit: int) -> list[Excerpt]:
    """Pieces of about `limit` tokens, which between them hold every changed row once."""
    if count_excerpt_tokens(excerpt) <= limit:
        return [excerpt]
    pieces = []
    for start, end in _choose_cuts(excerpt.rows, limit):
        rows = excerpt.rows[start:end]
        if any(row.mark != " " for row in rows):
            pieces.append(Excerpt(excerpt.path, _prepend_headers(rows, file), partial=True))
    return pieces


def _renumber(row: Row, file: FileChange) -> Row:
    """A row of a notebook's cells, under its line number in the file."""
    return row._replace(number=file.line_in_file("old" if row.mark == "-" else "new", row.number))


def _choose_lines(file: FileChange, facts: Facts) -> set[int]:
    length = len(file.new.lines)
    if length <= MAX_WHOLE_FILE_LINES and not (is_prose(file.path) or is_test(file.path)):
        return set(range(1, length + 1))
    shown: set[int] = set()
    for hunk in file.hunks:
        # Without definitions to go by, more lines stand in for the enclosing one.
        nearby = NEARBY_LINES if facts.definitions or is_prose(file.path) else _MORE_NEARBY_LINES
        for edge in {hunk.new.start, hunk.new.stop - 1}:
            for definition in facts.around(edge):
                shown.update(definition.header[:MAX_HEADER_LINES])
                if definition.is_function and len(definition.lines) <= MAX_WHOLE_FUNCTION_LINES:
                    shown.update(definition.lines)
                elif definition.is_function:
                    nearby = _MORE_NEARBY_LINES
        shown.update(range(hunk.new.start - nearby, hunk.new.stop + nearby))
    return {line for line in shown if 1 <= line <= length}


def _count_tokens(row: Row) -> int:
    return estimate_tokens(row.text) + _GUTTER_TOKENS


def _choose_cuts(rows: tuple[Row, ...], limit: int) -> Iterator[tuple[int, int]]:
    """Runs of rows within the limit, ended at a gap or between definitions where that is near."""
    before = [0, *accumulate(map(_count_tokens, rows))]
    start, natural = 0, None
    for index, row in enumerate(rows):
        follows_blank = index > 0 and not rows[index - 1].text.strip()
        is_break = row.heading is not None or (follows_blank and row.text[:5].strip())
        if is_break and before[index] - before[start] > limit / 2:
            natural = index
        if before[index + 1] - before[start] > limit and index > start:
            end = natural or index
            yield start, end
            start, natural = end, None
    yield start, len(rows)


def _prepend_headers(rows: tuple[Row, ...], file: FileChange) -> tuple[Row, ...]:
    """If the rows start inside a definition, put that definition's opening lines before them."""
    first = rows[0]
    line = file.position_after(first.number) if first.mark == "-" else first.number
    facts = parse_facts(file.path, file.new.data)
    headers = {n for around in facts.around(line) for n in around.header[:_LEAD_IN_ROWS]}
    lead_in = [
        Row(" ", n, file.new.lines[n - 1], None if n - 1 in headers else "")
        for n in sorted(headers)
        if n < line
    ]
    return (*lead_in, first._replace(heading=facts.symbol_at(line) or ""), *rows[1:])
