"""Locks by which the apps of one gallery share out work. The system frees those of a process that was killed."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import filelock
import sqlalchemy as sa

_NAMESPACE = 0xFACE
# With these, the server notices within half a minute that a machine has dropped off the network.
_KEEPALIVES = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"


class Locks(Protocol):
    """It serves one thread at a time."""

    def hold(self, name: str) -> bool:
        """Take the lock if it is free, and say whether it is ours now. It never waits."""

    def release(self, name: str) -> None: ...

    def close(self) -> None:
        """Release them all."""


class FileLocks:
    def __init__(self, folder: Path | None) -> None:
        self._folder, self._held = folder, dict[str, filelock.BaseFileLock]()

    def hold(self, name: str) -> bool:
        if self._folder is None:
            return True
        path = self._folder / f".{name}.lock"
        if name in self._held and path.exists():
            return True
        # The folder may have been replaced, and the lock's file has then gone with it.
        self.release(name)
        # Taking a lock would make the folder anew, and so stand in the way of a copy that is being put back.
        if self._folder.is_dir():
            with suppress(OSError):
                (lock := filelock.FileLock(path, timeout=0, mode=0o600, thread_local=False)).acquire()
                self._held[name] = lock
        return name in self._held

    def release(self, name: str) -> None:
        if lock := self._held.pop(name, None):
            lock.release()

    def close(self) -> None:
        for name in list(self._held):
            self.release(name)


class AdvisoryLocks:
    """PostgreSQL's, on one connection of their own. They are all lost with it."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine, self._held = engine, set[str]()
        self._connection: sa.Connection | None = None

    def hold(self, name: str) -> bool:
        # For a lock that is already ours, this only makes sure that the connection still stands.
        if self._ask(sa.true() if name in self._held else sa.func.pg_try_advisory_lock(*_key(name))):
            self._held.add(name)
        return name in self._held

    def release(self, name: str) -> None:
        if name in self._held:
            self._held.remove(name)
            self._ask(sa.func.pg_advisory_unlock(*_key(name)))

    def close(self) -> None:
        self._held.clear()
        connection, self._connection = self._connection, None
        if connection:
            with suppress(sa.exc.SQLAlchemyError):
                if not connection.invalidated:
                    connection.execute(sa.select(sa.func.pg_advisory_unlock_all()))
            connection.invalidate()
            connection.close()

    def _ask(self, question: sa.ColumnElement[bool]) -> bool:
        try:
            if self._connection is None:
                self._connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                self._connection.exec_driver_sql(_KEEPALIVES)
            return bool(self._connection.execute(sa.select(question)).scalar())
        except sa.exc.SQLAlchemyError:
            self.close()
            return False


def _key(name: str) -> tuple[int, int]:
    return _NAMESPACE, zlib.crc32(name.encode()) >> 1
