"""Format 4: access keys, sessions that were signed out, and the history of changes."""

import sqlalchemy as sa
from alembic import op

from facesim.database.schema import Id

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table(
        "access_keys",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("name_key", sa.Text, nullable=False, unique=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("camera", sa.Text),
        sa.Column("created", sa.DateTime, nullable=False),
    )
    op.create_table(
        "signed_out", sa.Column("digest", sa.Text, primary_key=True), sa.Column("until", sa.DateTime, nullable=False)
    )
    op.create_table(
        "gallery_history",
        sa.Column("id", Id, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False, index=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("person_id", Id),
        sa.Column("detail", sa.Text),
    )
