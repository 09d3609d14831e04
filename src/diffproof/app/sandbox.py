"""Giving a job its sandbox, if this machine has one."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from diffproof.domain.session import Inputs
from diffproof.review.context import ReviewContext
from diffproof.sandbox.engines import find_executor
from diffproof.sandbox.run_spec import SandboxFailed
from diffproof.sandbox.sandbox import Sandbox
from diffproof.store.journal import Journal
from diffproof.testing.executor import TestExecutor
from diffproof.testing.runners import list_programs


@contextmanager
def attach_sandbox(ctx: ReviewContext, journal: Journal, folder: Path) -> Iterator[ReviewContext]:
    """Without a sandbox, the job as it was and a note. The copies of its trees go afterwards."""
    (scratch := folder / "sandbox").mkdir(exist_ok=True)
    try:
        executor = find_executor(ctx.settings, scratch)
        sandbox = Sandbox(
            executor,
            ctx.objects,
            ctx.inputs.snapshot,
            ctx.policy,
            list_programs(),
            _base_branch(ctx.inputs),
        )
        ctx = replace(ctx, test_executor=(test_executor := TestExecutor(sandbox, journal)))
        if ctx.runner:
            ctx = replace(
                ctx, runner=replace(ctx.runner, run_command=test_executor.run_for_an_agent)
            )
    except SandboxFailed as failure:
        ctx.notes.append(f"No tests were run, as there is no sandbox: {failure}.")
    try:
        yield ctx
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _base_branch(inputs: Inputs) -> str:
    branch = inputs.pull.base_branch if inputs.pull else inputs.snapshot.branch.partition("..")[0]
    return branch and f"{inputs.repository}#{branch}"
