"""The queue of changes that wait for a person."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from diffproof.domain.approval import Approval, ApprovalStatus, Hold
from diffproof.domain.errors import DiffproofError
from diffproof.domain.session import Session
from diffproof.domain.text import digest
from diffproof.store.lookup import by_prefix
from diffproof.store.schema import approvals

_ITEMS = sa.select(*(approvals.c[name] for name in Approval.model_fields))


@dataclass(frozen=True)
class Approvals:
    engine: sa.Engine

    def for_content(self, content: str, session: Session, hold: Hold | None) -> Approval | None:
        """The item that governs this content, which a hold creates if there is none.

        A yes to the policy's question is no answer to a model's, so that one has its own key.
        """
        doubted = digest(content, "doubted")
        plain = self._about(content)
        if hold and not self._about(doubted):
            if not plain or (hold.by_a_model and plain.status == "approved"):
                self._add(doubted if hold.by_a_model else content, session, hold.reason)
            elif hold.by_a_model:
                waiting = (approvals.c.id == plain.id) & (approvals.c.status == "pending")
                self._update(waiting, content=doubted, reason=hold.reason)
        self._update(approvals.c.content.in_([content, doubted]), session_id=session.id)
        return self._about(doubted) or self._about(content)

    def recent(self, *, decided_too: bool, limit: int) -> list[Approval]:
        query = _ITEMS if decided_too else _ITEMS.where(approvals.c.status == "pending")
        return self._select(query.order_by(approvals.c.created_at.desc()).limit(limit))

    def find(self, prefix: str) -> Approval:
        return by_prefix(
            prefix, _ITEMS, self._select, noun="approval", listed_by="approvals list --all"
        )

    def decide(self, prefix: str, status: ApprovalStatus, who: str, note: str | None) -> Approval:
        """Only a pending item can be decided, so of two people at once the database picks one."""
        name = self.find(prefix).id
        waiting = (approvals.c.id == name) & (approvals.c.status == "pending")
        now = datetime.now(UTC)
        won = self._update(waiting, status=status, decided_by=who, decided_at=now, note=note)
        item = self.find(name)
        if not won:
            raise DiffproofError(f"Approval {name} was already {item.status} by {item.decided_by}.")
        return item

    def overrule(
        self, name: str, status: ApprovalStatus, who: str | None, note: str | None
    ) -> None:
        when = datetime.now(UTC) if who else None
        self._update(
            approvals.c.id == name, status=status, decided_by=who, decided_at=when, note=note
        )

    def _about(self, content: str) -> Approval | None:
        return next(iter(self._select(_ITEMS.where(approvals.c.content == content))), None)

    def _add(self, content: str, session: Session, reason: str) -> None:
        row = session.model_dump(include={"repository", "target"})
        row |= {"id": secrets.token_hex(4), "content": content, "status": "pending"}
        row |= {"reason": reason, "session_id": session.id, "created_at": datetime.now(UTC)}
        with suppress(sa.exc.IntegrityError), self.engine.begin() as connection:
            connection.execute(approvals.insert().values(row))

    def _update(self, which: sa.ColumnElement[bool], **values: object) -> int:
        with self.engine.begin() as connection:
            return connection.execute(approvals.update().where(which).values(values)).rowcount

    def _select(self, query: sa.Select[Any]) -> list[Approval]:
        with self.engine.connect() as connection:
            return [Approval.model_validate(dict(r)) for r in connection.execute(query).mappings()]
