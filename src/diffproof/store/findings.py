"""Each finding that a person was shown, and what became of it."""

from collections import Counter

import sqlalchemy as sa

from diffproof.domain.errors import Missing
from diffproof.domain.finding import Finding, FindingFilter, FindingState, Tracked
from diffproof.domain.review import Review
from diffproof.domain.tally import Measure
from diffproof.domain.vocabulary import Reason
from diffproof.store.columns import now, upsert
from diffproof.store.owned import Condition, Owned
from diffproof.store.schema import findings
from diffproof.store.tallies import Tallies

_NEWEST_FIRST = (findings.c.updated_at.desc(), findings.c.id.desc())
_CLOSED: dict[Reason | None, FindingState] = {Reason.FIXED: "fixed", Reason.DISMISSED: "dismissed"}


class Findings(Owned):
    table = findings

    def record(self, connection: sa.Connection, review: Review, repository: str, line: str) -> None:
        """Within the transaction that completes the session."""
        ours = self._ours(findings.c.line == line)
        known = set(connection.scalars(sa.select(findings.c.id).where(ours).with_for_update()))
        shared = {"organisation": self.organisation, "line": line, "repository": repository}
        shared |= {"session_id": review.id}
        rows = {
            finding.id: {**shared, **_columns(finding), "state": state}
            for finding in (*review.withheld, *review.findings)
            if (state := _state(finding, was_shown=finding.id in known))
        }
        if known - rows.keys() and not review.gaps and review.mode == "swarm":
            gone = ours & (findings.c.state == "open") & findings.c.id.not_in(rows)
            connection.execute(findings.update().where(gone).values(state="gone"))
        if rows:
            upsert(connection, findings, [rows[name] for name in sorted(rows)], ["created_at"])
        new = (finding for finding in review.findings if finding.id not in known)
        shown = Counter((Measure.SHOWN, f"{each.severity} {each.standing}") for each in new)
        Tallies(self.engine, self.organisation).add(connection, shown)

    def recent(self, wanted: FindingFilter, limit: int, offset: int = 0) -> list[Tracked]:
        given = wanted.model_dump(mode="json", exclude_none=True)
        words = given.pop("search", "").lower().split()
        query = self._query(
            Tracked,
            *(findings.c[name] == value for name, value in given.items()),
            *(findings.c.words.contains(word, autoescape=True) for word in words),
        )
        return self._all(Tracked, query.order_by(*_NEWEST_FIRST).limit(limit).offset(offset))

    def find(self, prefix: str, repository: str | None = None, line: str | None = None) -> Tracked:
        """Its latest sighting: in this repository and on this line, if it has one there."""
        found = self._sightings(findings.c.id == prefix)  # No index serves the start of an id.
        if prefix and not found:
            found = self._sightings(findings.c.id.startswith(prefix, autoescape=True))
        found = [each for each in found if each.repository == repository] or found
        found = [each for each in found if each.line == line] or found
        if len({(each.repository, each.id) for each in found}) != 1:
            problem = "Several findings start with" if found else "There is no finding"
            raise Missing(f"{problem} '{prefix}'; see `diffproof findings list --all`.")
        return found[0]

    def on_line(self, line: str) -> dict[str, Tracked]:
        found = self._all(Tracked, self._query(Tracked, findings.c.line == line))
        return {each.id: each for each in found}

    def move(
        self, tracked: Tracked, old: FindingState, new: FindingState, *, everywhere: bool
    ) -> None:
        """On its own line, or on every branch and pull request of its repository."""
        same = (
            findings.c.repository == tracked.repository
            if everywhere
            else findings.c.line == tracked.line
        )
        self._update(same, findings.c.id == tracked.id, findings.c.state == old, state=new)

    def mark_merged(self, line: str) -> None:
        merged = findings.update().where(self._ours(findings.c.line == line, ~findings.c.is_merged))
        with self.engine.begin() as connection:
            states = connection.scalars(merged.values(is_merged=True).returning(findings.c.state))
            counted = Counter((Measure.MERGED, state) for state in states)
            Tallies(self.engine, self.organisation).add(connection, counted)

    def _sightings(self, which: Condition) -> list[Tracked]:
        return self._all(Tracked, self._query(Tracked, which).order_by(*_NEWEST_FIRST).limit(500))


def _columns(finding: Finding) -> dict[str, object]:
    return finding.model_dump(mode="json", include={"id", "severity", "standing", "category"}) | {
        "words": f"{finding.id} {finding.title} {finding.path} {finding.symbol or ''}".lower(),
        "finding": finding.model_dump(mode="json"),
        "is_merged": False,
        "created_at": now(),
        "updated_at": now(),
    }


def _state(finding: Finding, *, was_shown: bool) -> FindingState | None:
    if finding.reason is None or (finding.is_open and was_shown):
        return "open"
    return _CLOSED.get(finding.reason) if was_shown or finding.reason is Reason.DISMISSED else None
