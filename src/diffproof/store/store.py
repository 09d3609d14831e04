"""The sessions table, with each session's inputs, state and review."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from diffproof.domain.approval import Approval, ApprovalRequest, ApprovalStatus, apply_approval
from diffproof.domain.errors import Stopped
from diffproof.domain.forge import PullRequest
from diffproof.domain.previous_review import PreviousReview
from diffproof.domain.pull import Ruling
from diffproof.domain.review import Review
from diffproof.domain.session import Inputs, Outcome, Session, SessionStatus
from diffproof.domain.session_details import FileDiff, SessionDetails
from diffproof.store.approvals import ApprovalStore
from diffproof.store.audit_log import AuditLog
from diffproof.store.columns import now
from diffproof.store.daily_stats import DailyStats
from diffproof.store.finding_recorder import FindingRecorder
from diffproof.store.findings import FindingStore
from diffproof.store.home import Home
from diffproof.store.journal import Journal
from diffproof.store.known_repositories import KnownRepositories
from diffproof.store.learnings import Learnings
from diffproof.store.org_scoped import Condition, OrgScoped, R
from diffproof.store.schema import approvals, sessions
from diffproof.store.session_details import Diffs, TimelineStore
from diffproof.store.waiting import IS_RESUMABLE, IS_WAITING, WaitingSessions

# An errand, such as reading a comment, is listed as a session only if it leads to a review.
_IS_LISTED = sessions.c.step.is_distinct_from("errand")
_OUTCOMES: dict[Outcome, Condition] = {
    "completed": (sessions.c.status == "completed") & sessions.c.gap.is_(None),
    "incomplete": (sessions.c.status == "completed") & sessions.c.gap.is_not(None),
    "waiting": IS_WAITING,
}


class _SessionRow(Session):
    approval: str | None
    step: str | None


@dataclass(frozen=True, kw_only=True)
class Store(OrgScoped):
    """One organisation's sessions. Its properties lead to the stores of the other tables."""

    home: Home
    lease: str | None = None
    """A worker's lease token. If it is set, a session is written only while the lease is held."""
    repositories: tuple[str, ...] | None = None
    """If set, only the sessions of these repositories are listed or found."""
    table = sessions

    @property
    def approvals(self) -> ApprovalStore:
        return ApprovalStore(self.engine, self.organisation)

    @property
    def waiting(self) -> WaitingSessions:
        return WaitingSessions(self.engine, self.organisation)

    @property
    def findings(self) -> FindingStore:
        return FindingStore(self.engine, self.organisation)

    @property
    def learnings(self) -> Learnings:
        return Learnings(self.engine, self.organisation)

    @property
    def audit_log(self) -> AuditLog:
        return AuditLog(self.engine, self.organisation)

    @property
    def timelines(self) -> TimelineStore:
        return TimelineStore(self.engine, self.organisation, self.lease)

    @property
    def diffs(self) -> Diffs:
        return Diffs(self.engine, self.organisation)

    @property
    def daily_stats(self) -> DailyStats:
        return DailyStats(self.engine, self.organisation)

    def read_repositories(self) -> KnownRepositories:
        return KnownRepositories(self.engine, self.organisation)

    def journal(self, since: datetime | None = None) -> Journal:
        return Journal(self.engine, since, self.organisation)

    def begin(self, session: Session, inputs: Inputs) -> None:
        frozen = {"inputs": inputs.model_dump(mode="json"), "line": inputs.history_key}
        begun = session.model_dump(include={"target", "head_commit", "mode"})
        if not self.lease:
            self._insert(**session.model_dump(), **frozen)
        elif not self._update(self._match_writable(session.id), step="review", **begun, **frozen):
            raise Stopped
        self.waiting.mark_replaced_by(session.id)

    def mark(self, session_id: str, status: SessionStatus) -> None:
        """Set a session's status, unless a worker runs it, in which case the queue sets it."""
        if not self.lease:
            self._update(sessions.c.id == session_id, status=status, cleared_because=None)

    def complete(
        self, review: Review, approval: Approval | None, inputs: Inputs, diffs: Sequence[FileDiff]
    ) -> bool:
        """Store a finished review with its diff and findings. Return whether dismissals touch it.

        The approval is applied when the review is read, so a decision never has to rewrite a
        review.
        """
        ending = (
            {"step": "publish"} if self.lease else {"status": "completed", "finished_at": now()}
        )
        done = sessions.update().values(
            approval_id=approval and approval.id,
            verdict=review.verdict.value,
            finding_count=len(review.findings),
            mode=review.mode,
            reviewed_files=sum(entry.status == "reviewed" for entry in review.coverage),
            gap=next((f"{gap.source}: {gap.cause}" for gap in review.gaps), None),
            review=review.model_dump(mode="json"),
            memory=review.memory and review.memory.model_dump(mode="json"),
            **ending,
        )
        writable = self._in_org(self._match_writable(review.id))
        with self.engine.begin() as connection:
            if not connection.execute(done.where(writable)).rowcount:
                raise Stopped
            self.diffs.record(connection, review.id, diffs)
            recorder = FindingRecorder(self.engine, self.organisation)
            has_dismissals = recorder.record(connection, review, inputs, diffs)
        if inputs.follows_one_change:
            self.approvals.outdate_replaced(inputs.history_key)
        return has_dismissals

    def set_finding_count(self, session_id: str, count: int) -> None:
        self._update(sessions.c.id == session_id, finding_count=count)

    def settle_pull(self, line: str, pull: PullRequest, read_at: datetime) -> None:
        """Stop waiting for people over the commits that a pull request has left behind.

        A session that began after the pull request was read may know better, and is left alone.
        """
        left_behind = (sessions.c.line == line) & (sessions.c.created_at < read_at)
        because = f"Its pull request was {pull.state}."
        if pull.state == "open":
            left_behind &= sessions.c.head_commit != pull.head_commit
            because = "Its pull request has a newer commit."
        self.approvals.outdate_for(left_behind)
        self.waiting.clear_all(left_behind, because)

    def record_decision(
        self,
        session_id: str,
        content: str,
        status: ApprovalStatus,
        who: str | None,
        note: str | None,
    ) -> None:
        """Record an approval or a rejection from the forge. A later one replaces an earlier one."""
        if name := self._read_column(session_id, "approval_id"):
            approval: Approval | None = self.approvals.find(name)
        else:
            request = ApprovalRequest(reason="A person turned it down.", by_a_model=False)
            approval = self.approvals.for_content(content, self.find(session_id), request)
        assert approval
        self._update(sessions.c.id == session_id, approval_id=approval.id)
        if (approval.status, approval.decided_by, approval.note) != (status, who, note):
            self.approvals.overrule(approval.id, status, who, note)

    def record_override(self, session_id: str, ruling: Ruling) -> None:
        review, override = self._read_column(session_id, "review"), ruling.model_dump()
        if review.get("override") != override:
            detail = {"session": session_id, "reason": ruling.reason}
            self.audit_log.add(ruling.by, "override", detail)
            self._update(sessions.c.id == session_id, review=review | {"override": override})
        # A server's session is still running here, so this cannot ask whether it waits.
        is_incomplete = (sessions.c.id == session_id) & sessions.c.gap.is_not(None)
        self._update(is_incomplete, cleared_because=f"{ruling.by} let it through.")

    def recent(
        self, limit: int, offset: int = 0, outcome: Outcome | None = None, **equal: str | None
    ) -> list[Session]:
        wanted = [sessions.c[name] == value for name, value in equal.items() if value]
        if outcome:
            wanted.append(_OUTCOMES.get(outcome, sessions.c.status == outcome))
        query = self._select_summaries().where(*wanted).order_by(sessions.c.created_at.desc())
        rows = self._fetch_all(_SessionRow, query.limit(limit).offset(offset))
        return [self._to_session(row) for row in rows]

    def limit_to(self, is_wanted: Callable[[str], bool]) -> "Store":
        """Return a store that lists and finds only the sessions whose `repository` is wanted."""
        wanted = filter(is_wanted, self.read_repositories().in_sessions)
        return replace(self, repositories=tuple(wanted))

    def find(self, prefix: str) -> Session:
        """Find the session whose id starts with the prefix."""
        summaries = self._select_summaries()
        row = self._find_by_prefix(_SessionRow, summaries, prefix, "session", "sessions list")
        return self._to_session(row)

    def list_resumable(self, limit: int) -> list[Session]:
        """List the waiting sessions that the server ran, newest first."""
        query = self._select_summaries().where(IS_RESUMABLE).order_by(sessions.c.created_at.desc())
        return [self._to_session(row) for row in self._fetch_all(_SessionRow, query.limit(limit))]

    def load_details(self, prefix: str) -> SessionDetails:
        """Load all that a page shows. Reading the status first keeps an ended session complete."""
        session = self.find(prefix)
        return SessionDetails(
            session=session,
            review=self.review(session.id),
            course=self.timelines.load(session.id),
            files=tuple(self.diffs.list_files(session.id)),
        )

    def inputs(self, session_id: str) -> Inputs | None:
        return self._load_record(Inputs, session_id, "inputs")

    def history_key(self, session_id: str) -> str | None:
        line: str | None = self._read_column(session_id, "line")
        return line

    def review(self, session_id: str) -> Review | None:
        review = self._load_record(Review, session_id, "review")
        name = review and self._read_column(session_id, "approval_id")
        return review and review.with_approval(self.approvals.find(name) if name else None)

    def memory(self, session_id: str) -> PreviousReview | None:
        return self._load_record(PreviousReview, session_id, "memory")

    def latest_memory(self, line: str) -> PreviousReview | None:
        latest = self.find_latest_reviewed(line)
        return self.memory(latest) if latest else None

    def find_latest_reviewed(self, line: str) -> str | None:
        reviewed = self._in_org(sessions.c.line == line, sessions.c.memory.is_not(None))
        newest = sa.select(sessions.c.id).where(reviewed).order_by(sessions.c.created_at.desc())
        with self.engine.connect() as connection:
            names: Sequence[str] = connection.scalars(newest).all()
        memories = ((name, self._read_column(name, "memory") or {}) for name in names)
        return next((name for name, memory in memories if not memory.get("is_from_prove")), None)

    def is_server_session(self, session_id: str) -> bool:
        return self._read_column(session_id, "step") is not None

    def _match_writable(self, session_id: str) -> Condition:
        is_ours = (sessions.c.lease == self.lease) & (sessions.c.status == "running")
        return (sessions.c.id == session_id) & (is_ours if self.lease else sa.true())

    def _select_summaries(self) -> sa.Select[Any]:
        query = self._query(_SessionRow, _IS_LISTED).add_columns(
            approvals.c.status.label("approval")
        )
        if self.repositories is not None:
            query = query.where(sessions.c.repository.in_(self.repositories))
        return query.outerjoin_from(sessions, approvals, approvals.c.id == sessions.c.approval_id)

    def _to_session(self, row: _SessionRow) -> Session:
        # A terminal's process that is killed has no chance to update its row.
        died = row.status == "running" and not row.step and not self.home.is_claimed(row.id)
        return Session(**row.model_dump(include=set(Session.model_fields))).copy_with(
            status="interrupted" if died else row.status,
            verdict=row.verdict and apply_approval(row.approval, row.verdict),
        )

    def _load_record(self, kind: type[R], session_id: str, column: str) -> R | None:
        stored = self._read_column(session_id, column)
        return kind.model_validate(stored) if stored else None
