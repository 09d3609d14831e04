"""Grouping the files into units, and giving each unit its roles."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from diffproof.domain.change import Change, FileChange
from diffproof.domain.paths import is_prose, is_test
from diffproof.domain.policy import Policy
from diffproof.domain.unit import Excerpt, Specialist, Unit
from diffproof.domain.vocabulary import Tier
from diffproof.graph.languages import language_of
from diffproof.review.pack import cut, pack, tokens_of

FILES_PER_UNIT = 12
_FEWEST_ROWS_TO_HALVE = 20
_TEST_AFFIX = re.compile(r"^test_|[._](?:tests?|spec)$|Tests?$")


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


def plan(
    files: Sequence[FileChange], policy: Policy, specialists: Sequence[Specialist], unit_tokens: int
) -> Plan:
    chosen = choose_tier(files, policy)
    units = []
    for number, excerpts in enumerate(_fill(_related(files), unit_tokens), 1):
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
    elif len(excerpts[0].rows) >= _FEWEST_ROWS_TO_HALVE:
        [whole] = excerpts
        pieces = cut(whole, change.by_path[whole.path], tokens_of(whole) * 3 // 5)
        groups = [(piece,) for piece in pieces if len(piece.rows) < len(whole.rows)]
        if len(groups) < len(pieces):
            return []
    else:
        return []
    return [Unit(f"{unit.id}.{n}", group, unit.roles) for n, group in enumerate(groups, 1)]


def _related(files: Sequence[FileChange]) -> list[list[FileChange]]:
    """Each file with its tests, by folder. Source comes first, as the budget is spent in order."""
    groups = {file.path: [file] for file in files if not is_test(file.path)}
    by_stem: dict[str, list[str]] = {}
    for path in groups:
        by_stem.setdefault(PurePosixPath(path).stem, []).append(path)
    for test in (file for file in files if is_test(file.path)):
        name = PurePosixPath(test.path)
        subjects = by_stem.get(_TEST_AFFIX.sub("", name.stem), [test.path])
        subject = max(subjects, key=lambda p: len(set(p.split("/")[:-1]) & set(name.parts)))
        groups.setdefault(subject, []).append(test)
    return [groups[path] for path in sorted(groups, key=_order)]


def _order(path: str) -> tuple[int, str, str]:
    rank = 3 if is_prose(path) else 2 if is_test(path) else 0 if language_of(path) else 1
    folder, _, name = path.rpartition("/")
    return rank, folder, name


def _fill(groups: list[list[FileChange]], limit: int) -> Iterator[tuple[Excerpt, ...]]:
    unit: list[Excerpt] = []
    used = 0
    for group in groups:
        excerpts = [piece for file in group for piece in cut(pack(file), file, limit)]
        together = len(excerpts) <= FILES_PER_UNIT and sum(map(tokens_of, excerpts)) <= limit
        for bundle in [excerpts] if together else [[excerpt] for excerpt in excerpts]:
            size = sum(map(tokens_of, bundle))
            if unit and (used + size > limit or len(unit) + len(bundle) > FILES_PER_UNIT):
                yield tuple(unit)
                unit, used = [], 0
            unit += bundle
            used += size
    if unit:
        yield tuple(unit)
