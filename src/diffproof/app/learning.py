"""Dismissing findings, giving thumbs and teaching rules."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from diffproof.domain.errors import Conflict, DiffproofError
from diffproof.domain.finding import Tracked
from diffproof.domain.learning import About, Learning
from diffproof.domain.secrets import mask
from diffproof.domain.text import digest
from diffproof.domain.vocabulary import Scope
from diffproof.git.repository import Repository
from diffproof.store.store import Store

MAX_TEXT_LENGTH = 2000


def get_local_repository_key(folder: Path) -> str | None:
    with suppress(DiffproofError):
        return Repository.find(folder).key
    return None


def _is_hidden_by(tracked: Tracked, dismissal: Learning) -> bool:
    """A dismissal can also hide a finding with another id. That finding's reason then names it."""
    is_about_it = dismissal.about is not None and dismissal.about.id == tracked.id
    return is_about_it or dismissal.id in (tracked.finding.reason_detail or "")


@dataclass(frozen=True)
class FeedbackRecorder:
    """Records the feedback of one person, who is called `name`."""

    store: Store
    name: str

    def dismiss(
        self, tracked: Tracked, reason: str, scope: Scope
    ) -> tuple[Learning, list[Tracked]]:
        """Return the dismissal and the findings that it closed, also on other pull requests."""
        if tracked.state == "dismissed":
            raise Conflict(f"Finding {tracked.id} is dismissed already.")
        owners = {Scope.PULL_REQUEST: tracked.line, Scope.REPOSITORY: tracked.repository}
        learning = self._build_learning(reason, scope, owners.get(scope, ""))
        learning = learning.copy_with(kind="dismissal", about=self._describe_finding(tracked))
        self.store.learnings.add(learning)
        closed = self.store.findings.move(
            tracked, "open", "dismissed", everywhere=scope is not Scope.PULL_REQUEST
        )
        self.store.audit_log.add(
            self.name, "finding dismissed", {"id": tracked.id, "reason": learning.text}
        )
        return learning, closed

    def reopen(self, tracked: Tracked) -> list[Tracked]:
        """Return the finding, followed by those that were reopened on other pull requests."""
        dismissals = self._list_dismissals(tracked)
        if not dismissals and tracked.state != "dismissed":
            raise Conflict(f"Finding {tracked.id} is {tracked.state}, not dismissed.")
        others = [each for each in self._forget_and_reopen(dismissals) if each.line != tracked.line]
        self.store.findings.move(tracked, "dismissed", "open", everywhere=False)
        self.store.audit_log.add(self.name, "finding reopened", {"id": tracked.id})
        return [tracked.copy_with(state="open"), *others]

    def thumb(self, tracked: Tracked, way: Literal["up", "down"] | None) -> None:
        """Replace this person's thumb on the finding. None removes it."""
        name = self._make_thumb_id(tracked)
        self.store.learnings.withdraw([name])
        if way:
            learning = self._build_learning("", Scope.REPOSITORY, tracked.repository)
            about = self._describe_finding(tracked)
            self.store.learnings.add(learning.copy_with(id=name, kind=f"thumb-{way}", about=about))

    def thumbs(self, findings: Iterable[Tracked]) -> dict[tuple[str, str], str]:
        """Return this person's thumbs, each `up` or `down`, by repository and finding id."""
        names = {(each.repository, each.id): self._make_thumb_id(each) for each in findings}
        kinds = self.store.learnings.kinds(names.values())
        return {
            key: kinds[name].removeprefix("thumb-") for key, name in names.items() if name in kinds
        }

    def add_rule(self, text: str, scope: Scope, repository: str | None) -> Learning:
        if not text.strip():
            raise DiffproofError("Write the rule, such as 'Money is in cents.'")
        if scope is Scope.PULL_REQUEST or (scope is Scope.REPOSITORY and not repository):
            raise DiffproofError(
                "A rule is for the organisation, or for a repository; "
                "name one, or run this inside it."
            )
        owner = repository if repository and scope is Scope.REPOSITORY else ""
        learning = self._build_learning(text, scope, owner)
        self.store.learnings.add(learning)
        self.store.audit_log.add(
            self.name, "rule added", {"id": learning.id, "text": learning.text}
        )
        return learning

    def forget(self, prefix: str) -> tuple[Learning, list[Tracked]]:
        """Delete a learning, and return it with the findings that are now open again."""
        learning = self.store.learnings.find(prefix)
        reopened = self._forget_and_reopen([learning])
        self.store.audit_log.add(self.name, "learning forgotten", {"id": learning.id})
        return learning, reopened

    def _forget_and_reopen(self, learnings: list[Learning]) -> list[Tracked]:
        self.store.learnings.forget(each.id for each in learnings)
        findings, reopened = self.store.findings, []
        for learning in (each for each in learnings if each.kind == "dismissal"):
            for each in findings.dismissed(learning.owner):
                if _is_hidden_by(each, learning) and not self._list_dismissals(each):
                    reopened += findings.move(each, "dismissed", "open", everywhere=False)
        return reopened

    def _list_dismissals(self, tracked: Tracked) -> list[Learning]:
        in_force = self.store.learnings.in_force(tracked.repository, tracked.line)
        return [
            each for each in in_force if each.kind == "dismissal" and _is_hidden_by(tracked, each)
        ]

    def _make_thumb_id(self, tracked: Tracked) -> str:
        return digest(tracked.repository, tracked.id, self.name)[:12]

    def _describe_finding(self, tracked: Tracked) -> About:
        review = self.store.review(tracked.session_id)
        return About.of(tracked.finding, review.findings if review else ())

    def _build_learning(self, text: str, scope: Scope, owner: str) -> Learning:
        if len(text) > MAX_TEXT_LENGTH:
            raise DiffproofError(f"That is over the limit of {MAX_TEXT_LENGTH:,} characters.")
        return Learning(
            id=secrets.token_hex(6),
            kind="rule",
            scope=scope,
            owner=owner,
            text=mask(text.strip()).encode(errors="replace").decode(),
            by=self.name,
            created_at=datetime.now(UTC),
        )
