"""The queue of changes that wait for a person."""

import secrets
from contextlib import suppress

import sqlalchemy as sa

from diffproof.domain.approval import Approval, ApprovalRequest, ApprovalStatus
from diffproof.domain.errors import Conflict
from diffproof.domain.session import Session
from diffproof.domain.text import digest
from diffproof.store.audit_log import AuditLog
from diffproof.store.columns import now
from diffproof.store.org_scoped import OrgScoped, fetch_value
from diffproof.store.schema import approvals


class ApprovalStore(OrgScoped):
    table = approvals

    def for_content(
        self, content: str, session: Session, request: ApprovalRequest | None
    ) -> Approval | None:
        """Return the approval that applies to this content. A request creates one if there is none.

        Granting an approval that the policy required does not answer a concern that a model raises
        later, so a model's request is stored under a key of its own.
        """
        content, model_key = self._scope_key(content), self._make_model_key(content)
        policy_approval = self._find_by_key(content)
        if request and not self._find_by_key(model_key):
            if not policy_approval or (request.by_a_model and policy_approval.status == "approved"):
                self._add(model_key if request.by_a_model else content, session, request.reason)
            elif request.by_a_model:
                waiting = (approvals.c.id == policy_approval.id) & (approvals.c.status == "pending")
                self._update(waiting, content=model_key, reason=request.reason)
        if governing := self._find_by_key(model_key) or self._find_by_key(content):
            self._update(approvals.c.content.in_([content, model_key]), session_id=session.id)
        return governing and governing.copy_with(session_id=session.id)

    def is_asked_by_a_model(self, approval: Approval, content: str) -> bool:
        asked = self._find_by_key(self._make_model_key(content))
        return asked is not None and asked.id == approval.id

    def recent(self, status: ApprovalStatus | None, limit: int, offset: int = 0) -> list[Approval]:
        query = self._query(Approval, approvals.c.status == status if status else sa.true())
        newest = query.order_by(approvals.c.created_at.desc(), approvals.c.id)
        return self._fetch_all(Approval, newest.limit(limit).offset(offset))

    def count_pending(self, limit: int) -> int:
        pending = sa.select(approvals.c.status).where(self._in_org(approvals.c.status == "pending"))
        counted = sa.select(sa.func.count()).select_from(pending.limit(limit).subquery())
        return fetch_value(self.engine, counted) or 0

    def find(self, prefix: str) -> Approval:
        return self._find_by_prefix(
            Approval, self._query(Approval), prefix, "approval", "approvals list --all"
        )

    def decide(self, prefix: str, status: ApprovalStatus, who: str, note: str | None) -> Approval:
        """Decide a pending approval. If two people do so at once, the second gets a Conflict."""
        name = self.find(prefix).id
        won = self._set(name, status, who, note, approvals.c.status == "pending")
        item = self.find(name)
        if not won:
            raise Conflict(f"Approval {name} was already {item.status} by {item.decided_by}.")
        return item

    def overrule(
        self, name: str, status: ApprovalStatus, who: str | None, note: str | None
    ) -> None:
        """Set an approval's status, even if it has already been decided."""
        self._set(name, status, who, note, sa.true())

    def _set(
        self,
        name: str,
        status: ApprovalStatus,
        who: str | None,
        note: str | None,
        only_if: sa.ColumnElement[bool],
    ) -> bool:
        update = approvals.update().where(self._in_org(approvals.c.id == name, only_if))
        decided_at = now() if who else None
        decided = update.values(status=status, decided_by=who, decided_at=decided_at, note=note)
        with self.engine.begin() as connection:
            if not connection.execute(decided).rowcount:
                return False
            audit_log = AuditLog(self.engine, self.organisation)
            audit_log.add(
                who or "the forge", f"approval {status}", {"id": name, "note": note}, connection
            )
        return True

    def _scope_key(self, content: str) -> str:
        is_default = self.organisation == OrgScoped.organisation
        return content if is_default else digest(self.organisation, content)

    def _make_model_key(self, content: str) -> str:
        return digest(self._scope_key(content), "doubted")

    def _find_by_key(self, key: str) -> Approval | None:
        return next(iter(self._list(Approval, approvals.c.content == key)), None)

    def _add(self, key: str, session: Session, reason: str) -> None:
        with suppress(sa.exc.IntegrityError):
            self._insert(
                **session.model_dump(include={"repository", "target"}),
                id=secrets.token_hex(6),
                content=key,
                status="pending",
                reason=reason,
                session_id=session.id,
                created_at=now(),
            )
