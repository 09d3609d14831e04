"""Merging patches that were each written against the reviewed tree.

Git refuses two patches that change neighbouring lines, and the bugs of one function are neighbours.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from diffproof.git.patch import Edit, split_byte_lines


class _Hunk(NamedTuple):
    start: int
    end: int
    added: bytes


def merge_edits(edits: Iterable[Edit]) -> list[Edit] | None:
    """Return one edit for each file, or None if two of them change a line in different ways."""
    by_path: dict[str, list[Edit]] = {}
    for edit in dict.fromkeys(edits):
        by_path.setdefault(edit.path, []).append(edit)
    merged = [_merge_one_file(by_path[path]) for path in sorted(by_path)]
    return None if None in merged else list(filter(None, merged))


def _merge_one_file(edits: Sequence[Edit]) -> Edit | None:
    if len(edits) == 1:
        return edits[0]
    if any(edit.before is None or edit.after is None for edit in edits):
        return None
    lines = split_byte_lines(edits[0].before or b"")
    hunks = dict.fromkeys(hunk for edit in edits for hunk in _list_hunks(lines, edit.after or b""))
    parts, position = list[bytes](), 0
    for hunk in sorted(hunks, key=lambda each: (each.start, each.end)):
        if hunk.start < position:
            return None
        parts += [*lines[position : hunk.start], hunk.added]
        position = hunk.end
    return replace(edits[0], after=b"".join([*parts, *lines[position:]]))


def _list_hunks(old: list[bytes], after: bytes) -> list[_Hunk]:
    new = split_byte_lines(after)
    opcodes = SequenceMatcher(None, old, new).get_opcodes()
    return [_Hunk(i, j, b"".join(new[k:m])) for tag, i, j, k, m in opcodes if tag != "equal"]
