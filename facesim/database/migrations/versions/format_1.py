"""Format 1. It spells out its tables, because `schema.py` moves on with later formats."""

import sqlalchemy as sa
from alembic import op

from facesim.database.schema import Id, SearchableVector

revision = "1"
down_revision = None


def _key(name: str) -> sa.Column[int]:
    return sa.Column(name, Id, primary_key=True, autoincrement=False)


def _link(name: str, target: str, *, nullable: bool = False, index: bool = True) -> sa.Column[int]:
    return sa.Column(name, Id, sa.ForeignKey(target, ondelete="CASCADE"), nullable=nullable, index=index)


def upgrade() -> None:
    in_postgres = op.get_bind().dialect.name == "postgresql"
    if in_postgres:
        op.execute("CREATE EXTENSION IF NOT EXISTS vector")
    counters = ("revision", "removed_at", "erased_at", "last_person_id", "last_sample_id")
    gallery = op.create_table(
        "gallery",
        sa.Column("pack", sa.Text),
        sa.Column("embedder", sa.Text),
        sa.Column("dimension", sa.Integer),
        sa.Column("settings", sa.JSON, nullable=False),
        *(sa.Column(name, Id, nullable=False) for name in counters),
        sa.Column("index_token", sa.Text),
    )
    op.bulk_insert(gallery, [{"settings": {}, **dict.fromkeys(counters, 0)}])
    op.create_table(
        "people",
        _key("id"),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("name_key", sa.Text, nullable=False, unique=True),
        sa.Column("external_id", sa.Text, unique=True),
        sa.Column("note", sa.Text),
        sa.Column("consent", sa.Date),
        sa.Column("expiry", sa.Date, index=True),
        sa.Column("photos", sa.Integer, nullable=False),
        sa.Column("revision", Id, nullable=False, index=True),
        sa.Column("template", SearchableVector, nullable=False),
    )
    op.create_table(
        "samples",
        _key("id"),
        _link("person_id", "people.id", index=False),
        sa.Column("content_hash", sa.Text),
        sa.Column("source", sa.Text),
        sa.Column("added", sa.DateTime, nullable=False),
        sa.Column("quality", sa.Double),
        sa.Column("norm", sa.Double, nullable=False),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.Column("crop", sa.LargeBinary),
        sa.UniqueConstraint("person_id", "content_hash"),
    )
    op.create_table("removals", _key("person_id"), sa.Column("revision", Id, nullable=False, index=True))
    op.create_table(
        "visits",
        _link("person_id", "people.id"),
        sa.Column("time", sa.DateTime, nullable=False, index=True),
        sa.Column("score", sa.Double, nullable=False),
    )
    op.create_table(
        "dismissals",
        sa.Column("kind", sa.Text, nullable=False),
        _link("person_id", "people.id"),
        _link("other_id", "people.id", nullable=True),
        _link("sample_id", "samples.id", nullable=True),
    )
    if in_postgres:
        op.execute(
            "CREATE TABLE sketches "
            "(person_id bigint PRIMARY KEY REFERENCES people ON DELETE CASCADE, bits bit(512) NOT NULL)"
        )
