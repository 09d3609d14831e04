"""Each session's graph, and the spans of time that its work took."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from diffproof.domain.session_details import Span, Timeline
from diffproof.store.columns import upsert
from diffproof.store.org_scoped import Condition, OrgScoped
from diffproof.store.schema import sessions, spans


@dataclass(frozen=True)
class TimelineStore(OrgScoped):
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
        with suppress(sa.exc.DBAPIError, sa.exc.TimeoutError):
            with self.engine.begin() as connection:
                if connection.scalar(
                    sa.select(sessions.c.id).where(self._match_writable(session_id))
                ):
                    upsert(connection, spans, rows)
            return True
        return False

    def load(self, session_id: str) -> Timeline | None:
        query = sa.select(sessions.c.course).where(self._in_org(sessions.c.id == session_id))
        with self.engine.connect() as connection:
            stored = connection.scalar(query)
        if not stored:
            return None
        its_spans = (
            sa.select(spans).where(spans.c.session_id == session_id).order_by(spans.c.number)
        )
        return Timeline.model_validate(stored).copy_with(
            spans=tuple(self._fetch_all(Span, its_spans))
        )

    def _match_writable(self, session_id: str) -> Condition:
        return self._in_org(sessions.c.id == session_id, sessions.c.lease == self.lease)
