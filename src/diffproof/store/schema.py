"""The tables as they are now. migrations/ holds the steps that lead here.

Some stored names differ from those in the code. The column `line` is a history key, which names a
pull request or a branch. `order` is a job, `course` a timeline, and `memory` a previous review. The
table `tallies` holds daily statistics, `trail` the audit log, and `marks` expiring counters.
"""

import sqlalchemy as sa

from diffproof.store.columns import SafeText, UtcDateTime

REVISION = "0009"

metadata = sa.MetaData()
_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_NULLABLE_JSON = sa.JSON(none_as_null=True)

# SQLite uses a partial index only if the query repeats its condition, with no bound parameters.
# With OR in place of CASE, it would prefer the index of statuses, and read every completed session.
IS_WAITING = (
    "replaced_by IS NULL AND cleared_because IS NULL AND CASE sessions.status "
    "WHEN 'completed' THEN coalesce(gap, error) IS NOT NULL ELSE sessions.status = 'failed' END"
)
"""`Session.is_waiting`, in SQL."""


class _IdString(SafeText):
    impl = sa.String  # type: ignore[assignment]
    cache_ok = True


def _organisation_column(*, primary_key: bool = False) -> sa.Column[str]:
    return sa.Column("organisation", SafeText, nullable=False, primary_key=primary_key)


def _partial_index(name: str, condition: str, *columns: str) -> sa.Index:
    # The migrations make it partial on PostgreSQL too. Saying so here would have every command
    # import that dialect.
    return sa.Index(name, *columns, sqlite_where=sa.text(condition))


sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("id", _IdString(32), primary_key=True),
    _organisation_column(),
    sa.Column("status", sa.String(16), nullable=False, index=True),
    sa.Column("repository", SafeText, nullable=False),
    sa.Column("target", SafeText, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False, index=True),
    sa.Column("finished_at", UtcDateTime),
    sa.Column("verdict", sa.String(16)),
    sa.Column("finding_count", sa.Integer),
    sa.Column("error", SafeText),
    sa.Column("head_commit", SafeText),
    sa.Column("mode", sa.String(16)),
    sa.Column("reviewed_files", sa.Integer),
    sa.Column("gap", SafeText),
    sa.Column("replaced_by", sa.String(32)),
    sa.Column("cleared_because", SafeText),
    sa.Column("approval_id", sa.String(32), index=True),
    sa.Column("line", SafeText, index=True),
    sa.Column("inputs", _NULLABLE_JSON),
    sa.Column("review", _NULLABLE_JSON),
    sa.Column("memory", _NULLABLE_JSON),
    sa.Column("course", _NULLABLE_JSON),
    # The remaining columns are null for a session that was run from a terminal.
    sa.Column("order", _NULLABLE_JSON),
    sa.Column("step", sa.String(16)),
    sa.Column("priority", sa.Integer),
    sa.Column("due_at", UtcDateTime),
    sa.Column("deaths", sa.Integer),
    sa.Column("lease", sa.String(32), index=True),
    sa.Column("worker", SafeText),
    sa.Column("mutex", SafeText, index=True, unique=True),
    sa.Index("ix_sessions_newest", "organisation", "created_at"),
    sa.Index("ix_sessions_by_status", "organisation", "status", "created_at"),
    sa.Index("ix_sessions_by_repository", "organisation", "repository", "created_at"),
    _partial_index(
        "ix_sessions_incomplete", "gap IS NOT NULL", "organisation", "status", "created_at"
    ),
    _partial_index("ix_sessions_waiting", IS_WAITING, "organisation", "created_at"),
    _partial_index("ix_sessions_all_waiting", IS_WAITING, "created_at"),
)

spans = sa.Table(
    "spans",
    metadata,
    sa.Column("session_id", SafeText, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("name", SafeText, nullable=False),
    sa.Column("unit", SafeText, nullable=False),
    sa.Column("start_ms", sa.BigInteger, nullable=False),
    sa.Column("end_ms", sa.BigInteger),
    sa.Column("outcome", sa.String(16)),
    sa.Column("detail", SafeText, nullable=False),
)

diffs = sa.Table(
    "diffs",
    metadata,
    sa.Column("session_id", SafeText, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    _organisation_column(),
    sa.Column("path", SafeText, nullable=False),
    sa.Column("old_path", SafeText, nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("added", sa.Integer, nullable=False),
    sa.Column("removed", sa.Integer, nullable=False),
    sa.Column("line_count", sa.Integer, nullable=False),
    sa.Column("is_cut", sa.Boolean, nullable=False),
    # This column is last, so that SQLite can list the files without reading it.
    sa.Column("lines", sa.JSON, nullable=False),
)

tallies = sa.Table(
    "tallies",
    metadata,
    _organisation_column(primary_key=True),
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("measure", sa.String(16), primary_key=True),
    sa.Column("subject", SafeText, primary_key=True),
    sa.Column("amount", sa.Double, nullable=False),
)

journal = sa.Table(
    "journal",
    metadata,
    sa.Column("key", sa.String(64), primary_key=True),
    sa.Column("value", SafeText, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False, index=True),
)

approvals = sa.Table(
    "approvals",
    metadata,
    sa.Column("id", _IdString(32), primary_key=True),
    _organisation_column(),
    sa.Column("content", sa.String(64), nullable=False, unique=True),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("reason", SafeText, nullable=False),
    sa.Column("session_id", sa.String(32), nullable=False),
    sa.Column("repository", SafeText, nullable=False),
    sa.Column("target", SafeText, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("head_commit", SafeText),
    sa.Column("decided_by", SafeText),
    sa.Column("decided_at", UtcDateTime),
    sa.Column("note", SafeText),
    sa.Index("ix_approvals_newest", "organisation", "created_at"),
    sa.Index("ix_approvals_by_status", "organisation", "status", "created_at"),
)

findings = sa.Table(
    "findings",
    metadata,
    _organisation_column(primary_key=True),
    sa.Column("line", SafeText, primary_key=True),
    sa.Column("id", SafeText, primary_key=True, index=True),
    sa.Column("repository", SafeText, nullable=False),
    sa.Column("session_id", SafeText, nullable=False, index=True),
    sa.Column("state", sa.String(16), nullable=False),
    sa.Column("is_merged", sa.Boolean, nullable=False),
    sa.Column("is_blocking", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("severity", sa.String(16), nullable=False),
    sa.Column("standing", sa.String(16), nullable=False),
    sa.Column("category", sa.String(16), nullable=False),
    sa.Column("words", SafeText, nullable=False),
    sa.Column("finding", sa.JSON, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("updated_at", UtcDateTime, nullable=False),
    # The row's number in SQLite's full-text index, `finding_search`. A trigger sets it.
    sa.Column("search_row", sa.BigInteger, index=True),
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
    _organisation_column(primary_key=True),
    sa.Column("id", SafeText, primary_key=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("scope", sa.String(16), nullable=False),
    sa.Column("owner", SafeText, nullable=False, index=True),
    sa.Column("text", SafeText, nullable=False),
    sa.Column("about", _NULLABLE_JSON),
    sa.Column("by", SafeText, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("is_forgotten", sa.Boolean, nullable=False),
    sa.Index("ix_learnings_newest", "organisation", "created_at"),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("id", _SERIAL, primary_key=True),
    sa.Column("session_id", SafeText, nullable=False, index=True),
    sa.Column("type", sa.String(32), nullable=False),
    sa.Column("data", sa.JSON, nullable=False),
    sa.Column("at", UtcDateTime, nullable=False),
    sqlite_autoincrement=True,
)

spending = sa.Table(
    "spending",
    metadata,
    sa.Column("id", _SERIAL, primary_key=True),
    _organisation_column(),
    sa.Column("line", SafeText, nullable=False, index=True),
    sa.Column("tokens", sa.BigInteger, nullable=False),
    sa.Column("dollars", sa.Float, nullable=False),
    sa.Column("at", UtcDateTime, nullable=False),
    sa.Index("ix_spending_newest", "organisation", "at"),
)

trail = sa.Table(
    "trail",
    metadata,
    sa.Column("id", _SERIAL, primary_key=True),
    _organisation_column(),
    sa.Column("at", UtcDateTime, nullable=False),
    sa.Column("who", SafeText, nullable=False),
    sa.Column("action", SafeText, nullable=False),
    sa.Column("detail", sa.JSON, nullable=False),
    sa.Index("ix_trail_newest", "organisation", "id"),
)

organisations = sa.Table(
    "organisations",
    metadata,
    sa.Column("name", SafeText, primary_key=True),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("credentials", sa.JSON, nullable=False),
)

repositories = sa.Table(
    "repositories",
    metadata,
    sa.Column("id", SafeText, primary_key=True),
    _organisation_column(),
    sa.Column("kind", SafeText, nullable=False),
    sa.Column("name", SafeText, nullable=False, index=True),
    sa.Column("url", SafeText, nullable=False),
    sa.Column("webhook_secret", SafeText),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("last_delivery", _NULLABLE_JSON),
    sa.Index("ix_repositories_once", "organisation", "url", unique=True),
)

connection_tests = sa.Table(
    "connection_tests",
    metadata,
    _organisation_column(primary_key=True),
    sa.Column("name", SafeText, primary_key=True),
    sa.Column("fingerprint", sa.String(64), nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("detail", SafeText, nullable=False),
)

folder_grants = sa.Table(
    "folder_grants",
    metadata,
    sa.Column("folder", SafeText, primary_key=True),
    _organisation_column(),
)

members = sa.Table(
    "members",
    metadata,
    sa.Column("id", SafeText, primary_key=True),
    _organisation_column(),
    sa.Column("email", SafeText, nullable=False, index=True),
    sa.Column("role", sa.String(16), nullable=False),
    sa.Column("password", SafeText),
    sa.Column("subject", SafeText),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("password_set_at", UtcDateTime),
    # The admin who sent the latest invitation, and the API token that they sent it with, if any.
    sa.Column("sender_id", SafeText),
    sa.Column("sender_token_id", SafeText),
    sa.Index("ix_members_once", "organisation", "email", unique=True),
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("id", SafeText, primary_key=True),
    _organisation_column(),
    sa.Column("hash", sa.String(64), nullable=False, index=True, unique=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("name", SafeText, nullable=False),
    sa.Column("role", sa.String(16), nullable=False),
    sa.Column("member_id", SafeText),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("expires_at", UtcDateTime),
)

marks = sa.Table(
    "marks",
    metadata,
    sa.Column("key", sa.String(64), primary_key=True),
    sa.Column("times", sa.Integer, nullable=False),
    sa.Column("expires_at", UtcDateTime, nullable=False, index=True),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", SafeText, primary_key=True),
    sa.Column("slots", sa.Integer, nullable=False),
    sa.Column("busy", sa.Integer, nullable=False),
    sa.Column("seen_at", UtcDateTime, nullable=False),
)
