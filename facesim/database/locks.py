"""Locks by which the apps of one gallery divide work. The system frees the locks of a process that was killed."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import sqlalchemy as sa

if TYPE_CHECKING:
    import filelock

_NAMESPACE = 0xFACE
# With these, the server notices within half a minute that a machine has dropped off the network.
_KEEPALIVES = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"


class Locks(Protocol):
    """A set of named locks. An instance may be used by only one thread at a time."""

    def hold(self, name: str) -> bool:
        """Take the lock if it is free, without waiting, and return whether this instance now holds it."""

    def release(self, name: str) -> None: ...

    def close(self) -> None:
        """Release all locks."""


class FileLocks:
    """Lock files in the gallery's folder. A gallery in memory has no folder, and always gets the lock."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._held: dict[str, filelock.BaseFileLock] = {}

    def hold(self, name: str) -> bool:
        import filelock

        if self._folder is None:
            return True
        path = self._folder / f".{name}.lock"
        if name in self._held and path.exists():
            return True
        # The folder may have been replaced, and the lock's file has then gone with it.
        self.release(name)
        # Taking a lock would recreate a missing folder, and so obstruct a copy that is being restored.
        if self._folder.is_dir():
            with suppress(OSError):
                lock = filelock.FileLock(path, timeout=0, mode=0o600, thread_local=False)
                lock.acquire()
                self._held[name] = lock
        return name in self._held

    def release(self, name: str) -> None:
        if lock := self._held.pop(name, None):
            lock.release()

    def close(self) -> None:
        for name in list(self._held):
            self.release(name)


class AdvisoryLocks:
    """PostgreSQL advisory locks, on a dedicated connection. If that connection is lost, so are all the locks."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._held: set[str] = set()
        self._connection: sa.Connection | None = None

    def hold(self, name: str) -> bool:
        if name in self._held:
            # This only checks the connection. If it is broken, all locks are forgotten.
            self._evaluate(sa.true())
        elif self._evaluate(sa.func.pg_try_advisory_lock(*_lock_key(name))):
            self._held.add(name)
        return name in self._held

    def release(self, name: str) -> None:
        if name in self._held:
            self._held.remove(name)
            self._evaluate(sa.func.pg_advisory_unlock(*_lock_key(name)))

    def close(self) -> None:
        self._held.clear()
        connection = self._connection
        self._connection = None
        if connection:
            with suppress(sa.exc.SQLAlchemyError):
                if not connection.invalidated:
                    connection.execute(sa.select(sa.func.pg_advisory_unlock_all()))
            connection.invalidate()
            connection.close()

    def _evaluate(self, expression: sa.ColumnElement[bool]) -> bool:
        """Evaluate the expression on the server. After an error, drop all locks and return False."""
        try:
            if self._connection is None:
                self._connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                self._connection.exec_driver_sql(_KEEPALIVES)
            return bool(self._connection.execute(sa.select(expression)).scalar())
        except sa.exc.SQLAlchemyError:
            self.close()
            return False


def _lock_key(name: str) -> tuple[int, int]:
    """Return the two keys of an advisory lock. The shift makes the checksum fit a signed 32-bit integer."""
    return _NAMESPACE, zlib.crc32(name.encode()) >> 1
