"""What a reader should know about a review that does not bear on its verdict."""

from collections.abc import Iterator

from diffproof.codegraph.query import describe_absent_files
from diffproof.domain.session import Origin
from diffproof.domain.usage import Usage
from diffproof.domain.vocabulary import Gate, Verification
from diffproof.policy.load import WORKSPACE_FOLDER, is_policy_file
from diffproof.review.context import ReviewContext


def write_notes(ctx: ReviewContext, usage: Usage) -> Iterator[str]:
    change, policy, settings = ctx.change, ctx.policy, ctx.settings
    edited = [
        path for path in sorted(change.by_path) if is_policy_file(path) or path in policy.files
    ]
    if any(file.origin is Origin.CHANGE for file in ctx.inputs.workspace):
        yield "This change edits the folder given as --workspace, and so chose its own reviewers."
        edited = [path for path in edited if not path.lower().startswith(WORKSPACE_FOLDER)]
    if edited and not ctx.inputs.snapshot.is_audit:
        yield (
            f"This change edits its own policy ({', '.join(edited)}); "
            "it was reviewed under the base's policy."
        )
    if policy.gate is Gate.ADVISORY:
        yield "The gate is advisory: the exit code is 0 whatever the verdict."
    if policy.verification is Verification.OFF:
        yield "The policy switches verification off, so no model's finding was checked by another."
    if policy.setup and not settings.allow_setup and ctx.test_executor:
        yield "The policy's setup command was not run; DIFFPROOF_ALLOW_SETUP=true allows it."
    if settings.max_cost is not None and usage.cost_usd is None:
        yield "A model has no known price, so only the token limit binds its calls."
    yield from _describe_failed_lookups(ctx)
    yield from ctx.notes


def _describe_failed_lookups(ctx: ReviewContext) -> Iterator[str]:
    """What the code graph and the models' tools could not look at."""
    if ctx.change.files:
        yield from describe_absent_files(ctx.graph)
    if ctx.runner:
        for problem, roles in sorted(ctx.runner.tool_problems.items()):
            yield f"{problem} This affected: {', '.join(sorted(roles))}."
