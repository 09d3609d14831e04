"""The records that pass between agents.

Each collection is keyed, so an update replaces a record and can never repeat one.
"""

from operator import or_
from typing import Annotated, TypedDict

from diffproof.domain.finding import Finding
from diffproof.domain.review import Gap, Review, Run, Team
from diffproof.review.checks import Checked
from diffproof.review.plan import Plan
from diffproof.review.specialists import Reading


class State(TypedDict, total=False):
    checked: Checked
    plan: Plan
    readings: Annotated[dict[tuple[str, str], Reading], or_]
    """By unit and role."""
    findings: Annotated[dict[str, Finding], or_]
    runs: Annotated[dict[str, list[Run]], or_]
    gaps: Annotated[dict[str, list[Gap]], or_]
    """With `runs`, by stage."""
    teams: Annotated[dict[str, Team], or_]
    review: Review


def changes(before: State, after: State) -> State:
    """What an agent added or replaced, so that it cannot undo the work of one beside it."""
    changed: dict[str, object] = {}
    for name, value in after.items():
        earlier = before.get(name)
        if isinstance(value, dict) and isinstance(earlier, dict):
            changed[name] = {k: v for k, v in value.items() if earlier.get(k) is not v}
        elif value is not earlier:
            changed[name] = value
    return changed  # type: ignore[return-value]
