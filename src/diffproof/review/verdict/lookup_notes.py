"""Notes on what the models and the code graph could not look at."""

from collections.abc import Iterator

from diffproof.codegraph.query import describe_absent_files
from diffproof.review.context import ReviewContext


def write_lookup_notes(ctx: ReviewContext) -> Iterator[str]:
    if ctx.change.files:
        yield from describe_absent_files(ctx.graph)
    if ctx.runner:
        for problem, roles in sorted(ctx.runner.tool_problems.items()):
            yield f"{problem} This affected: {', '.join(sorted(roles))}."
