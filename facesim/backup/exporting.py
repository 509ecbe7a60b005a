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

from facesim.backup import (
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
    encryption,
    location,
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
    """Write an archive to a path or a file, and record that in the history. Returns how many people it holds."""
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
    """Write an archive of everybody, or `only` of the people with these ids. Returns how many it holds."""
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
            of_the_place = location.records(transaction, with_secrets=with_secrets) if only is None else ()
            for record in chain(_records(transaction, only), of_the_place):
                member.write(record.model_dump_json().encode() + b"\n")
        if only is not None and len(only) == 1:
            archive.writestr(PAGE, page_of(transaction, *only))
    return manifest.people


def record_export(store: Store, only: Collection[int] | None, exported: int, *, is_encrypted: bool) -> None:
    """A backup must work on a full or read-only disk and during an import, so failing to record it is no error."""
    try:
        with store.writing(_TIMEOUT_SECONDS) as transaction:
            if only is None:
                transaction.record(
                    "exported",
                    detail=f"everybody: {counted(exported, 'person', 'people')}{', encrypted' * is_encrypted}",
                )
            for person_id in only or ():
                transaction.record("exported", person_id)
    except GalleryError as error:
        logger.warning("An export by %r could not be noted in the history. %s", store.caller.name, error)


def _records(transaction: Transaction, only: Collection[int] | None) -> Iterator[AnyRecord]:
    def rows(query: sa.Select[*tuple[object, ...]], owner: sa.Column[int]) -> Iterator[sa.RowMapping]:
        parts = [query] if only is None else [query.where(owner.in_(ids)) for ids in in_batches(sorted(only))]
        return (row for part in parts for row in transaction.stream(part, 200).mappings())

    owner = schema.samples.c.person_id
    faces = rows(sa.select(*samples.COLUMNS).order_by(owner, schema.samples.c.id), owner)
    other = schema.people.alias()
    namesake = sa.exists().where(other.c.name_key == schema.people.c.name_key, other.c.id != schema.people.c.id)
    everybody = sa.select(*people.COLUMNS, *schema.people.c["joined", "uid"], namesake.label("namesake")).order_by(
        schema.people.c.id
    )
    for person in rows(everybody, schema.people.c.id):
        fields: dict[str, Any] = {**person, "groups": list(person["groups"])}
        yield PersonRecord.model_construct(**fields)
        own = [dict(face) for face in islice(faces, person["photos"])]
        if [face.pop("person_id") for face in own] != [person["id"]] * person["photos"]:
            raise GalleryError("A count of photos in the gallery is wrong. Run `facesim gallery check --repair`.")
        for face in own:
            if only is not None and not is_screened(transaction, face["id"]):
                # It may show somebody else, and this archive may be handed to the person.
                face["surroundings"] = None
            yield SampleRecord.model_construct(**face | {"vector": face["vector"].tobytes()})
    taken_at = defaultdict[int, list[int]](list)
    for kept_photo in rows(sa.select(*schema.samples.c["id", "visit_id"]).where(schema.samples.c.visit_id > 0), owner):
        taken_at[kept_photo["visit_id"]].append(kept_photo["id"])
    kept = schema.visits.select().where(visits.is_kept(transaction, transaction.trusted_time))
    retention = timedelta(transaction.settings.log_days)
    for row in rows(kept.order_by(schema.visits.c.time, schema.visits.c.id), schema.visits.c.person_id):
        visit, usual_end = dict(row), row["last_seen"] + retention
        visit["kept_until"] = max(usual_end, visit["kept_until"] or usual_end)
        yield VisitRecord.model_construct(photo_ids=taken_at.get(visit.pop("id"), []), **visit)
    for dismissal in rows(schema.dismissals.select(), schema.dismissals.c.person_id):
        if only is None or dismissal["other_id"] is None or dismissal["other_id"] in only:
            yield DismissalRecord.model_construct(**dismissal)
    for kind, table in _PERSONAL_TABLES:
        columns = (table.c[name] for name in kind.model_fields if name != "type")
        for row in rows(sa.select(*columns).order_by(*table.primary_key), table.c.person_id):
            yield kind.model_construct(**row)
    if only is None:
        for erased in transaction.stream(schema.erased_photos.select()).mappings():
            yield ErasedPhotoRecord.model_construct(**erased)
        for erased in transaction.stream(schema.erased_people.select()).mappings():
            yield ErasedPersonRecord.model_construct(**erased)
