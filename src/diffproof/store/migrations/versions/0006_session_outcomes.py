"""What the lists say about a session without reading its review, and outdated approvals."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_BATCH_SIZE = 100
_IS_WAITING = (
    "replaced_by IS NULL AND cleared_because IS NULL AND CASE sessions.status "
    "WHEN 'completed' THEN coalesce(gap, error) IS NOT NULL ELSE sessions.status = 'failed' END"
)
_NEW_COLUMNS: dict[str, Any] = {
    "head_commit": sa.Text,
    "mode": sa.String(16),
    "reviewed_files": sa.Integer,
    "gap": sa.Text,
    "replaced_by": sa.String(32),
    "cleared_because": sa.Text,
}
_TEXTS = ("id", "organisation", "repository", "line", "status", "step", "approval_id")
_sessions = sa.table(
    "sessions",
    *(sa.column(name, sa.Text) for name in _TEXTS),
    *map(sa.column, _NEW_COLUMNS),
    *(sa.column(name, sa.JSON) for name in ("inputs", "review", "order")),
    sa.column("created_at", sa.DateTime(timezone=True)),
)
_approvals = sa.table("approvals", *map(sa.column, ("id", "status", "session_id", "head_commit")))


def upgrade() -> None:
    for name, kind in _NEW_COLUMNS.items():
        op.add_column("sessions", sa.Column(name, kind))
    op.add_column("approvals", sa.Column("head_commit", sa.Text))
    connection = op.get_bind()
    known = list(_summarise_sessions(connection))
    histories = _group(known, "line")
    for name, condition, columns in (
        ("incomplete", "gap IS NOT NULL", ["organisation", "status", "created_at"]),
        ("waiting", _IS_WAITING, ["organisation", "created_at"]),
        ("all_waiting", _IS_WAITING, ["created_at"]),
    ):
        where = sa.text(condition)
        op.create_index(
            f"ix_sessions_{name}", "sessions", columns, sqlite_where=where, postgresql_where=where
        )
    op.create_index("ix_sessions_approval_id", "sessions", ["approval_id"])
    op.drop_index("ix_sessions_everyones", "sessions")
    _mark_replaced(connection, histories)
    # A job for two refs or an audit has no history key if it failed before it began.
    _mark_replaced(connection, _group(known, "asked_for"))
    _update_approvals(connection, histories)
    # The dashboard had stopped listing these, and "Resume all" must not bring them back.
    is_old = _sessions.c.created_at < datetime.now(UTC) - timedelta(days=7)
    cleared = _sessions.update().values(cleared_because="It was over a week old at an upgrade.")
    connection.execute(cleared.where(sa.text(_IS_WAITING), is_old))


def _group(rows: list[dict[str, Any]], name: str) -> list[list[dict[str, Any]]]:
    """Group each repository's sessions by this field. One that lacks it is a group by itself."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["organisation"], row["repository"], row[name] or row["id"]].append(row)
    return list(groups.values())


def _describe_request(job: dict[str, Any]) -> str:
    may_be_another_branch = job.get("is_local") and job.get("head") == "HEAD"
    names = ["kind", "base", "head", "number", "paths"] + ["commits"] * bool(may_be_another_branch)
    return repr([job.get(name) for name in names])


def _summarise_sessions(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    """Fill in the new columns, and yield what the later steps need, oldest first.

    The JSON is read here, because PostgreSQL's operators refuse a document that holds a NUL.
    """
    listed = sa.select(_sessions.c.id).where(_sessions.c.step.is_distinct_from("errand"))
    names = connection.scalars(listed.order_by(_sessions.c.created_at)).all()
    update = _sessions.update().where(_sessions.c.id == sa.bindparam("name"))
    for start in range(0, len(names), _BATCH_SIZE):
        batch = sa.select(_sessions).where(_sessions.c.id.in_(names[start : start + _BATCH_SIZE]))
        rows = connection.execute(batch.order_by(_sessions.c.created_at)).mappings().all()
        summaries = [_summarise(row) | {"name": row["id"]} for row in rows]
        connection.execute(update, summaries)
        for row, summary in zip(rows, summaries, strict=True):
            inputs = row["inputs"] or {}
            snapshot = inputs.get("snapshot", {})
            is_remote = inputs.get("pull") or snapshot.get("checkout") == ""
            yield {name: row[name] for name in _TEXTS} | {
                "mode": summary["mode"],
                "asked_for": row["order"] and _describe_request(row["order"]),
                "has_a_review": bool(row["review"]),
                "is_posted": bool((row["order"] or {}).get("publish")),
                "follows_one_change": bool(is_remote or snapshot.get("branch")),
            }


def _summarise(row: sa.RowMapping) -> dict[str, Any]:
    inputs, review, job = (row[name] or {} for name in ("inputs", "review", "order"))
    commits, gaps = job.get("commits") or [None], review.get("gaps")
    asked = "checks-only" if (inputs or job).get("no_model") else "swarm"
    override = review.get("override")
    reviewed = sum(each["status"] == "reviewed" for each in review.get("coverage", ()))
    return {
        "head_commit": inputs["pull"]["commit"] if inputs.get("pull") else commits[-1],
        "mode": review.get("mode", asked),
        "reviewed_files": reviewed if review else None,
        "gap": _make_storable(f"{gaps[0]['source']}: {gaps[0]['cause']}") if gaps else None,
        "cleared_because": f"{override['by']} let it through." if override else None,
    }


def _make_storable(text: str) -> str:
    """PostgreSQL refuses NUL, and both databases refuse a lone surrogate."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def _mark_replaced(connection: sa.Connection, histories: list[list[dict[str, Any]]]) -> None:
    has_not_succeeded = sa.text(_IS_WAITING + " OR status IN ('queued', 'running')")
    names = set(connection.scalars(sa.select(_sessions.c.id).where(has_not_succeeded)))
    for history in histories:
        for number, old in ((n, row) for n, row in enumerate(history) if row["id"] in names):
            newer = (
                new["id"]
                for new in history[number + 1 :]
                if new["mode"] in (old["mode"], "swarm") and new["is_posted"] >= old["is_posted"]
            )
            if name := next(newer, None):
                replaced = _sessions.update().values(replaced_by=name)
                connection.execute(replaced.where(_sessions.c.id == old["id"]))


def _update_approvals(connection: sa.Connection, histories: list[list[dict[str, Any]]]) -> None:
    commit = sa.select(_sessions.c.head_commit).where(_sessions.c.id == _approvals.c.session_id)
    connection.execute(_approvals.update().values(head_commit=commit.scalar_subquery()))
    asked, current = set(), set()
    for history in histories:
        reviewed = [row for row in history if row["has_a_review"] and row["mode"] != "prove"]
        asked |= {row["approval_id"] for row in reviewed}
        follows_one_change = reviewed and reviewed[-1]["follows_one_change"]
        current |= {row["approval_id"] for row in reviewed[-1 if follows_one_change else 0 :]}
    pending = _approvals.update().where(_approvals.c.status == "pending")
    for name in asked - current - {None}:
        connection.execute(pending.where(_approvals.c.id == name).values(status="outdated"))
