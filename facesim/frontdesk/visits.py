"""The check-in log: one row a visit or a refusal, and never an image or a stranger."""

from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from facesim.database import schema
from facesim.database.ids import is_valid_id
from facesim.database.schema import IS_BY_HAND, IS_EXCUSED, log_periods, people, visits
from facesim.database.transaction import Transaction
from facesim.errors import NotFoundError
from facesim.frontdesk.visit import Visit
from facesim.gallery import samples
from facesim.spans import Span
from facesim.words import counted

VISIT_GAP = timedelta(minutes=1)
"""Somebody who is seen again within this time is still on the same visit."""
LOOK_BACK = timedelta(days=7)
"""Attendance looks this far back to tell which cameras are in use, and by whom."""
ALWAYS = datetime(1971, 1, 1, tzinfo=UTC)
"""The time at which a camera counts as set up, if the real time was not recorded."""
_TAKEN_BACK_WITHIN = timedelta(minutes=15)
ROWS = sa.select(
    *people.c["name", "id", "external_id"],
    *visits.c["time", "score", "camera", "last_seen", "id", "key", "reason"],
    IS_EXCUSED,
    *visits.c["excused_from", "excused_to"],
).join_from(visits, people)


def record(transaction: Transaction, person_id: int, camera: str | None, score: float, time: datetime) -> None:
    """Log an arrival, or prolong the visit at that camera that it belongs to."""
    if not (_is_enrolled(transaction, person_id) and transaction.settings.log):
        return
    if not prolong(transaction, person_id, camera, time, time):
        row = {"person_id": person_id, "camera": camera, "score": score, "time": time, "last_seen": time}
        insert(transaction, row)


def record_refusal(transaction: Transaction, person_id: int, camera: str | None, outcome: str, time: datetime) -> None:
    """Log that the access policy refused a member, unless the same refusal was just logged."""
    refusals = schema.refusals
    row = {"person_id": person_id, "camera": camera, "outcome": outcome}
    earlier = refusals.select().filter_by(**row).where(refusals.c.time.between(time - VISIT_GAP, time))
    if _is_enrolled(transaction, person_id) and transaction.settings.log and not transaction.execute(earlier).first():
        transaction.execute(refusals.insert(), row | {"time": time})


def _is_enrolled(transaction: Transaction, person_id: int) -> bool:
    return transaction.execute(sa.select(people.c.id).where(people.c.id == person_id)).first() is not None


def insert(transaction: Transaction, row: dict[str, Any]) -> int:
    """Add a visit, by default with its camera's direction, and return its id."""
    direction = None
    if row["camera"]:
        query = sa.select(schema.cameras.c.direction).where(schema.cameras.c.name == row["camera"])
        direction = transaction.execute(query).scalar()
    row = {"direction": direction} | row
    primary_key: Any = transaction.execute(visits.insert(), row).inserted_primary_key
    return int(primary_key[0])


def at_camera(
    transaction: Transaction, person_id: int, camera: str | None, seen: datetime
) -> sa.Row[*tuple[Any, ...]] | None:
    """Return the `id` and `last_seen` of the visit that this sighting belongs to, which is never one made by hand."""
    fitting = sa.select(visits.c.id, visits.c.last_seen).where(
        visits.c.person_id == person_id,
        visits.c.camera == camera,
        visits.c.time < seen + VISIT_GAP,
        visits.c.last_seen > seen - VISIT_GAP,
        ~IS_BY_HAND,
    )
    return transaction.execute(fitting.order_by(visits.c.time.desc()).limit(1)).first()


def prolong(transaction: Transaction, person_id: int, camera: str | None, seen: datetime, until: datetime) -> bool:
    """Extend the visit that the sighting `seen` belongs to. Return whether there is such a visit."""
    visit = at_camera(transaction, person_id, camera, seen)
    if visit and visit.last_seen < until and transaction.settings.log:
        transaction.execute(visits.update().where(visits.c.id == visit.id), {"last_seen": until})
    return visit is not None


def is_visible(transaction: Transaction) -> sa.ColumnElement[bool]:
    """Return the condition for visits that the caller may see. A key tied to a camera sees only that camera's."""
    camera = transaction.caller.camera
    return sa.true() if camera is None else visits.c.camera == camera


def get(transaction: Transaction, visit_id: int) -> Visit:
    query = ROWS.where(visits.c.id == visit_id, is_visible(transaction))
    row = transaction.execute(query).first() if is_valid_id(visit_id) else None
    if row is None:
        raise NotFoundError(f"The log has no visit {visit_id}.")
    return Visit(*row)


def remove(transaction: Transaction, visit_id: int) -> Visit:
    visit = get(transaction, visit_id)
    if not transaction.caller.has("owner") and is_callers_recent_check_in(transaction, visit):
        transaction.record("corrected_visit", visit.id, f"visit {visit_id}", "took back a check-in")
    else:
        transaction.record("erased_visit", visit.id, f"visit {visit_id}")
    transaction.execute(visits.delete().where(visits.c.id == visit_id))
    transaction.note_overwritten_text(visits)
    erase_photos_of(transaction, visit)
    return visit


def is_callers_recent_check_in(transaction: Transaction, visit: Visit) -> bool:
    """Return whether the caller's key just made this visit by hand. A check-in is one click, so mistakes happen."""
    history = schema.history
    recently = datetime.now(UTC) - _TAKEN_BACK_WITHIN
    made = history.select().filter_by(
        action="checked_in", key=transaction.caller.name, detail=f"visit {visit.visit_id}"
    )
    return transaction.execute(made.where(history.c.time > recently)).first() is not None


def erase_photos_of(transaction: Transaction, visit: Visit) -> None:
    """Erase the photos that were kept from a visit, once it turns out not to have been that person's."""
    if erased := samples.erase(transaction, visit.id, schema.samples.c.visit_id == visit.visit_id):
        transaction.record("corrected_visit", visit.id, f"{counted(erased, 'photo')} erased with it")
    elif samples.has_learned_since(transaction, visit.id, visit.time):
        # A photo of this visit may have given way to a later one, and was then deleted without a scrub.
        transaction.note_overwritten_text(schema.samples)


def oldest_kept(transaction: Transaction, now: datetime) -> datetime:
    return now - timedelta(days=transaction.settings.log_days)


def is_kept(transaction: Transaction, now: datetime) -> sa.ColumnElement[bool]:
    return (visits.c.last_seen >= oldest_kept(transaction, now)) | (visits.c.kept_until >= now)


def _is_outdated(transaction: Transaction, now: datetime) -> sa.ColumnElement[bool]:
    is_old = visits.c.last_seen < oldest_kept(transaction, now)
    # Each half can be looked up in the index, which a negation of `is_kept` could not.
    return (visits.c.kept_until.is_(None) & is_old) | ((visits.c.kept_until < now) & is_old)


def has_outdated(transaction: Transaction, now: datetime) -> bool:
    refused = schema.refusals.select().where(schema.refusals.c.time < oldest_kept(transaction, now))
    queries = visits.select().where(_is_outdated(transaction, now)), refused
    return any(transaction.execute(query.limit(1)).first() for query in queries)


def prune(transaction: Transaction, now: datetime) -> None:
    oldest = oldest_kept(transaction, now)
    transaction.execute(visits.delete().where(_is_outdated(transaction, now)))
    transaction.execute(schema.refusals.delete().where(schema.refusals.c.time < oldest))
    transaction.execute(schema.watches.delete().where(schema.watches.c.end < oldest - LOOK_BACK))
    # A longer retention later must not make the deleted days look like days on which nobody came.
    transaction.execute(log_periods.delete().where(log_periods.c.end <= oldest))
    transaction.execute(log_periods.update().where(log_periods.c.start < oldest), {"start": oldest})


def shorten(transaction: Transaction) -> None:
    """Apply a retention that the owner has just shortened, at once, and to imported visits too."""
    transaction.execute(visits.update().where(visits.c.kept_until.is_not(None)), {"kept_until": None})
    prune(transaction, datetime.now(UTC))


def follow_settings(transaction: Transaction) -> None:
    """Note that the log was turned on or off. Call it after the settings have changed."""
    now, is_open = datetime.now(UTC), log_periods.c.end.is_(None)
    if not transaction.settings.log:
        transaction.execute(log_periods.update().where(is_open), {"end": now})
    elif not transaction.execute(log_periods.select().where(is_open)).first():
        transaction.execute(log_periods.insert(), {"start": now})


def periods(transaction: Transaction, now: datetime) -> list[tuple[datetime, datetime]]:
    """Return the periods, up to now, in which the log was on and is still kept. They are sorted and do not overlap."""
    oldest = oldest_kept(transaction, now)
    joined: list[tuple[datetime, datetime]] = []
    for stored in transaction.execute(log_periods.select().order_by(log_periods.c.start)):
        start = max(stored.start, oldest)
        end = min(stored.end or now, now)
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif start < end:
            joined.append((start, end))
    return joined


def record_uptime(transaction: Transaction, camera: str | None, start: datetime, end: datetime, state: str) -> None:
    """Store a period of a camera's uptime, or update the period that has this start."""
    watches = schema.watches
    values = {"end": end, "state": state}
    updated = transaction.execute(watches.update().filter_by(camera=camera, start=start), values)
    if not updated.rowcount:
        transaction.execute(watches.insert(), values | {"camera": camera, "start": start})


def count(transaction: Transaction, span: Span) -> int:
    query = sa.select(sa.func.count()).select_from(visits).where(*_within(transaction, span))
    return int(transaction.execute(query).scalar_one())


def within(transaction: Transaction, span: Span, latest: int | None, skip: int) -> list[Visit]:
    """Return the visits that began in the span, and the excuses that reach into it, oldest first.

    `latest` and `skip` count from the newest.
    """
    query = ROWS.where(*_within(transaction, span)).order_by(visits.c.time.desc(), visits.c.id.desc())
    newest_first = [Visit(*row) for row in transaction.stream(query.limit(latest).offset(skip))]
    return newest_first[::-1]


def of_person(transaction: Transaction, person_id: int, span: Span) -> list[Visit]:
    query = ROWS.where(
        visits.c.person_id == person_id, is_kept(transaction, datetime.now(UTC)), is_visible(transaction)
    )
    if span.start:
        came = sa.and_(~IS_EXCUSED, visits.c.last_seen >= span.start, visits.c.time < span.end)
        query = query.where(came | _is_excused_within(span))
    return [Visit(*row) for row in transaction.execute(query.order_by(visits.c.time))]


def count_lost(transaction: Transaction, log_days: float) -> int:
    """Return how many visits a retention of `log_days` would delete at once."""
    if log_days >= transaction.settings.log_days:
        return 0
    now = datetime.now(UTC)
    lost = is_kept(transaction, now), visits.c.last_seen < now - timedelta(days=log_days)
    return int(transaction.execute(sa.select(sa.func.count()).where(*lost)).scalar_one())


def _within(transaction: Transaction, span: Span) -> list[Any]:
    readable = [is_kept(transaction, datetime.now(UTC)), is_visible(transaction)]
    if not (span.start or span.end):
        return readable
    came = sa.and_(~IS_EXCUSED, *span.conditions_on(visits.c.time))
    excuses = sa.select(visits.c.id).where(IS_BY_HAND, _is_excused_within(span)).correlate(None)
    # With the excuses as a list of ids, each half of the condition can be looked up in an index.
    return [*readable, came | visits.c.id.in_(excuses)]


def _is_excused_within(span: Span) -> sa.ColumnElement[bool]:
    """Return the condition for excuses that reach into the span. They cover the same whole days in every time zone."""
    conditions: list[sa.ColumnElement[bool]] = [IS_EXCUSED]
    if span.start:
        conditions.append(visits.c.excused_to >= span.start.astimezone(span.zone).date())
    if span.end:
        conditions.append(visits.c.excused_from <= (span.end - timedelta.resolution).astimezone(span.zone).date())
    return sa.and_(*conditions)
