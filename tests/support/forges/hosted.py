"""A repository on a test forge, as the people around a pull request use it."""

from abc import ABC, abstractmethod
from base64 import b64encode
from dataclasses import dataclass

BOT = "reviewbot"
USERS = {"alice": "write", "maria": "write", "rita": "read"}


@dataclass
class Posted:
    id: int
    author: str
    body: str
    path: str | None = None
    line: int | None = None
    side: str = "new"
    first_id: int | None = None
    """For a reply, the comment that opened its thread."""
    is_resolved: bool = False


@dataclass
class Status:
    state: str
    """pending, success or failure; for a check run, also neutral."""
    title: str
    summary: str | None = None


class Hosted(ABC):
    """It starts private and empty, with `USERS` and `BOT`. Only rita has a fork."""

    kind: str
    pull_page: str
    issue_page = "issues"

    def __init__(self, front, name):
        self.front = front
        self.name = name
        self.url = f"{front.origin}/{name}"
        self.fail, self.sent = front.fail, front.sent

    def pull_url(self, number):
        return f"{self.url}/{self.pull_page}/{number}"

    def issue_url(self, number):
        return f"{self.url}/{self.issue_page}/{number}"

    def push(self, repo, *branches, force=False, fork=False):
        """Push a local repository's branches, and return the last one's commit."""
        user = "rita" if fork else "alice"
        url, prefix = self._fork() if fork else (f"{self.url}.git", "refs/heads")
        pair = b64encode(f"{user}:{self.token(user)}".encode()).decode()
        refs = [f"{'+' * force}{branch}:{prefix}/{branch}" for branch in branches]
        repo.git("-c", f"http.extraHeader=Authorization: Basic {pair}", "push", url, *refs)
        commits = {branch: repo.git("rev-parse", branch) for branch in branches}
        self._settle(commits, fork)
        return commits[branches[-1]]

    def threads(self, number):
        """The inline conversations, each a list of comments."""
        inline = [comment for comment in self.comments(number) if comment.path]
        firsts = [comment for comment in inline if comment.first_id is None]
        return [[first, *(c for c in inline if c.first_id == first.id)] for first in firsts]

    @abstractmethod
    def variables(self, read_only=False):
        """What points diffproof at this forge, as the bot."""

    @abstractmethod
    def token(self, user): ...

    @abstractmethod
    def add_user(self, name, access):
        """`access` is "write" or "read"."""

    @abstractmethod
    def make_public(self): ...

    @abstractmethod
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
        """Returns its number."""

    @abstractmethod
    def open_issue(self, title, body="", user="alice"): ...

    @abstractmethod
    def comment(self, number, user, body):
        """Returns its id."""

    @abstractmethod
    def reply(self, number, comment_id, user, body): ...

    @abstractmethod
    def edit(self, number, comment_id, user, body): ...

    @abstractmethod
    def react(self, number, comment_id, user, emoji="+1"):
        """`emoji` is "+1", "-1" or "heart"."""

    @abstractmethod
    def approve(self, number, user): ...

    @abstractmethod
    def request_changes(self, number, user): ...

    @abstractmethod
    def dismiss_approval(self, number, user): ...

    @abstractmethod
    def leave_pending_review(self, number, user, path, line, body): ...

    @abstractmethod
    def unsent_reviews(self, number, user):
        """How many this user has."""

    @abstractmethod
    def merge(self, number): ...

    @abstractmethod
    def close(self, number): ...

    @abstractmethod
    def retarget(self, number, base): ...

    @abstractmethod
    def comments(self, number):
        """What everybody can see, as `Posted` records, oldest first."""

    @abstractmethod
    def gate(self, commit):
        """The latest `Status` named diffproof/gate, or None."""

    @abstractmethod
    def branches(self):
        """Commits by branch name."""

    @abstractmethod
    def pulls(self):
        """The open ones, as dicts of number, title, body, branch, base and draft."""

    @abstractmethod
    def _fork(self):
        """The URL and the prefix of refs to which the fork's branches go."""

    @abstractmethod
    def _settle(self, commits, fork):
        """Return once the open pull requests have noticed a push."""
