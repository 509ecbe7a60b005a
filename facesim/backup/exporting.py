"""Writing a gallery, or some people of it, to an archive, a row at a time."""

import logging
import os
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, nullcontext
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import sqlalchemy as sa

from facesim.backup import encryption, location
from facesim.backup.format import (
    ARCHIVE_VERSION,
    MANIFEST,
    PAGE,
    RECORDS,
    AnyRecord,
    DismissalRecord,
    ErasedPersonRecord,
    ErasedPhotoRecord,
    HistoryRecord,
    LeaverRecord,
    Manifest,
    PastExpiryRecord,
    PersonalRecord,
    PersonRecord,
    RefusalRecord,
    SampleRecord,
    VisitRecord,
)
from facesim.backup.person_page import page_of
from facesim.database import schema
from facesim.database.batches import in_batches
from facesim.database.transaction import Transaction
from facesim.disk import check_outputs, replacing
from facesim.errors import GalleryError, InvalidInputError
from facesim.frontdesk import visits
from facesim.gallery import people, samples
from facesim.gallery.maintenance.screening import is_screened
from facesim.gallery.store import Store
from facesim.person import Who
from facesim.words import counted

_TIMEOUT_SECONDS = 3
_PERSONAL_TABLES: tuple[tuple[type[PersonalRecord | HistoryRecord], sa.Table], ...] = (
    (LeaverRecord, schema.leavers),
    (RefusalRecord, schema.refusals),
    (PastExpiryRecord, schema.past_expiries),
    (HistoryRecord, schema.history),
)

logger = logging.getLogger(__name__)


def export_file(
    store: Store, target: str | os.PathLike[str] | BinaryIO, who: Who | list[Who] | None, passphrase: str | None
) -> int:
    """Write an archive to a path or a file, record that in the history, and return how many people it holds."""
    if passphrase is not None:
        encryption.check_passphrase(passphrase)
    chosen = who if isinstance(who, list | None) else [who]
    try:
        with ExitStack() as stack:
            if isinstance(target, str | os.PathLike):
                _check_path(store, Path(target))
                target = stack.enter_context(replacing(Path(target)))
            writing = encryption.encrypting(target, passphrase) if passphrase else nullcontext(target)
            with writing as file, store.reading() as transaction:
                only = None if chosen is None else {people.get(transaction, person).id for person in chosen}
                exported = export(transaction, file, only, with_secrets=bool(passphrase))
            # The history must not record an export whose last bytes could not be written.
            target.flush()
    except OSError as error:
        raise GalleryError(f"Cannot write the archive: {error.strerror}.") from error
    record_export(store, only, exported, is_encrypted=bool(passphrase))
    return exported


def _check_path(store: Store, path: Path) -> None:
    check_outputs([path])
    folder = store.database.backend.folder
    if folder and folder.resolve() == path.resolve().parent:
        raise InvalidInputError("Keep an archive outside the gallery's folder: erasure cannot reach it.")


def export(transaction: Transaction, file: BinaryIO, only: Collection[int] | None, *, with_secrets: bool) -> int:
    """Write an archive of everybody, or `only` of the people with these ids, and return how many it holds."""
    manifest = Manifest(
        format="facesim",
        version=ARCHIVE_VERSION,
        pack=transaction.state.pack,
        embedder=transaction.state.embedder,
        dimension=transaction.state.dimension,
        settings=transaction.settings.as_json() if only is None else None,
        people=people.count(transaction) if only is None else len(only),
        last_person_id=transaction.state.last_person_id,
        made=datetime.now(UTC),
    )
    # Crops and vectors hardly compress, so deflating them would only cost time.
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
        with archive.open(RECORDS, "w", force_zip64=True) as member:
            location_records = location.records(transaction, with_secrets=with_secrets) if only is None else ()
            for record in chain(_records(transaction, only), location_records):
                member.write(record.model_dump_json().encode() + b"\n")
        if only is not None and len(only) == 1:
            archive.writestr(PAGE, page_of(transaction, *only))
    return manifest.people


def record_export(store: Store, only: Collection[int] | None, exported: int, *, is_encrypted: bool) -> None:
    """Record an export in the history.

    A backup must work on a full or read-only disk and during an import, so a failure here is only logged.
    """
    try:
        with store.writing(_TIMEOUT_SECONDS) as transaction:
            if only is None:
                detail = f"everybody: {counted(exported, 'person', 'people')}"
                if is_encrypted:
                    detail += ", encrypted"
                transaction.record("exported", detail=detail)
            for person_id in only or ():
                transaction.record("exported", person_id)
    except GalleryError as error:
        logger.warning("An export by %r could not be noted in the history. %s", store.caller.name, error)


def _rows(
    transaction: Transaction, query: sa.Select[*tuple[object, ...]], owner: sa.Column[int], only: Collection[int] | None
) -> Iterator[sa.RowMapping]:
    """Stream a query's rows: all of them, or those whose `owner` is one of `only`."""
    parts = [query] if only is None else [query.where(owner.in_(ids)) for ids in in_batches(sorted(only))]
    return (row for part in parts for row in transaction.stream(part, 200).mappings())


def _people_records(transaction: Transaction, only: Collection[int] | None) -> Iterator[PersonRecord | SampleRecord]:
    """Yield each person, followed by their photos."""
    owner = schema.samples.c.person_id
    photo_query = sa.select(*samples.COLUMNS).order_by(owner, schema.samples.c.id)
    photo_rows = _rows(transaction, photo_query, owner, only)
    other = schema.people.alias()
    namesake = sa.exists().where(other.c.name_key == schema.people.c.name_key, other.c.id != schema.people.c.id)
    everybody = sa.select(*people.COLUMNS, *schema.people.c["joined", "uid"], namesake.label("namesake"))
    for person in _rows(transaction, everybody.order_by(schema.people.c.id), schema.people.c.id, only):
        fields: dict[str, Any] = {**person, "groups": list(person["groups"])}
        yield PersonRecord.model_construct(**fields)
        # Both queries are ordered by person, so the next photos must be this person's.
        photos = [dict(row) for row in islice(photo_rows, person["photos"])]
        owners = [photo.pop("person_id") for photo in photos]
        if owners != [person["id"]] * person["photos"]:
            raise GalleryError("A count of photos in the gallery is wrong. Run `facesim gallery check --repair`.")
        for photo in photos:
            if only is not None and not is_screened(transaction, photo["id"]):
                # The padded crop may show somebody else, and this archive may be handed to the person.
                photo["surroundings"] = None
            photo["vector"] = photo["vector"].tobytes()
            yield SampleRecord.model_construct(**photo)


def _visit_records(transaction: Transaction, only: Collection[int] | None) -> Iterator[VisitRecord]:
    photos_by_visit: dict[int, list[int]] = defaultdict(list)
    kept_photos = sa.select(*schema.samples.c["id", "visit_id"]).where(schema.samples.c.visit_id > 0)
    for photo in _rows(transaction, kept_photos, schema.samples.c.person_id, only):
        photos_by_visit[photo["visit_id"]].append(photo["id"])

    kept = schema.visits.select().where(visits.is_kept(transaction, transaction.trusted_time))
    by_time = kept.order_by(schema.visits.c.time, schema.visits.c.id)
    retention = timedelta(transaction.settings.log_days)
    for row in _rows(transaction, by_time, schema.visits.c.person_id, only):
        visit = dict(row)
        visit_id = visit.pop("id")
        usual_end = row["last_seen"] + retention
        visit["kept_until"] = max(usual_end, visit["kept_until"] or usual_end)
        yield VisitRecord.model_construct(photo_ids=photos_by_visit.get(visit_id, []), **visit)


def _records(transaction: Transaction, only: Collection[int] | None) -> Iterator[AnyRecord]:
    yield from _people_records(transaction, only)
    yield from _visit_records(transaction, only)
    for dismissal in _rows(transaction, schema.dismissals.select(), schema.dismissals.c.person_id, only):
        if only is None or dismissal["other_id"] is None or dismissal["other_id"] in only:
            yield DismissalRecord.model_construct(**dismissal)
    for kind, table in _PERSONAL_TABLES:
        columns = (table.c[name] for name in kind.model_fields if name != "type")
        query = sa.select(*columns).order_by(*table.primary_key)
        for row in _rows(transaction, query, table.c.person_id, only):
            yield kind.model_construct(**row)
    if only is None:
        for erased in transaction.stream(schema.erased_photos.select()).mappings():
            yield ErasedPhotoRecord.model_construct(**erased)
        for erased in transaction.stream(schema.erased_people.select()).mappings():
            yield ErasedPersonRecord.model_construct(**erased)
