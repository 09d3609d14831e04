"""One visit to a pull request: hear what was said, review what is new, publish, and reply."""

import asyncio
import os
from dataclasses import dataclass, replace

from diffproof.domain.errors import DiffproofError
from diffproof.domain.events import Listener
from diffproof.domain.memory import Memory
from diffproof.domain.review import NotPublished, Review
from diffproof.domain.settings import Settings
from diffproof.forges.base import Forge
from diffproof.forges.errors import ForgeError
from diffproof.proof.claim import Unanswered
from diffproof.report.markdown import paragraphs
from diffproof.report.safety import markdown_text
from diffproof.review import question
from diffproof.service.aside import job_aside
from diffproof.service.pulls import markers, orders
from diffproof.service.pulls.branch import offer
from diffproof.service.pulls.commands import Command, unanswered
from diffproof.service.pulls.feedback import learn_from, settled
from diffproof.service.pulls.markers import Answer
from diffproof.service.pulls.page import Page
from diffproof.service.pulls.publish import begin, give_up, publish
from diffproof.service.pulls.source import PullSource
from diffproof.service.request import Request
from diffproof.service.session import Consent, start_review
from diffproof.service.settings import load_settings
from diffproof.service.storage import open_sessions

_SAID_BEFORE = 8


@dataclass
class Visit:
    page: Page
    request: Request
    listen: Listener
    consent: Consent | None = None

    def look(self) -> Review:
        """Review it, and write nothing."""
        return self._settled(self._review(), self.page)

    def attend(self, *, only_if_asked: bool = False) -> Review | None:
        """Raises NotPublished if the review is done and could not be posted."""
        page, commands = self.page, unanswered(self.page)
        if only_if_asked and not commands:
            return None
        memory = self._memory()
        later = [each for each in commands if not orders.carry_out(each, page, memory)]
        questions = [each for each in later if each.verb == "question"]
        for command in questions:
            self._reply(command, self._answer(command, memory))
        if only_if_asked and all(each.verb in ("question", "help") for each in commands):
            return None
        self.request = replace(
            self.request, fresh=self.request.fresh or any(c.verb == "full review" for c in later)
        )
        begin(page)
        try:
            review = self._review()
        except BaseException as error:
            give_up(
                page, str(error) if isinstance(error, DiffproofError) else "The review was stopped."
            )
            raise
        review = self.publish(review)
        for command in (each for each in later if each not in questions):
            said = f"Reviewed. {markdown_text(review.headline)}"
            self._reply(command, self._fix(review) if command.verb == "fix" else said)
        return review

    def publish(self, review: Review) -> Review:
        try:
            now = Page.read(self.page.forge, self.page.pull.number)
            review = self._settled(review, now)
            with open_sessions(self._settings) as sessions:
                memory = sessions.memory(review.id)
            assert memory
            publish(review, memory, now)
        except ForgeError as error:
            give_up(self.page, "The review could not be posted.")
            raise NotPublished(review, error) from None
        return review

    def note_the_merge(self) -> None:
        with open_sessions(self._settings) as sessions:
            learn_from(self.page, self._memory(), sessions)
            sessions.findings.mark_merged(self.page.line)

    def _review(self) -> Review:
        memory = self._memory()
        with open_sessions(self._settings) as sessions:
            learn_from(self.page, memory, sessions)
        return start_review(self.for_the_pull(memory), self.listen, self.consent)

    def for_the_pull(self, memory: Memory | None = None) -> Request:
        request, page = self.request, self.page
        if page.pull.is_from_outside and _holds_secrets(self._settings, page.forge):
            request = replace(request, flags=request.flags | {"sandbox": "off"})
        return replace(request, source=PullSource(page.forge, page.pull), earlier=memory)

    def _memory(self) -> Memory | None:
        with open_sessions(self._settings) as sessions:
            known = (sessions.latest_memory(self.page.line), self.page.summary.memory)
        return max(filter(None, known), key=lambda memory: memory.at, default=None)

    def _settled(self, review: Review, page: Page) -> Review:
        with open_sessions(self._settings) as sessions:
            return settled(review, page, sessions)

    def _answer(self, command: Command, memory: Memory | None) -> str:
        meant = orders.findings_meant(command, self.page, memory)
        if not meant or not self._settings.model or self.request.no_model:
            return "I cannot answer that here: " + (
                "no model is configured." if meant else "the finding is closed."
            )
        ours = [c for c in self.page.comments if c.thread == command.comment.thread]
        before = ours[1 : ours.index(command.comment) + 1][-_SAID_BEFORE:]
        thread = [(comment.author, markers.unmarked(comment.body)) for comment in before]
        request = self.for_the_pull()
        with job_aside(
            replace(request, flags=request.flags | {"sandbox": "off"}), self.listen
        ) as aside:
            try:
                text = asyncio.run(aside.connected(question.answer(aside.job, meant[0], thread)))
            except Unanswered as failure:
                text = f"I could not answer: {failure}."
        return "\n\n".join(paragraphs(text))

    def _fix(self, review: Review) -> str:
        pull = self.page.pull
        if not (review.repair and review.repair.patch and review.pull):
            return "There is no tested patch to offer."
        if pull.is_fork:  # On a branch of this repository, its workflows would be given secrets.
            return (
                "A fork's code is never pushed to this repository. The patches are in the comments."
            )
        try:
            draft = offer(
                self.page.forge, review.repair, review.pull.commit, pull.head_branch, pull.number
            )
        except DiffproofError as error:
            return markdown_text(f"The patches could not be offered: {error}")
        return f"The tested patches and their tests are in {draft.url}."

    def _reply(self, command: Command, text: str) -> None:
        self.page.say(command.comment, Answer(to=command.comment.url), text)

    @property
    def _settings(self) -> Settings:
        return load_settings(self.request.flags)


def _holds_secrets(settings: Settings, forge: Forge) -> bool:
    """Whether this is a CI job that a fork's code must stay out of, sandbox or no sandbox."""
    if not os.environ.get("CI"):
        return False
    # Only under this event does a fork's job get a token that can do no harm.
    is_harmless = (
        os.environ.get("GITHUB_EVENT_NAME") == "pull_request" or not forge.host.credentials
    )
    return bool(settings.model) or not is_harmless
