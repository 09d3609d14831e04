"""Updating the states of a pull request's or a branch's findings when a review of it ends.

Reviews can end in any order, since an old one may be resumed. None undoes a newer one's work.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from diffproof.domain.covering import ReviewedCode, read_everything
from diffproof.domain.finding import Finding, FindingState
from diffproof.domain.keys import strip_ref
from diffproof.domain.learning import Learning
from diffproof.domain.review import Review
from diffproof.domain.session import Inputs
from diffproof.domain.session_details import FileDiff
from diffproof.domain.snapshot import Snapshot
from diffproof.domain.vocabulary import Measure, Reason, Standing
from diffproof.store.columns import now, upsert
from diffproof.store.daily_stats import DailyStats
from diffproof.store.finding_search import normalise
from diffproof.store.learnings import Learnings
from diffproof.store.org_scoped import Condition, OrgScoped
from diffproof.store.schema import findings, sessions

_CLOSED: dict[Reason | None, FindingState] = {
    Reason.FIXED: "fixed",
    Reason.DISMISSED: "dismissed",
    Reason.LEARNED: "withheld",
}


class FindingRecorder(OrgScoped):
    table = findings

    def record(
        self, connection: sa.Connection, review: Review, inputs: Inputs, diffs: Sequence[FileDiff]
    ) -> bool:
        """Store a review's findings, inside the transaction that completes the session.

        Return whether any of them is dismissed, or was until now.
        """
        [session] = self._read_sessions(
            connection, sessions.c.id == review.id, "line", "created_at", "order"
        )
        line = session.line
        self._lock(connection, line)
        self._adopt_former_history(connection, line, session.order)
        stored = sa.select(findings).where(self._in_org(findings.c.line == line)).with_for_update()
        known = {row.id: row for row in connection.execute(stored)}
        is_newer = (sessions.c.line == line) & (sessions.c.created_at > session.created_at)
        newer = self._read_reviews(connection, is_newer)
        is_superseded = any(read_everything(each.review) for each in newer)
        theirs = {each.review.id for each in newer}
        settled = {name for name, row in known.items() if is_superseded or row.session_id in theirs}

        learnings = Learnings(self.engine, self.organisation)
        in_force = learnings.read_in_force(connection, inputs.repository, line)
        shared = {"organisation": self.organisation, "session_id": review.id}
        shared |= {"line": line, "repository": inputs.repository}
        rows = {}
        for finding in (*review.withheld, *review.findings):
            before = known.get(finding.id)
            state = _choose_state(finding, was_shown=before is not None)
            if not state or finding.id in settled:
                continue
            if before and finding.is_hidden_by_feedback:
                finding = _keep_evidence(finding, Finding.model_validate(before.finding))
            finding, state = _keep_recent_feedback(finding, state, inputs, in_force)
            if state == "open" and any(each.covers(finding, inputs.snapshot) for each in newer):
                state = "gone"
            rows[finding.id] = {**shared, **_build_columns(finding), "state": state}

        missing = [known[name] for name in known.keys() - rows.keys() - settled]
        self._mark_gone(connection, missing, ReviewedCode(review, inputs, diffs))
        if rows:
            in_order = [rows[name] for name in sorted(rows)]
            upsert(connection, findings, in_order, keeping=["created_at", "is_merged"])
        new = (finding for finding in (*review.findings, *review.listed) if finding.id not in known)
        shown = Counter((Measure.SHOWN, f"{each.severity} {each.standing}") for each in new)
        DailyStats(self.engine, self.organisation).add(connection, shown)
        states = [row["state"] for row in rows.values()]
        earlier = (known[f.id].state for f in (*review.withheld, *review.findings) if f.id in known)
        return "dismissed" in [*states, *earlier]

    def _lock(self, connection: sa.Connection, line: str) -> None:
        """Make two reviews that end together see each other. SQLite has only one writer anyway."""
        if connection.dialect.name == "postgresql":
            key = sa.func.hashtext(sa.literal(f"{self.organisation} {line}", findings.c.line.type))
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))

    def _adopt_former_history(
        self, connection: sa.Connection, line: str, job: dict[str, Any] | None
    ) -> None:
        """Take over the sessions and findings that were stored before history keys named the ref.

        A server's job tells its ref. A terminal's sessions go to the first ref that is reviewed.
        """
        if (former := strip_ref(line)) == line:
            return
        old = self._read_sessions(connection, sessions.c.line == former, "id", "order")
        head = job and job["head"]
        if names := [each.id for each in old if (each.order and each.order["head"]) == head]:
            taken = sa.select(findings.c.id).where(self._in_org(findings.c.line == line))
            ours = self._in_org(findings.c.line == former, findings.c.session_id.in_(names))
            is_free = findings.c.id.not_in(connection.scalars(taken).all())
            connection.execute(findings.update().where(ours, is_free).values(line=line))
            connection.execute(sessions.update().where(sessions.c.id.in_(names)).values(line=line))

    def _mark_gone(
        self, connection: sa.Connection, missing: Collection[sa.Row[Any]], code: ReviewedCode
    ) -> None:
        """Close the findings whose code the review covered without raising them."""
        missing = [row for row in missing if row.state in ("open", "withheld")]
        if not (missing and read_everything(code.review)):
            return
        raised_by = sessions.c.id.in_({row.session_id for row in missing})
        earlier = self._read_sessions(connection, raised_by, "id", "inputs")
        snapshots = {
            e.id: Snapshot.model_validate(e.inputs["snapshot"]) for e in earlier if e.inputs
        }
        for row in missing:
            if code.covers(Finding.model_validate(row.finding), snapshots.get(row.session_id)):
                which = self._in_org(findings.c.line == row.line, findings.c.id == row.id)
                connection.execute(findings.update().where(which).values(state="gone"))

    def _read_reviews(self, connection: sa.Connection, which: Condition) -> list[ReviewedCode]:
        has_ended = sessions.c.review.is_not(None)
        return [
            ReviewedCode(Review.model_validate(row.review), Inputs.model_validate(row.inputs))
            for row in self._read_sessions(connection, which & has_ended, "review", "inputs")
        ]

    def _read_sessions(
        self, connection: sa.Connection, which: Condition, *columns: str
    ) -> Sequence[sa.Row[Any]]:
        query = sa.select(*(sessions.c[name] for name in columns))
        ours = sessions.c.organisation == self.organisation
        return connection.execute(query.where(ours, which)).all()


def _build_columns(finding: Finding) -> dict[str, object]:
    return finding.model_dump(mode="json", include={"id", "severity", "standing", "category"}) | {
        "words": normalise(f"{finding.id} {finding.title} {finding.path} {finding.symbol or ''}"),
        "finding": finding.model_dump(mode="json"),
        "is_merged": False,
        "is_blocking": finding.blocking,
        "created_at": now(),
        "updated_at": now(),
    }


def _choose_state(finding: Finding, *, was_shown: bool) -> FindingState | None:
    if finding.reason is None or finding.is_listed or (finding.is_open and was_shown):
        return "open"
    return _CLOSED.get(finding.reason) if was_shown or finding.reason is Reason.DISMISSED else None


def _keep_evidence(hidden: Finding, stored: Finding) -> Finding:
    """A dismissed finding is not verified again, but needs its evidence if it is reopened."""
    if hidden.standing is not Standing.QUOTED or hidden.fingerprint != stored.fingerprint:
        return hidden
    fields = ("standing", "evidence", "why_unproved", "confidence")
    return hidden.copy_with(**{name: getattr(stored, name) for name in fields})


def _keep_recent_feedback(
    finding: Finding, state: FindingState, inputs: Inputs, in_force: Sequence[Learning]
) -> tuple[Finding, FindingState]:
    """If a person dismissed or reopened a finding while the review ran, keep their decision."""
    hiding = [each for each in in_force if each.hides(finding)]
    if finding.is_hidden_by_feedback and not hiding:
        return inputs.policy.reopen(finding), "open"
    frozen = {each.id for each in inputs.learnings}
    recent = [each.about for each in hiding if each.about and each.id not in frozen]
    if state != "fixed" and any(about.is_same_as(finding) for about in recent):
        return finding, "dismissed"
    return finding, state
