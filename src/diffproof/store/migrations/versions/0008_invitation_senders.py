"""Who sent each member's invitation, and when their password was set."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_members = sa.table("members", *map(sa.column, ("id", "organisation", "email", "sender_id")))
_tokens = sa.table(
    "tokens",
    sa.column("kind"),
    sa.column("member_id"),
    sa.column("expires_at", sa.DateTime(timezone=True)),
)
_log = sa.table(
    "trail", *map(sa.column, ("id", "organisation", "who", "action")), sa.column("detail", sa.JSON)
)


def upgrade() -> None:
    op.add_column("members", sa.Column("password_set_at", sa.DateTime(timezone=True)))
    op.add_column("members", sa.Column("sender_id", sa.Text))
    op.add_column("members", sa.Column("sender_token_id", sa.Text))
    _fill_in_senders(op.get_bind())


def _fill_in_senders(connection: sa.Connection) -> None:
    """The audit log names the sender of each invitation that still works."""
    entries = sa.select(_log).where(_log.c.action.in_(["member added", "member invited again"]))
    senders = {
        (entry.organisation, entry.detail["email"]): entry.who
        for entry in connection.execute(entries.order_by(_log.c.id))
    }
    members = {
        (row.organisation, row.email): row.id for row in connection.execute(_members.select())
    }
    is_live = (_tokens.c.kind == "invitation") & (_tokens.c.expires_at > datetime.now(UTC))
    invited = set(connection.scalars(sa.select(_tokens.c.member_id).where(is_live)))
    for (organisation, email), member_id in members.items():
        sender = senders.get((organisation, email), "")
        # A member is logged by their email. The command line and "token NAME" have a space.
        if member_id in invited and sender and " " not in sender:
            sender_id = members.get((organisation, sender), "a former admin")
            sent = _members.update().where(_members.c.id == member_id)
            connection.execute(sent.values(sender_id=sender_id))
