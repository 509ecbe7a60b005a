"""The tables of the current format. A change here needs a migration and a new FORMAT_VERSION.

The migrations create the tables. A partial index is partial in PostgreSQL too, but only its `sqlite_where` is given
here, because a `postgresql_where` would make every command load SQLAlchemy's PostgreSQL dialect.
"""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from facesim.access_policy import Area
from facesim.arrays import Floats
from facesim.person import DETAILS

FORMAT_VERSION = "8"
VERSION_TABLE = "facesim_format"
SKETCHES_TABLE = "sketches"
"""The search index, which exists in PostgreSQL only."""

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


class PackedVector(sa.TypeDecorator[Floats]):
    """A vector that is stored as little-endian float32 bytes."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: Floats | None, dialect: sa.Dialect) -> Any:
        return None if value is None else np.asarray(value, "<f4").tobytes()

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Floats:
        # A damaged length must reach `gallery check` as a short vector, not as an exception.
        packed = value if isinstance(value, bytes) else b""
        return np.frombuffer(packed, "<f4", len(packed) // 4)


class SearchableVector(PackedVector):
    """A vector that PostgreSQL stores in pgvector's type, so that it can search it. NULL is read as empty."""

    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> Any:
        if dialect.name == "sqlite":
            return sa.LargeBinary()
        from pgvector.sqlalchemy import VECTOR

        return VECTOR()

    def process_bind_param(self, value: Floats | None, dialect: sa.Dialect) -> Any:
        return super().process_bind_param(value, dialect) if dialect.name == "sqlite" else value

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Floats:
        if dialect.name == "sqlite" or value is None:
            return super().process_result_value(value, dialect)
        return np.asarray(value, "<f4")


class UtcTime(sa.TypeDecorator[datetime]):
    """An aware time that is stored as a naive time in UTC."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> Any:
        return value.astimezone(UTC).replace(tzinfo=None) if value else value

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return value.replace(tzinfo=UTC) if value else value


class Lines(sa.TypeDecorator[tuple[str, ...]]):
    """A few names, stored one on each line. An empty tuple is stored as NULL, which keeps the column's index small."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: tuple[str, ...] | None, dialect: sa.Dialect) -> Any:
        return "\n".join(value or ()) or None

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> tuple[str, ...]:
        return tuple(value.split("\n")) if value else ()


class Areas(sa.TypeDecorator[tuple[Area, ...]]):
    impl = sa.JSON
    cache_ok = True

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> tuple[Area, ...]:
        return tuple(map(tuple, value or ()))


_DETAIL_TYPES: dict[str, sa.types.TypeEngine[Any]] = {"day": sa.Date(), "groups": Lines()}


def _foreign_key(name: str, table: str = "people", *, nullable: bool = False, index: bool = True) -> sa.Column[int]:
    """Return a column that refers to a row of `table`. Deleting that row also deletes the rows that refer to it."""
    return sa.Column(name, Id, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=nullable, index=index)


metadata = sa.MetaData()

# One row, which `GalleryState` describes. Every writer locks it first, so revisions and ids are handed out in the
# order of the commits.
gallery = sa.Table(
    "gallery",
    metadata,
    sa.Column("pack", sa.Text),
    sa.Column("embedder", sa.Text),
    sa.Column("dimension", sa.Integer),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("revision", Id, nullable=False),
    sa.Column("removed_at", Id, nullable=False),
    sa.Column("erased_at", Id, nullable=False),
    sa.Column("last_person_id", Id, nullable=False),
    sa.Column("last_sample_id", Id, nullable=False),
    sa.Column("index_token", sa.Text),
    sa.Column("clock_read", UtcTime),
    sa.Column("clock_trusted", UtcTime),
    sa.Column("learned_at", Id),
    sa.Column("edited_before_learning", Id),
    sa.Column("screened_up_to", Id, nullable=False, server_default="0"),
)

people = sa.Table(
    "people",
    metadata,
    sa.Column("id", Id, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("name_key", sa.Text, nullable=False, index=True),
    *(
        sa.Column(field, _DETAIL_TYPES.get(detail.kind, sa.Text()), unique=detail.unique, index=detail.indexed)
        for field, detail in DETAILS.items()
    ),
    sa.Column("photos", sa.Integer, nullable=False),
    sa.Column("revision", Id, nullable=False, index=True),
    # The template is NULL for somebody without a photo.
    sa.Column("template", SearchableVector),
    # A search reads this index from end to end, which is far smaller than the rows with their templates.
    sa.Column("search_key", sa.Text, index=True),
    sa.Column("joined", UtcTime),
    sa.Column("withdrawn", sa.Date),
    # The template of the photos that a human chose. It is NULL for somebody who has no other photos.
    sa.Column("anchor", PackedVector),
    sa.Column("declined", sa.Date),
    # The uid stays the same through renames and backups, so an import recognises the person by it.
    sa.Column("uid", sa.Text, index=True, unique=True),
)
IS_MATCHABLE = (people.c.photos > 0) & people.c.declined.is_(None)
"""The same as `Person.is_matchable`."""

samples = sa.Table(
    "samples",
    metadata,
    sa.Column("id", Id, primary_key=True, autoincrement=False),
    _foreign_key("person_id", index=False),
    sa.Column("content_hash", sa.Text),
    sa.Column("source", sa.Text),
    sa.Column("added", UtcTime, nullable=False),
    sa.Column("quality", sa.Double),
    sa.Column("norm", sa.Double, nullable=False),
    sa.Column("vector", PackedVector, nullable=False),
    sa.Column("crop", sa.LargeBinary),
    sa.Column("recipe", sa.Text),
    sa.Column("surroundings", sa.LargeBinary),
    sa.Column("origin", sa.Text, nullable=False, server_default="enrolled"),
    # The visit at which a camera took the photo. A photo outlasts the log's retention, so this is not a foreign key.
    sa.Column("visit_id", Id),
    sa.Column("original_crop_hash", sa.Text),
    sa.UniqueConstraint("person_id", "content_hash"),
)
IS_IMPROVABLE = samples.c.recipe.is_(None) & samples.c.crop.is_not(None)
# Without this index, counting these photos would read every crop.
sa.Index("ix_samples_improvable", samples.c.id, sqlite_where=IS_IMPROVABLE)
IS_LEARNED = samples.c.origin == "learned"

# The hashes of erased photos and people. See `gallery/erased.py`.
erased_photos = sa.Table(
    "erased_photos", metadata, sa.Column("content_hash", sa.Text, primary_key=True), sa.Column("cause", sa.Text)
)
erased_people = sa.Table(
    "erased_people", metadata, sa.Column("uid", sa.Text, primary_key=True), sa.Column("cause", sa.Text, nullable=False)
)

# The removed people, so that the search indexes of other processes can drop them.
removals = sa.Table(
    "removals",
    metadata,
    sa.Column("person_id", Id, primary_key=True, autoincrement=False),
    sa.Column("revision", Id, nullable=False, index=True),
)

visits = sa.Table(
    "visits",
    metadata,
    _foreign_key("person_id"),
    sa.Column("time", UtcTime, nullable=False, index=True),
    sa.Column("score", sa.Double),
    sa.Column("id", Id, primary_key=True),
    sa.Column("camera", sa.Text),
    sa.Column("last_seen", UtcTime, nullable=False),
    # Only a visit that was imported from a gallery with a longer retention has this.
    sa.Column("kept_until", UtcTime),
    # Only a visit that was made or corrected by hand has these.
    sa.Column("key", sa.Text),
    sa.Column("reason", sa.Text),
    # An excused absence is for whole days, which stay the same in every time zone.
    sa.Column("excused_from", sa.Date),
    sa.Column("excused_to", sa.Date),
    # The camera's direction at the time of the visit.
    sa.Column("direction", sa.Text),
    sa.Index("ix_visits_ends", "last_seen", "time"),
    sa.Index("ix_visits_kept_until", "kept_until", "last_seen"),
    # An id is never used twice, so removing a row a second time cannot remove another.
    sqlite_autoincrement=True,
)
IS_BY_HAND = visits.c.key.is_not(None)
IS_EXCUSED = visits.c.excused_from.is_not(None)
sa.Index("ix_visits_by_hand", visits.c.last_seen, sqlite_where=IS_BY_HAND)

# The periods in which the check-in log was on. While it is on, the last period has no end.
log_periods = sa.Table("log_periods", metadata, sa.Column("start", UtcTime, nullable=False), sa.Column("end", UtcTime))

# Camera uptime: the periods in which a camera was running, could judge a face, and would have logged it.
watches = sa.Table(
    "watches",
    metadata,
    sa.Column("camera", sa.Text),
    sa.Column("start", UtcTime, nullable=False, index=True),
    sa.Column("end", UtcTime, nullable=False, index=True),
    # A period is `running` until it has `ended`. Before cameras were tracked, it was `assumed` while the log was on.
    # A `removed` row is not uptime, but the period for which a removed camera was set up.
    sa.Column("state", sa.Text, nullable=False),
)

refusals = sa.Table(
    "refusals",
    metadata,
    _foreign_key("person_id"),
    sa.Column("time", UtcTime, nullable=False, index=True),
    sa.Column("camera", sa.Text),
    sa.Column("outcome", sa.Text, nullable=False),
)

# Each last day that a person had, `until` it was changed. Attendance uses the one that applied as a day ended.
past_expiries = sa.Table(
    "past_expiries",
    metadata,
    _foreign_key("person_id"),
    sa.Column("until", UtcTime, nullable=False, index=True),
    sa.Column("expiry", sa.Date),
)

# The opening hours that held `until` they were changed.
past_hours = sa.Table("past_hours", metadata, sa.Column("until", UtcTime, nullable=False), sa.Column("hours", sa.Text))

cameras = sa.Table(
    "cameras",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("name_key", sa.Text, nullable=False, unique=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("allowed", Lines),
    sa.Column("trouble", sa.Text),
    sa.Column("frame_rate", sa.Double),
    sa.Column("liveness", sa.Boolean),
    sa.Column("is_grey", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("certificate", sa.Text),
    sa.Column("direction", sa.Text),
    sa.Column("added", UtcTime),
    # An unencrypted backup holds only the displayable part of an address, so a restored camera may need it again.
    sa.Column("needs_address", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("aspect", sa.Text),
    sa.Column("ignored", Areas),
    sa.Column("is_skipping", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("addressed_at", Id),
    sqlite_autoincrement=True,
)

# Events that wait for a receiver. They hold no name, and are deleted with their person.
outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("event_id", sa.Text, nullable=False),
    _foreign_key("person_id", nullable=True),
    sa.Column("fields", sa.JSON, nullable=False),
    sa.Column("queued", UtcTime, nullable=False, index=True),
    sqlite_autoincrement=True,
)

receivers = sa.Table(
    "receivers",
    metadata,
    sa.Column("channel", sa.Text, primary_key=True),
    sa.Column("last_delivery", UtcTime),
    sa.Column("trouble", sa.Text),
    sa.Column("given_up", sa.Integer, nullable=False),
    # A hash of the address that the row is about.
    sa.Column("address", sa.Text),
    sa.Column("is_disabled", sa.Boolean, nullable=False, server_default=sa.false()),
)

# The departure that is owed for each arrival that was sent, in case the app is killed before it sends that.
owed_departures = sa.Table(
    "owed_departures",
    metadata,
    sa.Column("event_id", sa.Text, primary_key=True),
    sa.Column("channels", Lines),
    _foreign_key("person_id", nullable=True),
    sa.Column("fields", sa.JSON, nullable=False),
    sa.Column("noted", UtcTime, nullable=False),
)

dismissals = sa.Table(
    "dismissals",
    metadata,
    sa.Column("kind", sa.Text, nullable=False),
    _foreign_key("person_id"),
    _foreign_key("other_id", nullable=True),
    _foreign_key("sample_id", "samples", nullable=True),
)

# People whom a roster made expire, so that their return can undo just that.
leavers = sa.Table(
    "leavers",
    metadata,
    sa.Column("person_id", Id, sa.ForeignKey("people.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    sa.Column("earlier_expiry", sa.Date),
)

# What a reviewer decided about two photos, by their hashes. A mark on a person's photo is deleted with the person.
marks = sa.Table(
    "review_marks",
    metadata,
    sa.Column("photos", sa.Text, primary_key=True),
    sa.Column("verdict", sa.Text, nullable=False),
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("time", UtcTime, nullable=False),
    sa.Column("reason", sa.Text),
    _foreign_key("person_id", nullable=True),
)

keys = sa.Table(
    "access_keys",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("name_key", sa.Text, nullable=False, unique=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("camera", sa.Text),
    sa.Column("created", UtcTime, nullable=False),
)

signed_out = sa.Table(
    "signed_out", metadata, sa.Column("digest", sa.Text, primary_key=True), sa.Column("until", UtcTime, nullable=False)
)

# A row outlasts its person, so it has no foreign key.
history = sa.Table(
    "gallery_history",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("time", UtcTime, nullable=False, index=True),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("person_id", Id),
    sa.Column("detail", sa.Text),
    sa.Column("what", sa.Text),
)

ALL_TABLES = frozenset(metadata.tables)
