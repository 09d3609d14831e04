"""Running a review with a topology's agents."""

from diffproof.domain.review import Review
from diffproof.review.context import ReviewContext
from diffproof.review.pipeline import Needs, get_stage_level, run_in_order
from diffproof.review.state import ReviewRun
from diffproof.topology.agent_tree import Agent


def build_run(ctx: ReviewContext, root: Agent) -> ReviewRun:
    agent_ids = [agent.id for agent in root.walk()]
    return ReviewRun(ctx, root.all_specialists, root.has_stage("summary"), agent_ids)


async def run_review(ctx: ReviewContext, root: Agent) -> Review:
    run = build_run(ctx, root)
    level = get_stage_level(ctx, has_a_model=ctx.runner is not None)
    if level < Needs.SPECIALISTS:
        return await run_in_order(run, level)
    from diffproof.topology.graph import run_graph  # LangGraph is slow to import.

    return await run_graph(run, root)
