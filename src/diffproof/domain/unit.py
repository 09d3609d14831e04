"""The pieces into which a change is cut for the specialists."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from diffproof.domain.paths import is_prose, is_test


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
    """The line that is the reason for showing this code."""
    why: str
    rows: tuple[Row, ...]
    shown_for: str
    """The file in the unit that this code is relevant to."""


@dataclass(frozen=True)
class Unit:
    id: str
    excerpts: tuple[Excerpt, ...]
    roles: tuple[str, ...] = ()
    related: tuple[Related, ...] = ()
    reported: tuple[str, ...] = ()
    """What the static checks have already reported about the unit's files."""
    hints: tuple[str, ...] = ()
    """What the static checks noticed in those files, but were too unsure to report."""

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(excerpt.path for excerpt in self.excerpts))

    @property
    def shared_excerpts(self) -> tuple[Excerpt, ...]:
        """What every role is shown: the source, without the tests and documents beside it."""
        source = (each for each in self.excerpts if not (is_test(each.path) or is_prose(each.path)))
        return tuple(source) or self.excerpts

    def piece(self, number: int, excerpts: tuple[Excerpt, ...]) -> "Unit":
        """Return a part of a unit that was too large. The part has no related code."""
        return replace(self, id=f"{self.id}.{number}", excerpts=excerpts, related=())
