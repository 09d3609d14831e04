"""The change under review."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Literal

from diffproof.domain.secrets import MASK, mask
from diffproof.domain.text import split_lines

Side = Literal["new", "old"]
SIDES: tuple[Side, ...] = ("new", "old")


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
    UTF16 = "UTF-16 text"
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
    """One side of a file. `data` is empty unless the file is text."""

    data: bytes = b""
    mode: str = ""

    @cached_property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", "replace")

    @cached_property
    def lines(self) -> list[str]:
        """The lines as prompts and reports show them, with secrets masked."""
        return split_lines(mask(self.text))

    def hide(self, secret: str) -> None:
        """Mask, from now on, a secret that our own patterns did not know."""
        for piece in filter(None, map(str.strip, secret.split("\n"))):
            self.lines[:] = [line.replace(piece, MASK) for line in self.lines]

    def excerpt(self, start: int, end: int) -> str:
        return "\n".join(self.lines[start - 1 : end])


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
    """The base's attributes say `linguist-generated`, of its old name too."""

    def version(self, side: Side) -> Version:
        return self.new if side == "new" else self.old

    @cached_property
    def added_lines(self) -> frozenset[int]:
        return frozenset(line for hunk in self.hunks for line in hunk.new)

    def position_after(self, old_line: int) -> int:
        """Where a line of the old file is now, or the place from which it was removed."""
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
