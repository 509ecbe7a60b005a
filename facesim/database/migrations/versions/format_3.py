"""Format 3: a forgiving search, cameras, a queue of events, and visits with an id, a camera and an end."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

from facesim.database.schema import Id, UtcTime
from facesim.settings import settings_of_an_earlier_format

revision = "3"
down_revision = "2"


def upgrade() -> None:
    _add_search_keys()
    _widen_visits()
    _begin_log_periods()
    _add_cameras_and_receivers()


def _add_search_keys() -> None:
    """Add the column, which format 7 fills in."""
    op.add_column("people", sa.Column("search_key", sa.Text))
    op.create_index("ix_people_search_key", "people", ["search_key"])


def _person(*, nullable: bool) -> sa.Column[int]:
    return sa.Column("person_id", Id, sa.ForeignKey("people.id", ondelete="CASCADE"), nullable=nullable, index=True)


def _widen_visits() -> None:
    # SQLite cannot add a primary key to a table, so the rows go through a copy.
    op.execute("CREATE TEMPORARY TABLE earlier_visits AS SELECT person_id, time, score FROM visits")
    op.drop_table("visits")
    op.create_table(
        "visits",
        _person(nullable=False),
        sa.Column("time", sa.DateTime, nullable=False, index=True),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("id", Id, primary_key=True),
        sa.Column("camera", sa.Text),
        sa.Column("last_seen", sa.DateTime, nullable=False, index=True),
        sqlite_autoincrement=True,
    )
    op.execute(
        "INSERT INTO visits (person_id, time, score, last_seen) "
        "SELECT person_id, time, score, time FROM earlier_visits ORDER BY time"
    )
    op.execute("DROP TABLE earlier_visits")


def _begin_log_periods() -> None:
    periods = op.create_table("log_periods", sa.Column("start", UtcTime, nullable=False), sa.Column("end", UtcTime))
    gallery = sa.table("gallery", sa.column("settings", sa.JSON))
    settings = op.get_bind().execute(sa.select(gallery)).scalar_one()
    # Nothing says since when the log has been on, so it counts from now.
    if settings_of_an_earlier_format(settings, was_liveness_turned_off=False)["log"]:
        op.bulk_insert(periods, [{"start": datetime.now(UTC)}])


def _add_cameras_and_receivers() -> None:
    op.create_table(
        "cameras",
        sa.Column("id", Id, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("name_key", sa.Text, nullable=False, unique=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("allowed", sa.Text),
        sa.Column("trouble", sa.Text),
        sa.Column("frame_rate", sa.Double),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "outbox",
        sa.Column("id", Id, primary_key=True),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("event_id", sa.Text, nullable=False),
        _person(nullable=True),
        sa.Column("fields", sa.JSON, nullable=False),
        sa.Column("queued", sa.DateTime, nullable=False, index=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "receivers",
        sa.Column("channel", sa.Text, primary_key=True),
        sa.Column("last_delivery", sa.DateTime),
        sa.Column("trouble", sa.Text),
        sa.Column("given_up", sa.Integer, nullable=False),
    )
