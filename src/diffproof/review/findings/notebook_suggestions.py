"""Replacing lines of a notebook's code cell, and keeping every other byte of the file."""

import json
import re
from bisect import bisect_left, bisect_right

from diffproof.codegraph.syntax import still_parses
from diffproof.domain.change import Version
from diffproof.domain.finding import Finding
from diffproof.domain.notebook import CELL_MARK
from diffproof.git.patch import split_byte_lines

_STORED_LINE = re.compile(rb'(?P<indent>[ \t]*)(?P<string>".*")(?P<comma>,?)(?P<ending>\r?\n)')


def locate_in_cells(finding: Finding, version: Version) -> Finding | None:
    """The finding with its lines numbered as in `version.cells`.

    None unless it is in Python, and each of its lines has a line of the file to itself.
    """
    notebook = version.notebook
    if not notebook or notebook.language != "python":
        return None
    start = bisect_left(notebook.file_lines, finding.start_line)
    stop = bisect_right(notebook.file_lines, finding.end_line)
    if notebook.file_lines[start:stop] != tuple(range(finding.start_line, finding.end_line + 1)):
        return None
    return finding.copy_with(start_line=start + 1, end_line=stop)


def replace_cell_lines(version: Version, place: Finding, replacement: list[str]) -> bytes | None:
    """The file with those lines of one code cell replaced, if it is valid and the cell parses."""
    notebook = version.notebook
    assert notebook
    lines = split_byte_lines(version.data)
    start, end = notebook.in_file(place.start_line) - 1, notebook.in_file(place.end_line)
    first, last = _STORED_LINE.fullmatch(lines[start]), _STORED_LINE.fullmatch(lines[end - 1])
    if not first or not last:
        return None
    # A cell's last line usually has no line break of its own.
    strings = [f"{line}\n" for line in replacement[:-1]]
    strings.append(replacement[-1] + "\n" * last["string"].endswith(b'\\n"'))
    stored = (json.dumps(each, ensure_ascii=False).encode(errors="replace") for each in strings)
    block = (b"," + last["ending"]).join(first["indent"] + each for each in stored)
    fixed = b"".join([*lines[:start], block, last["comma"], last["ending"], *lines[end:]])

    before, after = notebook.lines[: place.start_line - 1], notebook.lines[place.end_line :]
    edited = Version(fixed, path=version.path).notebook
    if not edited or edited.lines != (*before, *replacement, *after):
        return None
    old, new = (_code_cell(each.lines, place.start_line) for each in (notebook, edited))
    return fixed if old and new and still_parses("cell.py", old, new) else None


def _code_cell(lines: tuple[str, ...], number: int) -> bytes | None:
    """The source of the cell that holds this line, if it is a code cell."""
    starts = [index for index, line in enumerate(lines) if line.startswith(f"{CELL_MARK} [")]
    position = bisect_left(starts, number)
    start, stop = [*starts, len(lines)][position - 1 : position + 1]
    is_code = lines[start].startswith(f"{CELL_MARK} [code]")
    return "\n".join(lines[start + 1 : stop]).encode(errors="replace") if is_code else None
