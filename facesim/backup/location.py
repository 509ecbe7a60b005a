"""What belongs to a gallery as a whole, on its way out and in: cameras, keys, the history, and when it was watched."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from facesim.backup import (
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
_OPEN_DOORS = ("camera", "key", "signed_out")
_ROWS_AT_ONCE = 1000


def records(transaction: Transaction, *, with_secrets: bool) -> Iterator[LocationRecord]:
    yield from (LogPeriodRecord(start=start, end=end) for start, end in visits.periods(transaction, datetime.now(UTC)))
    for camera, start, end, state in transaction.stream(schema.watches.select().order_by(schema.watches.c.start)):
        yield WatchRecord(camera=camera, start=start, end=end, state="ended" if state == "running" else state)
    for row in transaction.stream(schema.past_hours.select().order_by(schema.past_hours.c.until)).mappings():
        yield PastHoursRecord.model_construct(**row)
    yield from _doors(transaction, with_secrets=with_secrets)
    for row in transaction.stream(schema.marks.select().order_by(schema.marks.c.time)).mappings():
        yield MarkRecord.model_construct(**row)
    for row in transaction.stream(schema.signed_out.select()).mappings() if with_secrets else ():
        yield SignedOutRecord.model_construct(**row)


def _doors(transaction: Transaction, *, with_secrets: bool) -> Iterator[CameraRecord | KeyRecord]:
    for camera in transaction.execute(schema.cameras.select().order_by(schema.cameras.c.id)).mappings():
        fields: dict[str, Any] = {name: camera[name] for name in CameraRecord.model_fields if name != "type"}
        if (source := Source.of(camera["source"])).may_hold_a_secret and not with_secrets:
            fields |= {"source": source.shown, "needs_address": True}
        fields["allowed"] = list(camera["allowed"])
        yield CameraRecord.model_construct(**fields)
    query = sa.select(*schema.keys.c["name", "role", "camera", "created", "digest"]).order_by(schema.keys.c.name_key)
    for key in transaction.execute(query).mappings():
        yield KeyRecord.model_construct(**{**key, "digest": key["digest"] if with_secrets else None})


def left_out_unless_encrypted(transaction: Transaction) -> list[str]:
    return to_set_again(list(_doors(transaction, with_secrets=False)))


def to_set_again(doors: list[CameraRecord | KeyRecord]) -> list[str]:
    cameras = [one.name for one in doors if isinstance(one, CameraRecord) and one.needs_address]
    keys = [_described(one) for one in doors if isinstance(one, KeyRecord) and one.digest is None]
    lacking = {"These cameras' addresses and passwords": cameras, "These keys": keys}
    return [
        f"{what} travel only in an encrypted backup, and must be set again after a restore: {', '.join(names)}."
        for what, names in lacking.items()
        if names
    ]


def _described(key: KeyRecord) -> str:
    place = f" at {key.camera}" if key.camera else ""
    return f"{key.name} ({key.role}{place})"


class LocationImporter:
    """A gallery that has people keeps all that is its own. One with a camera or a key keeps those, and its settings."""

    def __init__(self, transaction: Transaction, manifest: Manifest, settings: Settings | None) -> None:
        self._transaction, self._manifest = transaction, manifest
        self.is_a_restore, self._keeps_ids = not people.count(transaction), not transaction.state.last_person_id
        has_doors = any(transaction.execute(table.select().limit(1)).first() for table in (schema.cameras, schema.keys))
        self._takes_doors = self.is_a_restore and not has_doors
        self._doors: list[CameraRecord | KeyRecord] = []
        self._left, self._pending = Counter[str](), dict[str, list[dict[str, object]]]()
        own = vars(transaction.settings)
        self._settings_left = [name for name, value in vars(settings).items() if value != own[name]] if settings else []
        if self.is_a_restore:
            # An empty gallery's own log says nothing about the people who now come in.
            for table in (schema.log_periods, schema.watches, schema.past_hours):
                transaction.execute(table.delete())
        if self._takes_doors:
            transaction.settings, self._settings_left = settings or transaction.settings, []

    def add(self, record: LocationRecord, new_id_of: Callable[[int], int | None]) -> None:
        if not (self._takes_doors if record.type in _OPEN_DOORS else self.is_a_restore):
            self._left[record.type] += 1
            return
        row = dict(record)
        del row["type"]
        if isinstance(record, CameraRecord | KeyRecord):
            self._doors.append(record)
            row["name_key"] = name_key(record.name)
        elif isinstance(record, HistoryRecord) and record.person_id and not self._keeps_ids:
            row["person_id"] = new_id_of(record.person_id)
        elif isinstance(record, MarkRecord):
            row["person_id"] = record.person_id and new_id_of(record.person_id)
            if record.person_id and not row["person_id"]:
                return
            self._transaction.execute(schema.marks.delete().filter_by(photos=record.photos))
        elif isinstance(record, LogPeriodRecord) and self._manifest.version < 6:
            self._queue("watch", row | {"camera": None, "state": "assumed"})
        if row.get("digest", "") is not None:
            self._queue(record.type, row)

    def finish(self) -> list[str]:
        """Returns what the owner should know."""
        for kind in list(self._pending):
            self._flush(kind)
        if self._keeps_ids:
            state = self._transaction.state
            state.last_person_id = max(state.last_person_id, self._manifest.last_person_id)
        left = [counted(self._left[kind], kind) for kind in ("camera", "key", "mark") if self._left[kind]]
        left += ["the history"] * bool(self._left["history"] and self._manifest.settings)
        notes = [f"This gallery is in use, so it did not take over {', '.join(left)}."] if left else []
        if titles := [SETTING_TITLES[name] for name in self._settings_left]:
            notes.append(f"It kept its own settings, where the backup has others: {', '.join(titles)}.")
        if working := [_described(one) for one in self._doors if isinstance(one, KeyRecord) and one.digest]:
            notes.append(
                f"These keys work again, even if they were revoked after the backup was made: {', '.join(working)}."
            )
        return notes + to_set_again(self._doors)

    def _queue(self, kind: str, row: dict[str, object]) -> None:
        self._pending.setdefault(kind, []).append(row)
        if len(self._pending[kind]) >= _ROWS_AT_ONCE:
            self._flush(kind)

    def _flush(self, kind: str) -> None:
        self._transaction.execute(_TABLES[kind].insert(), self._pending.pop(kind))
