"""Each session's inputs, state and review."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from diffproof.domain.approval import Approval, ApprovalStatus, Hold, verdict_with
from diffproof.domain.memory import Memory
from diffproof.domain.pull import Ruling
from diffproof.domain.review import Review
from diffproof.domain.session import Inputs, Session, SessionStatus
from diffproof.store.approvals import Approvals
from diffproof.store.findings import Findings
from diffproof.store.home import Home
from diffproof.store.learnings import Learnings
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

    @property
    def findings(self) -> Findings:
        return Findings(self.engine)

    @property
    def learnings(self) -> Learnings:
        return Learnings(self.engine)

    def create(self, session: Session, inputs: Inputs) -> None:
        row = session.model_dump() | {"inputs": inputs.model_dump(mode="json"), "line": inputs.line}
        with self.engine.begin() as connection:
            connection.execute(sessions.insert().values(row))

    def mark(self, session_id: str, status: SessionStatus) -> None:
        self._update(session_id, status=status)

    def complete(self, review: Review, approval: Approval | None, inputs: Inputs) -> None:
        """The approval is applied when the review is read, so a decision never has to find it."""
        done = sessions.update().values(
            status="completed",
            approval_id=approval and approval.id,
            verdict=review.verdict.value,
            finding_count=len(review.findings),
            review=review.model_dump(mode="json"),
            memory=review.memory and review.memory.model_dump(mode="json"),
        )
        with self.engine.begin() as connection:
            connection.execute(done.where(sessions.c.id == review.id))
            self.findings.record(connection, review, inputs.repository, inputs.line)

    def rule(
        self,
        session_id: str,
        content: str,
        status: ApprovalStatus,
        who: str | None,
        note: str | None,
    ) -> None:
        """Record what was decided on a forge, where a later word replaces an earlier one."""
        hold = Hold(reason="A person turned it down.", by_a_model=False)
        name = self._value(session_id, "approval_id")
        approval = (
            self.approvals.find(name)
            if name
            else self.approvals.for_content(content, self.find(session_id), hold)
        )
        assert approval
        self._update(session_id, approval_id=approval.id)
        if (approval.status, approval.decided_by, approval.note) != (status, who, note):
            self.approvals.overrule(approval.id, status, who, note)

    def override(self, session_id: str, ruling: Ruling) -> None:
        self._update(
            session_id, review=self._value(session_id, "review") | {"override": ruling.model_dump()}
        )

    def memory(self, session_id: str) -> Memory | None:
        stored = self._value(session_id, "memory")
        return Memory.model_validate(stored) if stored else None

    def latest_memory(self, line: str) -> Memory | None:
        query = sa.select(sessions.c.id).where(
            sessions.c.line == line, sessions.c.memory.is_not(None)
        )
        with self.engine.connect() as connection:
            latest = connection.scalar(query.order_by(sessions.c.created_at.desc()).limit(1))
        return self.memory(latest) if latest else None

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
