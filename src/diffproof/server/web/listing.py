"""One page of a long list."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel, Field

from diffproof.server.addresses import link
from diffproof.server.web import forms

T = TypeVar("T")

ROWS_PER_PAGE = 50


class _PageNumber(BaseModel):
    page: int = Field(default=1, ge=1, le=10**6)


@dataclass(frozen=True)
class Listing(Generic[T]):
    rows: Sequence[T]
    number: int
    earlier: str | None
    later: str | None


def fetch_page(
    fetch: Callable[[int, int], Sequence[T]],
    path: str,
    query: Mapping[str, str],
    size: int = ROWS_PER_PAGE,
) -> Listing[T]:
    """Fetch one extra row, to learn whether there is a later page without counting the rows."""
    number = forms.read(_PageNumber, query).page
    rows = fetch(size + 1, (number - 1) * size)
    kept = {name: value for name, value in query.items() if name != "page"}
    return Listing(
        rows[:size],
        number,
        earlier=link(path, **kept, page=number - 1) if number > 1 else None,
        later=link(path, **kept, page=number + 1) if len(rows) > size else None,
    )


def slice_page(rows: Sequence[T], path: str, query: Mapping[str, str], size: int) -> Listing[T]:
    return fetch_page(lambda limit, offset: rows[offset : offset + limit], path, query, size)
