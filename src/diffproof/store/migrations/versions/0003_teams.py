"""Findings across sessions, learnings, organisations and their members, and the server's queue."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_TIME = sa.DateTime(timezone=True)
_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    for table in ("sessions", "approvals"):
        op.add_column(
            table, sa.Column("organisation", sa.Text, nullable=False, server_default="default")
        )
    with op.batch_alter_table("sessions") as sessions:
        sessions.alter_column("inputs", nullable=True)
        for name in ("error", "line", "worker", "mutex"):
            sessions.add_column(sa.Column(name, sa.Text))
        for name in ("memory", "order"):
            sessions.add_column(sa.Column(name, sa.JSON))
        for name in ("finished_at", "due_at"):
            sessions.add_column(sa.Column(name, _TIME))
        for name in ("priority", "deaths"):
            sessions.add_column(sa.Column(name, sa.Integer))
        sessions.add_column(sa.Column("step", sa.String(16)))
        sessions.add_column(sa.Column("lease", sa.String(32)))
    op.create_index("ix_sessions_status", "sessions", ["status"])
    op.create_index("ix_sessions_line", "sessions", ["line"])
    op.create_index("ix_sessions_lease", "sessions", ["lease"])
    op.create_index("ix_sessions_mutex", "sessions", ["mutex"], unique=True)
    op.create_index("ix_sessions_newest", "sessions", ["organisation", "created_at"])
    op.create_table(
        "findings",
        sa.Column("organisation", sa.Text, primary_key=True),
        sa.Column("line", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True, index=True),
        sa.Column("repository", sa.Text, nullable=False),
        sa.Column("session_id", sa.Text, nullable=False, index=True),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("is_merged", sa.Boolean, nullable=False),
        sa.Column("severity", sa.String(16), nullable=False),
        sa.Column("standing", sa.String(16), nullable=False),
        sa.Column("category", sa.String(16), nullable=False),
        sa.Column("words", sa.Text, nullable=False),
        sa.Column("finding", sa.JSON, nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("updated_at", _TIME, nullable=False),
        sa.Index("ix_findings_newest", "organisation", "updated_at", "id"),
    )
    op.create_table(
        "learnings",
        sa.Column("organisation", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("scope", sa.String(16), nullable=False),
        sa.Column("owner", sa.Text, nullable=False, index=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("about", sa.JSON),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("is_forgotten", sa.Boolean, nullable=False),
    )
    op.create_table(
        "events",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("session_id", sa.Text, nullable=False, index=True),
        sa.Column("type", sa.String(32), nullable=False),
        sa.Column("data", sa.JSON, nullable=False),
        sa.Column("at", _TIME, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "spending",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("organisation", sa.Text, nullable=False),
        sa.Column("line", sa.Text, nullable=False, index=True),
        sa.Column("tokens", sa.BigInteger, nullable=False),
        sa.Column("dollars", sa.Float, nullable=False),
        sa.Column("at", _TIME, nullable=False),
        sa.Index("ix_spending_newest", "organisation", "at"),
    )
    op.create_table(
        "trail",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("organisation", sa.Text, nullable=False),
        sa.Column("at", _TIME, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("detail", sa.JSON, nullable=False),
        sa.Index("ix_trail_newest", "organisation", "id"),
    )
    op.create_table(
        "organisations",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("credentials", sa.JSON, nullable=False),
    )
    op.create_table(
        "repositories",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organisation", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False, index=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("webhook_secret", sa.Text),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Index("ix_repositories_once", "organisation", "url", unique=True),
    )
    op.create_table(
        "members",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organisation", sa.Text, nullable=False),
        sa.Column("email", sa.Text, nullable=False, index=True),
        sa.Column("role", sa.String(16), nullable=False),
        sa.Column("password", sa.Text),
        sa.Column("subject", sa.Text),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Index("ix_members_once", "organisation", "email", unique=True),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organisation", sa.Text, nullable=False),
        sa.Column("hash", sa.String(64), nullable=False, index=True, unique=True),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.String(16), nullable=False),
        sa.Column("member_id", sa.Text),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("expires_at", _TIME),
    )
    op.create_table(
        "marks",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("times", sa.Integer, nullable=False),
        sa.Column("expires_at", _TIME, nullable=False, index=True),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("slots", sa.Integer, nullable=False),
        sa.Column("busy", sa.Integer, nullable=False),
        sa.Column("seen_at", _TIME, nullable=False),
    )
