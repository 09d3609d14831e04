"""Finds the lines that a change moved from one file to another.

Git reports a move only if most of a file went to one new name. A function that moves to another
module, or a file that is split in two, shows as removed and added lines.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from typing import NamedTuple

from diffproof.checks.base import Subject
from diffproof.domain.change import FileChange, Side
from diffproof.domain.diagnostic import Hint
from diffproof.domain.paths import is_credential, is_fixture, is_illustration
from diffproof.domain.text import format_spans, shorten, split_lines

MIN_BLOCK_LETTERS = 8
"""A block with fewer letters and digits than this could have been written twice by chance."""
MIN_HINTED_LINES = 2
MAX_CANDIDATES = 20
MAX_SPANS_LENGTH = 200


class MoveOrigin(NamedTuple):
    """Where a moved line was in the base."""

    file: FileChange
    line: int


class _ChangedLine(NamedTuple):
    file: FileChange
    number: int
    code: str


@dataclass(frozen=True)
class Moves:
    """The lines moved between files. A copy is no move: a removed line matches one added line."""

    files: Sequence[FileChange]

    def into(self, file: FileChange) -> dict[int, MoveOrigin]:
        """Return the lines that came from another file, unchanged except for indentation."""
        return self._origins.get(file.path, {})

    def origin_of(self, file: FileChange, first: int, last: int) -> MoveOrigin | None:
        """Return the origin of the first of these lines, if all of them were moved."""
        origins = self.into(file)
        lines = range(first, min(last, len(file.new.lines)) + 1)
        is_whole = all(n in origins or not file.new.excerpt(n, n).strip() for n in lines)
        return origins.get(first) if is_whole else None

    @cached_property
    def _origins(self) -> dict[str, dict[int, MoveOrigin]]:
        files = [file for file in self.files if file.hunks]
        if len(files) < 2:
            return {}
        removed: list[_ChangedLine] = []
        added: list[_ChangedLine] = []
        for file in files:
            # Lines that moved within their own file are matched first, because they never left it.
            own_removed = _list_changed_lines(file, "old")
            own_added = _list_changed_lines(file, "new")
            pairs = dict(_pair_blocks(own_added, own_removed))
            kept = set(pairs.values())
            added += (line for n, line in enumerate(own_added) if n not in pairs)
            removed += (line for n, line in enumerate(own_removed) if n not in kept)
        origins: dict[str, dict[int, MoveOrigin]] = {}
        for new, old in ((added[n], removed[m]) for n, m in _pair_blocks(added, removed)):
            if new.file is not old.file and not _moves_into_stricter_file(old.file, new.file):
                origins.setdefault(new.file.path, {})[new.number] = MoveOrigin(old.file, old.number)
        return origins


def hint_at_moves(subject: Subject) -> Iterator[Hint]:
    """Tell the specialists and the verifier which added lines are old code."""
    moves = Moves(subject.readable)
    for file in subject.readable:
        for source, lines in _group_moved_lines(file, moves.into(file)).items():
            text = (
                f"lines {shorten(format_spans(lines), MAX_SPANS_LENGTH)} were moved here "
                f"unchanged from {source}. A fault that they had there is old, and is not this "
                "change's. The move itself may break something, such as an import or a relative "
                "path."
            )
            yield Hint(path=file.path, text=text)


def _group_moved_lines(file: FileChange, origins: dict[int, MoveOrigin]) -> dict[str, list[int]]:
    """Group the moved lines by the file that they came from, leaving out isolated lines."""
    blocks: dict[str, list[int]] = {}
    code = (n for n in sorted(file.added_lines) if file.new.excerpt(n, n).strip())
    for source, run in groupby(code, lambda n: origins[n].file.old_path if n in origins else ""):
        if source and len(lines := list(run)) >= MIN_HINTED_LINES:
            span = range(lines[0], lines[-1] + 1)
            blocks.setdefault(source, []).extend(n for n in span if n in file.added_lines)
    return blocks


def _list_changed_lines(file: FileChange, side: Side) -> list[_ChangedLine]:
    """Return the added or removed lines that are not blank.

    The text is not masked, because masking would make two different secrets look equal.
    """
    lines = split_lines(file.version(side).text)
    numbers = (number for hunk in file.hunks for number in getattr(hunk, side))
    return [
        _ChangedLine(file, n, code)
        for n in numbers
        if n <= len(lines) and (code := lines[n - 1].strip())
    ]


def _pair_blocks(
    added: list[_ChangedLine], removed: list[_ChangedLine]
) -> Iterator[tuple[int, int]]:
    """Match runs of equal lines, and yield the index of each added line with that of its origin."""
    starts: dict[tuple[str, ...], deque[int]] = {}
    for index in range(len(removed)):
        for key in _build_lookup_keys(removed, index):
            starts.setdefault(key, deque()).append(index)
    used: set[int] = set()

    def measure_run(new: int, old: int) -> int:
        length = 0
        while new + length < len(added) and old + length < len(removed):
            here, there = added[new + length], removed[old + length]
            is_same_files = here.file is added[new].file and there.file is removed[old].file
            if here.code != there.code or old + length in used or not is_same_files:
                break
            length += 1
        return length

    position = 0
    while position < len(added):
        candidates: list[int] = []
        for queue in filter(None, map(starts.get, _build_lookup_keys(added, position))):
            while queue and queue[0] in used:
                queue.popleft()
            candidates += islice(queue, MAX_CANDIDATES)
        start = max(candidates, key=lambda old: measure_run(position, old), default=0)
        length = measure_run(position, start) if candidates else 0
        if length and _is_distinctive(added[position : position + length]):
            used.update(range(start, start + length))
            yield from ((position + n, start + n) for n in range(length))
        position += length or 1


def _build_lookup_keys(lines: list[_ChangedLine], index: int) -> list[tuple[str, ...]]:
    """A key of two lines finds the right block even when its first line is very common."""
    return [tuple(line.code for line in lines[index : index + 2]), (lines[index].code,)]


def _is_distinctive(block: list[_ChangedLine]) -> bool:
    letters = (letter for line in block for letter in line.code if letter.isalnum())
    return len(list(islice(letters, MIN_BLOCK_LETTERS))) == MIN_BLOCK_LETTERS


def _moves_into_stricter_file(source: FileChange, target: FileChange) -> bool:
    """A problem tolerated in a test, a sample or a credential file is new in ordinary source."""
    kinds = (is_illustration, is_fixture, is_credential)
    return any(is_kind(source.old_path) and not is_kind(target.path) for is_kind in kinds)
