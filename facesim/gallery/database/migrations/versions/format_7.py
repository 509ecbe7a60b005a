"""Format 7: visits that are made by hand, where each photo came from, and consent that was withdrawn."""

import sqlalchemy as sa
from alembic import op

from facesim.gallery.database.schema import Id

revision = "7"
down_revision = "6"


def upgrade() -> None:
    for name in ("learned_at", "edited_before_learning"):
        op.add_column("gallery", sa.Column(name, Id))
    op.add_column("people", sa.Column("withdrawn", sa.Date))
    op.add_column("people", sa.Column("anchor", sa.LargeBinary))
    op.add_column("samples", sa.Column("origin", sa.Text, nullable=False, server_default="enrolled"))
    op.add_column("samples", sa.Column("visit_id", Id))
    _let_visits_have_no_score()
    for name, kind in (("key", sa.Text), ("reason", sa.Text), ("excused_from", sa.Date), ("excused_to", sa.Date)):
        op.add_column("visits", sa.Column(name, kind))
    by_hand = sa.text('"key" IS NOT NULL')
    op.create_index("ix_visits_by_hand", "visits", ["last_seen"], sqlite_where=by_hand, postgresql_where=by_hand)


def _let_visits_have_no_score() -> None:
    # SQLite copies the table for this, and the copy would give out the ids of removed visits again.
    connection, counters = op.get_bind(), sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
    is_of_visits, is_copied = counters.c.name == "visits", connection.dialect.name == "sqlite"
    last_id = connection.scalar(sa.select(counters.c.seq).where(is_of_visits)) if is_copied else None
    with op.batch_alter_table("visits", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.alter_column("score", existing_type=sa.Double, nullable=True)
    if last_id:
        connection.execute(counters.delete().where(is_of_visits))
        connection.execute(counters.insert().values(name="visits", seq=last_id))
