"""Running the repository's checks as a review does, and keeping their whole output."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from diffproof.app.context import AppContext
from diffproof.app.inputs import Request
from diffproof.app.review_context import open_context_without_session
from diffproof.domain.check_report import CheckReport, RunLog
from diffproof.domain.review import CheckRun
from diffproof.domain.secrets import mask
from diffproof.domain.text import count
from diffproof.policy.load import POLICY_FILE
from diffproof.review.context import ReviewContext
from diffproof.review.prepare.project_tests import SuiteResults, build_suite, run_suite
from diffproof.sandbox.run_spec import SandboxResult
from diffproof.testing.check import TestCommand
from diffproof.testing.terminal_codes import strip_terminal_codes


class _Run(NamedTuple):
    tree: str
    test_command: TestCommand
    outcome: SandboxResult


def run_checks(
    app_context: AppContext, request: Request, *, every_run: bool = False
) -> CheckReport:
    """Run the checks, reusing no earlier result.

    The report has the log of each check's first run on the change. With `every_run`, it also has
    those of the reruns, and of the runs on the base.
    """
    runs: list[_Run] = []
    request = replace(request, no_model=True, fresh=True)
    with open_context_without_session(app_context, request) as ctx:
        if executor := ctx.test_executor:
            executor = replace(executor, on_run=lambda *run: runs.append(_Run(*run)))
        ctx = replace(ctx, test_executor=executor)
        results = asyncio.run(run_suite(ctx, build_suite(ctx)))
        notes = (*ctx.inputs.notes, *ctx.notes, *_note_unused_policy(ctx, request), *results.notes)
    failed = [record.name for record in results.records if record.name in results.failing]
    summary = [f"Failed: {', '.join(failed)}."] if failed else []
    summary += filter(None, [results.headline or _describe_gap(results)])
    passed = sum(record.status == "passed" for record in results.records)
    return CheckReport(
        target=ctx.inputs.snapshot.label,
        result="failed" if failed else "not-run" if summary else "passed",
        summary=" ".join(summary) or f"{count(passed, 'check')} passed.",
        checks=tuple(results.records),
        logs=tuple(_build_logs(ctx, results.records, runs, every_run)),
        notes=notes,
    )


def _describe_gap(results: SuiteResults) -> str:
    return f"Could not run {results.gaps[0].cause}." if results.gaps else ""


def _build_logs(
    ctx: ReviewContext, records: list[CheckRun], runs: list[_Run], every_run: bool
) -> Iterator[RunLog]:
    snapshot = ctx.inputs.snapshot
    unseen = {record.command: record for record in records}
    name = records[0].name if records else ""
    for tree, test_command, outcome in runs:
        record = unseen.pop(test_command.command, None) if tree == snapshot.head else None
        name = record.name if record else name
        if not (record or every_run):
            continue
        is_the_change, is_the_base = tree == snapshot.head, tree == snapshot.base
        yield RunLog(
            check=name,
            side="change" if is_the_change else "base" if is_the_base else "base's tests",
            command=_find_command(ctx, tree, test_command),
            exit_code=outcome.exit_code,
            stop=outcome.stop,
            duration_ms=outcome.milliseconds,
            output=mask(strip_terminal_codes(outcome.output)).strip("\n"),
        )


def _find_command(ctx: ReviewContext, tree: str, test_command: TestCommand) -> str:
    """Return the command that wrote a log. If the setup or the build failed, no check ran."""
    assert ctx.test_executor
    failed = ctx.test_executor.sandbox.prepare(tree).failed
    return ctx.policy.checks.get(failed[0], failed[0]) if failed else test_command.command


def _note_unused_policy(ctx: ReviewContext, request: Request) -> Iterator[str]:
    snapshot = ctx.inputs.snapshot
    ours, theirs = (
        ctx.objects.listing(tree).get(POLICY_FILE) for tree in (snapshot.head, snapshot.policy_tree)
    )
    is_edited = POLICY_FILE in ctx.change.by_path
    if is_edited and ours and ours != theirs and not request.policy_file:
        yield (
            f"Your changes to {POLICY_FILE} were not used, because the policy is read from the "
            f"base. To try them, add `--policy {POLICY_FILE}`."
        )
