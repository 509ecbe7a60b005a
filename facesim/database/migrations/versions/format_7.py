"""Format 7: visits by hand, learned photos, withdrawn consent, the past for attendance, cameras and reviews."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

from facesim.database.batches import in_batches
from facesim.database.schema import Id, UtcTime
from facesim.person import search_key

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
    op.add_column("visits", sa.Column("direction", sa.Text))
    op.drop_index("ix_visits_last_seen", "visits")
    op.create_index("ix_visits_ends", "visits", ["last_seen", "time"])
    op.add_column("cameras", sa.Column("direction", sa.Text))
    op.add_column("cameras", sa.Column("added", sa.DateTime))
    op.add_column("cameras", sa.Column("needs_address", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("gallery_history", sa.Column("what", sa.Text))
    _sort_by_search_keys()
    _add_attendance_history()
    _keep_the_retention()
    _describe_cameras_and_receivers()
    op.create_table(
        "review_marks",
        sa.Column("photos", sa.Text, primary_key=True),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("time", UtcTime, nullable=False),
        sa.Column("reason", sa.Text),
        _person(nullable=True),
    )


def _person(*, nullable: bool = False) -> sa.Column[int]:
    return sa.Column("person_id", Id, sa.ForeignKey("people.id", ondelete="CASCADE"), nullable=nullable, index=True)


def _time(name: str) -> sa.Column[datetime]:
    return sa.Column(name, UtcTime, nullable=False, index=True)


def _sort_by_search_keys() -> None:
    """Compute the search keys, which now keep the spaces between a name's words."""
    connection = op.get_bind()
    people = sa.table("people", *map(sa.column, ("id", "name", "external_id", "search_key")))
    everybody = connection.execute(sa.select(people.c.id, people.c.name, people.c.external_id)).all()
    for batch in in_batches(everybody):
        keys = [{"row": id, "search_key": search_key(name, external_id)} for id, name, external_id in batch]
        connection.execute(people.update().where(people.c.id == sa.bindparam("row")), keys)


def _add_attendance_history() -> None:
    outcome = sa.Column("outcome", sa.Text, nullable=False)
    state = sa.Column("state", sa.Text, nullable=False)
    op.create_table("refusals", _person(), _time("time"), sa.Column("camera", sa.Text), outcome)
    op.create_table("past_expiries", _person(), _time("until"), sa.Column("expiry", sa.Date))
    watches = op.create_table("watches", sa.Column("camera", sa.Text), _time("start"), _time("end"), state)
    periods = sa.table("log_periods", sa.column("start", UtcTime), sa.column("end", UtcTime))
    now = datetime.now(UTC)
    for start, end in op.get_bind().execute(sa.select(periods)).all():
        op.bulk_insert(watches, [{"camera": None, "start": start, "end": end or now, "state": "assumed"}])


def _describe_cameras_and_receivers() -> None:
    for name, kind in (("aspect", sa.Text()), ("ignored", sa.JSON()), ("addressed_at", Id)):
        op.add_column("cameras", sa.Column(name, kind))
    op.add_column("receivers", sa.Column("address", sa.Text))
    for table, name in (("cameras", "is_skipping"), ("receivers", "is_disabled")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "owed_departures",
        sa.Column("event_id", sa.Text, primary_key=True),
        sa.Column("channels", sa.Text),
        _person(nullable=True),
        sa.Column("fields", sa.JSON, nullable=False),
        sa.Column("noted", UtcTime, nullable=False),
    )


def _keep_the_retention() -> None:
    """Keep the log's retention at 30 days for a gallery that is in use and never chose one. New galleries get more."""
    connection = op.get_bind()
    gallery = sa.table("gallery", sa.column("settings", sa.JSON), sa.column("revision"))
    settings, writes = connection.execute(sa.select(gallery)).one()
    if writes:
        connection.execute(gallery.update().values(settings={"log_days": 30} | settings))


def _let_visits_have_no_score() -> None:
    # SQLite copies the table for this, and the copy would give out the ids of removed visits again.
    connection = op.get_bind()
    counters = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
    is_of_visits = counters.c.name == "visits"
    is_copied = connection.dialect.name == "sqlite"
    last_id = connection.scalar(sa.select(counters.c.seq).where(is_of_visits)) if is_copied else None
    with op.batch_alter_table("visits", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.alter_column("score", existing_type=sa.Double, nullable=True)
    if last_id:
        connection.execute(counters.delete().where(is_of_visits))
        connection.execute(counters.insert().values(name="visits", seq=last_id))
