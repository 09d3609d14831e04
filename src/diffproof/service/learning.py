"""Dismissing findings and teaching rules from the terminal."""

import secrets
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from diffproof.domain.errors import DiffproofError
from diffproof.domain.finding import Tracked
from diffproof.domain.learning import About, Learning
from diffproof.domain.secrets import mask
from diffproof.domain.vocabulary import Scope
from diffproof.git.repository import Repository
from diffproof.service.approvals import who
from diffproof.service.settings import load_settings
from diffproof.service.storage import open_sessions

LONGEST_TEXT = 2000


def repository_here(folder: Path) -> str | None:
    with suppress(DiffproofError):
        return Repository.find(folder).key
    return None


def dismiss(prefix: str, reason: str, scope: Scope, folder: Path) -> Learning:
    with open_sessions(load_settings()) as sessions:
        tracked = sessions.findings.find(prefix, repository_here(folder))
        if tracked.state == "dismissed":
            raise DiffproofError(f"Finding {tracked.id} is dismissed already.")
        review = sessions.review(tracked.session_id)
        owners = {Scope.PULL_REQUEST: tracked.line, Scope.REPOSITORY: tracked.repository}
        learning = _learning(reason, scope, owners.get(scope, ""), folder).but(
            kind="dismissal", about=About.of(tracked.finding, review.findings if review else ())
        )
        sessions.learnings.add(learning)
        sessions.findings.move(tracked, "open", "dismissed")
    return learning


def reopen(prefix: str, folder: Path) -> Tracked:
    with open_sessions(load_settings()) as sessions:
        tracked = sessions.findings.find(prefix, repository_here(folder))
        causes = [
            each.id
            for each in sessions.learnings.in_force(tracked.repository, tracked.line)
            if each.kind == "dismissal"
            and each.about
            and (each.about.id == tracked.id or each.id in (tracked.finding.reason_detail or ""))
        ]
        if not causes and tracked.state != "dismissed":
            raise DiffproofError(f"Finding {tracked.id} is {tracked.state}, not dismissed.")
        sessions.learnings.forget(causes)
        sessions.findings.move(tracked, "dismissed", "open")
    return tracked.but(state="open")


def add_rule(text: str, scope: Scope, folder: Path) -> Learning:
    if not text.strip():
        raise DiffproofError("Write the rule, as in: diffproof learnings add 'Money is in cents.'")
    if scope is Scope.PULL_REQUEST:
        raise DiffproofError("A rule is for a repository, or for the organisation.")
    owner = Repository.find(folder).key if scope is Scope.REPOSITORY else ""
    learning = _learning(text, scope, owner, folder)
    with open_sessions(load_settings()) as sessions:
        sessions.learnings.add(learning)
    return learning


def forget(prefix: str) -> Learning:
    with open_sessions(load_settings()) as sessions:
        learning = sessions.learnings.find(prefix)
        sessions.learnings.forget([learning.id])
    return learning


def _learning(text: str, scope: Scope, owner: str, folder: Path) -> Learning:
    if len(text) > LONGEST_TEXT:
        raise DiffproofError(f"That is over the limit of {LONGEST_TEXT:,} characters.")
    return Learning(
        id=secrets.token_hex(4),
        kind="rule",
        scope=scope,
        owner=owner,
        text=mask(text.strip()).encode(errors="replace").decode(),
        by=who(folder),
        created_at=datetime.now(UTC),
    )
