"""The named cameras of a gallery."""

from dataclasses import dataclass, field, fields
from typing import Any, cast

import sqlalchemy as sa

from facesim.errors import ConflictError, InvalidInputError, NotFoundError
from facesim.gallery.database.schema import cameras
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import DETAILS, cleaned, name_key
from facesim.gallery.records import Settings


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
    liveness: bool | None
    """None follows the gallery's setting."""
    is_grey: bool
    """Whether the last face that had to be live came in a picture without colour."""
    certificate: str | None = field(repr=False)
    """The camera's own, in PEM, if the owner has trusted it."""

    def asks_for_a_live_face(self, settings: Settings) -> bool:
        return settings.liveness if self.liveness is None else self.liveness


@dataclass(frozen=True)
class Door:
    """What is asked of a face where a request comes from, whatever the request itself says."""

    camera: StoredCamera | None = None
    liveness: bool = False

    @property
    def name(self) -> str | None:
        return self.camera.name if self.camera else None

    @property
    def allowed(self) -> tuple[str, ...]:
        return self.camera.allowed if self.camera else ()


_ROWS = sa.select(*(cameras.c[one.name] for one in fields(StoredCamera)))


def every(transaction: Transaction) -> list[StoredCamera]:
    return [StoredCamera(*row) for row in transaction.execute(_ROWS.order_by(cameras.c.name_key))]


def get(transaction: Transaction, name: str) -> StoredCamera:
    if row := transaction.execute(_ROWS.where(cameras.c.name_key == name_key(name))).first():
        return StoredCamera(*row)
    raise NotFoundError(f"There is no camera named {name!r}.")


def door(transaction: Transaction, name: str | None) -> Door:
    """The door of the camera that is named, or that the caller's key is tied to. A kiosk is always at one."""
    caller, settings = transaction.caller, transaction.settings
    if (name := caller.at(name)) is None:
        return Door(liveness=caller.role == "kiosk" and settings.liveness)
    camera = get(transaction, name)
    return Door(camera, camera.asks_for_a_live_face(settings))


def add(transaction: Transaction, name: str, source: str, allowed: object, liveness: bool | None) -> StoredCamera:
    name = cleaned({"name": name})["name"]
    if transaction.execute(_ROWS.where(cameras.c.name_key == name_key(name))).first():
        raise ConflictError(f"There is already a camera named {name!r}. Remove it first, or choose another name.")
    row = {"name": name, "name_key": name_key(name), "source": source, "allowed": _groups(allowed)}
    transaction.record("configured", detail=f"added the camera {name}")
    transaction.execute(cameras.insert(), row)
    return get(transaction, name) if liveness is None else set_liveness(transaction, name, liveness)


def allow(transaction: Transaction, name: str, allowed: object) -> StoredCamera:
    camera = get(transaction, name)
    transaction.record("configured", detail=f"changed who may pass the camera {camera.name}")
    update(transaction, camera.id, allowed=_groups(allowed))
    return get(transaction, name)


def set_liveness(transaction: Transaction, name: str, liveness: bool) -> StoredCamera:
    if not isinstance(liveness, bool):
        raise InvalidInputError(f"A camera's liveness is True or False, not {liveness!r}.")
    camera, state = get(transaction, name), "on" if liveness else "off"
    transaction.record("configured", detail=f"turned the liveness check {state} for the camera {camera.name}")
    update(transaction, camera.id, liveness=liveness)
    return get(transaction, name)


def trust(transaction: Transaction, name: str, certificate: str) -> StoredCamera:
    camera = get(transaction, name)
    transaction.record("configured", detail=f"trusted the certificate of the camera {camera.name}")
    update(transaction, camera.id, certificate=certificate)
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
