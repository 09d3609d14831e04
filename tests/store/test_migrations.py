from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from diffproof.store.database import open_database
from diffproof.store.schema import REVISION, metadata


def test_the_migrations_lead_to_the_schema(tmp_path):
    with open_database(tmp_path / "new.db") as engine, engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == REVISION
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
