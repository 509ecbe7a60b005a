"""The access keys of a gallery, and the browser sessions that were signed out. Both are stored only as hashes."""

import hashlib
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from facesim.errors import ConflictError, InvalidInputError, NotFoundError
from facesim.gallery import callers, cameras
from facesim.gallery.callers import PURPOSES, Caller, Role
from facesim.gallery.database.schema import keys, signed_out
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.person import cleaned, name_key

PREFIX = "fsk_"
_RESERVED = {name_key(one.name) for one in (callers.LOCAL, callers.WITHOUT_A_KEY, callers.TOKEN, callers.KIOSK_TOKEN)}
_ROWS = sa.select(*keys.c["name", "role", "camera", "created", "digest"])


@dataclass(frozen=True)
class Key:
    name: str
    role: Role
    camera: str | None
    created: datetime
    digest: str = field(repr=False)

    @property
    def caller(self) -> Caller:
        return Caller(self.name, self.role, self.camera)

    def as_json(self) -> dict[str, Any]:
        created = self.created.astimezone().isoformat(timespec="seconds")
        return {"name": self.name, "role": self.role, "camera": self.camera, "created": created}


def digest_of(secret: str) -> str:
    """A key is 256 random bits, so a fast hash without salt leaves nothing to guess."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def every(transaction: Transaction) -> list[Key]:
    return [Key(*row) for row in transaction.execute(_ROWS.order_by(keys.c.name_key))]


def get(transaction: Transaction, name: str) -> Key:
    if row := transaction.execute(_ROWS.where(keys.c.name_key == name_key(name))).first():
        return Key(*row)
    raise NotFoundError(f"There is no key named {name!r}.")


def add(transaction: Transaction, name: str, role: Role, camera: str | None) -> tuple[Key, str]:
    """The key's record, and its secret."""
    name, secret = cleaned({"name": name})["name"], f"{PREFIX}{secrets.token_hex(32)}"
    if role not in PURPOSES:
        raise InvalidInputError(f"A role is one of {', '.join(PURPOSES)}, not {role!r}.")
    if name_key(name) in _RESERVED or transaction.execute(_ROWS.where(keys.c.name_key == name_key(name))).first():
        raise ConflictError(f"There is already a key named {name!r}. Revoke it first, or choose another name.")
    tied_to = None if camera is None else cameras.get(transaction, camera).name
    key = Key(name, role, tied_to, datetime.now(UTC), digest_of(secret))
    transaction.record("configured", detail=f"added the {role} key {name}")
    transaction.execute(keys.insert(), vars(key) | {"name_key": name_key(name)})
    return key, secret


def revoke(transaction: Transaction, name: str) -> Key:
    key = get(transaction, name)
    transaction.record("configured", detail=f"revoked the key {key.name}")
    transaction.execute(keys.delete().where(keys.c.digest == key.digest))
    return key


def ended_sessions(transaction: Transaction) -> set[str]:
    return set(transaction.execute(sa.select(signed_out.c.digest)).scalars())


def end_session(transaction: Transaction, digest: str, until: datetime) -> None:
    """It is remembered `until` its cookie would have run out anyway."""
    transaction.execute(
        signed_out.delete().where((signed_out.c.until < transaction.trusted_time) | (signed_out.c.digest == digest))
    )
    transaction.execute(signed_out.insert(), {"digest": digest, "until": until})
