"""Format 5: people without a photo, liveness by default, cameras' certificates, and a record of the trusted time."""

import re
from dataclasses import fields
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

from facesim.database.schema import SearchableVector, UtcTime
from facesim.settings import Settings, settings_of_an_earlier_format

revision = "5"
down_revision = "4"


def upgrade() -> None:
    _let_people_have_no_photo()
    _require_liveness()
    _add_trusted_clock()
    op.add_column("cameras", sa.Column("certificate", sa.Text))
    op.add_column("visits", sa.Column("kept_until", sa.DateTime))
    op.create_index("ix_visits_kept_until", "visits", ["kept_until", "last_seen"])
    op.create_table("erased_photos", sa.Column("content_hash", sa.Text, primary_key=True))


def _let_people_have_no_photo() -> None:
    with op.batch_alter_table("people") as table:
        table.alter_column("template", existing_type=SearchableVector(), nullable=True)
        table.add_column(sa.Column("joined", sa.DateTime))
    op.execute("UPDATE people SET joined = (SELECT min(added) FROM samples WHERE person_id = people.id)")


def _require_liveness() -> None:
    op.add_column("cameras", sa.Column("liveness", sa.Boolean))
    op.add_column("cameras", sa.Column("is_grey", sa.Boolean, nullable=False, server_default=sa.false()))
    connection = op.get_bind()
    gallery = sa.table("gallery", sa.column("settings", sa.JSON))
    details = connection.execute(sa.text("SELECT detail FROM gallery_history WHERE action = 'configured'")).scalars()
    # The history has no values. A switch that it names, and that is off now, was turned off by the owner.
    setting_names = {field.name for field in fields(Settings)}
    changes = (set(re.split("[,;] ", detail or "")) for detail in details)
    was_changed = any("liveness" in changed and changed <= setting_names for changed in changes)
    stored = connection.execute(sa.select(gallery)).scalar_one()
    upgraded = settings_of_an_earlier_format(stored, was_liveness_turned_off=was_changed)
    connection.execute(gallery.update().values(settings=upgraded))


def _add_trusted_clock() -> None:
    connection = op.get_bind()
    now = datetime.now(UTC)
    names = ("clock_read", "clock_trusted")
    for name in names:
        op.add_column("gallery", sa.Column(name, sa.DateTime))
    # The clock may be wrong right now, so it is trusted only up to the latest stored time.
    stored_times = []
    for table_name in ("visits", "gallery_history"):
        table = sa.table(table_name, sa.column("time", UtcTime))
        last_time = connection.execute(sa.select(sa.func.max(table.c.time))).scalar()
        if last_time:
            stored_times.append(last_time)
    latest = max(stored_times, default=now)
    gallery = sa.table("gallery", *(sa.column(name, UtcTime) for name in names))
    connection.execute(gallery.update().values(dict.fromkeys(names, min(latest, now))))
    # A clock that was once ahead has moved the start of the log into the future, where the log counts as off.
    periods = sa.table("log_periods", sa.column("start", UtcTime), sa.column("end", UtcTime))
    connection.execute(periods.update().where(periods.c.end.is_(None), periods.c.start > now).values(start=now))
