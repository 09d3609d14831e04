"""Grouping the files into units, and giving each unit its roles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from diffproof.domain.change import Change, FileChange
from diffproof.domain.paths import is_prose
from diffproof.domain.policy import Policy
from diffproof.domain.unit import Excerpt, Specialist, Unit
from diffproof.domain.vocabulary import Tier
from diffproof.graph.index import Index
from diffproof.review.job import Job
from diffproof.review.kinship import related_groups
from diffproof.review.pack import cut, pack, tokens_of

FILES_PER_UNIT = 12
_FEWEST_ROWS_TO_HALVE = 20


@dataclass(frozen=True)
class Plan:
    tier: Tier
    units: tuple[Unit, ...] = ()
    prose_only: bool = False


def choose_tier(files: Sequence[FileChange], policy: Policy) -> Plan:
    if policy.tier is not Tier.AUTO:
        return Plan(policy.tier)
    if files and all(is_prose(file.path) and is_prose(file.old_path) for file in files):
        return Plan(Tier.TRIVIAL, prose_only=True)
    return Plan(Tier.FULL)


def plan(job: Job, specialists: Sequence[Specialist]) -> Plan:
    files, policy = job.triage.readable, job.policy
    chosen = choose_tier(files, policy)
    units = []
    for number, excerpts in enumerate(_fill(files, job.graph.home, job.settings.unit_tokens), 1):
        has_rules = bool(policy.rules_for(excerpt.path for excerpt in excerpts))
        roles = tuple(
            specialist.role
            for specialist in specialists
            if chosen.tier in specialist.tiers and (has_rules or not specialist.needs_rules)
        )
        units.append(Unit(f"unit-{number}", excerpts, roles))
    return replace(chosen, units=tuple(units))


def halve(unit: Unit, change: Change) -> list[Unit]:
    """Smaller units that cover the same lines, or none if this one is as small as they get."""
    excerpts, middle = unit.excerpts, len(unit.excerpts) // 2
    if middle:
        groups = [excerpts[:middle], excerpts[middle:]]
    elif unit.related:
        groups = [excerpts]
    elif len(excerpts[0].rows) >= _FEWEST_ROWS_TO_HALVE:
        [whole] = excerpts
        pieces = cut(whole, change.by_path[whole.path], tokens_of(whole) * 3 // 5)
        groups = [(piece,) for piece in pieces if len(piece.rows) < len(whole.rows)]
        if len(groups) < len(pieces):
            return []
    else:
        return []
    return [unit.piece(number, group) for number, group in enumerate(groups, 1)]


def _fill(files: Sequence[FileChange], index: Index, limit: int) -> Iterator[tuple[Excerpt, ...]]:
    pieces = {file.path: cut(pack(file), file, limit) for file in files}
    sizes = {path: sum(map(tokens_of, excerpts)) for path, excerpts in pieces.items()}

    def fits(paths: list[str]) -> bool:
        return len(paths) <= FILES_PER_UNIT and sum(sizes[path] for path in paths) <= limit

    unit: list[Excerpt] = []
    used = 0
    for group in related_groups(files, index, fits):
        excerpts = [excerpt for path in group for excerpt in pieces[path]]
        for bundle in [excerpts] if fits(group) else [[excerpt] for excerpt in excerpts]:
            size = sum(map(tokens_of, bundle))
            if unit and (used + size > limit or len(unit) + len(bundle) > FILES_PER_UNIT):
                yield tuple(unit)
                unit, used = [], 0
            unit += bundle
            used += size
    if unit:
        yield tuple(unit)
