"""Reviewers' decisions on pairs of photos. Each is kept under the two photos' hashes, and holds no face."""

from datetime import UTC, datetime

import sqlalchemy as sa

from facesim.errors import InvalidInputError
from facesim.gallery.database.schema import marks, people
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import storable
from facesim.gallery.records import Mark, Verdict
from facesim.gallery.store import Store

MAX_TEXT = 200


class Marks:
    _store: Store

    def marks(self) -> dict[str, Mark]:
        """By the `photo_hashes` of a batch's results."""
        with self._store.reading() as transaction:
            rows = transaction.execute(sa.select(*marks.c["photos", "verdict", "by", "time", "reason"]))
            return {row[0]: Mark(*row[1:]) for row in rows}

    def mark(
        self, photos: str, verdict: Verdict, *, reviewer: str = "", reason: str = "", person_id: int | None = None
    ) -> None:
        """It replaces an earlier mark. `person_id` is that of an enrolled side, with whom the mark is erased."""
        caller = self._store.caller
        caller.require("desk")
        if max(len(reviewer), len(reason)) > MAX_TEXT:
            raise InvalidInputError(f"A reviewer's name and a reason have at most {MAX_TEXT} characters each.")
        reviewer, reason = (storable(text.strip()) for text in (reviewer, reason))
        by = f"{reviewer}, with {caller.name}" if reviewer else caller.name
        with self._store.writing() as transaction:
            _delete(transaction, photos)
            if person_id is None or transaction.execute(sa.select(people.c.id).filter_by(id=person_id)).first():
                row = vars(Mark(verdict, by, datetime.now(UTC), reason or None))
                transaction.execute(marks.insert(), row | {"photos": photos, "person_id": person_id})

    def unmark(self, photos: str) -> None:
        self._store.caller.require("desk")
        with self._store.writing() as transaction:
            _delete(transaction, photos)


def _delete(transaction: Transaction, photos: str) -> None:
    if transaction.execute(marks.delete().filter_by(photos=photos).returning(marks.c.reason)).scalar():
        transaction.note_overwritten_text()
