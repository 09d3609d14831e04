"""The baseline reviewer: one model call for the whole change, with the same limit on comments."""

from diffproof.agents.answers import Findings
from diffproof.agents.prompting import render
from diffproof.agents.task import Task
from diffproof.domain.secrets import mask
from diffproof.domain.unit import Unit
from diffproof.domain.usage import Usage
from diffproof.evaluation.results import ReviewerComment, ReviewerResult
from diffproof.review.context import ReviewContext
from diffproof.review.prepare.excerpts import build_excerpt
from diffproof.review.proof.asking import Asker


async def review_in_one_call(ctx: ReviewContext) -> ReviewerResult:
    """The model sees the same lines, rules and description as the specialists, and has no tools."""
    unit = Unit("change", tuple(map(build_excerpt, ctx.triage.readable)))
    cap = ctx.policy.max_comments
    if not unit.excerpts:
        return ReviewerResult(remarks=(), usage=Usage())
    ask = Asker(ctx)
    answer = await ask(
        Task(
            role="baseline",
            unit=unit.id,
            paths=unit.paths,
            instructions=render("baseline", cap=cap),
            context=ctx.assignment.context(unit),
            more_code=ctx.assignment.more_code(unit),
            brief="Review this change.",
            answer=Findings,
            tally=lambda answer: (len(answer.findings), None),
            reports_findings=True,
        )
    )
    remarks = (
        ReviewerComment(
            **claim.model_dump(include={"start_line", "end_line", "severity", "category"}),
            path=claim.path.strip() or "?",
            text=mask(f"{claim.title}\n{claim.body}"),
            blocking=claim.severity.reaches(ctx.policy.block_on),
        )
        for claim in answer.findings[:cap]
    )
    usage = sum((run.usage for run in ask.runs), Usage())
    seconds = None if usage.replayed else sum(run.duration_ms for run in ask.runs) / 1000
    return ReviewerResult(
        remarks=tuple(remarks), usage=usage, calls_in_a_row=usage.calls, seconds=seconds
    )
