"""The tables as they are now. migrations/ holds the steps that lead here."""

from datetime import UTC, datetime

import sqlalchemy as sa

REVISION = "0002"


class Utc(sa.TypeDecorator[datetime]):
    """Every time is written in UTC, but SQLite keeps no time zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC)


metadata = sa.MetaData()

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("repository", sa.Text, nullable=False),
    sa.Column("target", sa.Text, nullable=False),
    sa.Column("created_at", Utc, nullable=False, index=True),
    sa.Column("verdict", sa.String(16)),
    sa.Column("finding_count", sa.Integer),
    sa.Column("approval_id", sa.String(32)),
    sa.Column("inputs", sa.JSON, nullable=False),
    sa.Column("review", sa.JSON(none_as_null=True)),
)

journal = sa.Table(
    "journal",
    metadata,
    sa.Column("key", sa.String(64), primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
    sa.Column("created_at", Utc, nullable=False, index=True),
)

approvals = sa.Table(
    "approvals",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("content", sa.String(64), nullable=False, unique=True),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("session_id", sa.String(32), nullable=False),
    sa.Column("repository", sa.Text, nullable=False),
    sa.Column("target", sa.Text, nullable=False),
    sa.Column("created_at", Utc, nullable=False),
    sa.Column("decided_by", sa.Text),
    sa.Column("decided_at", Utc),
    sa.Column("note", sa.Text),
)
