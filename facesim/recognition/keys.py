"""The gallery's access keys: `recognizer.keys`."""

from dataclasses import dataclass
from datetime import datetime

from facesim.gallery import keys
from facesim.gallery.callers import Role
from facesim.gallery.keys import Key
from facesim.gallery.store import Store

_SIGN_OUT_TIMEOUT_SECONDS = 5


@dataclass(frozen=True)
class Credentials:
    """What an app needs to know to let a request in."""

    keys: dict[str, Key]
    """By the digest of their secret."""
    ended_sessions: set[str]


class Keys:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, name: str, role: Role, camera: str | None = None) -> tuple[Key, str]:
        """Returns the key and its secret, which cannot be had again. With `camera`, it works only as that camera."""
        with self._store.database.writing() as transaction:
            return keys.add(transaction, name, role, camera)

    def revoke(self, name: str) -> Key:
        with self._store.database.writing() as transaction:
            return keys.revoke(transaction, name)

    def get(self, name: str) -> Key:
        with self._store.database.reading() as transaction:
            return keys.get(transaction, name)

    def all(self) -> list[Key]:
        with self._store.database.reading() as transaction:
            return keys.every(transaction)

    def credentials(self) -> Credentials:
        with self._store.database.reading() as transaction:
            return Credentials({key.digest: key for key in keys.every(transaction)}, keys.ended_sessions(transaction))

    def end_session(self, digest: str, until: datetime) -> None:
        with self._store.database.writing(_SIGN_OUT_TIMEOUT_SECONDS) as transaction:
            keys.end_session(transaction, digest, until)
