"""The records that pass between agents.

Each collection is keyed, so an update replaces a record and can never repeat one.
"""

from operator import or_
from typing import Annotated, TypedDict

from diffproof.domain.finding import Finding
from diffproof.domain.repair import Repair
from diffproof.domain.review import Gap, Review, Run, Team
from diffproof.domain.roles import Decided
from diffproof.review.findings.specialists import SpecialistResult
from diffproof.review.prepare.change_map import Callers
from diffproof.review.prepare.checks import StaticCheckResults
from diffproof.review.prepare.plan import Plan


def _updated(old: dict[str, Finding], new: dict[str, Finding | None]) -> dict[str, Finding]:
    """None gives up an id, for a finding that turns out to have an earlier one."""
    return {name: finding for name, finding in (old | new).items() if finding}


class State(TypedDict, total=False):
    checked: StaticCheckResults
    plan: Plan
    callers: Annotated[Callers, or_]
    walkthrough: str
    readings: Annotated[dict[tuple[str, str], SpecialistResult], or_]
    """By unit and role."""
    findings: Annotated[dict[str, Finding], _updated]
    seen: Annotated[dict[str, frozenset[object]], or_]
    """What each stage has dealt with already."""
    runs: Annotated[dict[str, list[Run]], or_]
    gaps: Annotated[dict[str, list[Gap]], or_]
    """With `runs`, by stage."""
    decided: Annotated[dict[tuple[str, str], Decided], or_]
    """By agent and skill."""
    teams: Annotated[dict[str, Team], or_]
    repair: Repair | None
    review: Review


def diff_state(before: State, after: State) -> State:
    """What an agent added or replaced, so that it cannot undo the work of one beside it."""
    changed: dict[str, object] = {}
    for name, value in after.items():
        earlier = before.get(name)
        if isinstance(value, dict) and isinstance(earlier, dict):
            changed[name] = {
                k: v for k, v in value.items() if earlier.get(k) is not v
            } | dict.fromkeys(earlier.keys() - value.keys())
        elif value is not earlier:
            changed[name] = value
    return changed  # type: ignore[return-value]


def list_specialist_results(state: State) -> list[SpecialistResult]:
    """In the plan's order, not that of arrival, so that later prompts are the same every time."""
    keys = ((unit.id, role) for unit in state["plan"].units for role in unit.roles)
    return [state["readings"][key] for key in keys if key in state["readings"]]


def list_runs(state: State) -> list[Run]:
    groups = [
        *(reading.runs for reading in list_specialist_results(state)),
        *state["runs"].values(),
    ]
    return [run for runs in groups for run in runs]
