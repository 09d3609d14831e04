"""Handling the event that started a CI job, for `diffproof ci`."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace

from diffproof.app.context import AppContext
from diffproof.app.inputs import Request
from diffproof.app.pull_requests.gate import refresh_gates
from diffproof.app.pull_requests.handler import build_handler
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.app.pull_requests.triggers import Action, Trigger, decide_action
from diffproof.domain.forge import CommentCreated, PullChanged, ReviewSubmitted
from diffproof.domain.review import NotPublished, Review
from diffproof.forges.errors import ReadOnly
from diffproof.forges.events import read_ci_event


@dataclass(frozen=True)
class EventOutcome:
    review: Review | None = None
    is_posted: bool = True
    why_not: str = "No review was asked for."
    """Why there is no review."""


def handle_ci_event(app_context: AppContext, request: Request) -> EventOutcome:
    """Review the pull request that this CI job is about, if its event calls for a review."""
    forge, event = read_ci_event(os.environ)
    if event is None or forge is None:
        return EventOutcome(why_not="This event is not about a pull request.")
    state = PullRequestState.read(forge, event.number)
    pull = state.pull
    if pull.is_from_outside and not app_context.settings.model:  # CI gave this job no key.
        request = replace(request, no_model=True)
    handler = build_handler(app_context, state, request)
    if state.bot and (pull.state != "open" or pull.is_draft):
        with suppress(ReadOnly):
            refresh_gates(state)

    action, reason = decide_action(
        Trigger.CI_PUSH if isinstance(event, PullChanged) else Trigger.CI_COMMENT,
        handler,
        author=event.author if isinstance(event, CommentCreated | ReviewSubmitted) else None,
    )
    if action is Action.LEARN:
        handler.learn()
        return EventOutcome(why_not=reason)
    only_if_asked = action is Action.RUN_COMMANDS
    try:
        with suppress(ReadOnly):
            if state.bot:
                return EventOutcome(handler.review_and_publish(only_if_asked=only_if_asked))
    except NotPublished as failure:
        if not isinstance(failure.cause, ReadOnly):
            raise
        return EventOutcome(failure.review, is_posted=False)
    # This job's token cannot write, so the review can only be printed.
    return EventOutcome() if only_if_asked else EventOutcome(handler.review_only(), is_posted=False)
