"""Opening the database, and bringing its schema up to date."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock, Timeout

from diffproof.domain.errors import DiffproofError, missing_extra
from diffproof.domain.secrets import mask_with
from diffproof.domain.text import shorten
from diffproof.store.diagnose import (
    DatabaseProblem,
    diagnose_file,
    diagnose_postgresql,
    diagnose_sqlite,
)
from diffproof.store.home import PRIVATE_FILE, Home
from diffproof.store.schema import REVISION

BUSY_SECONDS = 60
MIGRATION_LOCK = 0x64696666
# PostgreSQL ends a transaction that was left idle with an InternalError.
OUTAGES = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)
STORE_ERRORS = (sa.exc.DBAPIError, sa.exc.TimeoutError)
_REPAIR_A_FILE = (
    "Restore it from a backup, or salvage it with sqlite3's `.recover`. As a last resort, move it "
    "aside: a new store has none of its sessions, dismissals, approvals and members."
)
_CONNECTIONS = 10
_RECONNECT_SECONDS = 15
_SQLITE = "sqlite:///"


def locate_database(home: Home, url: str | None) -> Path | sa.URL:
    if url is None:
        return home.path / "diffproof.db"
    if url.startswith(_SQLITE):
        return Path(url.removeprefix(_SQLITE))
    try:
        if (parsed := sa.make_url(url)).get_backend_name() in ("postgres", "postgresql"):
            return parsed.set(drivername="postgresql+psycopg")
    except (sa.exc.ArgumentError, ValueError):
        pass
    raise DiffproofError(
        f"DIFFPROOF_DATABASE_URL must be {_SQLITE}PATH or postgresql://USER:PASSWORD@HOST/NAME."
    )


@contextmanager
def open_database(where: Path | sa.URL) -> Iterator[sa.Engine]:
    if isinstance(where, Path):
        engine = _create_sqlite_engine(where)
    else:
        engine = _create_postgresql_engine(where)
    try:
        if isinstance(where, Path):
            _prepare_file(engine, where)
        else:
            _migrate(engine)
            sa.event.listen(engine, "do_connect", _connect_with_retries)
        yield engine
    except STORE_ERRORS as error:
        raise DiffproofError(explain(error, engine)) from None
    finally:
        engine.dispose()


def diagnose(error: Exception, engine: sa.Engine) -> DatabaseProblem:
    if isinstance(error, Timeout):
        return DatabaseProblem.LOCKED
    if isinstance(error, OSError):
        return diagnose_file(error)
    if not isinstance(error, sa.exc.DBAPIError):
        return DatabaseProblem.BUSY  # The pool had no free connection in time.
    if engine.name == "sqlite":
        return diagnose_sqlite(error.orig, Path(describe_database(engine)))
    return diagnose_postgresql(error.orig)


def explain(error: Exception, engine: sa.Engine) -> str:
    """Explain an error to the operator, with the database's name and its own message."""
    problem = diagnose(error, engine)
    message = shorten(
        mask_with(str(getattr(error, "orig", error)), [engine.url.password or ""]), 300
    )
    is_a_damaged_file = problem is DatabaseProblem.DAMAGED and engine.name == "sqlite"
    remedy = _REPAIR_A_FILE if is_a_damaged_file else problem.remedy
    return (
        f"Cannot use the store {describe_database(engine)}: {problem.cause} ({message}). {remedy}"
    )


def _prepare_file(engine: sa.Engine, file: Path) -> None:
    try:
        # Switching to WAL fails at once, whatever the timeout, if another process has the file.
        with FileLock(f"{file}.lock", BUSY_SECONDS, mode=PRIVATE_FILE):
            if not file.exists():
                file.touch(PRIVATE_FILE)  # SQLite gives its side files the same permissions.
            _migrate(engine)
    except OSError as error:
        raise DiffproofError(explain(error, engine)) from None


def describe_database(engine: sa.Engine) -> str:
    url = engine.url
    if engine.name == "sqlite":
        return str(url.database)
    return f"{url.database} on {url.host or 'this host'}"


def _create_sqlite_engine(file: Path) -> sa.Engine:
    if not os.path.isdir(file.parent):  # noqa: PTH112 - unlike `Path.is_dir`, it never raises.
        raise DiffproofError(
            f"Cannot keep the store in {file.parent}; it must be a writable folder."
        )
    url = sa.URL.create("sqlite", database=str(file))
    return sa.create_engine(
        url, connect_args={"timeout": BUSY_SECONDS}, max_overflow=-1, hide_parameters=True
    )


def _create_postgresql_engine(url: sa.URL) -> sa.Engine:
    # A process that stalls in a transaction must not keep its locks from the others.
    limits = f"-c idle_in_transaction_session_timeout=20s -c lock_timeout={BUSY_SECONDS}s"
    options = {"connect_timeout": 10, "options": limits}
    given = {name: value for name, value in options.items() if name not in url.query}
    try:
        return sa.create_engine(
            url,
            connect_args=given,
            pool_pre_ping=True,
            pool_size=_CONNECTIONS,
            # Overflow connections would be opened and closed for each query of a busy worker.
            max_overflow=0,
            hide_parameters=True,
        )
    except ImportError:
        raise missing_extra("PostgreSQL", "server") from None


def _connect_with_retries(dialect: Any, _: object, arguments: Any, options: Any) -> Any:
    """Retry for a while, so that a restart of the database only pauses the work."""
    deadline = time.monotonic() + _RECONNECT_SECONDS
    while True:
        try:
            return dialect.connect(*arguments, **options)
        except dialect.loaded_dbapi.OperationalError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.25)


def _migrate(engine: sa.Engine) -> None:
    with engine.connect() as connection:
        if engine.name == "postgresql":
            # Another process may be migrating, which takes as long as the data needs.
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            connection.exec_driver_sql("SET LOCAL lock_timeout = DEFAULT")
        revision = None
        if sa.inspect(connection).has_table("alembic_version"):
            revision = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if revision == REVISION:
            return
        if revision and revision > REVISION:
            raise DiffproofError(
                f"A newer diffproof wrote the store {describe_database(engine)}; upgrade this one."
            )
        # Imported here, as it takes a tenth of a second and is seldom needed.
        from alembic import command
        from alembic.config import Config

        if engine.name == "sqlite":
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            # Python's driver would commit each CREATE by itself, and a kill leave half a schema.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "diffproof.store:migrations")
        command.upgrade(config, "head")
        connection.commit()
