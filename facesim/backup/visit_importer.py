"""Bringing an archive's visits into a gallery."""

from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from facesim.backup import VisitRecord
from facesim.backup.importer import Importer
from facesim.database import schema
from facesim.database.schema import visits
from facesim.frontdesk.visits import insert
from facesim.words import counted


class VisitImporter:
    """Each visit is kept for as long as the gallery that logged it would have kept it, if that is longer."""

    def __init__(self, intake: Importer, archived_days: int | None) -> None:
        self._intake, self._transaction = intake, intake.transaction
        self._days = self._transaction.settings.log_days
        self._archived_days = archived_days or self._days
        self._kept_longer = self._past_their_time = 0

    def add(self, record: VisitRecord) -> None:
        self._intake.flush()
        joined_to = self._intake.merged_into.get(record.person_id)
        person_id = joined_to or self._intake.person_id(record.person_id)
        if person_id is None or (joined_to and self._is_logged(person_id, record)):
            return
        last_seen, now = record.last_seen or record.time, self._transaction.trusted_time
        own_end, archived_end = (last_seen + timedelta(days) for days in (self._days, self._archived_days))
        archived_end = record.kept_until or archived_end
        if max(own_end, archived_end) < now:
            self._past_their_time += 1
            return
        self._kept_longer += own_end < now
        row = {
            "person_id": person_id,
            "last_seen": last_seen,
            "kept_until": archived_end if archived_end > own_end else None,
        }
        visit_id = insert(self._transaction, record.model_dump(exclude={"type", "photo_ids"}) | row)
        for photo_id in record.photo_ids:
            # A merge leaves some photos out.
            with suppress(KeyError):
                photo = schema.samples.c.id == self._intake.sample_id(photo_id), schema.samples.c.person_id == person_id
                self._transaction.execute(schema.samples.update().where(*photo), {"visit_id": visit_id})

    def notes(self) -> list[str]:
        notes, own = [], f"the {counted(self._days, 'day')} for which this gallery keeps its log"
        if self._kept_longer:
            notes.append(
                f"Older than {own}: {counted(self._kept_longer, 'visit')}. "
                "They stay for as long as the backup's own gallery would have kept them."
            )
        if self._past_their_time:
            notes.append(
                f"Left out, as older than {own}, and past the backup's own time too: "
                f"{counted(self._past_their_time, 'visit')}."
            )
        return notes

    def _is_logged(self, person_id: int, record: VisitRecord) -> bool:
        is_theirs = visits.c.person_id == person_id
        # A camera's visit may have been given to somebody else since.
        whose = is_theirs if record.key else is_theirs | (schema.IS_BY_HAND & visits.c.score.is_(None))
        same = whose, visits.c.time == record.time, visits.c.camera == record.camera
        return self._transaction.execute(sa.select(visits.c.id).where(*same)).first() is not None
