"""One visit to a pull request: hear what was said, review what is new, publish, and reply."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from diffproof.app.consent import apply_consent, is_first_use
from diffproof.app.context import AppContext
from diffproof.app.estimate import dry_run
from diffproof.app.inputs import Request
from diffproof.app.pull_requests import command_handlers, markers
from diffproof.app.pull_requests.commands import BotCommand, find_unanswered_commands
from diffproof.app.pull_requests.concurrent import PublishedReport
from diffproof.app.pull_requests.duplicates import remove_duplicates
from diffproof.app.pull_requests.feedback import apply_feedback, learn_from
from diffproof.app.pull_requests.fixes import open_draft_pull_request
from diffproof.app.pull_requests.markers import ReplyMarker
from diffproof.app.pull_requests.publish import begin, give_up, publish
from diffproof.app.pull_requests.source import PullSource
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.app.session import Consent, start_queued_review, start_review
from diffproof.app.side_task import open_side_task
from diffproof.domain.errors import DiffproofError, Stopped
from diffproof.domain.previous_review import PreviousReview
from diffproof.domain.review import NotPublished, Review
from diffproof.forges.errors import ForgeError
from diffproof.report.markdown import render_paragraphs
from diffproof.report.safety import markdown_text
from diffproof.review.findings import question
from diffproof.review.proof.claim import ModelUnavailable

_SAID_BEFORE = 8


@dataclass
class PullRequestHandler:
    app_context: AppContext
    page: PullRequestState
    request: Request
    consent: Consent | None = None
    interruptions: tuple[type[Exception], ...] = (Stopped,)
    """They leave the gate pending, since the caller knows whether the work is taken up again."""

    def review_only(self) -> Review:
        """Review it, and write nothing."""
        return apply_feedback(self._review(), self.page, self.app_context.store)

    def review_and_publish(self, *, only_if_asked: bool = False) -> Review | None:
        """Raises NotPublished if the review is done and could not be posted."""
        page, commands = self.page, find_unanswered_commands(self.page)
        if only_if_asked and not commands:
            return None
        memory = self._memory()
        later = [
            each for each in commands if not command_handlers.run_bot_command(each, page, memory)
        ]
        questions = [each for each in later if each.verb == "question"]
        for command in questions:
            self._reply(command, self._answer(command, memory))
        if only_if_asked and all(each.verb in ("question", "help") for each in commands):
            self._remove_duplicate_replies()
            return None
        if any(each.verb == "full review" for each in later):
            self.request = replace(self.request, fresh=True)
        begin(page)
        try:
            review = self._review()
        except self.interruptions:
            raise
        except BaseException as error:
            give_up(
                page, str(error) if isinstance(error, DiffproofError) else "The review was stopped."
            )
            raise
        return self.finish(review, [each for each in later if each not in questions])

    def finish(self, review: Review, asked: list[BotCommand] | None = None) -> Review:
        """Publish, and reply to the commands that waited for that."""
        if asked is None:
            asked = [
                each
                for each in find_unanswered_commands(self.page)
                if each.verb in ("review", "full review", "fix")
            ]
        review = self.publish(review)
        for command in asked:
            said = f"Reviewed. {markdown_text(review.headline)}"
            self._reply(command, self._fix(review) if command.verb == "fix" else said)
        if asked:
            self._remove_duplicate_replies()
        return review

    def publish(self, review: Review) -> Review:
        store = self.app_context.store
        try:
            now = self.page.read_again()
            review, memory = apply_feedback(review, now, store), store.memory(review.id)
            inputs = store.inputs(review.id)
            assert memory and inputs
            review = publish(PublishedReport(review, memory, inputs.earlier), now)
        except self.interruptions:
            raise
        except BaseException as error:
            give_up(self.page, "The review could not be posted.")
            if isinstance(error, ForgeError):
                raise NotPublished(review, error) from None
            raise
        return review

    def has_a_new_decision(self) -> bool:
        """Whether an approving review, given or taken back, has just changed the last verdict."""
        store = self.app_context.store
        last = store.find_latest_reviewed(self.page.history_key)
        review = store.review(last) if last else None
        if not (
            review
            and review.approval
            and review.pull
            and review.pull.commit == self.page.pull.head_commit
        ):
            return False
        return apply_feedback(review, self.page, store).approval != review.approval

    def learn(self) -> None:
        """From its thumbs and, if it has been merged, from that."""
        learn_from(self.page, self._memory(), self.app_context.store)
        if self.page.pull.state == "merged":
            self.app_context.store.findings.mark_merged(self.page.history_key)

    def for_the_pull(self, memory: PreviousReview | None = None) -> Request:
        source = self.request.source or PullSource(self.page.forge, self.page.pull)
        return replace(self.request, source=source, earlier=memory)

    def _review(self) -> Review:
        learn_from(self.page, memory := self._memory(), self.app_context.store)
        request = self.for_the_pull(memory)
        if request.session_id:
            return start_queued_review(self.app_context, request)
        return start_review(self.app_context, request, self.consent)

    def _memory(self) -> PreviousReview | None:
        known = (
            self.app_context.store.latest_memory(self.page.history_key),
            self.page.summary.memory,
        )
        return max(filter(None, known), key=lambda memory: memory.at, default=None)

    def _answer(self, command: BotCommand, memory: PreviousReview | None) -> str:
        if not (meant := command_handlers.resolve_finding_ids(command, self.page, memory)):
            return "I cannot answer that: the finding is closed."
        if not self.app_context.settings.model or self.request.no_model:
            return "I cannot answer that here: no model is configured."
        self._ask_before_first_use()
        ours = [c for c in self.page.comments if c.thread == command.comment.thread]
        before = ours[1 : ours.index(command.comment) + 1][-_SAID_BEFORE:]
        thread = [(comment.author, markers.strip_marker(comment.body)) for comment in before]
        app_context = replace(
            self.app_context, settings=self.app_context.settings.copy_with(sandbox="off")
        )
        try:
            with open_side_task(app_context, self.for_the_pull()) as aside:
                text = asyncio.run(
                    aside.connected(question.answer_question(aside.ctx, meant[0], thread))
                )
        except (ModelUnavailable, DiffproofError) as failure:
            text = f"I could not answer: {str(failure).rstrip('.')}."
        return "\n\n".join(render_paragraphs(text))

    def _ask_before_first_use(self) -> None:
        """A question is answered before the review, which would ask too late."""
        settings, home = self.app_context.settings, self.app_context.store.home
        if self.consent and is_first_use(settings, home):
            apply_consent(self.consent(dry_run(self.for_the_pull()), settings), settings, home)

    def _fix(self, review: Review) -> str:
        forge, pull = self.page.forge, self.page.pull
        if not (review.repair and review.repair.patch and review.pull):
            return "There is no tested patch to offer."
        if pull.is_from_outside:  # On a branch of ours, its workflows would be given secrets.
            return "Code from outside is never pushed here. The patches are in the comments."
        try:
            draft = open_draft_pull_request(
                forge, review.repair, review.pull.commit, pull.head_branch, pull.number
            )
        except DiffproofError as error:
            return markdown_text(f"The patches could not be offered: {error}")
        return f"The tested patches and their tests are in {draft.url}."

    def _remove_duplicate_replies(self) -> None:
        """Another run may have answered the same commands. If this fails, the next run does it."""
        with suppress(ForgeError):
            remove_duplicates(self.page.read_again(), {})

    def _reply(self, command: BotCommand, text: str) -> None:
        command.reply(self.page, ReplyMarker(to=command.comment.url), text)


def open_pull_request(app_context: AppContext, url: str, request: Request) -> PullRequestHandler:
    forge, kind, number = app_context.locate(url)
    if kind != "pull_request" or not number:
        raise DiffproofError("That is not the address of a pull request.")
    return build_handler(app_context, PullRequestState.read(forge, number), request)


def build_handler(
    app_context: AppContext, page: PullRequestState, request: Request
) -> PullRequestHandler:
    """A CI job that holds a secret never runs code from outside, not even in the sandbox."""
    # `pull_request` is the only event for which a fork's job gets a token that can do no harm.
    is_token_harmless = (
        os.environ.get("GITHUB_EVENT_NAME") == "pull_request" or not page.forge.host.credentials
    )
    holds_secret = app_context.settings.model or not is_token_harmless
    if page.pull.is_from_outside and os.environ.get("CI") and holds_secret:
        app_context = replace(app_context, settings=app_context.settings.copy_with(sandbox="off"))
        request = replace(request, flags=request.flags | {"sandbox": "off"})
    return PullRequestHandler(app_context, page, request)


def publish_session(app_context: AppContext, prefix: str) -> Review:
    """Post a stored review, unless its pull request has a newer commit or a newer review."""
    session = app_context.store.find(prefix)
    review, memory = app_context.store.review(session.id), app_context.store.memory(session.id)
    if not (review and review.pull and memory):
        raise DiffproofError(f"Session {session.id} holds no review of a pull request.")
    handler = open_pull_request(app_context, review.pull.url, Request(Path()))
    published = handler.page.summary.memory
    has_newer_review = published and published.at > memory.at
    if has_newer_review or handler.page.pull.head_commit != review.pull.commit:
        raise DiffproofError("That pull request has moved on since; review it again.")
    return handler.publish(review)
