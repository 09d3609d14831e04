"""A pull request's page as the bot reads it: its own records, and other people's comments."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from diffproof.domain.forge import Comment, PullRequest
from diffproof.domain.keys import pull_key, repository_key
from diffproof.forges.base import Forge
from diffproof.service.pulls import markers
from diffproof.service.pulls.markers import Answer, M, Posted, Summary


@dataclass
class Page:
    forge: Forge
    pull: PullRequest
    bot: str | None
    comments: list[Comment]
    _writers: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def read(cls, forge: Forge, number: int) -> "Page":
        bot = forge.bot()
        return cls(forge, forge.pull_request(number), bot, forge.comments(number) if bot else [])

    @property
    def repository_url(self) -> str:
        return f"{self.forge.host.url}/{self.forge.repository}"

    @property
    def repository(self) -> str:
        return repository_key(self.repository_url) or self.repository_url

    @property
    def line(self) -> str:
        return pull_key(self.repository_url, self.pull.number)

    def can_write(self, user: str) -> bool:
        if user not in self._writers:
            self._writers[user] = self.forge.can_write(user)
        return self._writers[user]

    def is_ours(self, comment: Comment) -> bool:
        return comment.author.lower() == (self.bot or "").lower()

    def is_the_author(self, user: str) -> bool:
        return user.lower() == self.pull.author.lower()

    @property
    def summary_comment(self) -> Comment | None:
        """Even if somebody has tampered with it: it is then written over."""
        ours = (c for c in self.comments if self.is_ours(c) and not c.path)
        return next((c for c in ours if markers.is_marked(c.body, Summary)), None)

    @cached_property
    def summary(self) -> Summary:
        found = (record for c, record in self._records(Summary) if c == self.summary_comment)
        return next(found, Summary())

    @property
    def threads(self) -> dict[str, Comment]:
        """The comment of each finding that has one and has not been closed, by its id."""
        ours = (c for c in self.comments if self.is_ours(c) and c.path)
        posted = ((markers.read(comment.body, Posted), comment) for comment in ours)
        return {each.id: comment for each, comment in posted if each and not each.is_closed}

    @property
    def answers(self) -> list[Answer]:
        return [record for _, record in self._records(Answer)]

    def say(self, to: Comment, answer: Answer, text: str) -> None:
        self.comments.append(self.forge.reply(to, markers.marked(answer, text)))

    def _records(self, kind: type[M]) -> Iterator[tuple[Comment, M]]:
        for comment in self.comments:
            is_trusted = self.is_ours(comment) and not comment.edited_by_other
            if is_trusted and (record := markers.read(comment.body, kind)):
                yield comment, record
