"""A strict stand-in for GitHub, at an enterprise server's paths."""

import gzip
import json
import re
import time
from base64 import b64decode
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.forges.front import Response
from tests.support.forges.github_graphql import answer_graphql
from tests.support.forges.hosted import BOT, Status
from tests.support.forges.openapi import Description
from tests.support.forges.stand_in import Caller, StandIn, Stored, refuse, route

ACTIONS = "github-actions[bot]"
APP = "diffproof[bot]"
_APP_ID = "4242"
# From GitHub's "Permissions required for GitHub Apps". The first pattern that matches applies.
_PERMISSIONS = {
    "/statuses/": "statuses",
    ".*/check-runs": "checks",
    "/code-scanning/": "security_events",
    "/git/": "contents",
    r"/issues/\d+$": "issues",
    "/(issues|pulls)": "pull_requests",
}


@cache
def _app_key():
    return rsa.generate_private_key(65537, 2048)


def _invalid(*errors):
    return refuse(422, "Unprocessable Entity", errors=list(errors))


def _body(fields):
    if len(fields["body"]) > 65_536:
        raise _invalid("Body is too long (maximum is 65536 characters)")
    return fields["body"]


class GitHub(StandIn):
    kind = "github"
    pull_page = "pull"
    pull_ref = "refs/pull/{}/head"

    def __init__(self, front, folder, *, is_strict=True):
        self._description = Description() if is_strict else None
        super().__init__(front, "acme/shop", folder)
        self.access |= {ACTIONS: "write", APP: "write"}
        self.check_runs, self.sarifs = [], []
        self.has_code_scanning = self.has_app = self.actions_may_open_pulls = True
        self.app_permissions = self._last_group = None
        self.is_old = False

    def variables(self, read_only=False, identity="user", permissions=None):
        """`identity` is "user" (a classic token), "fine-grained", "actions" or "app".

        `permissions` is like {"pull_requests": "write"}. By default, the token has them all.
        """
        variables = {"GITHUB_SERVER_URL": self.front.origin}
        if identity != "app":
            token = self.token(ACTIONS if identity == "actions" else BOT, read_only)
            self.callers[token].permissions = permissions
            self.callers[f"github_pat_{token}"] = self.callers[token]
            prefix = "github_pat_" if identity == "fine-grained" else ""
            return variables | {"GITHUB_TOKEN": prefix + token}
        self.app_permissions = permissions
        key = _app_key().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        return variables | {
            "DIFFPROOF_GITHUB_APP_ID": _APP_ID,
            "DIFFPROOF_GITHUB_APP_KEY": key.decode(),
        }

    def reply(self, number, comment_id, user, body):
        if not self.find(comment_id).path:
            return self.comment(number, user, body)
        return super().reply(number, comment_id, user, body)

    def dismiss_approval(self, number, user):
        [*_, last] = (
            each
            for each in self.pull(number).reviews
            if (each.user, each.state) == (user, "APPROVED")
        )
        last.state = "DISMISSED"

    def become_an_old_enterprise_server(self):
        """Check requests against the oldest published description, and lack newer GraphQL."""
        self._description, self.is_old = Description("ghes-3.17"), True

    def enqueue(self, number, method="merge"):
        """Put a pull request at the end of the merge queue, and return the event that says so."""
        pull, git = self.pull(number), self.bare.git
        parent, head = self._last_group or self.branches()[pull.base], pull.versions[-1][1]
        commit, steps = parent, [head]
        if method == "rebase":
            steps = git("rev-list", "--reverse", f"{parent}..{head}").split()
        for step in steps:
            parents = ["-p", commit, *(["-p", head] if method == "merge" else [])]
            tree = git("merge-tree", "--write-tree", parent, step)
            commit = self._last_group = git("commit-tree", tree, *parents, "-m", f"#{number}")
        git(
            "update-ref",
            ref := f"refs/heads/gh-readonly-queue/{pull.base}/pr-{number}-{parent}",
            commit,
        )
        group = {"head_sha": commit, "head_ref": ref, "base_sha": parent}
        group["base_ref"] = f"refs/heads/{pull.base}"
        return {"action": "checks_requested", "merge_group": group}

    def merge_group(self, event):
        group = event["merge_group"]
        self.bare.git("update-ref", group["base_ref"], group["head_sha"])
        self.bare.git("update-ref", "-d", group["head_ref"])

    def api(self, request):
        if request.path in ("/api/graphql", "/graphql"):
            return answer_graphql(self, request, self.caller(request))
        path = request.path.removeprefix("/api/v3")
        try:
            response = self._rest(request, path)
        except Response as raised:
            response = raised
        described = self._description
        if described and (problems := list(described.problems(request, path, response))):
            self.violations.append(f"{request.method} {path}: {problems}")
            return _invalid(*problems)
        return response

    def _rest(self, request, path):
        root = f"/repos/{self.name}"
        if f"{path}/".startswith("/app/") or path == f"{root}/installation":
            self._check_jwt(request)
            return self.dispatch(request, path.removeprefix(root), Caller(APP))
        caller = self.caller(request)
        if path == "/user":
            return Response(200, {"login": caller.user})
        if not f"{path}/".startswith(f"{root}/") or not (caller.user or self.is_public):
            return refuse(404, "Not Found")
        path, level = path.removeprefix(root), "read" if request.method == "GET" else "write"
        needed = next((name for start, name in _PERMISSIONS.items() if re.match(start, path)), None)
        if (level == "write" and caller.read_only) or (needed and not caller.has(needed, level)):
            return refuse(403, "Resource not accessible by integration")
        return self.dispatch(request, path, caller)

    def _check_jwt(self, request):
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        try:
            claims = jwt.decode(
                token,
                _app_key().public_key(),
                ["RS256"],
                issuer=_APP_ID,
                options={"require": ["iat", "exp"]},
            )
        except jwt.PyJWTError:
            raise refuse(401, "A JSON web token could not be decoded") from None
        if claims["exp"] > time.time() + 600:
            raise refuse(401, "'Expiration time' claim ('exp') is too far in the future")

    @route("GET", "/app")
    def _app(self, request, user):
        return {"slug": APP.removesuffix("[bot]")}

    @route("GET", "/installation")
    def _installation(self, request, user):
        return (
            {"id": 7, "permissions": self.app_permissions or {}}
            if self.has_app
            else refuse(404, "Not Found")
        )

    @route("POST", "/app/installations/7/access_tokens")
    def _mint(self, request, user):
        self.callers[token := self.token(APP)].permissions = self.app_permissions
        return {"token": token}

    @route("GET", "")
    def _repository(self, request, user):
        """`permissions` describes the account, whatever the token may do."""
        account = {"admin": False, "pull": True, "push": self.access.get(user) == "write"}
        return {"full_name": self.name, "default_branch": "main", "permissions": account}

    @route("GET", "/git/matching-refs/(.+)")
    def _matching_refs(self, request, user, start):
        refs = self.bare.refs("refs").items() if self._last_group else ()
        return [
            {"ref": f"refs/{name}", "object": {"sha": commit}}
            for name, commit in refs
            if name.startswith(start)
        ]

    @route("GET", "/collaborators/{}/permission")
    def _permission(self, request, user, name):
        return (
            {"permission": self.access[name]}
            if name in self.access
            else refuse(404, f"{name} is not a user")
        )

    @route("GET", "/issues/{}")
    def _issue(self, request, user, number):
        if int(number) in self.issues:
            title, body, author = self.issues[int(number)]
        else:
            pull = self.pull(number)
            title, body, author = pull.title, pull.body, pull.user
        return {
            "number": int(number),
            "title": title,
            "body": body or None,
            "user": {"login": author},
            "html_url": self.issue_url(number),
        }

    @route("GET", "/pulls/{}")
    def _pull(self, request, user, number):
        pull = self.pull(number)
        base, head, _ = pull.versions[-1]
        return self._issue(request, user, number) | {
            "html_url": self.pull_url(number),
            "state": "open" if pull.state == "open" else "closed",
            "merged_at": self.now() if pull.state == "merged" else None,
            "draft": pull.draft,
            "base": {"ref": pull.base, "sha": base, "repo": {"id": 1}},
            "head": {"ref": pull.branch, "sha": head, "repo": {"id": 2 if pull.fork else 1}},
        }

    @route("GET", "/pulls")
    def _pulls(self, request, user):
        found = [
            p
            for p in self.all_pulls.values()
            if p.state == "open"
            and request.query.get("head") in (None, f"{p.user if p.fork else 'acme'}:{p.branch}")
        ]
        page = self.page(request, found)
        page.body = [self._pull(request, user, pull.number) for pull in page.body]
        return page

    @route("POST", "/pulls")
    def _open(self, request, user):
        new = request.json
        if user == ACTIONS and not self.actions_may_open_pulls:
            return refuse(
                403, "GitHub Actions is not permitted to create or approve pull requests."
            )
        if not {new["head"], new["base"]} <= self.branches().keys():
            return _invalid({"resource": "PullRequest", "field": "head", "code": "invalid"})
        if any(
            p.state == "open" and not p.fork and p.branch == new["head"]
            for p in self.all_pulls.values()
        ):
            return _invalid(f"A pull request already exists for acme:{new['head']}.")
        number = self.open_pull(
            new["head"],
            title=new["title"],
            body=_body(new),
            user=user,
            base=new["base"],
            draft=new.get("draft", False),
        )
        return self._pull(request, user, number)

    def _comment(self, comment):
        anchor = f"discussion_r{comment.id}" if comment.path else f"issuecomment-{comment.id}"
        shown = {
            "id": comment.id,
            "node_id": f"C_{comment.id}",
            "user": {"login": comment.author},
            "body": comment.body,
        }
        shown |= {"created_at": comment.time, "html_url": f"{self.url}/pull#{anchor}"}
        shown |= {"path": comment.path} if comment.path else {}
        return shown | ({"in_reply_to_id": comment.first_id} if comment.first_id else {})

    def _of_kind(self, kind, comment_id):
        comment = self.find(comment_id)
        if bool(comment.path) != (kind == "pulls"):
            raise refuse(404, "Not Found")
        return comment

    @route("GET", "/(issues|pulls)/{}/comments")
    def _comments(self, request, user, kind, number):
        found = [
            each for each in self.pull(number).comments if bool(each.path) == (kind == "pulls")
        ]
        return self.page(request, [self._comment(each) for each in found])

    @route("POST", "/issues/{}/comments")
    def _post(self, request, user, number):
        return self._comment(self.find(self.comment(number, user, _body(request.json))))

    @route("PATCH", "/(issues|pulls)/comments/{}")
    def _edit(self, request, user, kind, comment_id):
        comment = self._of_kind(kind, comment_id)
        self.edit(None, comment.id, user, _body(request.json))
        return self._comment(comment)

    @route("DELETE", "/(issues|pulls)/comments/{}")
    def _delete(self, request, user, kind, comment_id):
        return self.remove(self._of_kind(kind, comment_id))

    @route("GET", "/(issues|pulls)/comments/{}/reactions")
    def _reactions(self, request, user, kind, comment_id):
        reactions = self._of_kind(kind, comment_id).reactions
        return self.page(
            request, [{"user": {"login": who}, "content": emoji} for who, emoji in reactions]
        )

    @route("POST", "/pulls/{}/comments/{}/replies")
    def _reply(self, request, user, number, comment_id):
        self._allow_a_review(number, user)
        if self._of_kind("pulls", comment_id).first_id:
            return _invalid("Replies to replies are not supported")
        return self._comment(self.find(self.reply(number, comment_id, user, _body(request.json))))

    def _review(self, review):
        shown = {
            "id": review.id,
            "user": {"login": review.user},
            "state": review.state,
            "commit_id": review.commit,
        }
        return shown if review.state == "PENDING" else shown | {"submitted_at": review.time}

    def _allow_a_review(self, number, user):
        if any((each.user, each.state) == (user, "PENDING") for each in self.pull(number).reviews):
            raise _invalid("User can only have one pending review per pull request")

    @route("GET", "/pulls/{}/reviews")
    def _reviews(self, request, user, number):
        visible = [
            each
            for each in self.pull(number).reviews
            if each.state != "PENDING" or each.user == user
        ]
        return self.page(request, [self._review(each) for each in visible])

    @route("GET", "/pulls/{}/reviews/{}/comments")
    def _review_comments(self, request, user, number, review_id):
        [review] = (each for each in self.pull(number).reviews if each.id == int(review_id))
        return self.page(request, [self._comment(each) for each in review.comments])

    @route("DELETE", "/pulls/{}/reviews/{}")
    def _delete_review(self, request, user, number, review_id):
        reviews = self.pull(number).reviews
        [review] = (
            each
            for each in reviews
            if (each.id, each.user, each.state) == (int(review_id), user, "PENDING")
        )
        reviews.remove(review)
        return self._review(review)

    @route("POST", "/pulls/{}/reviews")
    def _post_review(self, request, user, number):
        self._allow_a_review(number, user)
        pull, new = self.pull(number), request.json
        if new["event"] != "COMMENT":
            self.violations.append(f"a review that is not a comment: {new['event']}")
        if not (base := {head: base for base, head, _ in pull.versions}.get(new["commit_id"])):
            return _invalid("The commitOID is not part of the pull request")
        for comment in [
            self._anchored(user, base, new["commit_id"], each) for each in new["comments"]
        ]:
            self.add(number, comment)
        return Response(200, self._review(self.add_review(number, user, "COMMENTED")))

    def _anchored(self, user, base, head, note):
        if not (hunks := self.bare.hunks(base, head, note["path"])):
            raise _invalid("Path could not be resolved")
        wanted = {(note["side"], note["line"])}
        if "start_line" in note:
            if note["start_line"] >= note["line"]:
                raise _invalid("Pull request review thread start line must precede the end line.")
            wanted.add((note["start_side"], note["start_line"]))
        if not any(
            wanted <= {each for old, new in hunk for each in (("LEFT", old), ("RIGHT", new))}
            for hunk in hunks
        ):
            raise _invalid("Line could not be resolved")
        side = "old" if note["side"] == "LEFT" else "new"
        return Stored(
            next(self.ids),
            user,
            _body(note),
            note["path"],
            note["line"],
            side,
            first_line=note.get("start_line"),
        )

    @route("POST", "/statuses/{}")
    def _status(self, request, user, commit):
        status = request.json
        if len(status["description"]) > 140:
            return _invalid("description is too long (maximum is 140 characters)")
        if re.search("[\U00010000-\U0010ffff]", status["description"]):
            return _invalid("description doesn't accept 4-byte Unicode")
        if status["context"] == "diffproof/gate":
            self.statuses[commit] = Status(status["state"], status["description"])
        return status

    @route("GET", "/commits/{}/check-runs")
    def _runs(self, request, user, commit):
        runs = [
            run
            for run in self.check_runs
            if (run["head_sha"], run["name"]) == (commit, request.query["check_name"])
        ]
        return {"total_count": len(runs[-1:]), "check_runs": runs[-1:]}

    @route("POST", "/check-runs")
    def _create_run(self, request, user):
        run = self._update(
            {"id": next(self.ids), "conclusion": None, "app": {"slug": user.removesuffix("[bot]")}},
            request,
            user,
        )
        self.check_runs.append(run)
        return run

    @route("PATCH", "/check-runs/{}")
    def _update_run(self, request, user, run_id):
        [run] = (run for run in self.check_runs if run["id"] == int(run_id))
        return self._update(run, request, user)

    def _update(self, run, request, user):
        if user != f"{run['app']['slug']}[bot]":
            raise refuse(403, "You must authenticate via a GitHub App.")
        if len(request.json["output"]["summary"].encode()) > 65_535:
            raise _invalid("summary exceeds a maximum bytesize of 65535")
        run |= request.json
        if run["name"] == "diffproof/gate":
            self.statuses[run["head_sha"]] = Status(
                run["conclusion"] or "pending", run["output"]["title"], run["output"]["summary"]
            )
        return run

    @route("POST", "/code-scanning/sarifs")
    def _upload(self, request, user):
        if not self.has_code_scanning:
            return refuse(
                403, "Advanced Security must be enabled for this repository to use code scanning."
            )
        self.sarifs.append(
            request.json | {"sarif": json.loads(gzip.decompress(b64decode(request.json["sarif"])))}
        )
        return Response(202, {"id": "1"})
