"""The local folders that the operator has granted to organisations."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "folder_grants",
        sa.Column("folder", sa.Text, primary_key=True),
        sa.Column("organisation", sa.Text, nullable=False),
    )
