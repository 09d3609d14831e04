"""The client for a repository on GitHub."""

import gzip
import re
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote

from diffproof.domain.forge import (
    GATE_NAME,
    App,
    Comment,
    GateStatus,
    Host,
    InlineComment,
    MergeGroup,
    PullRequest,
    Thumb,
)
from diffproof.domain.text import shorten
from diffproof.forges.api import Api
from diffproof.forges.errors import BadAnchor, Forbidden, NotFound, ReadOnly, Refused
from diffproof.forges.fields import Fields
from diffproof.forges.github import permissions
from diffproof.forges.github.app import Installation
from diffproof.forges.github.graphql import GraphQL
from diffproof.forges.github.merge_groups import QUEUE_BRANCHES, read_merge_group
from diffproof.forges.github.rights import GitHubRightsCheck
from diffproof.forges.github_like import GitHubLikeForge, read_comment, read_thumbs
from diffproof.forges.rights import Operation
from diffproof.forges.shared import make_token_getter

MAX_SUMMARY_SIZE = 65_535
MAX_SARIF_SIZE = 10_000_000
# A 422 gives its cause only in words: "Line could not be resolved", "…must be part of the diff".
_ABOUT_AN_ANCHOR = re.compile(r"(?i)(?<![a-z])(?:line|path|position|diff|hunk|commit_?o?id)\b")


class GitHub(GitHubLikeForge):
    largest_body = 65_536
    _rights_check_class = GitHubRightsCheck

    def __init__(self, host: Host, repository: str) -> None:
        token, variable = make_token_getter(host), "GITHUB_TOKEN"
        if isinstance(host.credentials, App):
            token = Installation(host.credentials, host.api_url, repository).token
            variable = "the GitHub App"
        # GitHub asks for a second between writes.
        api = Api(host.api_url, token, variable, write_gap=1, find_remedy=self._find_remedy)
        super().__init__(host, repository, api, f"/repos/{repository}")
        self._graphql = GraphQL(api, host.api_url, repository)

    def suggestion_fence(self, lines: int) -> str | None:
        return "suggestion"

    def comments(self, number: int) -> list[Comment]:
        if not self.host.credentials:  # GraphQL needs a token.
            return super().comments(number)
        found = {
            each.text("node_id"): _read_comment(number, each)
            for each in self._fetch_comments(number)
        }
        edited = self._graphql.edited_by_other(list(found))
        threads = self._graphql.threads(number) if any(c.thread for c in found.values()) else {}
        resolved = {first for first, thread in threads.items() if thread.is_resolved}
        comments = [
            comment.copy_with(is_resolved=comment.thread in resolved, edited_by_other=edited[node])
            for node, comment in found.items()
            if node in edited
        ]
        return sorted(comments, key=lambda comment: (comment.created, comment.id))

    def merge_groups(self, base_branch: str) -> list[MergeGroup]:
        path = f"{self._root}/git/matching-refs/{QUEUE_BRANCHES}/{quote(base_branch)}/pr-"
        try:
            refs = self._api.get(path).each()
        except NotFound:
            return []
        groups = (read_merge_group(ref.text("ref"), ref.commit("object.sha")) for ref in refs)
        return [group for group in groups if group and group.base_branch == base_branch]

    def thumbs(self, comment: Comment) -> list[Thumb]:
        return read_thumbs(self._api.pages(f"{self._get_comment_path(comment)}/reactions"))

    def resolve(self, comment: Comment) -> bool:
        thread = comment.thread and self._graphql.threads(comment.number).get(comment.thread)
        try:
            return bool(thread and (thread.is_resolved or self._graphql.resolve(thread)))
        except Forbidden as error:
            remedy = permissions.describe_remedy(Operation.RESOLVE, self.classify_token())
            raise ReadOnly(f"GitHub refused ({error.reason}); {remedy}.", error.reason) from None

    def set_gate(self, number: int, commit: str, gate: GateStatus) -> None:
        if (self.bot() or "").endswith("[bot]"):  # Only an App, such as Actions, has check runs.
            with suppress(Forbidden):
                return self._api.retrying(lambda: self._set_check_run(commit, gate))
        return super().set_gate(number, commit, gate)

    def upload_sarif(self, ref: str, commit: str, sarif: str) -> bool:
        packed = gzip.compress(sarif.encode())
        if len(packed) > MAX_SARIF_SIZE:
            raise Refused("GitHub takes at most 10 MB of compressed SARIF.")
        upload = {"commit_sha": commit, "ref": ref, "sarif": b64encode(packed).decode()}
        self._api.write("POST", f"{self._root}/code-scanning/sarifs", upload)
        return True

    def classify_token(self) -> permissions.TokenKind:
        if isinstance(self.host.credentials, App):
            return permissions.TokenKind.APP
        return permissions.classify_token(self._api.token() or "", self._bot)

    def _find_remedy(self, method: str, path: str, reason: str) -> str | None:
        inside = re.sub(r"^.*?/(repos/[^/]+/[^/]+|repositories/\d+)", "", path)
        return permissions.find_remedy(method, inside, reason, self.classify_token())

    def _fetch_bot_name(self) -> str:
        return self._graphql.viewer()

    def _fetch_comments(self, number: int) -> list[Fields]:
        top_level = self._api.pages(f"{self._root}/issues/{number}/comments")
        return top_level + self._api.pages(f"{self._root}/pulls/{number}/comments")

    def _list_comments(self, number: int) -> list[Comment]:
        return [_read_comment(number, each) for each in self._fetch_comments(number)]

    def _get_comment_path(self, comment: Comment) -> str:
        return f"{self._root}/{'pulls' if comment.path else 'issues'}/comments/{comment.id}"

    def _list_open_pulls(self, branch: str) -> list[PullRequest]:
        head = f"{self.repository.partition('/')[0]}:{branch}"
        pulls = self._api.pages(f"{self._root}/pulls", state="open", head=head)
        return [self._read_pull(pull) for pull in pulls]

    def _post_reply(self, comment: Comment, body: str) -> Comment:
        self._clear_pending(comment.number)
        path = f"{self._root}/pulls/{comment.number}/comments/{comment.first_id}/replies"
        return _read_comment(comment.number, self._api.send("POST", path, {"body": body}))

    def _post_review(self, number: int, commit: str, notes: Sequence[InlineComment]) -> None:
        self._clear_pending(number)
        comments = [_build_inline_comment(note) for note in notes]
        review = {"commit_id": commit, "event": "COMMENT", "body": "", "comments": comments}
        try:
            self._api.send("POST", f"{self._root}/pulls/{number}/reviews", review)
        except Refused as error:
            if type(error) is Refused and _ABOUT_AN_ANCHOR.search(error.reason):
                raise BadAnchor(notes, error.reason) from None
            raise

    def _post_draft(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        draft = {"head": branch, "base": base, "title": title, "body": body, "draft": True}
        return self._read_pull(self._api.send("POST", f"{self._root}/pulls", draft))

    def _set_check_run(self, commit: str, gate: GateStatus) -> None:
        summary = gate.summary.encode()[:MAX_SUMMARY_SIZE].decode(errors="ignore")
        output = {"title": shorten(gate.title, 255), "summary": summary or gate.title}
        run: dict[str, object] = {"name": GATE_NAME, "output": output, "status": "in_progress"}
        if gate.state != "pending":
            run |= {"status": "completed", "conclusion": gate.state}
        if gate.url:
            run["details_url"] = gate.url
        path = f"{self._root}/commits/{commit}/check-runs"
        runs = self._api.get(path, check_name=GATE_NAME, per_page=100).each("check_runs")
        ours = [each for each in runs if f"{each.get('app.slug')}[bot]" == self.bot()]
        last = max(ours, key=lambda each: each.number("id"), default=None)
        # A conclusion cannot be unset, so going back to pending needs a new check run.
        if last and not (gate.state == "pending" and last.get("conclusion")):
            self._api.send("PATCH", f"{self._root}/check-runs/{last.number('id')}", run)
        else:
            self._api.send("POST", f"{self._root}/check-runs", run | {"head_sha": commit})


def _read_comment(number: int, fields: Fields) -> Comment:
    comment = read_comment(number, fields)
    if not comment.path:
        return comment
    first = fields.number("in_reply_to_id") if fields.get("in_reply_to_id") else comment.id
    return comment.copy_with(thread=str(first), first_id=first)


def _build_inline_comment(note: InlineComment) -> dict[str, object]:
    side = "RIGHT" if note.side == "new" else "LEFT"
    comment = {"path": note.path, "body": note.body, "line": note.last_line, "side": side}
    if note.first_line < note.last_line:
        comment |= {"start_line": note.first_line, "start_side": side}
    return comment
