"""What people with write access have asked of the bot, and it has not yet answered."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, cast

from diffproof.app.pull_requests.markers import ReplyMarker
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.domain.forge import Comment
from diffproof.domain.secrets import mask

Verb = Literal[
    "review",
    "full review",
    "fix",
    "dismiss",
    "remember",
    "approve",
    "reject",
    "override",
    "question",
    "help",
]

MAX_AT_ONCE = 20
MAX_TEXT_LENGTH = 2000
_NOT_SAID = re.compile(r"(?ms)^ {0,3}(`{3,}|~{3,}).*?(?:^ {0,3}\1|\Z)|<!--.*?(?:-->|\Z)|^ *>[^\n]*")
_WITH_TEXT = re.compile(
    r"(dismiss|remember|approve|reject|override)(?:[\s:,.!]+|\Z)(.*)", re.I | re.S
)
_ALONE = re.compile(
    r"(?:please )?(review|full[ -]review|fix)(?: (?:this|it|again))?(?:,? please)?[.!]*"
)
_CODE = re.compile(r"`[^`\n]*`")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s|\n")
_ONE_AT_A_TIME = "Only the first command in a comment is read. Please send the others one by one."


@dataclass(frozen=True)
class BotCommand:
    verb: Verb
    text: str
    comment: Comment
    is_one_of_several: bool = False

    def reply(self, page: PullRequestState, answer: ReplyMarker, text: str) -> None:
        more = f"\n\n{_ONE_AT_A_TIME}" if self.is_one_of_several else ""
        page.say(self.comment, answer, text + more)


def parse(body: str, bot: str, *, in_a_thread: bool) -> tuple[Verb, str] | None:
    """A command starts a line, outside quotations and code. No command takes an option."""
    said = _said(body)
    if not (addressed := _addressed(said, bot)):
        is_asked = re.search(_names(bot), said, re.I) or (said.endswith("?") and "@" not in said)
        return ("question", said) if in_a_thread and is_asked else None
    rest = addressed[0].strip()
    if alone := _ALONE.fullmatch(" ".join(rest.partition("\n")[0].lower().split())):
        return cast(Verb, alone[1].replace("-", " ")), ""
    if (worded := _WITH_TEXT.fullmatch(rest)) and not _asks(rest):
        return cast(Verb, worded[1].lower()), mask(worded[2].strip())
    return ("question", said) if in_a_thread and rest else ("help", "")


def find_unanswered_commands(page: PullRequestState) -> list[BotCommand]:
    """A reply that somebody has edited is no record, and so no answer."""
    answered = {answer.to for answer in page.answers}
    return [each for each in list_commands(page) if each.comment.url not in answered][:MAX_AT_ONCE]


def list_commands(page: PullRequestState) -> Iterator[BotCommand]:
    """Everybody else is passed over in silence, so that they cannot make the bot write."""
    threads = {comment.thread for comment in page.threads.values()} - {None}
    for comment in page.comments:
        if page.is_ours(comment) or comment.edited_by_other:
            continue
        parsed = parse(comment.body, page.bot or "", in_a_thread=comment.thread in threads)
        if parsed and page.can_write(comment.author):
            is_one_of_several = len(_addressed(_said(comment.body), page.bot or "")) > 1
            yield BotCommand(*parsed, comment, is_one_of_several)


def _said(body: str) -> str:
    return _NOT_SAID.sub("", body[: 10 * MAX_TEXT_LENGTH].replace("\r\n", "\n")).strip()


def _names(bot: str) -> str:
    return rf"@(?:diffproof|{re.escape(bot.removesuffix('[bot]'))})(?:\[bot\])?(?![\w/-])"


def _addressed(said: str, bot: str) -> list[str]:
    """What follows each mention that starts a line, up to the next."""
    return re.split(rf"(?im)^ {{0,3}}{_names(bot)}[:,]?", said)[1:]


def _asks(text: str) -> bool:
    """`approve of this? I am not sure.` asks, and must not approve."""
    first = _BETWEEN_SENTENCES.split(_CODE.sub("code", text), maxsplit=1)[0]
    return any(each.rstrip("!").endswith("?") for each in (first, text))
