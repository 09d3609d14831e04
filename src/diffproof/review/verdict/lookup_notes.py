"""Notes on what the models and the code graph could not look at."""

from collections.abc import Iterator

from diffproof.codegraph.query import describe_absent_files
from diffproof.review.context import ReviewContext


def write_lookup_notes(job: ReviewContext) -> Iterator[str]:
    if job.change.files:
        yield from describe_absent_files(job.graph)
    if job.runner:
        for problem, roles in sorted(job.runner.tool_problems.items()):
            yield f"{problem} This affected: {', '.join(sorted(roles))}."
