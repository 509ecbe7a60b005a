"""The access keys of a gallery, and the browser sessions that were signed out. Both are stored only as hashes."""

import hashlib
import secrets
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime

import sqlalchemy as sa

from facesim import roles
from facesim.database import schema
from facesim.database.schema import keys, signed_out
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError, NotFoundError
from facesim.gallery.store import Store
from facesim.person import cleaned, name_key
from facesim.records import Record
from facesim.roles import PURPOSES, Caller, Role

PREFIX = "fsk_"
_SIGN_OUT_TIMEOUT_SECONDS = 5
_RESERVED = {name_key(caller.name) for caller in (roles.LOCAL, roles.WITHOUT_A_KEY, roles.TOKEN, roles.KIOSK_TOKEN)}
_ROWS = sa.select(*keys.c["name", "role", "camera", "created", "digest"])


@dataclass(frozen=True)
class Key(Record):
    name: str
    role: Role
    camera: str | None
    created: datetime
    digest: str = field(repr=False)

    JSON_KEYS = ("name", "role", "camera", "created")

    @property
    def caller(self) -> Caller:
        return Caller(self.name, self.role, self.camera)


def digest_of(secret: str) -> str:
    """Return the hash that is stored for a secret. A secret is 256 random bits, so a fast, unsalted hash is safe."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Credentials:
    """What an app needs to know to let a request in."""

    keys: dict[str, Key]
    """The keys, by the digest of their secret."""
    ended_sessions: set[str]


class Keys:
    """The gallery's access keys, available as `recognizer.keys`.

    Example:
        >>> key, secret = recognizer.keys.add("Reception", "desk")
        >>> recognizer.keys.revoke("Reception")
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, name: str, role: Role, camera: str | None = None) -> tuple[Key, str]:
        """Create an access key.

        Args:
            name: A name for the key. The history records it with each change that the key makes.
            role: What the key may do: `owner`, `desk`, `identify` or `kiosk`.
            camera: The name of the only camera at which the key works.

        Returns:
            The key and its secret. Only a hash of the secret is stored, so it cannot be shown again.

        Raises:
            InvalidInputError: The name or the role is not valid.
            ConflictError: The name is taken or reserved.
            NotFoundError: There is no such camera.
            ForbiddenError: The caller is not an owner.
        """
        name = cleaned({"name": name})["name"]
        secret = f"{PREFIX}{secrets.token_hex(32)}"
        if role not in PURPOSES:
            raise InvalidInputError(f"A role is one of {', '.join(PURPOSES)}, not {role!r}.")
        with self._store.writing() as transaction:
            if name_key(name) in _RESERVED or transaction.execute(_named(name)).first():
                raise ConflictError(f"There is already a key named {name!r}. Revoke it first, or choose another name.")
            tied_to = None if camera is None else _name_of_camera(transaction, camera)
            key = Key(name, role, tied_to, datetime.now(UTC), digest_of(secret))
            transaction.record("configured", detail=f"added the {role} key {name}")
            transaction.execute(keys.insert(), asdict(key) | {"name_key": name_key(name)})
        return key, secret

    def revoke(self, name: str) -> Key:
        """Delete a key, so that its secret stops working.

        Args:
            name: The key's name.

        Returns:
            The key that was deleted.

        Raises:
            NotFoundError: There is no such key.
            ForbiddenError: The caller is not an owner.
        """
        with self._store.writing() as transaction:
            key = _get(transaction, name)
            transaction.record("configured", detail=f"revoked the key {key.name}")
            transaction.execute(keys.delete().where(keys.c.digest == key.digest))
        return key

    def get(self, name: str) -> Key:
        """Return the key with this name.

        Raises:
            NotFoundError: There is no such key.
        """
        with self._store.reading() as transaction:
            return _get(transaction, name)

    def all(self) -> list[Key]:
        """Return all keys, sorted by name."""
        with self._store.reading() as transaction:
            return [Key(*row) for row in transaction.execute(_ROWS.order_by(keys.c.name_key))]

    def credentials(self) -> Credentials:
        """Return the usable keys and the signed-out sessions, which the app checks each request against."""
        with self._store.reading() as transaction:
            ended = set(transaction.execute(sa.select(signed_out.c.digest)).scalars())
            # A gallery from an earlier version may still hold keys of a camera that was removed.
            usable = _ROWS.where(keys.c.camera.is_(None) | keys.c.camera.in_(sa.select(schema.cameras.c.name)))
            keys_by_digest = {row.digest: Key(*row) for row in transaction.execute(usable)}
            return Credentials(keys_by_digest, ended)

    def end_session(self, digest: str, until: datetime) -> None:
        """Record that a browser session was signed out.

        Args:
            digest: The hash that identifies the session.
            until: When its cookie expires. The record is not needed after that.
        """
        with self._store.writing(_SIGN_OUT_TIMEOUT_SECONDS) as transaction:
            outdated = signed_out.c.until < transaction.trusted_time
            transaction.execute(signed_out.delete().where(outdated | (signed_out.c.digest == digest)))
            transaction.execute(signed_out.insert(), {"digest": digest, "until": until})


def _named(name: str) -> sa.Executable:
    return _ROWS.where(keys.c.name_key == name_key(name))


def _get(transaction: Transaction, name: str) -> Key:
    if row := transaction.execute(_named(name)).first():
        return Key(*row)
    raise NotFoundError(f"There is no key named {name!r}.")


def _name_of_camera(transaction: Transaction, typed: str) -> str:
    query = sa.select(schema.cameras.c.name).where(schema.cameras.c.name_key == name_key(typed))
    name: str | None = transaction.execute(query).scalar()
    if name is None:
        raise NotFoundError(f"There is no camera named {typed!r}.")
    return name
