"""The tables as they are now. migrations/ holds the steps that lead here."""

import sqlalchemy as sa

from diffproof.store.columns import Utc, Words

REVISION = "0005"

metadata = sa.MetaData()
_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_MAYBE_JSON = sa.JSON(none_as_null=True)


class _Id(Words):
    impl = sa.String  # type: ignore[assignment]
    cache_ok = True


def _owner(*, primary_key: bool = False) -> sa.Column[str]:
    return sa.Column("organisation", Words, nullable=False, primary_key=primary_key)


sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("id", _Id(32), primary_key=True),
    _owner(),
    sa.Column("status", sa.String(16), nullable=False, index=True),
    sa.Column("repository", Words, nullable=False),
    sa.Column("target", Words, nullable=False),
    sa.Column("created_at", Utc, nullable=False, index=True),
    sa.Column("finished_at", Utc),
    sa.Column("verdict", sa.String(16)),
    sa.Column("finding_count", sa.Integer),
    sa.Column("error", Words),
    sa.Column("approval_id", sa.String(32)),
    sa.Column("line", Words, index=True),
    sa.Column("inputs", _MAYBE_JSON),
    sa.Column("review", _MAYBE_JSON),
    sa.Column("memory", _MAYBE_JSON),
    sa.Column("course", _MAYBE_JSON),
    # The rest is null for a session that was run from a terminal.
    sa.Column("order", _MAYBE_JSON),
    sa.Column("step", sa.String(16)),
    sa.Column("priority", sa.Integer),
    sa.Column("due_at", Utc),
    sa.Column("deaths", sa.Integer),
    sa.Column("lease", sa.String(32), index=True),
    sa.Column("worker", Words),
    sa.Column("mutex", Words, index=True, unique=True),
    sa.Index("ix_sessions_newest", "organisation", "created_at"),
    sa.Index("ix_sessions_everyones", "status", "created_at"),
    sa.Index("ix_sessions_by_status", "organisation", "status", "created_at"),
    sa.Index("ix_sessions_by_repository", "organisation", "repository", "created_at"),
)

spans = sa.Table(
    "spans",
    metadata,
    sa.Column("session_id", Words, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("name", Words, nullable=False),
    sa.Column("unit", Words, nullable=False),
    sa.Column("start_ms", sa.BigInteger, nullable=False),
    sa.Column("end_ms", sa.BigInteger),
    sa.Column("outcome", sa.String(16)),
    sa.Column("detail", Words, nullable=False),
)

diffs = sa.Table(
    "diffs",
    metadata,
    sa.Column("session_id", Words, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    _owner(),
    sa.Column("path", Words, nullable=False),
    sa.Column("old_path", Words, nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("added", sa.Integer, nullable=False),
    sa.Column("removed", sa.Integer, nullable=False),
    sa.Column("line_count", sa.Integer, nullable=False),
    sa.Column("is_cut", sa.Boolean, nullable=False),
    sa.Column("lines", sa.JSON, nullable=False),  # Last, so that SQLite can list files without it.
)

tallies = sa.Table(
    "tallies",
    metadata,
    _owner(primary_key=True),
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("measure", sa.String(16), primary_key=True),
    sa.Column("subject", Words, primary_key=True),
    sa.Column("amount", sa.Double, nullable=False),
)

journal = sa.Table(
    "journal",
    metadata,
    sa.Column("key", sa.String(64), primary_key=True),
    sa.Column("value", Words, nullable=False),
    sa.Column("created_at", Utc, nullable=False, index=True),
)

approvals = sa.Table(
    "approvals",
    metadata,
    sa.Column("id", _Id(32), primary_key=True),
    _owner(),
    sa.Column("content", sa.String(64), nullable=False, unique=True),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("reason", Words, nullable=False),
    sa.Column("session_id", sa.String(32), nullable=False),
    sa.Column("repository", Words, nullable=False),
    sa.Column("target", Words, nullable=False),
    sa.Column("created_at", Utc, nullable=False),
    sa.Column("decided_by", Words),
    sa.Column("decided_at", Utc),
    sa.Column("note", Words),
    sa.Index("ix_approvals_newest", "organisation", "created_at"),
    sa.Index("ix_approvals_by_status", "organisation", "status", "created_at"),
)

findings = sa.Table(
    "findings",
    metadata,
    _owner(primary_key=True),
    sa.Column("line", Words, primary_key=True),
    sa.Column("id", Words, primary_key=True, index=True),
    sa.Column("repository", Words, nullable=False),
    sa.Column("session_id", Words, nullable=False, index=True),
    sa.Column("state", sa.String(16), nullable=False),
    sa.Column("is_merged", sa.Boolean, nullable=False),
    sa.Column("is_blocking", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("severity", sa.String(16), nullable=False),
    sa.Column("standing", sa.String(16), nullable=False),
    sa.Column("category", sa.String(16), nullable=False),
    sa.Column("words", Words, nullable=False),
    sa.Column("finding", sa.JSON, nullable=False),
    sa.Column("created_at", Utc, nullable=False),
    sa.Column("updated_at", Utc, nullable=False),
    sa.Index("ix_findings_newest", "organisation", "updated_at", "id"),
    sa.Index(
        "ix_findings_waiting",
        "organisation",
        "state",
        "is_blocking",
        "is_merged",
        "updated_at",
        "id",
    ),
    *(
        sa.Index(f"ix_findings_by_{column}", "organisation", column, "updated_at", "id")
        for column in ("state", "severity", "standing", "category", "repository")
    ),
)

learnings = sa.Table(
    "learnings",
    metadata,
    _owner(primary_key=True),
    sa.Column("id", Words, primary_key=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("scope", sa.String(16), nullable=False),
    sa.Column("owner", Words, nullable=False, index=True),
    sa.Column("text", Words, nullable=False),
    sa.Column("about", _MAYBE_JSON),
    sa.Column("by", Words, nullable=False),
    sa.Column("created_at", Utc, nullable=False),
    sa.Column("is_forgotten", sa.Boolean, nullable=False),
    sa.Index("ix_learnings_newest", "organisation", "created_at"),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("id", _SERIAL, primary_key=True),
    sa.Column("session_id", Words, nullable=False, index=True),
    sa.Column("type", sa.String(32), nullable=False),
    sa.Column("data", sa.JSON, nullable=False),
    sa.Column("at", Utc, nullable=False),
    sqlite_autoincrement=True,
)

spending = sa.Table(
    "spending",
    metadata,
    sa.Column("id", _SERIAL, primary_key=True),
    _owner(),
    sa.Column("line", Words, nullable=False, index=True),
    sa.Column("tokens", sa.BigInteger, nullable=False),
    sa.Column("dollars", sa.Float, nullable=False),
    sa.Column("at", Utc, nullable=False),
    sa.Index("ix_spending_newest", "organisation", "at"),
)

trail = sa.Table(
    "trail",
    metadata,
    sa.Column("id", _SERIAL, primary_key=True),
    _owner(),
    sa.Column("at", Utc, nullable=False),
    sa.Column("who", Words, nullable=False),
    sa.Column("action", Words, nullable=False),
    sa.Column("detail", sa.JSON, nullable=False),
    sa.Index("ix_trail_newest", "organisation", "id"),
)

organisations = sa.Table(
    "organisations",
    metadata,
    sa.Column("name", Words, primary_key=True),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("credentials", sa.JSON, nullable=False),
)

repositories = sa.Table(
    "repositories",
    metadata,
    sa.Column("id", Words, primary_key=True),
    _owner(),
    sa.Column("kind", Words, nullable=False),
    sa.Column("name", Words, nullable=False, index=True),
    sa.Column("url", Words, nullable=False),
    sa.Column("webhook_secret", Words),
    sa.Column("created_at", Utc, nullable=False),
    sa.Index("ix_repositories_once", "organisation", "url", unique=True),
)

folder_grants = sa.Table(
    "folder_grants",
    metadata,
    sa.Column("folder", Words, primary_key=True),
    _owner(),
)

members = sa.Table(
    "members",
    metadata,
    sa.Column("id", Words, primary_key=True),
    _owner(),
    sa.Column("email", Words, nullable=False, index=True),
    sa.Column("role", sa.String(16), nullable=False),
    sa.Column("password", Words),
    sa.Column("subject", Words),
    sa.Column("created_at", Utc, nullable=False),
    sa.Index("ix_members_once", "organisation", "email", unique=True),
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("id", Words, primary_key=True),
    _owner(),
    sa.Column("hash", sa.String(64), nullable=False, index=True, unique=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("name", Words, nullable=False),
    sa.Column("role", sa.String(16), nullable=False),
    sa.Column("member_id", Words),
    sa.Column("created_at", Utc, nullable=False),
    sa.Column("expires_at", Utc),
)

marks = sa.Table(
    "marks",
    metadata,
    sa.Column("key", sa.String(64), primary_key=True),
    sa.Column("times", sa.Integer, nullable=False),
    sa.Column("expires_at", Utc, nullable=False, index=True),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", Words, primary_key=True),
    sa.Column("slots", sa.Integer, nullable=False),
    sa.Column("busy", sa.Integer, nullable=False),
    sa.Column("seen_at", Utc, nullable=False),
)
