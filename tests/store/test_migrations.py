import os
import re
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

import diffproof
from diffproof.domain.errors import DiffproofError
from diffproof.domain.vocabulary import Access
from diffproof.store.accounts import Members
from diffproof.store.database import locate_database, open_database
from diffproof.store.home import Home
from diffproof.store.organisations import FolderGrants, Repositories
from diffproof.store.schema import REVISION, metadata


@pytest.fixture
def where(database, home):
    return locate_database(Home.open(home), os.environ.get("DIFFPROOF_DATABASE_URL"))


def is_in_the_schema(name, *_):
    """The full-text index differs by database, so only its migration describes it."""
    return not (name or "").startswith("finding_search")


def test_the_migrations_lead_to_the_schema(where):
    with open_database(where) as engine, engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_in_the_schema})
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == REVISION
        if engine.name == "sqlite":
            assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_store_from_before_organisations_opens_whole(cart, review, cli, tmp_path, home):
    cart.write({"broken.py": "print(nothing)\n"})
    stored = review("--no-model")
    (home / "diffproof.db").rename(tmp_path / "new.db")
    with sa.create_engine(f"sqlite:///{home}/diffproof.db").begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "diffproof.store:migrations")
        command.upgrade(config, "0002")
        columns = ", ".join(c["name"] for c in sa.inspect(connection).get_columns("sessions"))
    with sa.create_engine(f"sqlite:///{home}/diffproof.db").begin() as connection:
        connection.exec_driver_sql(f"ATTACH '{tmp_path}/new.db' AS new")
        connection.exec_driver_sql(f"INSERT INTO sessions SELECT {columns} FROM new.sessions")
    shown = cli("sessions", "show", stored["id"], "--format", "json").json
    assert shown["findings"] == stored["findings"] != []


def test_the_released_store_opens_whole_and_grants_no_folder(where):
    url = f"sqlite:///{where}" if isinstance(where, Path) else where
    old = sa.create_engine(url, poolclass=sa.NullPool)
    with old.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "diffproof.store:migrations")
        command.upgrade(config, "0004")
    member = Members(old, "other").add("bo@example.com", Access.ADMIN)
    repository = Repositories(old, "other").add("local", "shop", "/code/shop", None)
    with open_database(where) as engine:
        assert Members(engine, "other").list_all() == [member]
        assert Repositories(engine, "other").list_all() == [repository]
        grants = FolderGrants(engine)
        assert grants.read() == {}
        for name in ("first", "other"):
            grants.add(Path("/code/shop"), name)
        assert grants.read() == {Path("/code/shop"): "other"}


def test_a_newer_store_is_refused(where):
    with open_database(where) as engine, engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(DiffproofError, match="A newer diffproof"), open_database(where):
        pass


def test_no_migration_imports_code_that_may_change():
    steps = list(Path(diffproof.__file__).parent.glob("store/migrations/versions/0*.py"))
    live = [each.name for each in steps if re.search(r"(from|import) diffproof", each.read_text())]
    assert (len(steps), live) == (int(REVISION), [])
