"""Finding a row by the start of its id."""

from collections.abc import Callable
from typing import Any, TypeVar

import sqlalchemy as sa

from diffproof.domain.errors import DiffproofError

T = TypeVar("T")


def by_prefix(
    prefix: str,
    query: sa.Select[Any],
    run: Callable[[sa.Select[Any]], list[T]],
    *,
    noun: str,
    listed_by: str,
) -> T:
    starts = query.selected_columns.id.startswith(prefix, autoescape=True)
    found = run(query.where(starts).limit(2)) if prefix else []
    if len(found) != 1:
        problem = f"Several {noun}s start with" if found else f"There is no {noun}"
        raise DiffproofError(f"{problem} '{prefix}'; see `diffproof {listed_by}`.")
    return found[0]
