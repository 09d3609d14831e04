"""Answering a person's question about a finding."""

from collections.abc import Sequence
from dataclasses import replace

from diffproof.agents.roles import build_answer_task
from diffproof.domain.finding import Finding
from diffproof.domain.secrets import mask
from diffproof.domain.unit import Unit
from diffproof.review.context import ReviewContext
from diffproof.review.findings.batches import select_nearest_rows
from diffproof.review.prepare.excerpts import build_excerpt
from diffproof.review.proof.asking import Asker

_ROWS_AROUND = 120
MAX_ANSWER_LENGTH = 3000


async def answer_question(
    ctx: ReviewContext, finding: Finding, thread: Sequence[tuple[str, str]]
) -> str:
    """Answer the last message of `thread`, a list of authors and texts.

    Raises ModelUnavailable if the model fails.
    """
    file, excerpts = ctx.change.by_path.get(finding.path), []
    if file and file.path in ctx.triage.readable_paths:
        whole = build_excerpt(file)
        excerpts.append(replace(whole, rows=select_nearest_rows(whole.rows, finding, _ROWS_AROUND)))
    said = [(who, mask(text)) for who, text in thread]
    reply = await Asker(ctx)(
        build_answer_task(finding, said, Unit(finding.id, tuple(excerpts)), ctx.assignment)
    )
    return mask(reply.answer).strip()[:MAX_ANSWER_LENGTH]
