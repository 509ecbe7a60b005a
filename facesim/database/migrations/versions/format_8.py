"""Format 8: who and what was erased, consent that a roster declined, and earlier opening hours."""

import sqlalchemy as sa
from alembic import op

from facesim.database.batches import in_batches
from facesim.database.schema import Id, UtcTime
from facesim.person import uid_of

revision = "8"
down_revision = "7"


def upgrade() -> None:
    op.add_column("gallery", sa.Column("screened_up_to", Id, nullable=False, server_default="0"))
    op.add_column("people", sa.Column("declined", sa.Date))
    op.add_column("samples", sa.Column("original_crop_hash", sa.Text))
    op.add_column("erased_photos", sa.Column("cause", sa.Text))
    op.create_table(
        "erased_people",
        sa.Column("uid", sa.Text, primary_key=True),
        sa.Column("cause", sa.Text, nullable=False),
    )
    op.create_table("past_hours", sa.Column("until", UtcTime, nullable=False), sa.Column("hours", sa.Text))
    _give_everybody_a_uid()


def _give_everybody_a_uid() -> None:
    op.add_column("people", sa.Column("uid", sa.Text))
    connection = op.get_bind()
    people = sa.table("people", sa.column("id"), sa.column("joined", UtcTime), sa.column("uid"))
    everybody = connection.execute(sa.select(people.c.id, people.c.joined)).all()
    for batch in in_batches(everybody):
        rows = [{"row": id, "uid": uid_of(id, joined)} for id, joined in batch]
        connection.execute(people.update().where(people.c.id == sa.bindparam("row")), rows)
    op.create_index("ix_people_uid", "people", ["uid"], unique=True)
