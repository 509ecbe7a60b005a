"""Reviewers' decisions on pairs of photos. Each is kept under the two photos' hashes, and holds no face."""

from datetime import UTC, datetime

import sqlalchemy as sa

from facesim.database.schema import marks, people
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError
from facesim.gallery.mark import Mark, Verdict, reviewer_in
from facesim.person import storable
from facesim.roles import Caller

MAX_TEXT = 200
_COLUMNS = tuple(marks.c["verdict", "by", "time", "reason"])


def by_photos(transaction: Transaction) -> dict[str, Mark]:
    rows = transaction.execute(sa.select(marks.c.photos, *_COLUMNS))
    return {row[0]: _stored_mark(*row[1:]) for row in rows}


def _stored_mark(verdict: Verdict, by: str, time: datetime, reason: str | None) -> Mark:
    return Mark(verdict, reviewer_in(by), time, reason)


def made_by(caller: Caller, verdict: Verdict, reviewer: str, reason: str) -> Mark:
    """Check what the reviewer typed, and return their mark."""
    caller.require("desk")
    if max(len(reviewer), len(reason)) > MAX_TEXT:
        raise InvalidInputError(f"A reviewer's name and a reason have at most {MAX_TEXT} characters each.")
    reviewer = storable(reviewer.strip())
    by = f"{reviewer}, with {caller.name}" if reviewer else caller.name
    return Mark(verdict, reviewer_in(by), datetime.now(UTC), storable(reason.strip()) or None)


def save(transaction: Transaction, photos: str, new: Mark, person_id: int | None, amending: Mark | None) -> Mark | None:
    """Store the mark and return it.

    Returns None instead if somebody else has already given the same verdict, or if its person has been erased.
    """
    row = transaction.execute(sa.select(*_COLUMNS).where(marks.c.photos == photos)).first()
    earlier = _stored_mark(*row) if row else None
    if amending and earlier != amending:
        raise ConflictError("Somebody else has changed this mark meanwhile.")
    if earlier and not amending and earlier.verdict == new.verdict and earlier.by != new.by:
        return None
    delete(transaction, photos)
    if person_id is not None:
        person = transaction.execute(sa.select(people.c.id).filter_by(id=person_id)).first()
        if person is None:
            return None
    transaction.execute(marks.insert(), vars(new) | {"photos": photos, "person_id": person_id})
    return new


def delete(transaction: Transaction, photos: str) -> None:
    statement = marks.delete().filter_by(photos=photos).returning(marks.c.reason)
    deleted_reason = transaction.execute(statement).scalar()
    if deleted_reason:
        transaction.note_overwritten_text(marks)
