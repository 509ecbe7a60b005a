"""The named cameras of a gallery."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from typing import Any, cast

import sqlalchemy as sa

from facesim.access_policy import AccessPolicy, Area
from facesim.database import schema
from facesim.database.schema import cameras, keys
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError, NotFoundError
from facesim.frontdesk import visits
from facesim.frontdesk.visit import Direction
from facesim.gallery import listing
from facesim.gallery.store import Store
from facesim.person import DETAILS, cleaned, name_key
from facesim.video.addresses import aspect_of


@dataclass(frozen=True)
class StoredCamera:
    id: int
    name: str
    source: str = field(repr=False)
    """The address, which may hold a password."""
    allowed: tuple[str, ...]
    """The groups that may pass. With none, everybody may."""
    trouble: str | None
    frame_rate: float | None
    """`trouble` and `frame_rate` are what the app that runs the camera last stored."""
    liveness: bool
    """Whether it asks for a live face, by its own choice or else by the gallery's."""
    is_grey: bool
    """Whether the last face that had to be live came in a picture without colour."""
    certificate: str | None = field(repr=False)
    """The camera's TLS certificate, in PEM, if the owner has trusted it."""
    direction: Direction | None
    needs_address: bool
    """Whether a backup brought it without the secret parts of its address."""
    aspect: str | None
    """The aspect ratio of its picture, such as `16:9`, if the owner has set one."""
    ignored: tuple[Area, ...]
    is_skipping: bool
    """Whether the app that runs it cannot decode it fast enough."""
    addressed_at: int | None
    """The revision at which its address was last saved."""


CameraIdentity = tuple[int, datetime | None]
"""A camera's id and the time at which it was added. A rename keeps it, and a camera that reuses the id has another."""

MAX_AREAS = 20
_DIRECTION_CHANGES: dict[str | None, str] = {
    "in": "made an entrance of",
    "out": "made an exit of",
    "none": "cleared the direction of",
}
_ROWS = sa.select(*(cameras.c[camera_field.name] for camera_field in fields(StoredCamera)))


class StoredCameras:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[StoredCamera]:
        with self._store.reading() as transaction:
            return _read(transaction, _ROWS.order_by(cameras.c.name_key))

    def get(self, name: str) -> StoredCamera:
        with self._store.reading() as transaction:
            return get(transaction, name)

    def names_by_identity(self) -> dict[CameraIdentity, str]:
        with self._store.reading() as transaction:
            rows = transaction.execute(sa.select(*cameras.c["id", "added", "name"]))
            return {(row.id, row.added): row.name for row in rows}

    def identity_of(self, name: str | None) -> CameraIdentity | None:
        """Return the identity of the camera with exactly this name, if there is one."""
        if name is None:
            return None
        identities = {stored_name: identity for identity, stored_name in self.names_by_identity().items()}
        return identities.get(name)

    def access_policy(self, name: str | None) -> AccessPolicy:
        """Return the policy of the named camera, or of the one that the caller is tied to. A kiosk always has one."""
        caller = self._store.caller
        with self._store.reading() as transaction:
            name = caller.at(name)
            if name is None:
                return AccessPolicy(liveness=caller.role == "kiosk" and transaction.settings.liveness)
            camera = get(transaction, name)
        return AccessPolicy(camera.name, camera.allowed, camera.liveness, camera.ignored, camera.direction == "out")

    def add(self, name: str, source: str, **settings: Any) -> StoredCamera:
        name = cleaned({"name": name})["name"]
        with self._store.writing() as transaction:
            _check_is_free(transaction, name)
            transaction.record("configured", detail=f"added the camera {name}")
            row = {"name": name, "name_key": name_key(name), "source": source, "added": datetime.now(UTC)}
            transaction.execute(cameras.insert(), row)
            return _edit(transaction, name, **settings)

    def edit(self, name: str, **changes: Any) -> StoredCamera:
        """Change a camera's settings. A setting that is None stays as it is."""
        with self._store.writing() as transaction:
            return _edit(transaction, name, **changes)

    def remove(self, name: str) -> None:
        with self._store.writing() as transaction:
            camera = get(transaction, name)
            transaction.record("configured", detail=f"removed the camera {camera.name}")
            added = transaction.execute(sa.select(cameras.c.added).where(cameras.c.id == camera.id)).scalar()
            visits.record_uptime(transaction, camera.name, added or visits.ALWAYS, datetime.now(UTC), "removed")
            revoke_keys = keys.delete().filter_by(camera=camera.name).returning(keys.c.name)
            for key in transaction.execute(revoke_keys).scalars():
                transaction.record("configured", detail=f"revoked the key {key}")
            transaction.execute(cameras.delete().where(cameras.c.id == camera.id))
            transaction.note_overwritten_text(cameras)
            transaction.note_overwritten_text(keys)

    def has_members(self, groups: Iterable[str]) -> bool:
        with self._store.reading() as transaction:
            wanted = {name_key(group) for group in groups}
            return any(name_key(group) in wanted for group in listing.groups(transaction))

    def keys_tied_to(self, name: str) -> list[str]:
        with self._store.reading() as transaction:
            query = sa.select(keys.c.name).filter_by(camera=get(transaction, name).name).order_by(keys.c.name_key)
            return list(transaction.execute(query).scalars())

    def note_state(self, camera_id: int, timeout: float, **state: Any) -> None:
        with self._store.writing(timeout) as transaction:
            update(transaction, camera_id, **state)


def get(transaction: Transaction, name: str) -> StoredCamera:
    if found := _read(transaction, _ROWS.where(cameras.c.name_key == name_key(name))):
        return found[0]
    raise NotFoundError(f"There is no camera named {name!r}.")


def update(transaction: Transaction, camera_id: int, **values: Any) -> None:
    transaction.execute(cameras.update().where(cameras.c.id == camera_id), values)


def _read(transaction: Transaction, query: sa.Executable) -> list[StoredCamera]:
    found = []
    for row in transaction.execute(query):
        camera = StoredCamera(*row)
        if row.liveness is None:
            camera = replace(camera, liveness=transaction.settings.liveness)
        found.append(camera)
    return found


def _edit(
    transaction: Transaction,
    name: str,
    allowed: object = None,
    liveness: bool | None = None,
    certificate: str | None = None,
    direction: str | None = None,
    source: str | None = None,
    aspect: str | None = None,
    ignored: Iterable[Iterable[float]] | None = None,
    new_name: str | None = None,
) -> StoredCamera:
    if direction not in (None, "in", "out", "none"):
        raise InvalidInputError(f"A camera's direction is in, out or none, not {direction!r}.")
    if not isinstance(liveness, bool | None):
        raise InvalidInputError(f"A camera's liveness is True or False, not {liveness!r}.")
    transaction.caller.require("owner")
    camera = get(transaction, name)
    # `camera.liveness` may be the gallery's setting. The row tells whether the camera has one of its own.
    row = transaction.execute(_ROWS.where(cameras.c.id == camera.id)).one()
    for column, given, value, change in (
        ("allowed", allowed, _groups(allowed or ()), "changed who may pass at"),
        ("liveness", liveness, liveness, f"turned the liveness check {'on' if liveness else 'off'} for"),
        ("certificate", certificate, certificate, "trusted the certificate of"),
        ("direction", direction, None if direction == "none" else direction, _DIRECTION_CHANGES.get(direction)),
        ("source", source, source, "changed the address of"),
        ("aspect", aspect, clean_aspect(aspect), "set the aspect ratio of"),
        ("ignored", ignored, clean_areas(ignored or ()), "changed the ignored areas of"),
    ):
        restores_address = column == "source" and camera.needs_address
        if given is not None and (value != getattr(row, column) or restores_address):
            transaction.record("configured", detail=f"{change} the camera {camera.name}")
            update(transaction, camera.id, **{column: value})
    if source is not None:
        update(transaction, camera.id, needs_address=False, trouble=None, addressed_at=transaction.revision)
        if source != camera.source:
            transaction.note_overwritten_text(cameras)
    if new_name is not None:
        name = _rename(transaction, camera, new_name)
    return get(transaction, name)


def _rename(transaction: Transaction, camera: StoredCamera, name: str) -> str:
    """Rename the camera, also in its keys, visits, refusals and uptime. Return the name as it is stored."""
    name = str(cleaned({"name": name})["name"])
    if name == camera.name:
        return name
    if name_key(name) != name_key(camera.name):
        _check_is_free(transaction, name)
    transaction.record("configured", detail=f"renamed the camera {camera.name} to {name}")
    update(transaction, camera.id, name=name, name_key=name_key(name))
    for table in (keys, schema.visits, schema.refusals, schema.watches):
        transaction.execute(table.update().where(table.c.camera == camera.name).values(camera=name))
    return name


def _check_is_free(transaction: Transaction, name: str) -> None:
    if _read(transaction, _ROWS.where(cameras.c.name_key == name_key(name))):
        raise ConflictError(f"There is already a camera named {name!r}. Remove it first, or choose another name.")


def clean_aspect(aspect: str | None) -> str | None:
    return str(aspect).strip() if aspect_of(aspect) else None


def clean_areas(areas: Iterable[Iterable[float]]) -> tuple[Area, ...]:
    """Return the distinct areas as (left, top, right, bottom). Each may be given by either pair of opposite corners."""
    rule = "An area is X1,Y1,X2,Y2: two opposite corners, in fractions of the picture from 0 to 1"
    try:
        corners = [(float(x1), float(y1), float(x2), float(y2)) for x1, y1, x2, y2 in areas]
    except (TypeError, ValueError):
        raise InvalidInputError(f"{rule}.") from None
    for area in corners:
        x1, y1, x2, y2 = area
        if not all(0 <= edge <= 1 for edge in area) or x1 == x2 or y1 == y2:
            given = ",".join(f"{edge:g}" for edge in area)
            raise InvalidInputError(f"{rule}, not {given}.")
    if len(corners) > MAX_AREAS:
        raise InvalidInputError(f"A camera has at most {MAX_AREAS} ignored areas.")
    boxes = [(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)) for x1, y1, x2, y2 in corners]
    return tuple(dict.fromkeys(boxes))


def _groups(allowed: object) -> tuple[str, ...]:
    groups = cast(tuple[str, ...], DETAILS["groups"].clean(allowed))
    if allowed and not groups:
        raise InvalidInputError("The group is empty. To let everybody pass, give no group at all.")
    return groups
