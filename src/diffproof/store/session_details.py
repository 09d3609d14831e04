"""What a session's page shows beside its review: the diff and the timeline."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from diffproof.domain.session_details import ChangedFile, FileDiff, Span, Timeline
from diffproof.store.columns import upsert
from diffproof.store.org_scoped import Condition, OrgScoped
from diffproof.store.schema import diffs, sessions, spans


class Diffs(OrgScoped):
    """Each file of a diff has its own row, so a page reads only the files that it shows."""

    table = diffs

    def record(self, connection: sa.Connection, session_id: str, files: Sequence[FileDiff]) -> None:
        """Store the diff, inside the transaction that completes the session."""
        connection.execute(diffs.delete().where(self._in_org(diffs.c.session_id == session_id)))
        shared = {"organisation": self.organisation, "session_id": session_id}
        if files:
            connection.execute(diffs.insert(), [dict(file) | shared for file in files])

    def list_files(self, session_id: str) -> list[ChangedFile]:
        query = self._query(ChangedFile, diffs.c.session_id == session_id)
        return self._fetch_all(ChangedFile, query.order_by(diffs.c.number))

    def read(self, session_id: str, numbers: Collection[int]) -> dict[int, FileDiff]:
        wanted = (diffs.c.session_id == session_id, diffs.c.number.in_(numbers))
        return {each.number: each for each in self._list(FileDiff, *wanted)}


@dataclass(frozen=True)
class TimelineStore(OrgScoped):
    """Each session's graph, and the spans of time that its work took."""

    lease: str | None = None
    """A worker's lease token. A worker that has lost its lease writes nothing."""
    table = sessions

    def begin(self, session_id: str, timeline: Timeline) -> None:
        """Store a session's graph, replacing the timeline of any earlier attempt."""
        begun = sessions.update().where(self._match_writable(session_id))
        with self.engine.begin() as connection:
            if connection.execute(begun.values(course=timeline.model_dump(mode="json"))).rowcount:
                connection.execute(spans.delete().where(spans.c.session_id == session_id))

    def write(self, session_id: str, changed: Sequence[Span]) -> bool:
        """Store spans. Return False on a database error, which must not stop a review."""
        rows = [span.model_dump() | {"session_id": session_id} for span in changed]
        writable = sa.select(sessions.c.id).where(self._match_writable(session_id))
        with suppress(sa.exc.DBAPIError, sa.exc.TimeoutError):
            with self.engine.begin() as connection:
                if connection.scalar(writable):
                    upsert(connection, spans, rows)
            return True
        return False

    def replace(self, session_id: str, timeline: Timeline) -> bool:
        """Store a running session's timeline, but not its spans. Return False as `write` does."""
        with suppress(sa.exc.DBAPIError, sa.exc.TimeoutError):
            self._update(self._match_writable(session_id), course=timeline.model_dump(mode="json"))
            return True
        return False

    def load(self, session_id: str) -> Timeline | None:
        if not (stored := self._read_column(session_id, "course")):
            return None
        query = sa.select(spans).where(spans.c.session_id == session_id).order_by(spans.c.number)
        return Timeline.model_validate(stored).copy_with(spans=tuple(self._fetch_all(Span, query)))

    def _match_writable(self, session_id: str) -> Condition:
        return self._in_org(sessions.c.id == session_id, sessions.c.lease == self.lease)
