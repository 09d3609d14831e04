"""The findings for tests that a change breaks, adds in a failing state, or stops from running."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from diffproof.codegraph.extract import parse_facts
from diffproof.domain.change import FileChange, Hunk
from diffproof.domain.finding import Evidence, Finding, Proof, Site
from diffproof.domain.paths import is_prose, is_test
from diffproof.domain.text import count, shorten
from diffproof.domain.vocabulary import Category, Severity, Standing
from diffproof.review.context import ReviewContext
from diffproof.review.proof.code_at_fault import find_locations
from diffproof.testing.check import Check
from diffproof.testing.check_outcome import CheckOutcome, describe_removed, record_outcome
from diffproof.testing.compare import Comparison
from diffproof.testing.locate import find_test
from diffproof.testing.results import WHOLE, RunResult
from diffproof.testing.suite import Suite

SOURCE = "tests"
BUILD = "build"
NEW_TEST = "new-test"
REMOVED_TEST = "removed-test"
_MAX_QUOTED_LINES = 8
_MAX_NAMED = 5


async def report_regressions(ctx: ReviewContext, suite: Suite, outcome: CheckOutcome) -> Finding:
    check, after, record = outcome.check, outcome.after, record_outcome(outcome)
    assert outcome.before
    names = sorted(outcome.regressions)
    executed: dict[str, frozenset[int]] = {}
    if after.executable and WHOLE not in names:
        alone = replace(suite.test_command(check), only=names)
        executed = (await suite.test_executor.run(suite.tree.oid, alone)).executed
    proof = Proof(
        contract="The repository's own check passes on the base.",
        tests=tuple(names),
        command=ctx.policy.build if after.failed_step else record.command,
        output=after.output,
        passes_on="base",
        passing_output=outcome.before.output,
    )
    title, body = _describe_regressions(record.name, after, proof)
    site = _likely_cause(ctx, after, names, executed)
    finding = _build_finding(ctx, site, title, body, record.detail, proof)
    if after.failed_step:
        return finding.copy_with(rule_ids=(BUILD,))
    return _as_style(finding, check).copy_with(rule_ids=(check.name,))


def report_new_failures(ctx: ReviewContext, outcome: CheckOutcome) -> Finding:
    after, record, names = outcome.after, record_outcome(outcome), sorted(outcome.new)
    proof = Proof(
        contract="The tests that a change adds or edits must pass.",
        tests=tuple(names),
        command=record.command,
        output=after.output,
    )
    title = (
        f"{len(names)} new or edited tests fail"
        if names[1:]
        else f"The new or edited test {_short_name(names)} fails"
    )
    body = (
        f"Failing on every run of this change: {_list_names(names)}.{_first_message(after, names)}"
    )
    site = _declaration(ctx, names) or _likely_cause(ctx, after, names, {})
    finding = _build_finding(
        ctx, site, title, f"{body} Fix the code or the tests.", record.detail, proof
    )
    return _as_style(finding, outcome.check).copy_with(rule_ids=(outcome.check.name, NEW_TEST))


def report_removed_tests(ctx: ReviewContext, check: Check, removed: Comparison) -> Finding:
    after, names = removed.after, sorted(removed.broken)
    assert removed.before
    proof = Proof(
        contract="These tests must still pass with the base's test files and settings put back.",
        tests=tuple(names),
        command=check.test_command.command_of(after),
        output=after.output,
        passes_on="base",
        passing_output=removed.before.output,
    )
    title = f"This change breaks {_short_name(names)}, which it also stops from running"
    body = (
        f"Deleted, skipped or deselected: {_list_names(names)}. They pass on the base, and fail "
        f"when the base's test files are put back on this change.{_first_message(after, names)} "
        "If the new behaviour is meant, update the tests instead. Otherwise fix the code."
    )
    site = _likely_cause(ctx, after, names, {})
    finding = _build_finding(ctx, site, title, body, describe_removed(removed), proof)
    return finding.copy_with(severity=Severity.MEDIUM, rule_ids=(check.name, REMOVED_TEST))


def _build_finding(
    ctx: ReviewContext, site: Site, title: str, body: str, detail: str, proof: Proof
) -> Finding:
    file, quote = ctx.file(site.path), ""
    if file and ctx.may_quote(file):
        quote = file.version(site.side).excerpt(site.start_line, site.end_line)
    return Finding(
        **site.model_dump(),
        title=title,
        body=body,
        quote=quote,
        severity=Severity.HIGH,
        category=Category.CORRECTNESS,
        standing=Standing.REPRODUCED,
        sources=(SOURCE,),
        from_check=True,
        evidence=(Evidence(kind="test", source=SOURCE, detail=detail, proof=proof),),
    )


def _as_style(finding: Finding, check: Check) -> Finding:
    """A linter's or a formatter's complaint does not block."""
    if not check.is_about_style:
        return finding
    return finding.copy_with(severity=Severity.MEDIUM, category=Category.RULES)


def _describe_regressions(check_name: str, after: RunResult, proof: Proof) -> tuple[str, str]:
    names = proof.tests
    if WHOLE in names:
        what = "the build" if after.failed_step else f"`{check_name}`"
        body = f"`{proof.command}` passes on the base. With this change: {after.first_error}"
        return f"This change breaks {what}", body
    if after.runner == "diagnostics":
        title = f"`{check_name}` has {count(len(names), 'new complaint')}"
        return title, f"The base has none of these: {_list_names(names)}."
    return f"This change breaks {_short_name(names)}", (
        f"Passing on the base, and failing on every run of this change: {_list_names(names)}."
        f"{_first_message(after, names)} Fix the code or, if the new behaviour is meant, the tests."
    )


def _short_name(names: Sequence[str]) -> str:
    if names[1:]:
        return count(len(names), "test")
    return f"`{shorten(names[0].rpartition('::')[2], 80)}`"


def _list_names(names: Sequence[str]) -> str:
    listed = [f"`{shorten(name, 160)}`" for name in names[:_MAX_NAMED]]
    if len(names) > _MAX_NAMED:
        listed.append(f"{len(names) - _MAX_NAMED} more")
    return ", ".join(listed)


def _first_message(result: RunResult, names: Sequence[str]) -> str:
    message = result.failures[names[0]].message or result.stop
    return f" The first says: {message}." if message else ""


def _declaration(ctx: ReviewContext, names: Sequence[str]) -> Site | None:
    """The first lines of the first of these tests that the change's own files hold."""
    for name in names[:_MAX_NAMED]:
        if source := find_test(name, ctx.change, "new"):
            lines = source.lines[:_MAX_QUOTED_LINES]
            return Site(path=source.file.path, start_line=lines[0], end_line=lines[-1])
        if (file := ctx.change.by_path.get(name)) and file.added_lines:
            return Site(path=name, start_line=min(file.added_lines), end_line=min(file.added_lines))
    return None


def _likely_cause(
    ctx: ReviewContext, after: RunResult, names: Sequence[str], executed: dict[str, frozenset[int]]
) -> Site:
    """The changed lines that the failure points to most."""
    files = ctx.triage.readable
    complaints = [after.failures[n] for n in names if n in after.failures]
    for each in complaints:
        file = ctx.file(each.path) if each.line else None
        if file and each.line <= len(file.new.lines) and ctx.graph.home.tree.is_readable(each.path):
            return Site(path=each.path, start_line=each.line, end_line=each.line)
    named = list(find_locations(after.output, (file.path for file in files)))
    words = set(re.findall(r"\w+", f"{after.output} {' '.join(names)}"))

    def evidence(file: FileChange, hunk: Hunk) -> Iterator[bool]:
        around = parse_facts(file.path, file.new.data).around(hunk.new.start)[:1]
        yield not (is_test(file.path) or is_prose(file.path))
        yield any(path == file.path and line in hunk.new for path, line in named)
        yield any(p == file.path and n in d.lines for p, n in named for d in around)
        yield not executed.get(file.path, frozenset()).isdisjoint(hunk.new) and bool(around)
        yield any(definition.name in words for definition in around)
        yield bool(around)

    hunks = [(file, hunk) for file in files for hunk in file.hunks]
    if not hunks:
        return Site(path=ctx.change.files[0].path, start_line=1, end_line=1)
    file, hunk = max(hunks, key=lambda each: tuple(evidence(*each)))
    lines = hunk.new or hunk.old
    start = next((n for path, n in named if path == file.path and n in hunk.new), lines.start)
    end = min(lines[-1], start + _MAX_QUOTED_LINES - 1)
    return Site(path=file.path, start_line=start, end_line=end, side="new" if hunk.new else "old")
