"""The search index of a SQLite gallery: a copy of the templates in memory that follows the database's revisions."""

import logging
import secrets
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Floats, Integers
from facesim.database import Database
from facesim.database.schema import IS_MATCHABLE, people, removals
from facesim.database.transaction import Transaction
from facesim.disk import PARTIAL_SUFFIX
from facesim.errors import GalleryError
from facesim.gallery.search import Shortlist
from facesim.gallery.search.compact import CompactTemplates
from facesim.matching.comparisons import COHORT_SIZE
from facesim.matching.vectors import highest
from facesim.person import expired_among

INDEX_FILE = "index.npz"
# With fewer templates than this, reading them all from the database is quicker than keeping a file.
COMPACT_FROM = 20_000
_NEVER = date.max.toordinal()
_DAMAGED_TEMPLATE = "A template in the gallery is damaged. Run `facesim gallery check --repair`."

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Templates:
    ids: Integers
    last_days: Integers
    """Each person's expiry, as an ordinal."""
    vectors: Floats


def changed_since(transaction: Transaction, revision: int) -> Iterator[Templates]:
    """Yield, in batches, the templates of the matchable people who were changed after this revision."""
    query = sa.select(people.c.id, people.c.expiry, sa.type_coerce(people.c.template, sa.LargeBinary))
    query = query.where(people.c.revision > revision, IS_MATCHABLE)
    dimension = transaction.dimension
    for rows in transaction.stream(query, 10_000).partitions():
        ids, expiries, packed = zip(*rows, strict=True)
        if set(map(len, packed)) != {4 * dimension}:
            raise GalleryError(_DAMAGED_TEMPLATE)
        vectors = np.frombuffer(b"".join(packed), "<f4")
        if not np.isfinite(vectors).all():
            raise GalleryError(_DAMAGED_TEMPLATE)
        last_days = np.array([expiry.toordinal() if expiry else _NEVER for expiry in expiries])
        yield Templates(np.array(ids), last_days, vectors.reshape(-1, dimension))


def compact_all(transaction: Transaction) -> CompactTemplates | None:
    parts = ((part.ids, part.last_days, part.vectors) for part in changed_since(transaction, 0))
    return CompactTemplates.of(parts, transaction.revision)


def _is_damaged_zip(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is not None
    except FileNotFoundError:
        return False
    except (OSError, zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError, ValueError):
        return True


class MemoryIndex:
    """An index that holds recent templates as floats and, in a large gallery, all earlier ones in 8 bits."""

    def __init__(self, database: Database) -> None:
        # The lock is taken before the transaction, so that the index never sees an older revision after a newer one.
        self.lock: AbstractContextManager[Any] = threading.Lock()
        self._database = database
        folder = database.backend.folder
        self._path = folder / INDEX_FILE if folder else None
        self._generation = 0
        self._reset(None, 0)

    def _reset(self, embedder: str | None, dimension: int) -> None:
        self._embedder = embedder
        self._revision = 0
        self._compact: CompactTemplates | None = None
        self._unsaved: CompactTemplates | None = None
        self._recent = Templates(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, dimension), np.float32))

    def count(self, transaction: Transaction, *, expired: bool) -> int:
        self._catch_up(transaction)
        today = date.today()
        is_searched = expired_among(self._recent.last_days, today) == expired
        count = int(is_searched.sum())
        if self._compact:
            count += self._compact.count(today, expired=expired)
        return count

    def nominate(self, transaction: Transaction, query: Floats, top: int, *, expired: bool) -> Shortlist:
        self._catch_up(transaction)
        today = date.today()
        rows = np.flatnonzero(expired_among(self._recent.last_days, today) == expired)
        # This avoids BLAS, which would wake its own threads, and they would compete with the embedder for the cores.
        scores = np.einsum("ij,j->i", self._recent.vectors, query)[rows]
        if len(rows) > top:
            rows = rows[np.argpartition(-scores, top)[:top]]
        ids = self._recent.ids[rows].tolist()
        if self._compact:
            if expired:
                earlier = self._compact.nominate_expired(query, top, today)
            else:
                earlier = self._compact.nominate(query, top, today)
            ids += earlier.ids
            scores = np.concatenate([scores, earlier.best_scores])
        return Shortlist(ids, highest(scores, 1 + COHORT_SIZE))

    def before_commit(self, transaction: Transaction) -> None:
        """Do nothing: the next search finds the change by its revision, whichever process made it."""

    def save(self) -> None:
        # One statement takes and clears it, because this runs outside the index's lock.
        compact, self._unsaved = self._unsaved, None
        if compact is None or self._path is None:
            return
        try:
            # The write lock ensures that an erasure cannot be followed by a file that still holds the person.
            with self._database.writing(timeout=0) as transaction:
                if transaction.generation == self._generation and transaction.state.removed_at <= compact.revision:
                    transaction.state.index_token = secrets.token_hex(16)
                    compact.save(self._path, transaction.state.index_token)
        except (GalleryError, OSError) as error:
            # The file is only a shortcut, so another writer, or a full or read-only disk, must not stop a search.
            logger.info("The search index was not saved, so the next start builds it again: %s", error)

    def erase_removed(self) -> None:
        if self._path is None:
            return
        with self._database.writing() as transaction:
            for leftover in self._path.parent.glob(f".{INDEX_FILE}.*{PARTIAL_SUFFIX}"):
                leftover.unlink()
            if transaction.state.index_token is None:
                self._path.unlink(missing_ok=True)

    def is_sound(self, transaction: Transaction) -> bool:
        """Check the saved file. A missing or outdated file is not a fault, because the next search makes a new one."""
        if self._path is None:
            return True
        saved = CompactTemplates.load(self._path, transaction.state.index_token)
        if saved is None:
            return not _is_damaged_zip(self._path)
        current = compact_all(transaction)
        changed = transaction.execute(sa.select(people.c.id).where(people.c.revision > saved.revision)).scalars()
        return current is None or saved.agrees_with(current, np.fromiter(changed, np.int64))

    def rebuild(self, transaction: Transaction) -> None:
        """Drop the file, which the next search then makes again."""
        transaction.state.index_token = None
        if self._path:
            self._path.unlink(missing_ok=True)

    def _catch_up(self, transaction: Transaction) -> None:
        """Bring the index up to the transaction's revision."""
        state = transaction.state
        is_replaced = transaction.generation != self._generation
        self._generation = transaction.generation
        if is_replaced or state.embedder != self._embedder or transaction.revision < self._revision:
            self._reset(state.embedder, transaction.dimension)
        if transaction.revision == self._revision or self._embedder is None:
            return
        if self._revision == 0 or self._is_far_behind(transaction):
            self._load(transaction)

        fresh = list(changed_since(transaction, self._revision))
        removed = sa.union_all(
            sa.select(removals.c.person_id).where(removals.c.revision > self._revision),
            sa.select(people.c.id).where(people.c.revision > self._revision, ~IS_MATCHABLE),
        )
        removed_ids = np.fromiter(transaction.execute(removed).scalars(), np.int64)
        fresh_ids = [part.ids for part in fresh]
        outdated = np.concatenate([removed_ids, *fresh_ids])
        if len(outdated):
            recent = self._recent
            kept = ~np.isin(recent.ids, outdated)
            self._recent = Templates(
                ids=np.concatenate([recent.ids[kept], *fresh_ids]),
                last_days=np.concatenate([recent.last_days[kept], *(part.last_days for part in fresh)]),
                vectors=np.concatenate([recent.vectors[kept], *(part.vectors for part in fresh)]),
            )
            if self._compact:
                self._compact.drop(outdated)
        self._revision = transaction.revision

    def _is_far_behind(self, transaction: Transaction) -> bool:
        changed = sa.select(people.c.id).where(people.c.revision > self._revision).limit(COMPACT_FROM).subquery()
        count: int = transaction.execute(sa.select(sa.func.count()).select_from(changed)).scalar_one()
        return count + len(self._recent.ids) >= COMPACT_FROM

    def _load(self, transaction: Transaction) -> None:
        """Start again from the saved file, and build a new compact index if too much has changed since."""
        self._reset(self._embedder, transaction.dimension)
        if self._path:
            self._compact = CompactTemplates.load(self._path, transaction.state.index_token)
        if self._compact:
            self._revision = self._compact.revision
        if self._is_far_behind(transaction):
            logger.info("Building the search index")
            # The old index is freed before the new one is built.
            self._compact = None
            self._compact = compact_all(transaction)
            self._unsaved = self._compact
            self._revision = transaction.revision
