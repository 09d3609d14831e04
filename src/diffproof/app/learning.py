"""Dismissing findings, giving thumbs and teaching rules."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from diffproof.app.current_review import recount_findings
from diffproof.domain.errors import Conflict, DiffproofError
from diffproof.domain.finding import FindingState, Tracked
from diffproof.domain.keys import applies_to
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
        about = self._describe_finding(tracked)
        self.store.learnings.add(learning := learning.copy_with(kind="dismissal", about=about))
        closed = [
            each
            for each in self.store.findings.with_id(tracked.id)
            if each.state in ("open", "withheld")
            and applies_to(learning.owner, each.repository, each.line)
            and about.is_same_as(each.finding)
            and self._move(each, "dismissed")
        ]
        self.store.audit_log.add(
            self.name, "finding dismissed", {"id": tracked.id, "reason": learning.text}
        )
        return learning, closed

    def reopen(self, tracked: Tracked) -> list[Tracked]:
        """Return the finding, followed by those that were reopened on other pull requests."""
        [dismissals] = self.store.learnings.find_dismissals([tracked])
        if not dismissals and tracked.state != "dismissed":
            raise Conflict(f"Finding {tracked.id} is {tracked.state}, not dismissed.")
        others = self._forget_and_reopen(dismissals)
        others = [each for each in others if (each.line, each.id) != (tracked.line, tracked.id)]
        # A finding that is fixed or gone stays so, and only loses its dismissal.
        reopened = tracked if tracked.state in ("fixed", "gone") else self._reopen(tracked)
        self.store.audit_log.add(self.name, "finding reopened", {"id": tracked.id})
        return [reopened, *others]

    def thumb(self, tracked: Tracked, way: Literal["up", "down"] | None) -> list[Tracked]:
        """Replace or, with None, remove this person's thumb. Return the findings that reopened."""
        thumb = self._build_learning("", Scope.REPOSITORY, tracked.repository)
        thumb = thumb.copy_with(id=self._make_thumb_id(tracked))
        self.store.learnings.withdraw([thumb.id])
        if way:
            about = self._describe_finding(tracked)
            self.store.learnings.add(thumb.copy_with(kind=f"thumb-{way}", about=about))
        if way != "down":
            return self._reopen_hidden_by(thumb)
        recount_findings(self.store, tracked.line)
        return []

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
        detail = {"id": learning.id, "before": {"text": learning.text}}
        self.store.audit_log.add(self.name, "learning forgotten", detail)
        return learning, reopened

    def _forget_and_reopen(self, learnings: list[Learning]) -> list[Tracked]:
        self.store.learnings.forget(each.id for each in learnings)
        return [each for learning in learnings for each in self._reopen_hidden_by(learning)]

    def _reopen_hidden_by(self, removed: Learning) -> list[Tracked]:
        """Reopen the findings that a removed learning hid, unless a dismissal still hides them."""
        hidden = self.store.findings.hidden_by(removed)
        left = self.store.learnings.find_dismissals(hidden)
        return [self._reopen(each) for each, rest in zip(hidden, left, strict=True) if not rest]

    def _reopen(self, tracked: Tracked) -> Tracked:
        finding = tracked.finding
        if finding.is_hidden_by_feedback and (inputs := self.store.inputs(tracked.session_id)):
            tracked = tracked.copy_with(finding=inputs.policy.reopen(finding))
        self._move(tracked, "open")
        return tracked.copy_with(state="open", dismissal=None)

    def _move(self, tracked: Tracked, state: FindingState) -> bool:
        if has_moved := self.store.findings.move(tracked, state):
            recount_findings(self.store, tracked.line)
        return has_moved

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
