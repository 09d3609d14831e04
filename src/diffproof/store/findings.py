"""Each finding that a person was shown, and what became of it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from diffproof.domain.errors import DiffproofError
from diffproof.domain.finding import Finding, FindingState, Tracked
from diffproof.domain.review import Review
from diffproof.domain.vocabulary import Reason
from diffproof.store.schema import findings

_NEWEST_FIRST = sa.select(findings).order_by(findings.c.updated_at.desc(), findings.c.id)
_CLOSED: dict[Reason | None, FindingState] = {Reason.FIXED: "fixed", Reason.DISMISSED: "dismissed"}


@dataclass(frozen=True)
class Findings:
    engine: sa.Engine

    def record(self, connection: sa.Connection, review: Review, repository: str, line: str) -> None:
        """Within the transaction that completes the session."""
        ours = findings.c.line == line
        known = set(connection.scalars(sa.select(findings.c.id).where(ours)))
        now, rows = datetime.now(UTC), {}
        for finding in (*review.withheld, *review.findings):
            if state := _state(finding, was_shown=finding.id in known):
                rows[finding.id] = {
                    "line": line,
                    "id": finding.id,
                    "repository": repository,
                    "state": state,
                    "session_id": review.id,
                    "is_merged": False,
                    "updated_at": now,
                    "finding": finding.model_dump(mode="json"),
                }
        if not review.gaps and review.mode == "swarm":
            gone = ours & (findings.c.state == "open")
            connection.execute(findings.update().where(gone).values(state="gone"))
        if rows:
            connection.execute(findings.delete().where(ours & findings.c.id.in_(rows)))
            connection.execute(findings.insert(), list(rows.values()))

    def recent(self, repository: str | None, *, closed_too: bool, limit: int) -> list[Tracked]:
        query = _NEWEST_FIRST if closed_too else _NEWEST_FIRST.where(findings.c.state == "open")
        query = query.where(findings.c.repository == repository) if repository else query
        return self._select(query.limit(limit))

    def find(self, prefix: str, repository: str | None) -> Tracked:
        """Its latest sighting: in this repository, if it has one there."""
        starts = findings.c.id.startswith(prefix, autoescape=True)
        found = self._select(_NEWEST_FIRST.where(starts).limit(100)) if prefix else []
        found = [each for each in found if each.repository == repository] or found
        if len({(each.repository, each.id) for each in found}) != 1:
            problem = "Several findings start with" if found else "There is no finding"
            raise DiffproofError(f"{problem} '{prefix}'; see `diffproof findings list --all`.")
        return found[0]

    def move(self, tracked: Tracked, old: FindingState, new: FindingState) -> None:
        """On every branch and pull request of its repository."""
        same = (findings.c.repository == tracked.repository) & (findings.c.id == tracked.id)
        self._update(same & (findings.c.state == old), state=new)

    def mark_merged(self, line: str) -> None:
        self._update(findings.c.line == line, is_merged=True)

    def _update(self, which: sa.ColumnElement[bool], **values: object) -> None:
        with self.engine.begin() as connection:
            connection.execute(findings.update().where(which).values(values))

    def _select(self, query: sa.Select[Any]) -> list[Tracked]:
        with self.engine.connect() as connection:
            return [Tracked.model_validate(dict(r)) for r in connection.execute(query).mappings()]


def _state(finding: Finding, *, was_shown: bool) -> FindingState | None:
    if finding.reason is None or (finding.is_open and was_shown):
        return "open"
    return _CLOSED.get(finding.reason) if was_shown or finding.reason is Reason.DISMISSED else None
