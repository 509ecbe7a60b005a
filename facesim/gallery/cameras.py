"""The named cameras of a gallery."""

from dataclasses import dataclass, field, fields
from typing import Any, cast

import sqlalchemy as sa

from facesim.errors import ConflictError, InvalidInputError, NotFoundError
from facesim.gallery.database.schema import cameras
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import DETAILS, cleaned, name_key


@dataclass(frozen=True)
class StoredCamera:
    id: int
    name: str
    source: str = field(repr=False)
    """It may hold a password."""
    allowed: tuple[str, ...]
    """The groups that may pass. With none, everybody may."""
    trouble: str | None
    frame_rate: float | None
    """Like `trouble`, it is what the app that runs the camera last noted."""


_ROWS = sa.select(*(cameras.c[one.name] for one in fields(StoredCamera)))


def every(transaction: Transaction) -> list[StoredCamera]:
    return [StoredCamera(*row) for row in transaction.execute(_ROWS.order_by(cameras.c.name_key))]


def get(transaction: Transaction, name: str) -> StoredCamera:
    if row := transaction.execute(_ROWS.where(cameras.c.name_key == name_key(name))).first():
        return StoredCamera(*row)
    raise NotFoundError(f"There is no camera named {name!r}.")


def add(transaction: Transaction, name: str, source: str, allowed: object) -> StoredCamera:
    name = cleaned({"name": name})["name"]
    if transaction.execute(_ROWS.where(cameras.c.name_key == name_key(name))).first():
        raise ConflictError(f"There is already a camera named {name!r}. Remove it first, or choose another name.")
    row = {"name": name, "name_key": name_key(name), "source": source, "allowed": _groups(allowed)}
    transaction.record("configured", detail=f"added the camera {name}")
    transaction.execute(cameras.insert(), row)
    return get(transaction, name)


def allow(transaction: Transaction, name: str, allowed: object) -> StoredCamera:
    camera = get(transaction, name)
    transaction.record("configured", detail=f"changed who may pass the camera {camera.name}")
    update(transaction, camera.id, allowed=_groups(allowed))
    return get(transaction, name)


def update(transaction: Transaction, camera_id: int, **values: Any) -> None:
    transaction.execute(cameras.update().where(cameras.c.id == camera_id), values)


def remove(transaction: Transaction, name: str) -> StoredCamera:
    camera = get(transaction, name)
    transaction.record("configured", detail=f"removed the camera {camera.name}")
    transaction.execute(cameras.delete().where(cameras.c.id == camera.id))
    transaction.note_overwritten_text()
    return camera


def _groups(allowed: object) -> tuple[str, ...]:
    groups = cast(tuple[str, ...], DETAILS["groups"].clean(allowed))
    if allowed and not groups:
        raise InvalidInputError("The group is empty. To let everybody pass, give no group at all.")
    return groups
