"""Reading an archive, or an .npz of names and vectors, into a gallery: all of it or none."""

import io
import json
import lzma
import sys
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count, islice
from typing import IO, Any, BinaryIO, cast

import numpy as np
import pydantic
import sqlalchemy as sa
from numpy.typing import NDArray

from facesim.backup.encryption import decrypted, is_encrypted
from facesim.backup.erasures import Archived
from facesim.backup.format import (
    ARCHIVE_VERSION,
    MANIFEST,
    PAGE,
    RECORD,
    RECORDS,
    AnyRecord,
    ErasedPersonRecord,
    ErasedPhotoRecord,
    Manifest,
    PersonalRecord,
    PersonRecord,
    SampleRecord,
    VisitRecord,
)
from facesim.backup.importer import Imported, Importer, ImportOptions
from facesim.backup.location import LocationImporter
from facesim.backup.visit_importer import VisitImporter
from facesim.database import schema
from facesim.database.batches import in_batches
from facesim.errors import InvalidInputError
from facesim.frontdesk import visits
from facesim.gallery import erased
from facesim.gallery.sample import Sample
from facesim.gallery.store import Store
from facesim.matching.vectors import are_too_alike, normalise
from facesim.person import Person, clean_name, name_key, uid_of
from facesim.settings import Binding, Settings, settings_of_an_earlier_format

MAX_INFLATION = 50
ALWAYS_ALLOWED_BYTES = 100 * 10**6
MAX_NPZ_BYTES = 8 * 10**9
_MAX_LINE_LENGTH = 10**6
_READ_AT_ONCE = 2**18
_MAX_SAMPLED = 500
_PERSONAL_TABLES = {
    "dismissal": schema.dismissals,
    "leaver": schema.leavers,
    "refusal": schema.refusals,
    "past_expiry": schema.past_expiries,
}
_DAMAGED = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, RuntimeError, MemoryError)
_NPZ_MEMBERS = {"names.npy", "vectors.npy"}


class _DryRunEnded(Exception):
    """Raised at the end of a dry run, so that its transaction is rolled back."""

    def __init__(self, imported: Imported) -> None:
        self.imported = imported


def import_file(
    file: BinaryIO,
    label: str,
    store: Store,
    npz_embedder: Callable[[], tuple[Binding, float]],
    options: ImportOptions,
    dimensions: Mapping[str, int],
    passphrase: str | None,
) -> Imported:
    """Import an archive or an .npz in one transaction.

    `dimensions` has the length of the vectors of each known embedder.
    `npz_embedder` gives the embedder that an .npz is said to be from, and its publisher's threshold.
    """
    store.caller.require("owner")
    try:
        with _as_invalid_input(label):
            if is_encrypted(file):
                file = decrypted(file, passphrase)
            with zipfile.ZipFile(file) as archive:
                _check_size(archive, file.seek(0, io.SEEK_END))
                if set(archive.namelist()) >= _NPZ_MEMBERS:
                    binding, publishers_cosine = npz_embedder()
                    return _import_vectors(archive, store, binding, publishers_cosine, options)
                return _import_archive(archive, _manifest(archive, dimensions), store, options)
    except _DryRunEnded as ended:
        return ended.imported


def _check_size(archive: zipfile.ZipFile, size: int) -> None:
    inflated = sum(member.file_size for member in archive.infolist())
    if inflated > max(ALWAYS_ALLOWED_BYTES, MAX_INFLATION * size):
        raise ValueError(f"it inflates past the limit of {MAX_INFLATION} times its size")
    if set(archive.namelist()) >= _NPZ_MEMBERS and inflated > MAX_NPZ_BYTES:
        raise ValueError(f"it is over the limit of {MAX_NPZ_BYTES // 10**9} GB; split it")


def _concluded(imported: Imported, options: ImportOptions) -> Imported:
    if options.dry_run:
        raise _DryRunEnded(imported)
    return imported


@contextmanager
def _as_invalid_input(label: str) -> Iterator[None]:
    """Turn the errors that a bad file causes into an `InvalidInputError` that names it."""
    try:
        yield
    except _DAMAGED as error:
        raise InvalidInputError(
            f"Cannot import {label}: it is cut off, damaged, or neither a facesim archive nor an .npz."
        ) from error
    except (ValueError, OverflowError) as error:
        raise InvalidInputError(f"Cannot import {label}: {_cause(error).rstrip('.')}.") from error


def _cause(error: Exception) -> str:
    if not isinstance(error, pydantic.ValidationError):
        return str(error)
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"])) or "a record"
    message = first["msg"].removeprefix("Value error, ")
    return f"{field}: {message}"


def _import_archive(archive: zipfile.ZipFile, manifest: Manifest, store: Store, options: ImportOptions) -> Imported:
    with store.writing() as transaction, archive.open(RECORDS) as member:
        if manifest.pack and manifest.embedder and manifest.dimension:
            transaction.bind(Binding(manifest.pack, manifest.embedder, manifest.dimension))
        settings = _settings_of(manifest)
        # Somebody who asks for certain people gets nothing else.
        location_importer = None if options.only else LocationImporter(transaction, manifest, settings)
        importer = Importer(transaction, options)
        visit_importer = VisitImporter(importer, settings.log_days if settings else None)
        records = _records(member)
        seen = 0
        try:
            for record in records:
                if isinstance(record, PersonRecord):
                    importer.add(_archived(record, records, manifest))
                    seen += 1
                elif isinstance(record, VisitRecord):
                    visit_importer.add(record)
                elif isinstance(record, ErasedPhotoRecord):
                    erased.take_over(
                        transaction, schema.erased_photos.c.content_hash, record.content_hash, record.cause
                    )
                elif isinstance(record, ErasedPersonRecord):
                    erased.take_over(transaction, schema.erased_people.c.uid, record.uid, record.cause)
                elif isinstance(record, SampleRecord | PersonalRecord):
                    _add_personal(importer, record)
                elif location_importer:
                    importer.flush()
                    location_importer.add(record, importer.id_if_known)
            if seen != manifest.people:
                raise ValueError(f"it should hold {manifest.people:,} people, but has {seen:,}")
            imported = importer.finish()
            notes = imported.notes + visit_importer.notes()
            if location_importer:
                notes += location_importer.finish()
            visits.follow_settings(transaction)
        except (sa.exc.IntegrityError, KeyError) as error:
            raise ValueError(
                "it repeats a person, a photo, a camera or a key, or refers to one that it lacks"
            ) from error
        made = manifest.made or _time_in_the_zip(archive)
        return _concluded(replace(imported, notes=notes, made=made), options)


def _time_in_the_zip(archive: zipfile.ZipFile) -> datetime | None:
    """Return the zip's own timestamp, which is in its writer's local time. Formats before 7 have no other."""
    with suppress(ValueError):
        return datetime(*archive.getinfo(MANIFEST).date_time).astimezone()
    return None


def _archived(record: PersonRecord, records: Iterator[AnyRecord], manifest: Manifest) -> Archived:
    """Read a person's photos, which follow their record."""
    if record.photos and not (manifest.pack and manifest.embedder and manifest.dimension):
        raise ValueError("it does not say which embedder made its vectors")
    faces = [_sample(photo, manifest.dimension or 0) for photo in islice(records, record.photos)]
    if len(faces) < record.photos:
        raise EOFError
    if record.withdrawn and faces:
        raise ValueError(f"{record.name!r} has photos, although they withdrew their consent")
    not_of_a_person = ("type", "namesake", "joined", "uid")
    person = Person(**{key: value for key, value in record if key not in not_of_a_person and value is not None})
    joined = record.joined or min((face.added for face in faces), default=datetime.now(UTC))
    known_fields = frozenset(record.model_fields_set)
    return Archived(person, faces, record.uid or uid_of(person.id, joined), joined, record.namesake, known_fields)


def _manifest(archive: zipfile.ZipFile, dimensions: Mapping[str, int]) -> Manifest:
    if MANIFEST not in archive.namelist():
        raise ValueError("it is neither a facesim archive nor an .npz with `names` and `vectors`")
    with archive.open(MANIFEST) as member:
        fields = json.loads(member.read(_MAX_LINE_LENGTH))
    if isinstance(fields, dict) and isinstance(fields.get("version"), int) and fields["version"] > ARCHIVE_VERSION:
        raise ValueError(f"it has format {fields['version']}, from a newer facesim. Upgrade facesim to read it")
    if sorted(archive.namelist()) not in ([MANIFEST, RECORDS], [MANIFEST, PAGE, RECORDS]):
        raise ValueError(f"it must hold {MANIFEST} and {RECORDS} and nothing else, but has {archive.namelist()[:5]}")
    manifest = Manifest.model_validate(fields)
    expected = dimensions.get(manifest.embedder or "")
    if expected not in (None, manifest.dimension):
        raise ValueError(f"it states the dimension {manifest.dimension}, but its embedder gives {expected} numbers")
    return manifest


def _settings_of(manifest: Manifest) -> Settings | None:
    fields = manifest.settings
    if fields is None:
        return None
    if manifest.version < 4:
        # An archive has no history that could show the owner's choice.
        fields = settings_of_an_earlier_format(fields, was_liveness_turned_off=False)
    return pydantic.TypeAdapter(Settings).validate_python(fields)


def _records(member: IO[bytes]) -> Iterator[AnyRecord]:
    # By itself, a zip's member looks for a line's end 512 bytes at a time, and a line with a crop has about 30 kB.
    buffered = io.BufferedReader(cast(io.RawIOBase, member), _READ_AT_ONCE)
    lines = iter(lambda: buffered.readline(_MAX_LINE_LENGTH), b"")
    for number, line in enumerate(lines, 1):
        try:
            yield RECORD.validate_json(line)
        except pydantic.ValidationError as error:
            raise ValueError(f"line {number:,}, {_cause(error)}") from error


def _sample(record: AnyRecord, dimension: int) -> Sample:
    if not isinstance(record, SampleRecord):
        raise ValueError("a person has fewer photos than it says")
    if len(record.vector) != 4 * dimension:
        raise ValueError(f"the vector of photo {record.id} does not have {dimension} numbers")
    vector = np.frombuffer(record.vector, "<f4")
    if not abs(np.linalg.norm(vector.astype(np.float64)) - 1) < 1e-3:
        raise ValueError(f"the vector of photo {record.id} holds NaN, or is not of length one")
    return Sample(**record.model_dump(exclude={"type", "vector"}), vector=vector)


def _add_personal(importer: Importer, record: SampleRecord | PersonalRecord) -> None:
    """Import a record that belongs to a person, but only if that person is new to the gallery."""
    if isinstance(record, SampleRecord):
        raise ValueError("a person has more photos than it says")
    importer.flush()
    row = record.model_dump(exclude={"type"}, exclude_none=True)
    row |= {key: importer.person_id(row[key]) for key in ("person_id", "other_id") if key in row}
    if "sample_id" in row and None not in row.values():
        row["sample_id"] = importer.sample_id_if_taken(row["sample_id"])
    if None not in row.values():
        importer.transaction.execute(_PERSONAL_TABLES[record.type].insert(), row)


def _read_npz(archive: zipfile.ZipFile, binding: Binding) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the names and the vectors of an .npz, once their types and shapes have been checked."""
    try:
        names, vectors = (np.lib.format.read_array(archive.open(member)) for member in sorted(_NPZ_MEMBERS))
    except Exception as error:  # A damaged array header can raise nearly anything.
        raise ValueError("its arrays are damaged or pickled; save the names as np.array(names, dtype=str)") from error
    if names.ndim != 1 or names.dtype.kind not in "US" or vectors.dtype.kind not in "fiu":
        raise ValueError("`names` must be a list of text, and `vectors` a matrix of numbers")
    if vectors.shape != (len(names), binding.dimension):
        raise ValueError(
            f"{len(names):,} names need {len(names):,} vectors of {binding.pack}'s {binding.dimension} numbers, "
            f"but `vectors` has the shape {vectors.shape}"
        )
    if names.dtype.kind == "S":
        return np.strings.decode(names), vectors
    code_points = names.astype(names.dtype.newbyteorder("=")).view(np.uint32)
    if code_points.max(initial=0) > sys.maxunicode:
        raise ValueError("its names are damaged")
    return names, vectors


def _import_vectors(
    archive: zipfile.ZipFile, store: Store, binding: Binding, publishers_cosine: float, options: ImportOptions
) -> Imported:
    names, vectors = _read_npz(archive, binding)
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(names.tolist()):
        rows_of[name_key(name)].append(row)
    step = len(rows_of) // _MAX_SAMPLED + 1
    sampled_rows = [rows[0] for rows in rows_of.values()][::step]
    now = datetime.now(UTC)
    person_ids = count(1)
    sample_ids = count(1)
    with store.writing() as transaction:
        transaction.bind(binding)
        importer = Importer(transaction, options)
        for groups in in_batches(rows_of.values()):
            rows = [row for group in groups for row in group]
            raw = vectors[rows].astype(np.float64)
            norms = np.linalg.norm(raw, axis=1)
            bad = np.flatnonzero(~(np.isfinite(norms) & (norms > 0)))
            if len(bad):
                raise ValueError(f"the vector of {str(names[rows[bad[0]]])!r} is all zeros, or holds NaN or infinity")
            faces = zip(normalise(raw), norms.tolist(), strict=True)
            for group in groups:
                persons_faces = islice(faces, len(group))
                photos = [Sample(unit, norm, added=now, id=next(sample_ids)) for unit, norm in persons_faces]
                person = Person(next(person_ids), clean_name(str(names[group[0]])))
                importer.add(Archived(person, photos, uid_of(person.id, now), now))
        if are_too_alike(normalise(vectors[sampled_rows]), publishers_cosine):
            raise ValueError(
                f"these vectors are not from {binding.pack}: different people in them score so alike that every "
                "stranger would match. Enroll these people from their photos instead"
            )
        return _concluded(importer.finish(), options)
