"""Bringing an archive's visits into a gallery."""

from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from facesim.backup.format import VisitRecord
from facesim.backup.importer import Importer
from facesim.database import schema
from facesim.database.schema import visits
from facesim.frontdesk.visits import insert
from facesim.words import counted


class VisitImporter:
    """Imports visits. Each is kept for as long as the gallery that logged it would have kept it, if that is longer."""

    def __init__(self, importer: Importer, archived_days: int | None) -> None:
        self._importer = importer
        self._transaction = importer.transaction
        self._days = self._transaction.settings.log_days
        self._archived_days = archived_days or self._days
        self._kept_longer = 0
        self._expired = 0

    def add(self, record: VisitRecord) -> None:
        self._importer.flush()
        merged_into = self._importer.merged_into.get(record.person_id)
        person_id = merged_into or self._importer.person_id(record.person_id)
        if person_id is None or (merged_into and self._is_logged(person_id, record)):
            return
        last_seen = record.last_seen or record.time
        now = self._transaction.trusted_time
        local_end = last_seen + timedelta(self._days)
        usual_archived_end = last_seen + timedelta(self._archived_days)
        archived_end = record.kept_until or usual_archived_end
        if max(local_end, archived_end) < now:
            self._expired += 1
            return
        if local_end < now:
            self._kept_longer += 1
        row = {
            "person_id": person_id,
            "last_seen": last_seen,
            "kept_until": archived_end if archived_end > local_end else None,
        }
        visit_id = insert(self._transaction, record.model_dump(exclude={"type", "photo_ids"}) | row)
        for photo_id in record.photo_ids:
            # A merge leaves some photos out.
            with suppress(KeyError):
                update = schema.samples.update().where(
                    schema.samples.c.id == self._importer.sample_id(photo_id),
                    schema.samples.c.person_id == person_id,
                )
                self._transaction.execute(update, {"visit_id": visit_id})

    def notes(self) -> list[str]:
        notes = []
        retention = f"the {counted(self._days, 'day')} for which this gallery keeps its log"
        if self._kept_longer:
            notes.append(
                f"Older than {retention}: {counted(self._kept_longer, 'visit')}. "
                "They stay for as long as the backup's own gallery would have kept them."
            )
        if self._expired:
            notes.append(
                f"Left out, as older than {retention}, and past the backup's own time too: "
                f"{counted(self._expired, 'visit')}."
            )
        return notes

    def _is_logged(self, person_id: int, record: VisitRecord) -> bool:
        """Return whether the gallery has this visit already."""
        owner_fits = visits.c.person_id == person_id
        if not record.key:
            # A camera's visit may have been given to somebody else since.
            owner_fits = owner_fits | (schema.IS_BY_HAND & visits.c.score.is_(None))
        query = sa.select(visits.c.id).where(owner_fits, visits.c.time == record.time, visits.c.camera == record.camera)
        return self._transaction.execute(query).first() is not None
