"""Exporting and importing what belongs to a gallery as a whole: cameras, keys, the history, and camera uptime."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from facesim.backup.format import (
    CameraRecord,
    HistoryRecord,
    KeyRecord,
    LocationRecord,
    LogPeriodRecord,
    Manifest,
    MarkRecord,
    PastHoursRecord,
    SignedOutRecord,
    WatchRecord,
)
from facesim.database import schema
from facesim.database.transaction import Transaction
from facesim.frontdesk import visits
from facesim.gallery import people
from facesim.person import name_key
from facesim.settings import SETTING_TITLES, Settings
from facesim.video.addresses import Source
from facesim.words import counted

_TABLES = {
    "log_period": schema.log_periods,
    "past_hours": schema.past_hours,
    "watch": schema.watches,
    "camera": schema.cameras,
    "key": schema.keys,
    "signed_out": schema.signed_out,
    "history": schema.history,
    "mark": schema.marks,
}
_ACCESS_RECORD_TYPES = ("camera", "key", "signed_out")
_ROWS_AT_ONCE = 1000


def records(transaction: Transaction, *, with_secrets: bool) -> Iterator[LocationRecord]:
    for start, end in visits.periods(transaction, datetime.now(UTC)):
        yield LogPeriodRecord(start=start, end=end)
    for camera, start, end, state in transaction.stream(schema.watches.select().order_by(schema.watches.c.start)):
        yield WatchRecord(camera=camera, start=start, end=end, state="ended" if state == "running" else state)
    for row in transaction.stream(schema.past_hours.select().order_by(schema.past_hours.c.until)).mappings():
        yield PastHoursRecord.model_construct(**row)
    yield from _cameras_and_keys(transaction, with_secrets=with_secrets)
    for row in transaction.stream(schema.marks.select().order_by(schema.marks.c.time)).mappings():
        yield MarkRecord.model_construct(**row)
    if with_secrets:
        for row in transaction.stream(schema.signed_out.select()).mappings():
            yield SignedOutRecord.model_construct(**row)


def _cameras_and_keys(transaction: Transaction, *, with_secrets: bool) -> Iterator[CameraRecord | KeyRecord]:
    for camera in transaction.execute(schema.cameras.select().order_by(schema.cameras.c.id)).mappings():
        fields: dict[str, Any] = {name: camera[name] for name in CameraRecord.model_fields if name != "type"}
        source = Source.of(camera["source"])
        if source.may_hold_a_secret and not with_secrets:
            fields |= {"source": source.shown, "needs_address": True}
        fields["allowed"] = list(camera["allowed"])
        yield CameraRecord.model_construct(**fields)
    query = sa.select(*schema.keys.c["name", "role", "camera", "created", "digest"]).order_by(schema.keys.c.name_key)
    for key in transaction.execute(query).mappings():
        yield KeyRecord.model_construct(**{**key, "digest": key["digest"] if with_secrets else None})


def left_out_unless_encrypted(transaction: Transaction) -> list[str]:
    return to_set_again(list(_cameras_and_keys(transaction, with_secrets=False)))


def to_set_again(restored: list[CameraRecord | KeyRecord]) -> list[str]:
    """Return notes on the cameras and keys whose secrets are missing from a backup."""
    cameras = [record.name for record in restored if isinstance(record, CameraRecord) and record.needs_address]
    keys = [_described(record) for record in restored if isinstance(record, KeyRecord) and record.digest is None]
    lacking = {"These cameras' addresses and passwords": cameras, "These keys": keys}
    return [
        f"{what} travel only in an encrypted backup, and must be set again after a restore: {', '.join(names)}."
        for what, names in lacking.items()
        if names
    ]


def _described(key: KeyRecord) -> str:
    at_camera = f" at {key.camera}" if key.camera else ""
    return f"{key.name} ({key.role}{at_camera})"


class LocationImporter:
    """Imports the records that belong to the gallery as a whole.

    A gallery that has people takes none of them. An empty one that has a camera or a key keeps its own cameras, keys
    and settings, and takes the rest.
    """

    def __init__(self, transaction: Transaction, manifest: Manifest, settings: Settings | None) -> None:
        self._transaction = transaction
        self._manifest = manifest
        self.is_a_restore = not people.count(transaction)
        self._keeps_ids = not transaction.state.last_person_id
        is_set_up = any(transaction.execute(table.select().limit(1)).first() for table in (schema.cameras, schema.keys))
        self._takes_access_records = self.is_a_restore and not is_set_up
        self._restored: list[CameraRecord | KeyRecord] = []
        self._skipped: Counter[str] = Counter()
        self._pending: dict[str, list[dict[str, object]]] = {}
        current = transaction.settings
        self._skipped_settings: list[str] = []
        if settings:
            self._skipped_settings = [name for name, value in vars(settings).items() if value != getattr(current, name)]
        if self.is_a_restore:
            # An empty gallery's own log says nothing about the people who now come in.
            for table in (schema.log_periods, schema.watches, schema.past_hours):
                transaction.execute(table.delete())
        if self._takes_access_records:
            transaction.settings = settings or transaction.settings
            self._skipped_settings = []

    def add(self, record: LocationRecord, new_id_of: Callable[[int], int | None]) -> None:
        is_taken = self._takes_access_records if record.type in _ACCESS_RECORD_TYPES else self.is_a_restore
        if not is_taken:
            self._skipped[record.type] += 1
            return
        row = dict(record)
        del row["type"]
        if isinstance(record, CameraRecord | KeyRecord):
            self._restored.append(record)
            row["name_key"] = name_key(record.name)
        elif isinstance(record, HistoryRecord) and record.person_id and not self._keeps_ids:
            row["person_id"] = new_id_of(record.person_id)
        elif isinstance(record, MarkRecord):
            if record.person_id:
                row["person_id"] = new_id_of(record.person_id)
                if not row["person_id"]:
                    return
            self._transaction.execute(schema.marks.delete().filter_by(photos=record.photos))
        elif isinstance(record, LogPeriodRecord) and self._manifest.version < 6:
            self._queue("watch", row | {"camera": None, "state": "assumed"})
        # A key from an unencrypted backup has no digest, so it cannot be restored.
        lacks_its_digest = "digest" in row and row["digest"] is None
        if not lacks_its_digest:
            self._queue(record.type, row)

    def finish(self) -> list[str]:
        """Write the pending rows, and return notes on what the owner should know."""
        for kind in list(self._pending):
            self._flush(kind)
        if self._keeps_ids:
            state = self._transaction.state
            state.last_person_id = max(state.last_person_id, self._manifest.last_person_id)

        notes = []
        skipped = [counted(self._skipped[kind], kind) for kind in ("camera", "key", "mark") if self._skipped[kind]]
        if self._skipped["history"] and self._manifest.settings:
            skipped.append("the history")
        if skipped:
            notes.append(f"This gallery is already in use, so the import left out {', '.join(skipped)}.")
        titles = [SETTING_TITLES[name] for name in self._skipped_settings]
        if titles:
            notes.append(f"It kept its own settings, where the backup has others: {', '.join(titles)}.")
        working = [_described(record) for record in self._restored if isinstance(record, KeyRecord) and record.digest]
        if working:
            notes.append(
                f"These keys work again, even if they were revoked after the backup was made: {', '.join(working)}."
            )
        return notes + to_set_again(self._restored)

    def _queue(self, kind: str, row: dict[str, object]) -> None:
        self._pending.setdefault(kind, []).append(row)
        if len(self._pending[kind]) >= _ROWS_AT_ONCE:
            self._flush(kind)

    def _flush(self, kind: str) -> None:
        self._transaction.execute(_TABLES[kind].insert(), self._pending.pop(kind))
