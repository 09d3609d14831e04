"""A repository on the real Gitea."""

import secrets

from tests.support.forges.gitea_server import eventually
from tests.support.forges.hosted import BOT, USERS, Hosted, Posted, Status


class Gitea(Hosted):
    kind = "gitea"
    pull_page = "pulls"

    def __init__(self, server):
        self._short_name = f"shop-{secrets.token_hex(4)}"
        super().__init__(server.front, f"acme/{self._short_name}")
        self.server = server
        self._has_fork = False
        server.front.requests.clear()
        server.front.faults.clear()
        server.call(
            "boss",
            "POST",
            "/orgs/acme/repos",
            {"name": self._short_name, "private": True, "default_branch": "main"},
        )
        for user, access in (USERS | {BOT: "admin"}).items():
            self.add_user(user, access)

    def call(self, method, path, body=None, user="boss"):
        return self.server.call(user, method, f"/repos/{self.name}{path}", body)

    def send_webhooks(self, url, secret):
        config = {"url": url, "secret": secret, "content_type": "json"}
        events = ["pull_request", "issue_comment"]
        self.call(
            "POST", "/hooks", {"type": "gitea", "active": True, "config": config, "events": events}
        )

    def variables(self, read_only=False):
        return {
            "DIFFPROOF_GITEA_URL": self.front.origin,
            "GITEA_TOKEN": self.server.token(BOT, read_only),
        }

    def token(self, user):
        return self.server.token(user)

    def add_user(self, name, access):
        self.token(name)
        self.call("PUT", f"/collaborators/{name}", {"permission": access})

    def make_public(self):
        self.call("PATCH", "", {"private": False})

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
        pull = {
            "head": f"rita:{branch}" if fork else branch,
            "base": base,
            "title": f"WIP: {title}" if draft else title,
            "body": body,
        }
        return self.call("POST", "/pulls", pull, "rita" if fork else user)["number"]

    def open_issue(self, title, body="", user="alice"):
        return self.call("POST", "/issues", {"title": title, "body": body}, user)["number"]

    def comment(self, number, user, body):
        return self.call("POST", f"/issues/{number}/comments", {"body": body}, user)["id"]

    def reply(self, number, comment_id, user, body):
        [to] = (each for each in self.comments(number) if each.id == comment_id)
        if not to.path:
            return self.comment(number, user, body)
        self._review(
            number,
            user,
            "COMMENT",
            comments=[{"path": to.path, f"{to.side}_position": to.line, "body": body}],
        )
        return self.comments(number)[-1].id

    def edit(self, number, comment_id, user, body):
        self.call("PATCH", f"/issues/comments/{comment_id}", {"body": body}, user)

    def react(self, number, comment_id, user, emoji="+1"):
        self.call("POST", f"/issues/comments/{comment_id}/reactions", {"content": emoji}, user)

    def approve(self, number, user):
        self._review(number, user, "APPROVED")

    def request_changes(self, number, user):
        self._review(number, user, "REQUEST_CHANGES", body="Not yet.")

    def dismiss_approval(self, number, user):
        [*_, last] = (
            r
            for r in self._all(f"/pulls/{number}/reviews")
            if (r["user"]["login"], r["state"]) == (user, "APPROVED")
        )
        self.call("POST", f"/pulls/{number}/reviews/{last['id']}/dismissals", {"message": "Stale."})

    def leave_pending_review(self, number, user, path, line, body):
        self._review(
            number,
            user,
            "PENDING",
            body=body,
            comments=[{"path": path, "new_position": line, "body": body}],
        )

    def unsent_reviews(self, number, user):
        reviews = self.call("GET", f"/pulls/{number}/reviews", user=user)
        return sum(review["state"] == "PENDING" for review in reviews)

    def merge(self, number):
        eventually(
            lambda: self.call("POST", f"/pulls/{number}/merge", {"Do": "merge"}, "maria") is None
        )

    def close(self, number):
        self.call("PATCH", f"/pulls/{number}", {"state": "closed"})

    def retarget(self, number, base):
        self.call("PATCH", f"/pulls/{number}", {"base": base})

    def comments(self, number):
        found = self.call("GET", f"/issues/{number}/comments")
        for review in self._all(f"/pulls/{number}/reviews"):
            if review["state"] != "PENDING":
                found += self.call("GET", f"/pulls/{number}/reviews/{review['id']}/comments")
        posted, firsts = [], {}
        for each in sorted(found, key=lambda each: each["id"]):
            comment = Posted(each["id"], each["user"]["login"], each["body"], each.get("path"))
            if comment.path:
                comment.line, comment.side = (
                    (each["position"], "new")
                    if each["position"]
                    else (each["original_position"], "old")
                )
                first = firsts.setdefault((comment.path, comment.line, comment.side), comment.id)
                comment.first_id, comment.is_resolved = (
                    None if first == comment.id else first,
                    bool(each["resolver"]),
                )
            posted.append(comment)
        return posted

    def gate(self, commit):
        statuses = self.call("GET", f"/commits/{commit}/status")["statuses"] or ()
        return next(
            (
                Status(s["status"], s["description"])
                for s in statuses
                if s["context"] == "diffproof/gate"
            ),
            None,
        )

    def branches(self):
        return {each["name"]: each["commit"]["id"] for each in self._all("/branches")}

    def pulls(self):
        return [
            {
                "number": p["number"],
                "title": p["title"].removeprefix("WIP: "),
                "body": p["body"],
                "branch": p["head"]["ref"],
                "base": p["base"]["ref"],
                "draft": p["draft"],
            }
            for p in sorted(self._all("/pulls"), key=lambda pull: pull["number"])
            if p["state"] == "open"
        ]

    def _all(self, path, page=1):
        found = self.call("GET", f"{path}?limit=50&page={page}") or []
        return found + self._all(path, page + 1) if len(found) == 50 else found

    def _review(self, number, user, event, **more):
        self.call("POST", f"/pulls/{number}/reviews", {"event": event, **more}, user)

    def _fork(self):
        if not self._has_fork:
            self.call("POST", "/forks", {"name": self._short_name}, "rita")
            self._has_fork = True
        return f"{self.front.origin}/rita/{self._short_name}.git", "refs/heads"

    def _settle(self, commits, fork):
        eventually(lambda: not self.call("GET", "")["empty"])
        for pull in self._all("/pulls"):
            head = pull["head"]
            if (
                pull["state"] == "open"
                and head["ref"] in commits
                and (head["repo_id"] != pull["base"]["repo_id"]) == fork
            ):
                ref, commit = f"/git/refs/pull/{pull['number']}/head", commits[head["ref"]]
                eventually(
                    lambda ref=ref, commit=commit: (
                        self.call("GET", ref)[0]["object"]["sha"] == commit
                    )
                )
