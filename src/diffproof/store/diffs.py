"""Each session's diff, stored as one row for each file, so a page reads only the files it shows."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from diffproof.domain.session_details import ChangedFile, FileDiff
from diffproof.store.org_scoped import OrgScoped
from diffproof.store.schema import diffs


class Diffs(OrgScoped):
    table = diffs

    def record(self, connection: sa.Connection, session_id: str, files: Sequence[FileDiff]) -> None:
        """Store the diff, inside the transaction that completes the session."""
        connection.execute(diffs.delete().where(self._in_org(diffs.c.session_id == session_id)))
        shared = {"organisation": self.organisation, "session_id": session_id}
        if files:
            connection.execute(diffs.insert(), [dict(file) | shared for file in files])

    def listing(self, session_id: str) -> list[ChangedFile]:
        query = self._query(ChangedFile, diffs.c.session_id == session_id)
        return self._fetch_all(ChangedFile, query.order_by(diffs.c.number))

    def read(self, session_id: str, numbers: Collection[int]) -> dict[int, FileDiff]:
        wanted = (diffs.c.session_id == session_id, diffs.c.number.in_(numbers))
        return {
            each.number: each for each in self._fetch_all(FileDiff, self._query(FileDiff, *wanted))
        }
