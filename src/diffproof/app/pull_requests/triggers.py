"""The ways in: a pull request's address, a stored session, and a CI job's event."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from diffproof.app.context import AppContext
from diffproof.app.inputs import Request
from diffproof.app.pull_requests.gate import refresh_gates
from diffproof.app.pull_requests.handler import PullRequestHandler
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.domain.errors import DiffproofError
from diffproof.domain.forge import CommentCreated, ForgeEvent, PullChanged, ReviewSubmitted
from diffproof.domain.review import NotPublished, Review
from diffproof.forges.base import Forge
from diffproof.forges.errors import ReadOnly
from diffproof.forges.events import MAX_PAYLOAD_SIZE, read_event
from diffproof.forges.hosts import read_hosts
from diffproof.forges.locate import locate


def open_pull_request(app_context: AppContext, url: str, request: Request) -> PullRequestHandler:
    forge, kind, number = app_context.locate(url)
    if kind != "pull_request" or not number:
        raise DiffproofError("That is not the address of a pull request.")
    return _visit(app_context, PullRequestState.read(forge, number), request)


def _visit(app_context: AppContext, page: PullRequestState, request: Request) -> PullRequestHandler:
    """In a CI job that holds a secret, code from outside is not run, sandbox or no sandbox."""
    # Only under this event does a fork's job get a token that can do no harm.
    is_harmless = (
        os.environ.get("GITHUB_EVENT_NAME") == "pull_request" or not page.forge.host.credentials
    )
    if (
        page.pull.is_from_outside
        and os.environ.get("CI")
        and (app_context.settings.model or not is_harmless)
    ):
        app_context = replace(app_context, settings=app_context.settings.copy_with(sandbox="off"))
        request = replace(request, flags=request.flags | {"sandbox": "off"})
    return PullRequestHandler(app_context, page, request)


def publish_session(app_context: AppContext, prefix: str) -> Review:
    session = app_context.store.find(prefix)
    review, memory = app_context.store.review(session.id), app_context.store.memory(session.id)
    if not (review and review.pull and memory):
        raise DiffproofError(f"Session {session.id} holds no review of a pull request.")
    visit = open_pull_request(app_context, review.pull.url, Request(Path()))
    published = visit.page.summary.memory
    if (
        published and published.at > memory.at
    ) or visit.page.pull.head_commit != review.pull.commit:
        raise DiffproofError("That pull request has moved on since; review it again.")
    return visit.publish(review)


@dataclass(frozen=True)
class EventOutcome:
    review: Review | None = None
    is_posted: bool = True
    why_not: str = "No review was asked for."
    """Why there is no review."""


def handle_ci_event(app_context: AppContext, request: Request) -> EventOutcome:
    """What this CI job was started for."""
    forge, event = _event(os.environ)
    if event is None or forge is None:
        return EventOutcome(why_not="This event is not about a pull request.")
    page = PullRequestState.read(forge, event.number)
    pull, is_a_push = page.pull, isinstance(event, PullChanged)
    is_keyless = pull.is_from_outside and not app_context.settings.model
    visit = _visit(app_context, page, replace(request, no_model=request.no_model or is_keyless))
    if page.bot and (pull.state != "open" or pull.is_draft):
        with suppress(ReadOnly):
            refresh_gates(page)
    if pull.state != "open":
        visit.learn()
        return EventOutcome(why_not=f"The pull request is {pull.state}.")
    # A job for a comment may have displaced the waiting job for a push or a review, and so does
    # its work. What has not changed costs nothing.
    only_if_asked = (
        pull.is_draft
        or (pull.is_from_outside and not is_a_push)
        or (isinstance(event, CommentCreated | ReviewSubmitted) and not _counts(event.author, page))
    )
    try:
        with suppress(ReadOnly):
            if page.bot:
                return EventOutcome(visit.review_and_publish(only_if_asked=only_if_asked))
    except NotPublished as failure:
        if not isinstance(failure.cause, ReadOnly):
            raise
        return EventOutcome(failure.review, is_posted=False)
    return EventOutcome() if only_if_asked else EventOutcome(visit.review_only(), is_posted=False)


def _counts(author: str, page: PullRequestState) -> bool:
    """Neither a stranger nor the bot itself can start a review."""
    with suppress(ReadOnly):
        return author.lower() != (page.bot or "").lower() and page.can_write(author)
    return False


def _event(variables: Mapping[str, str]) -> tuple[Forge | None, ForgeEvent | None]:
    hosts = read_hosts(variables)
    if "GITLAB_CI" in variables:
        number = variables.get("CI_MERGE_REQUEST_IID", "")
        if not number.isdecimal():
            return None, None
        forge = locate(variables.get("CI_MERGE_REQUEST_PROJECT_URL", ""), hosts).forge
        name = forge.repository
        return forge, PullChanged(
            repository=name, number=int(number), action="pushed", head_commit="", is_draft=False
        )
    if not (file := variables.get("GITHUB_EVENT_PATH")):
        raise DiffproofError(
            "This is no GitHub, GitLab or Gitea job; use `diffproof review PR_URL`."
        )
    server = variables.get("GITHUB_SERVER_URL", "https://github.com")
    forge = locate(f"{server}/{variables.get('GITHUB_REPOSITORY', '')}", hosts).forge
    try:
        with Path(file).open("rb") as stream:
            payload = stream.read(MAX_PAYLOAD_SIZE + 1)
    except OSError as error:
        raise DiffproofError(f"Cannot read the event {file}: {error.strerror}.") from None
    return forge, read_event(forge.host.kind, variables.get("GITHUB_EVENT_NAME", ""), payload)
