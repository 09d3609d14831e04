"""The code that GitHub and Gitea share.

Gitea follows much of GitHub's API. Both call their CI system Actions, and set GITHUB_* variables.
"""

import hashlib
import hmac
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from diffproof.domain.forge import (
    GATE_NAME,
    MARKER_START,
    ApprovingReview,
    Comment,
    GateStatus,
    Issue,
    PullHead,
    PullRequest,
    Thumb,
)
from diffproof.domain.text import shorten
from diffproof.forges.errors import NotFound, UnsentReview
from diffproof.forges.fields import Fields
from diffproof.forges.provider import CiJob
from diffproof.forges.shared import NUMBERED_PAGE, BaseForge
from diffproof.forges.variables import read_url

MAX_STATUS_LENGTH = 140
PAGE_PATTERN = re.compile(rf"(?P<name>[^/]+/[^/]+?)(?:\.git)?(?:/{NUMBERED_PAGE})?")


class GitHubLikeForge(BaseForge):
    _git_user = "x-access-token"

    def can_write(self, user: str) -> bool:
        try:
            found = self._api.get(f"{self._root}/collaborators/{quote(user, safe='')}/permission")
        except NotFound:
            return False
        return found.text("permission") in ("write", "admin", "owner")

    def pull_request(self, number: int) -> PullRequest:
        return self._read_pull(self._api.get(f"{self._root}/pulls/{number}"))

    def open_heads(self) -> list[PullHead]:
        return [
            PullHead(
                number=pull.number("number"),
                commit=pull.text("head.sha", ""),
                branch=pull.text("head.ref", ""),
                repository_id=str(pull.get("head.repo.id") or ""),
            )
            for pull in self._api.pages(f"{self._root}/pulls", state="open")
        ]

    def issue(self, number: int) -> Issue:
        return _read_issue(self._api.get(f"{self._root}/issues/{number}"))

    def approvals(self, number: int) -> list[ApprovingReview]:
        verdicts = ("APPROVED", "CHANGES_REQUESTED", "REQUEST_CHANGES", "DISMISSED")
        reviews = [each for each in self._list_reviews(number) if each.text("state") in verdicts]
        reviews.sort(key=lambda review: review.time("submitted_at"))
        last = {review.user("user.login"): review for review in reviews}
        return [
            ApprovingReview(user=user, commit=review.commit("commit_id"))
            for user, review in last.items()
            if review.text("state") == "APPROVED"
            and review.get("commit_id")
            and not review.flag("dismissed")
        ]

    def edit(self, comment: Comment, body: str) -> None:
        self._api.write("PATCH", self._get_comment_path(comment), {"body": body})

    def delete(self, comment: Comment) -> None:
        self._api.write("DELETE", self._get_comment_path(comment), None)

    def set_gate(self, number: int, commit: str, gate: GateStatus) -> None:
        # GitHub refuses a character that takes four bytes, as most emoji do.
        title = "".join(character for character in gate.title if character <= "\uffff")
        status = {
            "context": GATE_NAME,
            "state": "success" if gate.state == "neutral" else gate.state,
            "description": shorten(title, MAX_STATUS_LENGTH),
        }
        link = {"target_url": gate.url} if gate.url else {}
        self._api.write("POST", f"{self._root}/statuses/{commit}", status | link)

    def _get_comment_path(self, comment: Comment) -> str:
        return f"{self._root}/issues/comments/{comment.id}"

    def _post(self, number: int, body: str) -> Comment:
        path = f"{self._root}/issues/{number}/comments"
        return read_comment(number, self._api.send("POST", path, {"body": body}))

    def _list_reviews(self, number: int) -> list[Fields]:
        return self._api.pages(f"{self._root}/pulls/{number}/reviews")

    def _clear_pending(self, number: int) -> None:
        """Delete the bot's draft review. GitHub would refuse another, and Gitea publish both."""
        for review in self._list_reviews(number):
            if review.text("state") == "PENDING" and review.user("user.login") == self.bot():
                path = f"{self._root}/pulls/{number}/reviews/{review.number('id')}"
                with suppress(NotFound):  # Another run has just deleted it.
                    texts = [each.text("body", "") for each in self._api.pages(f"{path}/comments")]
                    texts.append(review.text("body", ""))
                    if any(text and not text.startswith(MARKER_START) for text in texts):
                        raise UnsentReview
                    self._api.send("DELETE", path)

    def _read_pull(self, pull: Fields) -> PullRequest:
        issue = _read_issue(pull)
        is_open = pull.text("state") == "open"
        # Gitea's `base.sha` moves with the branch, so after a merge it contains the change.
        has_moved = pull.flag("merged") and pull.get("merge_base")
        return PullRequest(
            **dict(issue),
            state="merged" if pull.get("merged_at") else "open" if is_open else "closed",
            is_draft=pull.flag("draft"),
            is_fork=pull.get("head.repo.id") != pull.number("base.repo.id"),
            base_branch=pull.text("base.ref"),
            base_commit=pull.commit("merge_base" if has_moved else "base.sha"),
            head_branch=pull.text("head.ref"),
            head_commit=pull.commit("head.sha"),
            ref=f"refs/pull/{issue.number}/head",
        )


def sign_with_hmac(secret: str, body: bytes) -> str:
    return hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def read_comment(number: int, comment: Fields) -> Comment:
    return Comment(
        number=number,
        id=comment.number("id"),
        first_id=comment.number("id"),
        author=comment.user("user.login"),
        body=comment.text("body", ""),
        created=comment.time("created_at"),
        url=comment.text("html_url"),
        path=comment.text("path", "") or None,
    )


def read_thumbs(reactions: Iterable[Fields]) -> list[Thumb]:
    return [
        Thumb(user=reaction.user("user.login"), is_up=reaction.text("content") == "+1")
        for reaction in reactions
        if reaction.text("content") in ("+1", "-1")
    ]


def _read_issue(issue: Fields) -> Issue:
    return Issue(
        number=issue.number("number"),
        title=issue.text("title"),
        body=issue.text("body", ""),
        author=issue.user("user.login"),
        url=issue.text("html_url"),
    )


def detect_actions_job(variables: Mapping[str, str]) -> CiJob | None:
    if not (file := variables.get("GITHUB_EVENT_PATH")):
        return None
    server = variables.get("GITHUB_SERVER_URL", "https://github.com")
    return CiJob(
        repository_url=f"{server}/{variables.get('GITHUB_REPOSITORY', '')}",
        event_name=variables.get("GITHUB_EVENT_NAME", ""),
        event_file=Path(file),
    )


def is_gitea_actions(variables: Mapping[str, str]) -> bool:
    """Return whether the GITHUB_* variables hold the address and token of a Gitea server."""
    server, api = read_url(variables, "GITHUB_SERVER_URL"), read_url(variables, "GITHUB_API_URL")
    return (
        "GITEA_ACTIONS" in variables
        or (api or "").endswith("/api/v1")
        or (server is not None and server == read_url(variables, "DIFFPROOF_GITEA_URL"))
    )
