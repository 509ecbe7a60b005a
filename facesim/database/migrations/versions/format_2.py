"""Format 2: people may share a name and belong to groups, and a roster's leavers are remembered."""

import sqlalchemy as sa
from alembic import op

from facesim.database.schema import Id

revision = "2"
down_revision = "1"

# This is PostgreSQL's own name for the constraint. SQLite's has none, and gets the same while the table is copied.
_NAMING = {"uq": "%(table_name)s_%(column_0_name)s_key"}


def upgrade() -> None:
    with op.batch_alter_table("people", naming_convention=_NAMING) as table:
        table.drop_constraint("people_name_key_key", type_="unique")
        table.add_column(sa.Column("groups", sa.Text))
    op.create_index("ix_people_name_key", "people", ["name_key"])
    op.create_index("ix_people_groups", "people", ["groups"])
    op.create_table(
        "leavers",
        sa.Column(
            "person_id", Id, sa.ForeignKey("people.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
        ),
        sa.Column("earlier_expiry", sa.Date),
    )
    # Keys now ignore doubled spaces. Two people whose keys become equal stay two people, under their own names.
    connection = op.get_bind()
    people = sa.table("people", sa.column("id"), sa.column("name_key"))
    for person_id, key in connection.execute(sa.select(people)).all():
        single_spaced = " ".join(key.split())
        if single_spaced != key:
            connection.execute(people.update().where(people.c.id == person_id).values(name_key=single_spaced))
