"""The queue of changes that wait for a person. There is one item for each content."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from diffproof.domain.approval import Approval, ApprovalStatus
from diffproof.domain.errors import DiffproofError
from diffproof.domain.session import Session
from diffproof.store.schema import approvals

_ITEMS = sa.select(*(approvals.c[name] for name in Approval.model_fields))


@dataclass(frozen=True)
class Approvals:
    engine: sa.Engine

    def for_content(self, content: str, session: Session, reason: str | None) -> Approval | None:
        """The item that this content has already or, given a reason to ask, a new one."""
        if reason:
            row = session.model_dump(include={"repository", "target"})
            row |= {"id": secrets.token_hex(4), "content": content, "status": "pending"}
            row |= {"reason": reason, "session_id": session.id, "created_at": datetime.now(UTC)}
            with suppress(sa.exc.IntegrityError), self.engine.begin() as connection:
                connection.execute(approvals.insert().values(row))
        its_own = approvals.c.content == content
        with self.engine.begin() as connection:
            connection.execute(approvals.update().where(its_own).values(session_id=session.id))
        return next(iter(self._select(_ITEMS.where(its_own))), None)

    def recent(self, *, decided_too: bool, limit: int) -> list[Approval]:
        query = _ITEMS if decided_too else _ITEMS.where(approvals.c.status == "pending")
        return self._select(query.order_by(approvals.c.created_at.desc()).limit(limit))

    def find(self, prefix: str) -> Approval:
        starts = approvals.c.id.startswith(prefix, autoescape=True)
        found = self._select(_ITEMS.where(starts).limit(2)) if prefix else []
        if len(found) != 1:
            problem = "Several approvals start with" if found else "There is no approval"
            raise DiffproofError(f"{problem} '{prefix}'; see `diffproof approvals list --all`.")
        return found[0]

    def decide(self, prefix: str, status: ApprovalStatus, who: str, note: str | None) -> Approval:
        """Only a pending item can be decided, so of two people at once the database picks one."""
        name = self.find(prefix).id
        update = approvals.update().where(approvals.c.id == name, approvals.c.status == "pending")
        decision = {"status": status, "decided_by": who, "decided_at": datetime.now(UTC)}
        with self.engine.begin() as connection:
            won = connection.execute(update.values(note=note, **decision)).rowcount
        item = self.find(name)
        if not won:
            raise DiffproofError(f"Approval {name} was already {item.status} by {item.decided_by}.")
        return item

    def _select(self, query: sa.Select[Any]) -> list[Approval]:
        with self.engine.connect() as connection:
            return [Approval.model_validate(dict(r)) for r in connection.execute(query).mappings()]
