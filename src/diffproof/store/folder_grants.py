"""The local folders that the operator has granted to organisations."""

from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from diffproof.store.columns import upsert
from diffproof.store.schema import folder_grants


@dataclass(frozen=True)
class FolderGrants:
    """Folders are stored with their links resolved, so changing a link cannot move a grant."""

    engine: sa.Engine

    def read(self) -> dict[Path, str]:
        """Map each granted folder to its organisation."""
        query = sa.select(folder_grants).order_by(folder_grants.c.folder)
        with self.engine.connect() as connection:
            return {Path(row.folder): row.organisation for row in connection.execute(query)}

    def add(self, folder: Path, organisation: str) -> None:
        row = {"folder": str(folder), "organisation": organisation}
        with self.engine.begin() as connection:
            upsert(connection, folder_grants, [row])

    def remove(self, folder: Path) -> None:
        with self.engine.begin() as connection:
            connection.execute(folder_grants.delete().where(folder_grants.c.folder == str(folder)))
