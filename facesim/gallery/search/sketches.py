"""PostgreSQL's search index: for each template, which side of 512 fixed planes it lies on.

The share of bits in which two sketches differ estimates the angle between their vectors, and a narrow table of them
scans several times faster than the templates. Faces are spread over too many dimensions for a graph: at 100,000 people
pgvector's HNSW is little quicker, and misses the best match for 6 probes in 100.
"""

import hashlib
import math
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from facesim.arrays import Floats
from facesim.database.schema import IS_MATCHABLE, SKETCHES_TABLE, people
from facesim.database.transaction import Transaction

BITS = 512
# Rounding differs between machines, and may flip the bit of a template that lies almost in a plane.
_MAX_DIFFERING_BITS = 8
_TEMPLATES = sa.select(people.c.id, people.c.template).where(IS_MATCHABLE)
_GIVEN = f"unnest(CAST(:ids AS bigint[]), CAST(CAST(:bits AS text[]) AS bit({BITS})[])) AS given(person_id, bits)"
_STORE = sa.text(
    f"INSERT INTO {SKETCHES_TABLE} SELECT * FROM {_GIVEN} ON CONFLICT (person_id) DO UPDATE SET bits = excluded.bits"
)
_DELETE_UNMATCHABLE = sa.text(
    f"DELETE FROM {SKETCHES_TABLE} USING people WHERE id = person_id AND revision = :revision "
    "AND (photos = 0 OR declined IS NOT NULL)"
)
_COUNT_AGREEING = sa.text(
    f"SELECT count(*) FROM {_GIVEN} JOIN {SKETCHES_TABLE} AS stored USING (person_id) "
    f"WHERE stored.bits <~> given.bits <= {_MAX_DIFFERING_BITS}"
)


def sketches_of(vectors: Floats) -> list[str]:
    """Return each vector's sketch as a PostgreSQL bit string. Sketches are stored, so the planes must not change."""
    dimension = vectors.shape[1]
    rotations = math.ceil(BITS / dimension)
    fixed_random_bytes = hashlib.shake_128(b"facesim").digest(rotations * dimension)
    flips = np.frombuffer(fixed_random_bytes, np.uint8) % 2
    signs = (1.0 - 2 * flips).reshape(rotations, dimension)
    # Flipping signs and taking the Hartley transform is a rotation, which gives orthogonal hyperplanes.
    spectrum = np.fft.fft(vectors[:, None] * signs)
    sides = (spectrum.real > spectrum.imag).reshape(len(vectors), -1)[:, :BITS]
    return [f"x{row.tobytes().hex()}" for row in np.packbits(sides, axis=1)]


def update(transaction: Transaction, *, everybody: bool = False) -> None:
    """Update the sketches of the people whom this transaction changed, or of `everybody`."""
    if transaction.erasure_pending or transaction.is_a_change:
        transaction.execute(_DELETE_UNMATCHABLE, {"revision": transaction.revision})
    query = _TEMPLATES if everybody else _TEMPLATES.where(people.c.revision == transaction.revision)
    for rows in transaction.stream(query).partitions():
        transaction.execute(_STORE, _parameters(rows, transaction))


def are_sound(transaction: Transaction) -> bool:
    return all(
        transaction.execute(_COUNT_AGREEING, _parameters(rows, transaction)).scalar() == len(rows)
        for rows in transaction.stream(_TEMPLATES).partitions()
    )


def _parameters(rows: Sequence[sa.Row[int, Floats]], transaction: Transaction) -> dict[str, object]:
    # A damaged template of another length must not stop a write, or its repair.
    sound = [row for row in rows if len(row.template) == transaction.dimension]
    bits = sketches_of(np.array([row.template for row in sound])) if sound else []
    return {"ids": [row.id for row in sound], "bits": bits}
