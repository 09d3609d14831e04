"""The change under review."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import groupby
from typing import Literal

from diffproof.domain.notebook import InvalidNotebook, Notebook, read_notebook, unescape_lines
from diffproof.domain.paths import is_notebook
from diffproof.domain.secrets import MASK, mask
from diffproof.domain.text import decode, split_lines, wide_encoding

Side = Literal["new", "old"]
SIDES: tuple[Side, ...] = ("new", "old")
MAX_OUTPUT_LINE = 1000


class Status(StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    DELETED = "deleted"
    RENAMED = "renamed"


class Content(StrEnum):
    TEXT = "text"
    BINARY = "binary file"
    SYMLINK = "symlink"
    SUBMODULE = "submodule"
    LFS = "Git LFS pointer"
    UNREADABLE = "text that cannot be decoded"
    HUGE = "text too large to read"


@dataclass(frozen=True)
class Hunk:
    """The lines removed and the lines added in their place, counted from 1.

    An empty range starts at the line that follows the gap.
    """

    old: range
    new: range


@dataclass(frozen=True)
class Version:
    """One side of a file. Every reader gets its text here, whatever the encoding or format."""

    stored: bytes = b""
    """The bytes that git holds, which a patch applies to. Empty unless the file is text."""
    mode: str = ""
    path: str = ""
    """The path is needed only to tell whether the file is a notebook."""

    @cached_property
    def wide_encoding(self) -> str | None:
        return wide_encoding(self.stored)

    @cached_property
    def data(self) -> bytes:
        """The bytes for parsers and analysers. UTF-16 and UTF-32 are converted to UTF-8."""
        return decode(self.stored).encode() if self.wide_encoding else self.stored

    def to_stored(self, data: bytes) -> bytes:
        """Convert an edited copy of `data` back to the file's own encoding."""
        return f"\ufeff{data.decode()}".encode(self.wide_encoding) if self.wide_encoding else data

    @cached_property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", "replace")

    @cached_property
    def notebook(self) -> Notebook | None:
        """The parsed notebook. None if the file is not a valid notebook."""
        if self.stored and is_notebook(self.path):
            with suppress(InvalidNotebook):
                return read_notebook(self.text)
        return None

    @cached_property
    def cells(self) -> "Version":
        """A notebook's sources as a script, with its own line numbers. Empty for other files."""
        script = "".join(f"{line}\n" for line in self.notebook.lines) if self.notebook else ""
        return Version(script.encode(errors="replace"), self.mode)

    @cached_property
    def _unescaped(self) -> list[tuple[int, str]]:
        return list(unescape_lines(self.text)) if self.notebook else []

    @property
    def unescaped_text(self) -> str:
        """The text to search for secrets. JSON's escapes would hide those in a notebook."""
        return "\n".join(line for _, line in self._unescaped) if self.notebook else self.text

    def line_of_unescaped(self, line: int) -> int:
        """Convert a line number in `unescaped_text` to one in the file."""
        return self._unescaped[line - 1][0] if self.notebook else line

    @cached_property
    def lines(self) -> list[str]:
        """The file's lines as reports quote them, with secrets masked.

        A line of a notebook is given as the source or output it stores, with ⏎ for a break.
        """
        if not self.notebook:
            return split_lines(mask(self.text))
        # Dropping the images first saves searching megabytes for secrets.
        short = (line if len(line) <= MAX_OUTPUT_LINE else "…" for _, line in self._unescaped)
        masked = mask("\n".join(short)).split("\n")
        whole = zip((number for number, _ in self._unescaped), masked, strict=True)
        return list((_join_by_number(whole) | _join_by_number(self.numbered_lines())).values())

    def numbered_lines(self) -> list[tuple[int, str]]:
        """Return the lines that a model may read, which for a notebook are only its sources."""
        if self.notebook:
            return list(zip(self.notebook.file_lines, self.cells.lines, strict=True))
        return list(enumerate(self.lines, 1))

    def hide(self, secret: str) -> None:
        """Mask, from now on, a secret that our own patterns did not know."""
        for piece in filter(None, map(str.strip, secret.split("\n"))):
            self.lines[:] = [line.replace(piece, MASK) for line in self.lines]
        if self.notebook:
            self.cells.hide(secret)

    def excerpt(self, start: int, end: int) -> str:
        return "\n".join(self.lines[start - 1 : end])


def _join_by_number(lines: Iterable[tuple[int, str]]) -> dict[int, str]:
    groups = groupby(lines, lambda each: each[0])
    return {number: " ⏎ ".join(line for _, line in group) for number, group in groups}


@dataclass(frozen=True)
class FileChange:
    path: str
    old_path: str
    status: Status
    content: Content
    old: Version = Version()
    new: Version = Version()
    hunks: tuple[Hunk, ...] = ()
    raw_path: bytes = b""
    """The name as git holds it, which need not be UTF-8."""
    generated: bool = False
    """True if the base marks the file `linguist-generated`, under its old name as well."""
    cell_hunks: tuple[Hunk, ...] = ()
    """For a notebook, the hunks between `old.cells` and `new.cells`."""

    @cached_property
    def cells(self) -> "FileChange | None":
        """For a valid notebook, the change to its sources, as if they were a script."""
        if not (self.old if self.status is Status.DELETED else self.new).notebook:
            return None
        return replace(
            self, old=self.old.cells, new=self.new.cells, hunks=self.cell_hunks, cell_hunks=()
        )

    def line_in_file(self, side: Side, line: int) -> int:
        """Convert a line number in `cells` to one in the file. They differ only in a notebook."""
        notebook = self.cells and self.version(side).notebook
        return notebook.in_file(line) if notebook else line

    def version(self, side: Side) -> Version:
        return self.new if side == "new" else self.old

    @cached_property
    def added_lines(self) -> frozenset[int]:
        return frozenset(line for hunk in self.hunks for line in hunk.new)

    def position_after(self, old_line: int) -> int:
        """Return a line's number in the new file or, if it was removed, the place where it was."""
        shift = 0
        for hunk in self.hunks:
            if old_line in hunk.old:
                return hunk.new.start
            if old_line >= hunk.old.stop:
                shift = hunk.new.stop - hunk.old.stop
        return old_line + shift


@dataclass(frozen=True)
class Change:
    files: tuple[FileChange, ...]
    description: str = ""

    @cached_property
    def by_path(self) -> dict[str, FileChange]:
        """Each file under its name, and a renamed one under its old name too."""
        return {file.old_path: file for file in self.files} | {f.path: f for f in self.files}
