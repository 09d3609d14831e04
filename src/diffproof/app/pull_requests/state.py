"""A pull request's page as the bot reads it: its own records, and other people's comments."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property

from diffproof.app.pull_requests import markers
from diffproof.app.pull_requests.markers import (
    FindingMarker,
    GateResult,
    M,
    ReplyMarker,
    SummaryMarker,
)
from diffproof.domain.forge import Comment, PullRequest
from diffproof.domain.keys import pull_key, repository_key
from diffproof.domain.previous_review import PreviousReview
from diffproof.forges.base import Forge
from diffproof.forges.errors import ReadOnly, Refused

_NO_MEMORY = PreviousReview(at=datetime.min.replace(tzinfo=UTC), content="")


@dataclass
class PullRequestState:
    forge: Forge
    pull: PullRequest
    bot: str | None
    comments: list[Comment]
    _writers: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def read(cls, forge: Forge, number: int) -> "PullRequestState":
        bot = forge.bot()
        return cls(forge, forge.pull_request(number), bot, forge.comments(number) if bot else [])

    def read_again(self) -> "PullRequestState":
        return replace(PullRequestState.read(self.forge, self.pull.number), _writers=self._writers)

    @property
    def repository_url(self) -> str:
        return f"{self.forge.host.url}/{self.forge.repository}"

    @property
    def repository(self) -> str:
        return repository_key(self.repository_url) or self.repository_url

    @property
    def history_key(self) -> str:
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
        return next(iter(self.summary_comments), None)

    @property
    def summary_comments(self) -> list[Comment]:
        """Oldest first. There are several only if runs at the same time each posted one."""
        ours = (c for c in self.comments if self.is_ours(c) and not c.path)
        return [c for c in ours if markers.is_marked(c.body, SummaryMarker)]

    @property
    def written_summary(self) -> SummaryMarker:
        """The summary's record as it was written. Empty if it is missing or cannot be trusted."""
        first = self.summary_comment
        return next(
            (record for c, record in self.records(SummaryMarker) if c == first), SummaryMarker()
        )

    def result_at(self, commit: str) -> GateResult | None:
        """The published result for this commit, unless the base branch has changed since."""
        result = self.written_summary.result
        is_current = result and (result.commit, result.base_branch) == (
            commit,
            self.pull.base_branch,
        )
        return result if is_current else None

    @cached_property
    def summary(self) -> SummaryMarker:
        """With the finding of each open thread, even if the summary has lost it."""
        summary = self.written_summary
        memory = summary.memory or _NO_MEMORY
        known = {each.finding.id for each in memory.findings}
        lost = {
            posted.id: posted.remembered
            for _, posted in self.records(FindingMarker)
            if posted.remembered and posted.id not in known
        }
        if not lost:
            return summary
        return summary.copy_with(
            memory=memory.copy_with(findings=(*memory.findings, *lost.values()))
        )

    @property
    def threads(self) -> dict[str, Comment]:
        """The comment of each finding that has one and has not been closed, by its id."""
        return {posted.id: comment for comment, posted in reversed(self.finding_comments)}

    @property
    def finding_comments(self) -> list[tuple[Comment, FindingMarker]]:
        """Those not closed, duplicates included: first any that has a reply, then the oldest."""
        ours = (c for c in self.comments if self.is_ours(c) and c.path)
        marked = ((comment, markers.read(comment.body, FindingMarker)) for comment in ours)
        found = [(comment, posted) for comment, posted in marked if posted and not posted.is_closed]
        discussed = self.discussed_threads
        return sorted(found, key=lambda pair: pair[0].thread not in discussed)

    @property
    def discussed_threads(self) -> set[str]:
        """The threads in which somebody other than the bot has written."""
        return {c.thread for c in self.comments if c.thread and not self.is_ours(c)}

    @property
    def answers(self) -> list[ReplyMarker]:
        """In the order of what they answer, since a lost reply is written again later."""
        order = {comment.url: number for number, comment in enumerate(self.comments)}
        replies = sorted(
            self.records(ReplyMarker), key=lambda r: order.get(r[1].to, order[r[0].url])
        )
        return [answer for _, answer in replies]

    def say(self, to: Comment, answer: ReplyMarker, text: str) -> None:
        body = markers.add_marker(answer, text)
        try:
            self.comments.append(self.forge.reply(to, body))
        except Refused as error:
            if isinstance(error, ReadOnly) or to.thread is None:
                raise
            # Left unanswered, the command would stop every later visit too.
            self.comments.append(self.forge.comment(self.pull.number, body))

    def records(self, kind: type[M]) -> Iterator[tuple[Comment, M]]:
        for comment in self.comments:
            is_trusted = self.is_ours(comment) and not comment.edited_by_other
            if is_trusted and (record := markers.read(comment.body, kind)):
                yield comment, record
