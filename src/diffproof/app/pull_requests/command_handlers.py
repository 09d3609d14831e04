"""The commands that are carried out before a review. Each reply is its record."""

import re
from datetime import UTC, datetime
from typing import Literal

from diffproof.app.pull_requests.commands import MAX_TEXT_LENGTH, BotCommand
from diffproof.app.pull_requests.markers import ReplyMarker
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.domain.finding import Finding
from diffproof.domain.learning import About, Learning
from diffproof.domain.previous_review import PreviousReview
from diffproof.domain.pull import Ruling
from diffproof.domain.text import digest
from diffproof.domain.vocabulary import Scope
from diffproof.report.safety import markdown_text

HELP = """\
| Write `@diffproof` and | To |
| --- | --- |
| `review`, `full review` | Review what has changed, or everything anew |
| `fix` | Open a draft pull request with the tested patches |
| `dismiss REASON` | Close a finding: in its thread, or with its id before the reason |
| `remember TEXT` | Add a rule for this repository |
| `approve`, `reject` | Decide a change that waits for a person |
| `override REASON` | Let an incomplete review through |

Or ask a question in a finding's thread."""
_AN_ID = re.compile(r"`?([0-9a-f]{10})\b`?[:,]?")
_RECORDED = {
    "approve": "Approved, as far as deploying it goes. Its findings still count.",
    "reject": "Rejected, until the change is edited or somebody approves it.",
    "override": "Overridden: until the next edit, an incomplete review does not hold this back.",
}


class Declined(Exception):
    """Its message is the reply."""


def run_bot_command(
    command: BotCommand, page: PullRequestState, memory: PreviousReview | None
) -> bool:
    """False if it has to wait for the review."""
    answer = ReplyMarker(to=command.comment.url)
    try:
        if len(command.text) > MAX_TEXT_LENGTH and command.verb != "question":
            raise Declined(f"That is over {MAX_TEXT_LENGTH:,} characters, so nothing was recorded.")
        match command.verb:
            case "help":
                text = HELP
            case "dismiss":
                answer, text = _dismiss(command, page, memory, answer)
            case "remember":
                answer, text = _remember(command, page, answer)
            case "approve" | "reject" | "override" as kind:
                answer, text = answer.copy_with(ruling=_rule(kind, command, page)), _RECORDED[kind]
            case _:
                return False
    except Declined as declined:
        text = str(declined)
    command.reply(page, answer, text)
    return True


def resolve_finding_ids(
    command: BotCommand, page: PullRequestState, memory: PreviousReview | None
) -> list[Finding]:
    """The one that it names, or those of its thread. On Gitea, all on one line share a thread."""
    known = [each.finding for each in memory.findings] if memory else []
    if named := _AN_ID.match(command.text):
        return [finding for finding in known if finding.id == named[1]]
    thread = command.comment.thread
    here = {name for name, comment in page.threads.items() if thread and comment.thread == thread}
    return [finding for finding in known if finding.id in here]


def _dismiss(
    command: BotCommand, page: PullRequestState, memory: PreviousReview | None, answer: ReplyMarker
) -> tuple[ReplyMarker, str]:
    meant = resolve_finding_ids(command, page, memory)
    if len(meant) != 1 or not memory:
        raise Declined("Which one? Write `@diffproof dismiss ID REASON`; its id ends its comment.")
    named = _AN_ID.match(command.text)
    if not (reason := command.text[named.end() :].strip() if named else command.text):
        raise Declined("Please say why, as in `@diffproof dismiss the caller checks this`.")
    about = About.of(meant[0], tuple(each.finding for each in memory.findings))
    learning = _learning(command, "dismissal", Scope.PULL_REQUEST, page.history_key, reason)
    text = f"Dismissed for this pull request: {markdown_text(about.title)}"
    return answer.copy_with(learning=learning.copy_with(about=about)), text


def _remember(
    command: BotCommand, page: PullRequestState, answer: ReplyMarker
) -> tuple[ReplyMarker, str]:
    if not command.text:
        raise Declined("Remember what? Write the rule after `@diffproof remember`.")
    learning = _learning(command, "rule", Scope.REPOSITORY, page.repository, command.text)
    return answer.copy_with(learning=learning), (
        f"Remembered, as `{learning.id}`. It holds here, and for this repository wherever "
        "diffproof keeps its store. To reach every runner, put it in `AGENTS.md`."
    )


def _learning(
    command: BotCommand, kind: Literal["rule", "dismissal"], scope: Scope, owner: str, text: str
) -> Learning:
    name, by = digest(command.comment.url)[:8], command.comment.author
    now = datetime.now(UTC)
    return Learning(id=name, kind=kind, scope=scope, owner=owner, text=text, by=by, created_at=now)


def _rule(
    kind: Literal["approve", "reject", "override"], command: BotCommand, page: PullRequestState
) -> Ruling:
    by, published = command.comment.author, page.summary.memory
    if kind != "reject" and page.is_the_author(by):
        raise Declined(f"An author cannot {kind} their own change.")
    if kind == "override" and not command.text:
        raise Declined("Please say why, for the record: `@diffproof override REASON`.")
    # Or it would cover a push that its writer never saw.
    is_early = command.comment.url in page.summary.too_early
    if not published or published.commit != page.pull.head_commit or is_early:
        raise Declined(
            "The latest push had no review when you wrote that. Please say it again once it has."
        )
    return Ruling(kind=kind, by=by, reason=command.text, content=published.content)
