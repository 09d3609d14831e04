"""Grouping the files into units, and giving each unit its roles."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from diffproof.checks.deployment import find_file_facts
from diffproof.domain.change import Change
from diffproof.domain.policy import Policy, matches
from diffproof.domain.roles import Decision, Specialist
from diffproof.domain.unit import Excerpt, Unit
from diffproof.domain.vocabulary import Tier
from diffproof.review.context import ReviewContext
from diffproof.review.prepare.excerpts import build_excerpt, count_excerpt_tokens, split_excerpt
from diffproof.review.prepare.grouping import group_by_package, group_related_files
from diffproof.review.prepare.subjects import find_subjects, is_a_web_application, is_only_prose

FILES_PER_UNIT = 12
FILES_PER_AUDIT_UNIT = 20
GENERALIST = Specialist("generalist")
_TINY_PUSH_TOKENS = 400
MIN_ROWS_TO_HALVE = 20


@dataclass(frozen=True)
class Plan:
    tier: Tier
    units: tuple[Unit, ...] = ()
    prose_only: bool = False
    is_audit: bool = False
    is_incremental: bool = False
    """Some files are not read again, because the last review of them still holds."""
    affects_deployment: bool = False
    """A file bears on deploying, as a lock file or a migration does, even if it is skipped."""

    @property
    def has_teams(self) -> bool:
        return (bool(self.units) or self.is_incremental) and not self.prose_only

    @property
    def has_leaders(self) -> bool:
        """Whether the summary and the decisions are asked for."""
        return self.has_teams and self.tier is not Tier.TRIVIAL and not self.is_audit

    def asks(self, decision: Decision) -> bool:
        """Operations is asked about a deployment even if there is no code for the other teams."""
        return self.has_leaders or (self.affects_deployment and decision.gates_deployment)


def choose_tier(ctx: ReviewContext) -> Plan:
    files, is_audit = ctx.triage.readable, ctx.inputs.snapshot.is_audit
    chosen = Plan(ctx.policy.tier, is_audit=is_audit, is_incremental=bool(ctx.carried_over))
    if chosen.tier is not Tier.AUTO:
        return chosen
    if files and all(map(is_only_prose, files)):
        return replace(chosen, tier=Tier.TRIVIAL, prose_only=True)
    return chosen


def _is_a_tiny_push(ctx: ReviewContext) -> bool:
    """For so little code, each specialist's instructions would be most of what is paid for."""
    return (
        ctx.is_a_small_push
        and 0 < sum(count_excerpt_tokens(build_excerpt(f)) for f in ctx.unread) <= _TINY_PUSH_TOKENS
    )


def plan_units(ctx: ReviewContext, specialists: Collection[Specialist]) -> Plan:
    chosen = choose_tier(ctx)
    if chosen.tier is Tier.AUTO and _is_a_tiny_push(ctx):
        chosen = replace(chosen, tier=Tier.LITE)
    units = []
    is_web = ctx.policy.tier is Tier.AUTO and is_a_web_application(ctx.graph.home.tree)
    for number, excerpts in enumerate(_pack_units(ctx), 1):
        paths = [excerpt.path for excerpt in excerpts]
        of_tier = _select_by_tier(specialists, chosen.tier, excerpts, ctx, is_web=is_web)
        due = [each for each in of_tier if _is_due(each, paths, ctx.policy)]
        # Whatever the topology, at least one specialist must read every file of the unit.
        if all(each.paths or each.needs_rules or each.needs_focus for each in due):
            due.insert(0, GENERALIST)
        units.append(
            Unit(f"unit-{number}", excerpts, tuple(dict.fromkeys(each.name for each in due)))
        )
    return replace(chosen, units=tuple(units), affects_deployment=_affects_deployment(ctx))


def _select_by_tier(
    specialists: Collection[Specialist],
    tier: Tier,
    excerpts: tuple[Excerpt, ...],
    ctx: ReviewContext,
    *,
    is_web: bool,
) -> list[Specialist]:
    """`auto` takes those of `full` or of `lite`, but goes by the unit for any with a subject."""
    if ctx.policy.tier is not Tier.AUTO or tier is Tier.TRIVIAL:
        return [each for each in specialists if tier in each.tiers]
    subjects = set(
        find_subjects(
            excerpts, ctx.change, is_web_application=is_web, has_source=ctx.triage.has_source
        )
    )
    if "secur" in " ".join(ctx.policy.focus).lower():
        subjects.add("security")
    usual = Tier.FULL if tier is Tier.AUTO else tier
    return [
        each
        for each in specialists
        if (each.auto_needs in subjects if each.auto_needs else usual in each.tiers)
    ]


def _affects_deployment(ctx: ReviewContext) -> bool:
    if ctx.inputs.snapshot.is_audit or ctx.policy.tier is Tier.TRIVIAL:
        return False
    return any(any(find_file_facts(file)) for file in ctx.triage.scannable)


def _is_due(specialist: Specialist, paths: list[str], policy: Policy) -> bool:
    focus = " ".join(policy.focus).lower()
    return (
        (not specialist.needs_rules or bool(policy.rules_for(paths)))
        and (not specialist.needs_focus or any(w.lower() in focus for w in specialist.needs_focus))
        and (not specialist.paths or any(matches(specialist.paths, path) for path in paths))
    )


def split_unit(unit: Unit, change: Change) -> list[Unit]:
    """Smaller units that cover the same lines, or none if this one is as small as they get."""
    excerpts, middle = unit.excerpts, len(unit.excerpts) // 2
    if middle:
        groups = [excerpts[:middle], excerpts[middle:]]
    elif unit.related:
        groups = [excerpts]
    elif len(excerpts[0].rows) >= MIN_ROWS_TO_HALVE:
        [whole] = excerpts
        pieces = split_excerpt(
            whole, change.by_path[whole.path], count_excerpt_tokens(whole) * 3 // 5
        )
        groups = [(piece,) for piece in pieces if len(piece.rows) < len(whole.rows)]
        if len(groups) < len(pieces):
            return []
    else:
        return []
    return [unit.piece(number, group) for number, group in enumerate(groups, 1)]


def _pack_units(ctx: ReviewContext) -> Iterator[tuple[Excerpt, ...]]:
    files, is_audit = ctx.unread, ctx.inputs.snapshot.is_audit
    most = FILES_PER_AUDIT_UNIT if is_audit else FILES_PER_UNIT
    limit = ctx.settings.unit_tokens * most // FILES_PER_UNIT
    pieces = {file.path: split_excerpt(build_excerpt(file), file, limit) for file in files}
    sizes = {path: sum(map(count_excerpt_tokens, excerpts)) for path, excerpts in pieces.items()}

    def fits(paths: list[str]) -> bool:
        return len(paths) <= most and sum(sizes[path] for path in paths) <= limit

    unit: list[Excerpt] = []
    used = 0
    for group in (
        group_by_package(files) if is_audit else group_related_files(files, ctx.graph.home, fits)
    ):
        excerpts = [excerpt for path in group for excerpt in pieces[path]]
        for bundle in [excerpts] if fits(group) else [[excerpt] for excerpt in excerpts]:
            size = sum(map(count_excerpt_tokens, bundle))
            if unit and (used + size > limit or len(unit) + len(bundle) > most):
                yield tuple(unit)
                unit, used = [], 0
            unit += bundle
            used += size
    if unit:
        yield tuple(unit)
