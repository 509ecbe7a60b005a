"""Format 3: a search ignores accents and punctuation."""

import sqlalchemy as sa
from alembic import op

from facesim.gallery.people import in_batches
from facesim.gallery.person import search_key

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("people", sa.Column("search_key", sa.Text))
    connection = op.get_bind()
    people = sa.table("people", *map(sa.column, ("id", "name", "external_id", "search_key")))
    everybody = connection.execute(sa.select(people.c.id, people.c.name, people.c.external_id)).all()
    for batch in in_batches(everybody):
        keys = [{"row": id, "search_key": search_key(name, external_id)} for id, name, external_id in batch]
        connection.execute(people.update().where(people.c.id == sa.bindparam("row")), keys)
    op.create_index("ix_people_search_key", "people", ["search_key"])
