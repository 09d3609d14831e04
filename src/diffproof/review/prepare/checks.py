"""Running the checks that need no model."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from diffproof.checks.analysers.registry import (
    find_program,
    list_enabled_analysers,
    list_exact_checks,
)
from diffproof.checks.analysers.run import run_analyser
from diffproof.checks.base import CheckFailed, Subject
from diffproof.checks.deployment import find_deployment_facts
from diffproof.checks.imported import IMPORTED, check_imported
from diffproof.checks.moves import hint_at_moves
from diffproof.checks.references.by_name import hint_at_callers
from diffproof.checks.references.check import check_references
from diffproof.checks.secrets import check_secrets
from diffproof.checks.syntax import check_syntax
from diffproof.codegraph.graph import Graph
from diffproof.codegraph.index import Index
from diffproof.domain.diagnostic import DeploymentFact, Hint
from diffproof.domain.errors import DiffproofError
from diffproof.domain.finding import Finding
from diffproof.domain.review import Gap
from diffproof.git.change import read_change
from diffproof.git.run import GitError
from diffproof.git.tree import Tree
from diffproof.review.context import ReviewContext
from diffproof.review.findings.identify import assign_ids
from diffproof.review.findings.ignore import ignore_by_name
from diffproof.review.findings.merge import merge_checks

_Check = Callable[[Subject], Iterable[Finding | Hint | DeploymentFact | Gap | str]]
"""A string is a note for the report."""


@dataclass
class StaticCheckResults:
    findings: list[Finding] = field(default_factory=list)
    hints: list[Hint] = field(default_factory=list)
    facts: list[DeploymentFact] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


def run_checks(ctx: ReviewContext, only: Collection[str] = ()) -> StaticCheckResults:
    """Run every check, or those that `only` names."""
    subject = Subject(ctx.triage.readable, ctx.triage.scannable, ctx.graph, ctx.base)
    # The results for these files were saved when the session began.
    masked = ctx.inputs.snapshot.masked
    unmasked = replace(subject, scannable=[f for f in subject.scannable if f.path not in masked])
    results = StaticCheckResults()
    for name, check in _list_checks(ctx):
        if only and name not in only:
            continue
        try:
            for result in check(unmasked if name in list_exact_checks() else subject):
                if isinstance(result, Finding):
                    results.findings.append(ignore_by_name(result, ctx.policy))
                elif isinstance(result, Hint):
                    results.hints.append(result)
                elif isinstance(result, Gap):
                    results.gaps.append(result)
                elif isinstance(result, str):
                    ctx.notes.append(result)
                else:
                    results.facts.append(result)
        except (CheckFailed, GitError) as failure:
            results.gaps.append(Gap(source=name, cause=str(failure)))
        except Exception as failure:  # noqa: BLE001 - a gap, so the review is never green
            # Another exception's message might quote code, so only its type is given.
            cause = failure if isinstance(failure, DiffproofError) else type(failure).__name__
            results.gaps.append(Gap(source=name, cause=f"the check failed: {cause}"))
    results.findings = merge_checks(assign_ids(results.findings, ctx))
    return results


def find_checks_that_ran(ctx: ReviewContext, gaps: Iterable[Gap]) -> set[str]:
    """The names of the checks that were run and did not fail."""
    return {name for name, _ in _list_checks(ctx)} - {gap.source for gap in gaps}


def diagnose_patch(ctx: ReviewContext, tree: str) -> list[str]:
    """List the problems that the checks find between the reviewed tree and a patched one."""
    snapshot = ctx.inputs.snapshot.copy_with(
        base=ctx.inputs.snapshot.head,
        head=tree,
        omitted_binaries=(),
        is_audit=False,
        saved_findings=(),
    )
    patched = replace(
        ctx,
        inputs=ctx.inputs.copy_with(snapshot=snapshot, imported=(), no_model=True),
        change=read_change(ctx.objects, snapshot, ctx.policy.skips),
        graph=Graph(Index(Tree(ctx.objects, tree), None), (), ctx.graph.max_files),
        base=Index(Tree(ctx.objects, snapshot.base), None),
    )
    results = run_checks(patched)
    found = [f"{each.location}: {each.title}" for each in results.findings if each.is_open]
    return found + [f"{gap.source}: {gap.cause}" for gap in results.gaps]


def _list_checks(ctx: ReviewContext) -> Iterator[tuple[str, _Check]]:
    for analyser in list_enabled_analysers(ctx.settings):
        program = find_program(analyser)
        if program and not _is_under_review(program, ctx):
            yield analyser.name, partial(run_analyser, analyser, str(program), ctx.settings)
    yield "secrets", check_secrets
    yield "secrets", lambda _: ctx.inputs.snapshot.saved_findings
    yield "syntax", check_syntax
    yield "references", check_references
    yield IMPORTED, partial(check_imported, ctx.inputs.imported)
    if not ctx.inputs.snapshot.is_audit:
        yield "deployment", find_deployment_facts
    if ctx.wants_a_model:
        yield "moved code", hint_at_moves
        yield "references", hint_at_callers


def _is_under_review(program: Path, ctx: ReviewContext) -> bool:
    """Whether the program is a file of the repository, which must never run on the host."""
    snapshot = ctx.inputs.snapshot
    root = Path(snapshot.checkout or snapshot.root).resolve()
    link, target = program.parent.resolve() / program.name, program.resolve()
    inside = (path.relative_to(root) for path in (link, target) if path.is_relative_to(root))
    return any(path.as_posix() in ctx.graph.home.tree.entries for path in inside)
