"""Each session's inputs, state and review."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from diffproof.domain.approval import Approval, verdict_with
from diffproof.domain.review import Review
from diffproof.domain.session import Inputs, Session, SessionStatus
from diffproof.store.approvals import Approvals
from diffproof.store.home import Home
from diffproof.store.lookup import by_prefix
from diffproof.store.schema import approvals, sessions

_SUMMARIES = sa.select(
    *(sessions.c[name] for name in Session.model_fields), approvals.c.status.label("approval")
).outerjoin(approvals, approvals.c.id == sessions.c.approval_id)


@dataclass(frozen=True)
class Sessions:
    engine: sa.Engine
    home: Home

    @property
    def approvals(self) -> Approvals:
        return Approvals(self.engine)

    def create(self, session: Session, inputs: Inputs) -> None:
        row = session.model_dump() | {"inputs": inputs.model_dump(mode="json")}
        with self.engine.begin() as connection:
            connection.execute(sessions.insert().values(row))

    def mark(self, session_id: str, status: SessionStatus) -> None:
        self._update(session_id, status=status)

    def complete(self, review: Review, approval: Approval | None) -> None:
        """The approval is applied when the review is read, so a decision never has to find it."""
        self._update(
            review.id,
            status="completed",
            approval_id=approval and approval.id,
            verdict=review.verdict.value,
            finding_count=len(review.findings),
            review=review.model_dump(mode="json"),
        )

    def recent(self, limit: int) -> list[Session]:
        return self._select(_SUMMARIES.order_by(sessions.c.created_at.desc()).limit(limit))

    def find(self, prefix: str) -> Session:
        """The session whose id starts so."""
        return by_prefix(
            prefix, _SUMMARIES, self._select, noun="session", listed_by="sessions list"
        )

    def inputs(self, session_id: str) -> Inputs:
        return Inputs.model_validate(self._value(session_id, "inputs"))

    def review(self, session_id: str) -> Review | None:
        stored = self._value(session_id, "review")
        name = self._value(session_id, "approval_id")
        approval = self.approvals.find(name) if name else None
        return Review.model_validate(stored).with_approval(approval) if stored else None

    def _select(self, query: sa.Select[Any]) -> list[Session]:
        with self.engine.connect() as connection:
            rows = connection.execute(query).mappings().all()
        return [
            self._as_it_stands(Session.model_validate(dict(row)), row["approval"]) for row in rows
        ]

    def _as_it_stands(self, session: Session, approval: str | None) -> Session:
        # A killed process has no chance to update its row.
        died = session.status == "running" and not self.home.is_claimed(session.id)
        return session.but(
            status="interrupted" if died else session.status,
            verdict=session.verdict and verdict_with(approval, session.verdict),
        )

    def _value(self, session_id: str, column: str) -> Any:
        with self.engine.connect() as connection:
            return connection.scalar(
                sa.select(sessions.c[column]).where(sessions.c.id == session_id)
            )

    def _update(self, session_id: str, **values: object) -> None:
        with self.engine.begin() as connection:
            connection.execute(sessions.update().where(sessions.c.id == session_id).values(values))
