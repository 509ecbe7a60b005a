"""The named cameras of a gallery."""

from dataclasses import fields, replace
from datetime import UTC, datetime
from typing import Any, cast

import sqlalchemy as sa

from facesim.errors import ConflictError, InvalidInputError, NotFoundError
from facesim.gallery import visits
from facesim.gallery.database.schema import cameras
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import DETAILS, cleaned, name_key
from facesim.gallery.records import Door, StoredCamera
from facesim.gallery.store import Store

_ROWS = sa.select(*(cameras.c[one.name] for one in fields(StoredCamera)))


class StoredCameras:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[StoredCamera]:
        with self._store.reading() as transaction:
            return _read(transaction, _ROWS.order_by(cameras.c.name_key))

    def get(self, name: str) -> StoredCamera:
        with self._store.reading() as transaction:
            return get(transaction, name)

    def door(self, name: str | None) -> Door:
        """The door of the camera that is named, or that the caller's key is tied to. A kiosk is always at one."""
        caller = self._store.caller
        with self._store.reading() as transaction:
            if (name := caller.at(name)) is None:
                return Door(liveness=caller.role == "kiosk" and transaction.settings.liveness)
            camera = get(transaction, name)
        return Door(camera, camera.liveness)

    def add(self, name: str, source: str, allowed: object, liveness: bool | None) -> StoredCamera:
        name = cleaned({"name": name})["name"]
        with self._store.writing() as transaction:
            if _read(transaction, _ROWS.where(cameras.c.name_key == name_key(name))):
                raise ConflictError(
                    f"There is already a camera named {name!r}. Remove it first, or choose another name."
                )
            row: dict[str, Any] = {
                "name": name,
                "name_key": name_key(name),
                "source": source,
                "allowed": _groups(allowed),
            }
            row["added"] = datetime.now(UTC)
            transaction.record("configured", detail=f"added the camera {name}")
            transaction.execute(cameras.insert(), row)
            return _edit(transaction, name, liveness=liveness)

    def edit(self, name: str, **changes: Any) -> StoredCamera:
        """What is None stays as it is."""
        with self._store.writing() as transaction:
            return _edit(transaction, name, **changes)

    def remove(self, name: str) -> None:
        with self._store.writing() as transaction:
            camera = get(transaction, name)
            transaction.record("configured", detail=f"removed the camera {camera.name}")
            added = transaction.execute(sa.select(cameras.c.added).where(cameras.c.id == camera.id)).scalar()
            visits.note_watch(transaction, camera.name, added or visits.ALWAYS, datetime.now(UTC), "removed")
            transaction.execute(cameras.delete().where(cameras.c.id == camera.id))
            transaction.note_overwritten_text()

    def note_state(self, camera_id: int, trouble: str | None, frame_rate: float | None, timeout: float) -> None:
        with self._store.writing(timeout) as transaction:
            update(transaction, camera_id, trouble=trouble, frame_rate=frame_rate)


def get(transaction: Transaction, name: str) -> StoredCamera:
    if found := _read(transaction, _ROWS.where(cameras.c.name_key == name_key(name))):
        return found[0]
    raise NotFoundError(f"There is no camera named {name!r}.")


def update(transaction: Transaction, camera_id: int, **values: Any) -> None:
    transaction.execute(cameras.update().where(cameras.c.id == camera_id), values)


def _read(transaction: Transaction, query: sa.Executable) -> list[StoredCamera]:
    stored = (StoredCamera(*row) for row in transaction.execute(query))
    return [replace(one, liveness=transaction.settings.liveness) if one.liveness is None else one for one in stored]


def _edit(
    transaction: Transaction,
    name: str,
    allowed: object = None,
    liveness: bool | None = None,
    certificate: str | None = None,
    direction: str | None = None,
    source: str | None = None,
) -> StoredCamera:
    if direction not in (None, "in", "out", "none"):
        raise InvalidInputError(f"A camera's direction is in, out or none, not {direction!r}.")
    if not isinstance(liveness, bool | None):
        raise InvalidInputError(f"A camera's liveness is True or False, not {liveness!r}.")
    camera = get(transaction, name)
    for column, value, change in (
        ("allowed", None if allowed is None else _groups(allowed), "changed who may pass"),
        ("liveness", liveness, f"turned the liveness check {'on' if liveness else 'off'} for"),
        ("certificate", certificate, "trusted the certificate of"),
        ("direction", direction, f"set the direction to {direction} for"),
        ("source", source, "changed the address of"),
    ):
        if value is not None:
            transaction.record("configured", detail=f"{change} the camera {camera.name}")
            update(transaction, camera.id, **{column: None if (column, value) == ("direction", "none") else value})
    if source is not None:
        update(transaction, camera.id, needs_address=False, trouble=None)
        transaction.note_overwritten_text()
    return get(transaction, name)


def _groups(allowed: object) -> tuple[str, ...]:
    groups = cast(tuple[str, ...], DETAILS["groups"].clean(allowed))
    if allowed and not groups:
        raise InvalidInputError("The group is empty. To let everybody pass, give no group at all.")
    return groups
