"""The tables as they are now. migrations/ holds the steps that lead here."""

from datetime import UTC, datetime

import sqlalchemy as sa

REVISION = "0003"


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
    sa.Column("line", sa.Text, index=True),
    sa.Column("memory", sa.JSON(none_as_null=True)),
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

findings = sa.Table(
    "findings",
    metadata,
    sa.Column("line", sa.Text, primary_key=True),
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("repository", sa.Text, nullable=False, index=True),
    sa.Column("session_id", sa.String(32), nullable=False),
    sa.Column("state", sa.String(16), nullable=False),
    sa.Column("is_merged", sa.Boolean, nullable=False),
    sa.Column("finding", sa.JSON, nullable=False),
    sa.Column("updated_at", Utc, nullable=False, index=True),
)

learnings = sa.Table(
    "learnings",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("scope", sa.String(16), nullable=False),
    sa.Column("owner", sa.Text, nullable=False, index=True),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("about", sa.JSON(none_as_null=True)),
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("created_at", Utc, nullable=False),
    sa.Column("is_forgotten", sa.Boolean, nullable=False),
)
