"""What the GitHub and GitLab stand-ins share: the state, git, and the people's actions."""

import re
import secrets
import threading
import traceback
from base64 import b64decode
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from urllib.parse import unquote, urlencode

from tests.support.forges.bare import Bare
from tests.support.forges.front import Response
from tests.support.forges.hosted import BOT, USERS, Hosted, Posted


@dataclass
class Caller:
    user: str | None
    read_only: bool = False
    permissions: dict | None = None
    """On GitHub, the level of each permission. None stands for all of them."""

    def has(self, name, level):
        granted = "write" if self.permissions is None else self.permissions.get(name)
        return granted == "write" or granted == level


@dataclass
class Stored(Posted):
    time: str = ""
    first_line: int | None = None
    editor: str | None = None
    reactions: list = field(default_factory=list)


@dataclass
class Review:
    id: int
    user: str
    state: str
    commit: str
    time: str
    comments: list = field(default_factory=list)
    body: str = ""
    """The text of a draft note on GitLab."""


@dataclass
class Pull:
    number: int
    title: str
    body: str
    user: str
    branch: str
    base: str
    draft: bool
    fork: bool
    state: str = "open"
    versions: list = field(default_factory=list)
    """The base commit, the head commit and the time of each push."""
    comments: list = field(default_factory=list)
    reviews: list = field(default_factory=list)


def route(method, pattern):
    """Marks a method that answers this path, in which each {} is an argument."""

    def mark(function):
        function.route = (method, re.compile(pattern.replace("{}", "([^/]+)")))
        return function

    return mark


def refuse(status, message, **more):
    return Response(status, {"message": message, **more})


class StandIn(Hosted):
    pull_ref: str

    def __init__(self, front, name, folder):
        super().__init__(front, name)
        self.bare = Bare(folder)
        self.access = USERS | {BOT: "write"}
        self.is_public = False
        self.largest_page = 100
        self.violations = []
        """What the real forge's documents do not allow. The fixture fails on any."""
        self.callers, self.all_pulls, self.issues, self.statuses = {}, {}, {}, {}
        self.ids, self.numbers, self._ticks = count(1000), count(1), count()
        self._lock = threading.Lock()
        front.handle = self._handle

    def now(self):
        time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._ticks))
        return time.isoformat().replace("+00:00", "Z")

    def token(self, user, read_only=False):
        self.callers[token := f"test-{secrets.token_hex(12)}"] = Caller(user, read_only)
        return token

    def add_user(self, name, access):
        self.access[name] = access

    def make_public(self):
        self.is_public = True

    def open_pull(
        self,
        branch="feature",
        *,
        title="A change",
        body="",
        user="alice",
        base="main",
        draft=False,
        fork=False,
    ):
        pull = Pull(
            next(self.numbers), title, body, "rita" if fork else user, branch, base, draft, fork
        )
        self.all_pulls[pull.number] = pull
        self._follow(pull)
        return pull.number

    def open_issue(self, title, body="", user="alice"):
        self.issues[number := next(self.numbers)] = (title, body, user)
        return number

    def comment(self, number, user, body):
        return self.add(number, Stored(next(self.ids), user, body)).id

    def reply(self, number, comment_id, user, body):
        to = self.find(comment_id)
        reply = Stored(next(self.ids), user, body, to.path, to.line, to.side, to.first_id or to.id)
        return self.add(number, reply).id

    def edit(self, number, comment_id, user, body):
        comment = self.find(comment_id)
        comment.body, comment.editor = body, user

    def react(self, number, comment_id, user, emoji="+1"):
        self.find(comment_id).reactions.append((user, emoji))

    def approve(self, number, user):
        self.add_review(number, user, "APPROVED")

    def request_changes(self, number, user):
        self.add_review(number, user, "CHANGES_REQUESTED")

    def leave_pending_review(self, number, user, path, line, body):
        review = self.add_review(number, user, "PENDING")
        review.body, review.comments = body, [Stored(next(self.ids), user, body, path, line)]

    def unsent_reviews(self, number, user):
        return sum((r.user, r.state) == (user, "PENDING") for r in self.pull(number).reviews)

    def merge(self, number):
        pull = self.all_pulls[number]
        self.bare.merge(pull.base, pull.versions[-1][1])
        pull.state = "merged"

    def close(self, number):
        self.all_pulls[number].state = "closed"

    def retarget(self, number, base):
        self.all_pulls[number].base = base

    def comments(self, number):
        return list(self.all_pulls[number].comments)

    def gate(self, commit):
        return self.statuses.get(commit)

    def branches(self):
        return self.bare.refs("refs/heads")

    def pulls(self):
        names = ("number", "title", "body", "branch", "base", "draft")
        return [
            {n: getattr(p, n) for n in names} for p in self.all_pulls.values() if p.state == "open"
        ]

    def add(self, number, comment):
        comment.time = self.now()
        self.pull(number).comments.append(comment)
        return comment

    def remove(self, comment):
        for pull in self.all_pulls.values():
            pull.comments = [each for each in pull.comments if each is not comment]
        return Response(204)

    def add_review(self, number, user, state):
        pull = self.pull(number)
        pull.reviews.append(Review(next(self.ids), user, state, pull.versions[-1][1], self.now()))
        return pull.reviews[-1]

    def pull(self, number):
        if int(number) not in self.all_pulls:
            raise refuse(404, "Not Found")
        return self.all_pulls[int(number)]

    def find(self, comment_id):
        for pull in self.all_pulls.values():
            for comment in pull.comments:
                if comment.id == int(comment_id):
                    return comment
        raise refuse(404, "Not Found")

    def page(self, request, items):
        size = min(int(request.query.get("per_page", 20)), self.largest_page)
        page = int(request.query.get("page", 1))
        following = (
            f"{self.front.origin}{request.path}?{urlencode(request.query | {'page': page + 1})}"
        )
        headers = {"link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
        return Response(200, items[(page - 1) * size : page * size], headers)

    def caller(self, request):
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme == "Basic":
            token = b64decode(token).decode().partition(":")[2]
        if token and token not in self.callers:
            raise refuse(401, "Bad credentials")
        return self.callers.get(token, Caller(None, read_only=True))

    def dispatch(self, request, path, caller):
        for name in dir(type(self)):
            method, pattern = getattr(getattr(type(self), name), "route", (None, None))
            if method == request.method and (match := pattern.fullmatch(path)):
                answer = getattr(self, name)(request, caller.user, *map(unquote, match.groups()))
                return (
                    answer
                    if isinstance(answer, Response)
                    else Response(201 if method == "POST" else 200, answer)
                )
        self.violations.append(f"the stand-in has no {request.method} {request.path}")
        return refuse(404, "Not Found")

    def _handle(self, request):
        # A fetch changes nothing, and on a real forge no other request waits for it.
        with nullcontext() if "git-upload-pack" in request.target else self._lock:
            try:
                if request.path.startswith(f"/{self.name}.git/"):
                    return self._git(request)
                return self.api(request)
            except (LookupError, TypeError, ValueError, AttributeError):
                self.violations.append(traceback.format_exc())
                return refuse(400, "The stand-in could not read that")

    def _git(self, request):
        caller, is_push = self.caller(request), "git-receive-pack" in request.target
        is_basic = request.headers.get("authorization", "").startswith("Basic ")
        if not is_basic and (is_push or not self.is_public):
            return Response(401, headers={"www-authenticate": 'Basic realm="git"'})
        may_push = self.access.get(caller.user) == "write" or b" refs/heads/" not in request.data
        if is_push and (caller.read_only or not may_push or not caller.has("contents", "write")):
            return Response(403)
        response = self.bare.serve(
            request, request.path.removeprefix(f"/{self.name}.git"), caller.user
        )
        if is_push and request.method == "POST":
            for pull in self.all_pulls.values():
                self._follow(pull)
        return response

    def _follow(self, pull):
        head = self.bare.refs("refs/fork" if pull.fork else "refs/heads").get(pull.branch)
        if head and pull.state == "open" and not (pull.versions and pull.versions[-1][1] == head):
            pull.versions.append((self.branches()[pull.base], head, self.now()))
            self.bare.git("update-ref", self.pull_ref.format(pull.number), head)

    def _fork(self):
        return f"{self.url}.git", "refs/fork"

    def _settle(self, commits, fork):
        pass
