"""Reviewers' decisions on pairs of photos. Each is kept under the two photos' hashes, and holds no face."""

from datetime import UTC, datetime

import sqlalchemy as sa

from facesim.database.schema import marks, people
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError
from facesim.gallery.records import Mark, Verdict
from facesim.gallery.store import Store
from facesim.person import storable

MAX_TEXT = 200
_COLUMNS = tuple(marks.c["verdict", "by", "time", "reason"])


class Marks:
    _store: Store

    def marks(self) -> dict[str, Mark]:
        """By the `photo_hashes` of a batch's results."""
        with self._store.reading() as transaction:
            rows = transaction.execute(sa.select(marks.c.photos, *_COLUMNS))
            return {row[0]: Mark(*row[1:]) for row in rows}

    def mark(
        self,
        photos: str,
        verdict: Verdict,
        *,
        reviewer: str = "",
        reason: str = "",
        person_id: int | None = None,
        amending: Mark | None = None,
    ) -> Mark | None:
        """It replaces an earlier mark, unless that is somebody else's and has the same verdict.

        `person_id` is that of an enrolled side, with whom the mark is erased. `amending` is the caller's own earlier
        mark, which is replaced whatever its name. Returns the new mark, if one was stored.
        """
        caller = self._store.caller
        caller.require("desk")
        if max(len(reviewer), len(reason)) > MAX_TEXT:
            raise InvalidInputError(f"A reviewer's name and a reason have at most {MAX_TEXT} characters each.")
        reviewer, reason = (storable(text.strip()) for text in (reviewer, reason))
        by = f"{reviewer}, with {caller.name}" if reviewer else caller.name
        new = Mark(verdict, by, datetime.now(UTC), reason or None)
        with self._store.writing() as transaction:
            row = transaction.execute(sa.select(*_COLUMNS).where(marks.c.photos == photos)).first()
            earlier = Mark(*row) if row else None
            if amending and earlier != amending:
                raise ConflictError("Somebody else has changed this mark meanwhile.")
            if earlier and not amending and earlier.verdict == verdict and earlier.by != by:
                return None
            _delete(transaction, photos)
            if (
                person_id is not None
                and not transaction.execute(sa.select(people.c.id).filter_by(id=person_id)).first()
            ):
                return None
            transaction.execute(marks.insert(), vars(new) | {"photos": photos, "person_id": person_id})
        return new

    def unmark(self, photos: str) -> None:
        self._store.caller.require("desk")
        with self._store.writing() as transaction:
            _delete(transaction, photos)


def _delete(transaction: Transaction, photos: str) -> None:
    if transaction.execute(marks.delete().filter_by(photos=photos).returning(marks.c.reason)).scalar():
        transaction.note_overwritten_text()
