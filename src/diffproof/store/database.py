"""Opening the database, and bringing its schema up to date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from diffproof.domain.errors import DiffproofError
from diffproof.store.home import PRIVATE_FILE, Home
from diffproof.store.schema import REVISION

BUSY_SECONDS = 60
_SQLITE = "sqlite:///"


def database_file(home: Home, url: str | None) -> Path:
    if url is None:
        return home.path / "diffproof.db"
    if not url.startswith(_SQLITE):
        raise DiffproofError(f"DIFFPROOF_DATABASE_URL must be {_SQLITE}PATH in this version.")
    return Path(url.removeprefix(_SQLITE))


@contextmanager
def open_database(file: Path) -> Iterator[sa.Engine]:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(file)), connect_args={"timeout": BUSY_SECONDS}
    )
    if not os.access(file.parent, os.W_OK):
        raise DiffproofError(
            f"Cannot keep the store in {file.parent}; it must be a writable folder."
        )
    try:
        # Switching to WAL fails at once, whatever the timeout, if another process has the file.
        with FileLock(f"{file}.lock", BUSY_SECONDS, mode=PRIVATE_FILE):
            if not file.exists():
                file.touch(PRIVATE_FILE)  # SQLite gives its side files the same permissions.
            _migrate(engine)
        yield engine
    except sa.exc.DatabaseError as error:
        raise DiffproofError(
            f"Cannot use the store {file} ({error.orig}); mend it, or move it aside to start anew."
        ) from None
    finally:
        engine.dispose()


def _migrate(engine: sa.Engine) -> None:
    with engine.connect() as connection:
        revision = None
        if sa.inspect(connection).has_table("alembic_version"):
            revision = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if revision == REVISION:
            return
        if revision and revision > REVISION:
            raise DiffproofError(
                f"A newer diffproof wrote the store {engine.url.database}; upgrade this one."
            )
        # Imported here, as it takes a tenth of a second and is seldom needed.
        from alembic import command
        from alembic.config import Config

        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        # Python's driver would commit each CREATE by itself, and a kill leave half a schema.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "diffproof.store:migrations")
        command.upgrade(config, "head")
        connection.commit()
