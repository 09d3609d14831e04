"""Parsing the `@diffproof` commands that people with write access leave in comments."""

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

MAX_COMMANDS_PER_RUN = 20
MAX_TEXT_LENGTH = 2000
_QUOTED_OR_HIDDEN = re.compile(
    r"(?ms)^ {0,3}(`{3,}|~{3,}).*?(?:^ {0,3}\1|\Z)|<!--.*?(?:-->|\Z)|^ *>[^\n]*"
)
_VERB_WITH_TEXT = re.compile(
    r"(dismiss|remember|approve|reject|override)(?:[\s:,.!]+|\Z)(.*)", re.I | re.S
)
_VERB_ALONE = re.compile(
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

    @property
    def asks_for_review(self) -> bool:
        return self.verb in ("review", "full review", "fix")

    def reply(self, state: PullRequestState, answer: ReplyMarker, text: str) -> None:
        more = f"\n\n{_ONE_AT_A_TIME}" if self.is_one_of_several else ""
        state.post_reply(self.comment, answer, text + more)


def parse(body: str, bot: str, *, in_a_thread: bool) -> tuple[Verb, str] | None:
    """Read a comment's first command. It must start a line, outside quotations and code."""
    text = _strip_quotations(body)
    if not (addressed := _split_at_mentions(text, bot)):
        mentions_bot = re.search(_build_mention_pattern(bot), text, re.I)
        is_asked = mentions_bot or (text.endswith("?") and "@" not in text)
        return ("question", text) if in_a_thread and is_asked else None
    rest = addressed[0].strip()
    if alone := _VERB_ALONE.fullmatch(" ".join(rest.partition("\n")[0].lower().split())):
        return cast(Verb, alone[1].replace("-", " ")), ""
    if (worded := _VERB_WITH_TEXT.fullmatch(rest)) and not _is_question(rest):
        return cast(Verb, worded[1].lower()), mask(worded[2].strip())
    return ("question", text) if in_a_thread and rest else ("help", "")


def find_unanswered_commands(state: PullRequestState) -> list[BotCommand]:
    """List the commands with no reply. A reply that somebody has edited does not count."""
    answered = {answer.to for answer in state.answers}
    unanswered = [each for each in list_commands(state) if each.comment.url not in answered]
    return unanswered[:MAX_COMMANDS_PER_RUN]


def list_commands(state: PullRequestState) -> Iterator[BotCommand]:
    """Yield the commands of people with write access.

    Anybody else's are ignored without a reply, so that strangers cannot make the bot post.
    """
    threads = {comment.thread for comment in state.threads.values()} - {None}
    for comment in state.comments:
        if state.is_ours(comment) or comment.edited_by_other:
            continue
        parsed = parse(comment.body, state.bot or "", in_a_thread=comment.thread in threads)
        if parsed and state.can_write(comment.author):
            mentions = _split_at_mentions(_strip_quotations(comment.body), state.bot or "")
            yield BotCommand(*parsed, comment, is_one_of_several=len(mentions) > 1)


def _strip_quotations(body: str) -> str:
    return _QUOTED_OR_HIDDEN.sub("", body[: 10 * MAX_TEXT_LENGTH].replace("\r\n", "\n")).strip()


def _build_mention_pattern(bot: str) -> str:
    return rf"@(?:diffproof|{re.escape(bot.removesuffix('[bot]'))})(?:\[bot\])?(?![\w/-])"


def _split_at_mentions(text: str, bot: str) -> list[str]:
    """Return the text after each mention that starts a line, up to the next such mention."""
    return re.split(rf"(?im)^ {{0,3}}{_build_mention_pattern(bot)}[:,]?", text)[1:]


def _is_question(text: str) -> bool:
    """For example, `approve of this? I am not sure.` is a question, and must not approve."""
    first = _BETWEEN_SENTENCES.split(_CODE.sub("code", text), maxsplit=1)[0]
    return any(each.rstrip("!").endswith("?") for each in (first, text))
