"""Finding where the code of an earlier finding went, once its quote is no longer there.

The last version of a change is not kept, so a review leaves a hash of each of its edits. From those
the next review can tell a push that only took code back from one that wrote other code.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice, pairwise
from pathlib import PurePosixPath

from diffproof.codegraph.extract import parse_facts
from diffproof.codegraph.languages import detect_family
from diffproof.domain.change import SIDES, FileChange, Side
from diffproof.domain.finding import Finding
from diffproof.domain.paths import is_test
from diffproof.domain.previous_review import StoredFinding
from diffproof.domain.text import digest, squash
from diffproof.review.context import ReviewContext

MAX_REMEMBERED_EDITS = 300
MAX_COMPARED_LINES = 8
SIMILAR_CODE = 0.5
_KEY_LENGTH = 8
_BONUS_FOR_SAME_FUNCTION = 0.4
_BONUS_FOR_SAME_FILE = 0.1
_TOKEN = re.compile(r"\w+|[^\s\w]")


@dataclass(frozen=True)
class CodeEdit:
    """The lines that one hunk adds to one definition, or removes from it, without blank ones."""

    file: FileChange
    side: Side
    lines: tuple[int, ...]
    symbol: str | None
    is_in_a_function: bool
    is_replacement: bool
    """Its hunk both removes and adds lines."""

    @cached_property
    def code(self) -> list[str]:
        return [self.file.version(self.side).excerpt(line, line) for line in self.lines]

    @cached_property
    def key(self) -> str:
        is_replaced = self.side == "old" and self.is_replacement
        parts = self.file.path, self.side, self.symbol, is_replaced, squash("".join(self.code))
        return digest(*parts)[:_KEY_LENGTH]

    @cached_property
    def features(self) -> list[frozenset[object]]:
        return [_features(line) for line in self.code]


def hash_edits(ctx: ReviewContext, findings: Iterable[Finding]) -> tuple[str, ...]:
    """What the next review needs to know of this one's edits, if there are findings to follow."""
    if not (paths := {finding.path for finding in findings}):
        return ()
    files = sorted(ctx.triage.readable, key=lambda file: file.path not in paths)
    return tuple(edit.key for edit in islice(_edits_in(files), MAX_REMEMBERED_EDITS))


@dataclass(frozen=True)
class Rewrites:
    ctx: ReviewContext

    def find(self, remembered: StoredFinding, *, only_similar: bool = False) -> Finding | None:
        """The finding at the changed code that most likely took the place of its own.

        None if nothing can have, because its code was reverted or deleted.
        """
        finding, ctx = remembered.finding, self.ctx
        assert ctx.inputs.earlier
        # If its lines were already a guess, the fault may be in an edit of any earlier push.
        is_guessed = bool(remembered.first_quote) or not finding.quote
        known = set() if is_guessed else set(ctx.inputs.earlier.edits)
        unread = {file.path for file in ctx.unread}
        quote = remembered.first_quote or finding.quote
        best: tuple[float, CodeEdit, int, int] | None = None
        for edit in self._edits:
            is_at_home = self._is_at_home(edit, finding)
            is_new = edit.key not in known and (is_guessed or edit.file.path in unread)
            # A quote may span two hunks, of which the push took back only one.
            is_quoted = is_at_home and any(squash(line) in squash(quote) for line in edit.code)
            if not (is_new or is_quoted) or not (is_at_home or _could_hold(edit, finding)):
                continue
            score, start, end = _closest_lines(edit, quote)
            # A line outside any function, such as an import, is no rewrite of a function's code.
            is_same_kind = is_at_home or edit.is_in_a_function or finding.symbol is None
            if score >= SIMILAR_CODE or (is_same_kind and not only_similar):
                score = score if edit.side == "new" else -1  # Removed lines are the last resort.
                score += _BONUS_FOR_SAME_FUNCTION * (edit.symbol == finding.symbol)
                score += _BONUS_FOR_SAME_FILE * (
                    finding.path in (edit.file.path, edit.file.old_path)
                )
                if best is None or score > best[0]:
                    best = score, edit, start, end
        if best is None:
            return None
        _, edit, start, end = best
        return finding.copy_with(
            path=edit.file.path,
            side=edit.side,
            start_line=start,
            end_line=end,
            quote=edit.file.version(edit.side).excerpt(start, end),
            sites=(),
        )

    @cached_property
    def _edits(self) -> list[CodeEdit]:
        return list(_edits_in(self.ctx.triage.readable))

    def _is_at_home(self, edit: CodeEdit, finding: Finding) -> bool:
        """It is in the finding's own definition, and that still exists."""
        file = edit.file
        if finding.path not in (file.path, file.old_path) or edit.symbol != finding.symbol:
            return False
        definitions = parse_facts(file.path, file.new.data).definitions
        is_defined = edit.symbol is None or any(d.symbol == edit.symbol for d in definitions)
        return bool(file.new.data) and is_defined


def _could_hold(edit: CodeEdit, finding: Finding) -> bool:
    """Code stays in its language, and code that runs for users does not move into a test."""
    path = edit.file.path
    if edit.side == "old" or (is_test(path) and not is_test(finding.path)):
        return False
    return finding.path == edit.file.old_path or _language(path) == _language(finding.path)


def _language(path: str) -> str:
    return detect_family(path) or PurePosixPath(path).suffix


def _edits_in(files: Iterable[FileChange]) -> Iterator[CodeEdit]:
    for file in files:
        for side in SIDES:
            version = file.version(side)
            facts = parse_facts(file.path, version.data)
            for hunk in (file.cells or file).hunks:  # A notebook's outputs are not code.
                changed = dict.fromkeys(file.line_in_file(side, n) for n in getattr(hunk, side))
                code = (n for n in changed if version.excerpt(n, n).strip())
                for symbol, group in groupby(code, facts.symbol_at):
                    lines = tuple(group)
                    is_in_a_function = any(each.is_function for each in facts.around(lines[0]))
                    is_replacement = bool(hunk.old and hunk.new)
                    yield CodeEdit(file, side, lines, symbol, is_in_a_function, is_replacement)


def _closest_lines(edit: CodeEdit, quote: str) -> tuple[float, int, int]:
    """How similar its closest lines are to the quote, from 0 to 1, and the first and last."""
    quoted = [line for line in quote.split("\n") if line.strip()][:MAX_COMPARED_LINES]
    wanted = frozenset[object]().union(*map(_features, quoted))
    size = max(1, min(len(quoted), len(edit.lines)))

    def similarity(start: int) -> float:
        found = frozenset[object]().union(*edit.features[start : start + size])
        return 2 * len(wanted & found) / (len(wanted) + len(found))

    start = max(range(len(edit.lines) - size + 1), key=similarity)
    return similarity(start), edit.lines[start], edit.lines[start + size - 1]


def _features(line: str) -> frozenset[object]:
    """Its tokens, and each two neighbours with their names left out, which outlast a renaming."""
    tokens = _TOKEN.findall(line)
    return frozenset([*tokens, *pairwise("" if each.isidentifier() else each for each in tokens)])
