"""Format 6: how each photo was aligned (`recipe`), and its padded crop (`surroundings`)."""

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.add_column("samples", sa.Column("recipe", sa.Text))
    op.add_column("samples", sa.Column("surroundings", sa.LargeBinary))
    improvable = sa.text("recipe IS NULL AND crop IS NOT NULL")
    op.create_index("ix_samples_improvable", "samples", ["id"], sqlite_where=improvable, postgresql_where=improvable)
