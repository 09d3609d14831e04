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


def _hides(dismissal: Learning, tracked: Tracked) -> bool:
    """A review can hide a finding with another id too, and then names the dismissal."""
    is_about_it = dismissal.about is not None and dismissal.about.id == tracked.id
    return is_about_it or dismissal.id in (tracked.finding.reason_detail or "")


@dataclass(frozen=True)
class FeedbackRecorder:
    store: Store
    name: str

    def dismiss(
        self, tracked: Tracked, reason: str, scope: Scope
    ) -> tuple[Learning, list[Tracked]]:
        """With the sightings that it closed, which may be on other pull requests too."""
        if tracked.state == "dismissed":
            raise Conflict(f"Finding {tracked.id} is dismissed already.")
        owner = {Scope.PULL_REQUEST: tracked.line, Scope.REPOSITORY: tracked.repository}.get(
            scope, ""
        )
        learning = self._learning(reason, scope, owner).copy_with(
            kind="dismissal", about=self._about(tracked)
        )
        self.store.learnings.add(learning)
        closed = self.store.findings.move(
            tracked, "open", "dismissed", everywhere=scope is not Scope.PULL_REQUEST
        )
        self.store.audit_log.add(
            self.name, "finding dismissed", {"id": tracked.id, "reason": learning.text}
        )
        return learning, closed

    def reopen(self, tracked: Tracked) -> list[Tracked]:
        """Returns it, and then its sightings on other pull requests that are open again."""
        causes = self._causes(tracked)
        if not causes and tracked.state != "dismissed":
            raise Conflict(f"Finding {tracked.id} is {tracked.state}, not dismissed.")
        others = [each for each in self._take_back(causes) if each.line != tracked.line]
        self.store.findings.move(tracked, "dismissed", "open", everywhere=False)
        self.store.audit_log.add(self.name, "finding reopened", {"id": tracked.id})
        return [tracked.copy_with(state="open"), *others]

    def thumb(self, tracked: Tracked, way: Literal["up", "down"] | None) -> None:
        """It replaces this person's last one."""
        name = self._thumbs_id(tracked)
        self.store.learnings.withdraw([name])
        if way:
            learning = self._learning("", Scope.REPOSITORY, tracked.repository)
            self.store.learnings.add(
                learning.copy_with(id=name, kind=f"thumb-{way}", about=self._about(tracked))
            )

    def thumbs(self, findings: Iterable[Tracked]) -> dict[tuple[str, str], str]:
        """This person's, as `up` or `down`, by repository and id."""
        names = {(each.repository, each.id): self._thumbs_id(each) for each in findings}
        kinds = self.store.learnings.kinds(names.values())
        return {
            key: kinds[name].removeprefix("thumb-") for key, name in names.items() if name in kinds
        }

    def add_rule(self, text: str, scope: Scope, repository: str | None) -> Learning:
        if not text.strip():
            raise DiffproofError("Write the rule, such as 'Money is in cents.'")
        if scope is Scope.PULL_REQUEST or (scope is Scope.REPOSITORY and not repository):
            raise DiffproofError(
                "A rule is for the organisation, or for a repository; name or enter one."
            )
        learning = self._learning(
            text, scope, repository if repository and scope is Scope.REPOSITORY else ""
        )
        self.store.learnings.add(learning)
        self.store.audit_log.add(
            self.name, "rule added", {"id": learning.id, "text": learning.text}
        )
        return learning

    def forget(self, prefix: str) -> tuple[Learning, list[Tracked]]:
        """With the findings that it had dismissed."""
        learning = self.store.learnings.find(prefix)
        reopened = self._take_back([learning])
        self.store.audit_log.add(self.name, "learning forgotten", {"id": learning.id})
        return learning, reopened

    def _take_back(self, learnings: list[Learning]) -> list[Tracked]:
        self.store.learnings.forget(each.id for each in learnings)
        findings, reopened = self.store.findings, []
        for learning in (each for each in learnings if each.kind == "dismissal"):
            for each in findings.dismissed(learning.owner):
                if _hides(learning, each) and not self._causes(each):
                    reopened += findings.move(each, "dismissed", "open", everywhere=False)
        return reopened

    def _causes(self, tracked: Tracked) -> list[Learning]:
        in_force = self.store.learnings.in_force(tracked.repository, tracked.line)
        return [each for each in in_force if each.kind == "dismissal" and _hides(each, tracked)]

    def _thumbs_id(self, tracked: Tracked) -> str:
        return digest(tracked.repository, tracked.id, self.name)[:12]

    def _about(self, tracked: Tracked) -> About:
        review = self.store.review(tracked.session_id)
        return About.of(tracked.finding, review.findings if review else ())

    def _learning(self, text: str, scope: Scope, owner: str) -> Learning:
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
