"""What the pages show: diffs, timelines and daily totals, and the indexes for their lists."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("course", sa.JSON))
    op.add_column(
        "findings", sa.Column("is_blocking", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_table(
        "spans",
        sa.Column("session_id", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("unit", sa.Text, nullable=False),
        sa.Column("start_ms", sa.BigInteger, nullable=False),
        sa.Column("end_ms", sa.BigInteger),
        sa.Column("outcome", sa.String(16)),
        sa.Column("detail", sa.Text, nullable=False),
    )
    op.create_table(
        "diffs",
        sa.Column("session_id", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("organisation", sa.Text, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("old_path", sa.Text, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("added", sa.Integer, nullable=False),
        sa.Column("removed", sa.Integer, nullable=False),
        sa.Column("line_count", sa.Integer, nullable=False),
        sa.Column("is_cut", sa.Boolean, nullable=False),
        sa.Column("lines", sa.JSON, nullable=False),
    )
    op.create_table(
        "tallies",
        sa.Column("organisation", sa.Text, primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("measure", sa.String(16), primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("amount", sa.Double, nullable=False),
    )
    for table, column in (
        ("sessions", "status"),
        ("sessions", "repository"),
        ("approvals", "status"),
    ):
        op.create_index(f"ix_{table}_by_{column}", table, ["organisation", column, "created_at"])
    op.create_index("ix_sessions_everyones", "sessions", ["status", "created_at"])
    for table in ("approvals", "learnings"):
        op.create_index(f"ix_{table}_newest", table, ["organisation", "created_at"])
    op.create_index(
        "ix_findings_waiting",
        "findings",
        ["organisation", "state", "is_blocking", "is_merged", "updated_at", "id"],
    )
    for column in ("state", "severity", "standing", "category", "repository"):
        op.create_index(
            f"ix_findings_by_{column}", "findings", ["organisation", column, "updated_at", "id"]
        )
