"""The pieces into which a change is cut for the specialists."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple


class Row(NamedTuple):
    """One line of an excerpt. A removed line has its number in the old file."""

    mark: Literal[" ", "+", "-"]
    number: int
    text: str
    heading: str | None = None
    """Set on the first row after a gap: the enclosing symbol, or the empty string."""


@dataclass(frozen=True)
class Excerpt:
    """Changed lines of one file, with the code around them."""

    path: str
    rows: tuple[Row, ...]
    partial: bool = False
    """The file has further changes, in another excerpt."""


@dataclass(frozen=True)
class Related:
    """Code outside a unit that helps to judge it."""

    path: str
    line: int
    """The line for the sake of which it is shown."""
    why: str
    rows: tuple[Row, ...]
    shown_for: str
    """The unit's file that it bears on."""


@dataclass(frozen=True)
class Unit:
    id: str
    excerpts: tuple[Excerpt, ...]
    roles: tuple[str, ...] = ()
    related: tuple[Related, ...] = ()
    reported: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    """With `reported`, what the checks said about its files."""

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(excerpt.path for excerpt in self.excerpts))

    def piece(self, number: int, excerpts: tuple[Excerpt, ...]) -> "Unit":
        """A part of it, for when the whole was too much. The related code is the first to go."""
        return replace(self, id=f"{self.id}.{number}", excerpts=excerpts, related=())
