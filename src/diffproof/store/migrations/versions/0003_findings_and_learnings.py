"""Findings across sessions, what each review leaves for the next, and learnings."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("line", sa.Text))
    op.add_column("sessions", sa.Column("memory", sa.JSON(none_as_null=True)))
    op.create_index("ix_sessions_line", "sessions", ["line"])
    op.create_table(
        "findings",
        sa.Column("line", sa.Text, primary_key=True),
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("repository", sa.Text, nullable=False, index=True),
        sa.Column("session_id", sa.String(32), nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("is_merged", sa.Boolean, nullable=False),
        sa.Column("finding", sa.JSON, nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False, index=True),
    )
    op.create_table(
        "learnings",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("scope", sa.String(16), nullable=False),
        sa.Column("owner", sa.Text, nullable=False, index=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("about", sa.JSON(none_as_null=True)),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("is_forgotten", sa.Boolean, nullable=False),
    )
