"""Looking after the gallery: `recognizer.gallery`."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from facesim.arrays import Floats
from facesim.disk import check_outputs, replacing
from facesim.errors import ConflictError, GalleryError, InvalidInputError, NotFoundError
from facesim.gallery import history, listing, people, samples, visits
from facesim.gallery.enrollees import Enrollee
from facesim.gallery.merging import Merge
from facesim.gallery.person import ExternalId, Person, Who
from facesim.gallery.records import Binding, Finding, Imported, OnConflict, Reference, Sample, Settings
from facesim.gallery.upkeep import audit, checking, retention, switching
from facesim.gallery.upkeep.erasure import finish_erasure
from facesim.matching.belonging import belonging
from facesim.matching.thresholds import Rule
from facesim.packs.catalog import DIMENSIONS, Pack
from facesim.recognition.context import Engine, binding_of
from facesim.recognition.log import LogCalls
from facesim.recognition.workers import parallel_map

if TYPE_CHECKING:
    from facesim.evaluation.calibration import Calibration


class Gallery(LogCalls):
    """`who` is a person's name, their id or an `ExternalId`. Whatever removes data also erases it from the files."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._database = engine, engine.store.database
        self._index = engine.store.searcher.index

    @property
    def place(self) -> str:
        """The folder, or the database's address without its password."""
        return self._database.place

    @property
    def revision(self) -> int:
        """A number that rises with every write, by any program."""
        with self._database.reading() as transaction:
            return transaction.revision

    @property
    def people_revision(self) -> int:
        """A number that rises only when a person or a photo changes, or a finding is dismissed or restored."""
        with self._database.reading() as transaction:
            return people.last_change(transaction)

    def count(self, search: str = "", *, expired: bool = False, group: str | None = None) -> int:
        with self._database.reading() as transaction:
            return listing.count(transaction, listing.Filter(search, expired, group))

    def groups(self) -> list[str]:
        """Every group that somebody belongs to."""
        with self._database.reading() as transaction:
            return listing.groups(transaction)

    def people(
        self,
        search: str = "",
        *,
        offset: int = 0,
        limit: int | None = None,
        expired: bool = False,
        group: str | None = None,
        order: listing.Order = "name",
    ) -> list[Person]:
        """List people. Each word of `search` is a part of a name or an external id; `expired` keeps only those."""
        with self._database.reading() as transaction:
            return list(listing.page(transaction, listing.Filter(search, expired, group), order, offset, limit))

    def people_among(self, ids: Iterable[int]) -> list[Person]:
        """Those of the people with these ids who are still in the gallery."""
        with self._database.reading() as transaction:
            return people.among(transaction, ids)

    def crops(self, ids: Iterable[int]) -> dict[int, bytes]:
        """One PNG for each of the people with these ids who has a crop."""
        with self._database.reading() as transaction:
            return samples.first_crops(transaction, ids)

    def person(self, who: Who) -> Person:
        with self._database.reading() as transaction:
            return people.get(transaction, who)

    def person_with(self, external_id: str) -> Person:
        return self.person(ExternalId(external_id))

    def photos(self, who: Who, limit: int | None = None) -> list[Sample]:
        with self._database.reading() as transaction:
            return samples.of_person(transaction, people.get(transaction, who).id, limit)

    def photo(self, photo_id: int) -> Sample:
        with self._database.reading() as transaction:
            return samples.get(transaction, photo_id)

    def all_photos(self, offset: int, limit: int) -> tuple[list[Sample], int]:
        """A page of everybody's photos, the oldest first, and how many there are in all."""
        with self._database.reading() as transaction:
            return samples.page(transaction, offset, limit), people.count_photos(transaction)

    def template(self, who: Who) -> Floats:
        with self._database.reading() as transaction:
            return people.template(transaction, people.get(transaction, who))

    def reference(self, who: Who) -> Reference:
        """The template, with what a decision needs to know about the photos behind it."""
        with self._database.reading() as transaction:
            person = people.get(transaction, who)
            return samples.reference_of(transaction, person.id, people.template(transaction, person))

    def advice(self, who: Who) -> list[str]:
        """Why this person may often be missed, and which photos would help."""
        from facesim.recognition.advice import advice_for

        return advice_for(self._engine, self.photos(who))

    def add(self, name: str, **details: Any) -> Person:
        """Add a person who has no photo yet. `details` are optional fields of `Person`."""
        enrollee = Enrollee.of(name, details, "never", agreed=False)
        with self._database.writing() as transaction:
            if person := enrollee.find(transaction):
                raise ConflictError(f"{person.name!r} is already in the gallery.")
            return enrollee.store(transaction, None, [])

    def edit(self, who: Who, *, namesake: bool = False, **changes: Any) -> Person:
        """Change the `name`, or an optional field of `Person` such as `expiry`. None clears a field.

        With `namesake`, the new name may be one that somebody else has.
        """
        with self._database.writing() as transaction:
            edited = people.edit(transaction, people.get(transaction, who).id, changes, namesake=namesake)
        finish_erasure(self._database, self._index)
        return edited

    def edit_many(self, ids: Iterable[int], changes_for: Callable[[Person], dict[str, Any]]) -> list[Person]:
        """Edit those who are still here, all or none. `changes_for` gets each as they are now.

        Returns the people who changed.
        """
        with self._database.writing() as transaction:
            before = people.among(transaction, ids)
            after = [people.edit(transaction, person.id, changes_for(person)) for person in before]
        finish_erasure(self._database, self._index)
        return [new for old, new in zip(before, after, strict=True) if new != old]

    def preview_merge(self, source: Who, target: Who) -> Merge:
        """What `merge` would keep and lose. Nothing is changed."""
        policy = self._engine.pack(refresh=True).policy(Rule(), self.settings.calibration)
        with self._database.reading() as transaction:
            going, staying = people.get(transaction, source), people.get(transaction, target)
            theirs = people.template(transaction, going)[None] if going.photos else np.empty(0, np.float32)
            fits = belonging(policy, samples.vectors_of(transaction, staying.id), theirs)
        return replace(
            Merge.within_a_gallery(going, staying), faces_differ=any(one.verdict != "belongs" for one in fits)
        )

    def merge(self, source: Who, target: Who) -> Person:
        """Give the photos and visits of `source` to `target`, and remove `source`."""
        with self._database.writing() as transaction:
            merged = samples.merge(transaction, people.get(transaction, source), people.get(transaction, target))
        finish_erasure(self._database, self._index)
        return merged

    def remove(self, *who: Who) -> list[Person]:
        """Erase these people. If one of them is not in the gallery, nobody is erased."""
        with self._database.writing() as transaction:
            removed = {person.id: person for person in (people.get(transaction, one) for one in who)}
            people.remove(transaction, removed)
        finish_erasure(self._database, self._index)
        return list(removed.values())

    def remove_expired(self, among: Iterable[Person]) -> list[Person]:
        """Erase those of these people who are still expired. Whoever was renewed meanwhile stays."""
        with self._database.writing() as transaction:
            as_they_are = people.among(transaction, (person.id for person in among))
            removed = {person.id: person for person in as_they_are if person.expired}
            people.remove(transaction, removed)
        finish_erasure(self._database, self._index)
        return list(removed.values())

    def remove_photos(self, who: Who, *photo_ids: int) -> None:
        """The person stays, with their fields and visits, even if no photo does."""
        with self._database.writing() as transaction:
            person = people.get(transaction, who)
            for photo_id in dict.fromkeys(photo_ids):
                if samples.get(transaction, photo_id).person_id != person.id:
                    raise NotFoundError(f"{person.name!r} has no photo {photo_id}.")
                samples.remove(transaction, photo_id)
        finish_erasure(self._database, self._index)

    def move_photo(self, photo_id: int, to: Who) -> None:
        with self._database.writing() as transaction:
            samples.move(transaction, photo_id, people.get(transaction, to))
        finish_erasure(self._database, self._index)

    @property
    def erasure_pending(self) -> bool:
        """Whether removed data is still in the files, because a reader held them. `tidy` finishes the job."""
        with self._database.reading() as transaction:
            return transaction.erasure_pending

    def tidy(self) -> None:
        """Finish a pending erasure, and drop the visits, queued events and history that are past their time."""
        with self._database.reading() as transaction:
            is_due = retention.is_due(transaction)
        if is_due:
            with self._database.writing() as transaction:
                retention.prune(transaction)
        finish_erasure(self._database, self._index)

    def prepare_search(self) -> None:
        """Build a large gallery's search index now, so that the first recognition does not wait for it."""
        self._engine.store.searcher.prepare()

    @property
    def settings(self) -> Settings:
        with self._database.reading() as transaction:
            return transaction.settings

    def configure(self, **changes: Any) -> Settings:
        """Save fields of `Settings`. A rate takes the place of a fixed threshold, and the other way round.

        `liveness` sets `liveness_everywhere` too, unless that is given.
        """
        if unknown := sorted(set(changes) - {field.name for field in fields(Settings)}):
            raise InvalidInputError(f"A gallery has no setting {unknown[0]!r}.")
        rule = Rule(changes.get("fmr"), changes.get("threshold"))
        pack = self._engine.pack(refresh=True) if rule else None
        if "liveness" in changes:
            changes.setdefault("liveness_everywhere", changes["liveness"])
        with self._database.writing() as transaction:
            before = transaction.settings
            settings = transaction.settings = replace(before, **changes | (vars(rule) if rule else {}))
            if pack:
                self._engine.policy(pack, settings, rule)  # Refuses an error rate for a pack without a curve.
            visits.follow_settings(transaction)
            if settings.log_days < before.log_days:
                visits.shorten(transaction)
            if settings.history_days < before.history_days:
                history.prune(transaction, datetime.now(UTC))
        return settings

    def apply(self, result: "Calibration", *, fmr: float | None = None, threshold: float | None = None) -> Settings:
        """Decide by this calibration from now on, in every front end."""
        from facesim.recognition.calibration import apply

        return apply(self._engine, result, Rule(fmr, threshold))

    def audit(self, *, with_dismissed: bool = False) -> list[Finding]:
        """Look for wrong photos, and for one person under two names. The worst finding comes first."""
        from facesim.recognition.calibration import audit_thresholds

        pack = self._engine.pack(refresh=True)
        with self._database.reading() as transaction:
            transaction.check_embedder(pack.name, pack.embedder_id)
            thresholds = audit_thresholds(pack, transaction.settings, people.count(transaction))
            return audit.audit(transaction, thresholds, with_dismissed=with_dismissed)

    def dismiss(self, finding: Finding) -> None:
        with self._database.writing() as transaction:
            audit.dismiss(transaction, finding)

    def restore(self, finding: Finding) -> None:
        """Undo `dismiss`."""
        with self._database.writing() as transaction:
            audit.restore(transaction, finding)

    def check(self, *, repair: bool = False) -> list[str]:
        """List the gallery's faults. With `repair`, mend what can be mended, and list what remains."""
        if repair:
            pack = self._engine.pack(refresh=True)
            self._engine.store.settings(pack)  # Refuses another embedder than the gallery's.
            checking.repair(self._database, self._index, lambda crops: self._embed(pack, crops))
        problems = checking.problems(self._database, self._index)
        if not problems:
            finish_erasure(self._database, self._index)
            if repair:
                self.prepare_search()
        return problems

    def export_file(self, target: str | os.PathLike[str] | BinaryIO, who: Who | list[Who] | None = None) -> int:
        """Write an archive of everybody, of one person or of a list. Returns how many people it holds."""
        from facesim.gallery.archives.exporting import export, record_export

        self._database.caller.require("owner")
        try:
            with ExitStack() as stack:
                if isinstance(target, str | os.PathLike):
                    path, folder = Path(target), self._database.backend.folder
                    check_outputs([path])
                    if folder and folder.resolve() == path.resolve().parent:
                        raise InvalidInputError(
                            "Keep an archive outside the gallery's folder: erasure cannot reach it."
                        )
                    target = stack.enter_context(replacing(path))
                with self._database.reading() as transaction:
                    chosen = who if isinstance(who, list | None) else [who]
                    only = None if chosen is None else {people.get(transaction, one).id for one in chosen}
                    exported = export(transaction, target, only)
        except OSError as error:
            raise GalleryError(f"Cannot write the archive: {error.strerror}.") from error
        record_export(self._database, only, exported)
        return exported

    def import_file(self, source: str | os.PathLike[str] | BinaryIO, *, on_conflict: OnConflict = "stop") -> Imported:
        """Import an archive or, if the recognizer was given its `pack`, an .npz of `names` and `vectors`."""
        from facesim.gallery.archives.importing import import_file

        label = os.fspath(source) if isinstance(source, str | os.PathLike) else "the file"
        try:
            with ExitStack() as stack:
                file = stack.enter_context(Path(source).open("rb")) if isinstance(source, str | os.PathLike) else source
                imported = import_file(file, label, self._database, self._chosen_binding, on_conflict, DIMENSIONS)
        except OSError as error:
            raise InvalidInputError(f"Cannot import {label}: {error.strerror or 'it is damaged'}.") from error
        finish_erasure(self._database, self._index)
        self.prepare_search()
        return imported

    def use_pack(self, name: str, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Embed every stored crop again with another pack. Until that ends, the gallery works as it was."""
        pack = self._engine.models.folder.pack(name)
        binding = binding_of(self._engine.models.pipeline(pack))
        with self._database.reading() as transaction:
            is_bound = transaction.binding == binding
        if is_bound and self._engine.reproduces_stored_vectors(self._engine.models.pipeline(pack)):
            return
        switching.switch(self._database, binding, lambda crops: self._embed(pack, crops), progress)
        self._engine.pack(refresh=True)
        finish_erasure(self._database, self._index)
        self.prepare_search()

    def _chosen_binding(self) -> Binding:
        if not self._engine.config.pack:
            raise InvalidInputError("say with --pack which embedder made these vectors")
        return binding_of(self._engine.pipeline())

    def _embed(self, pack: Pack, crops: Iterable[bytes]) -> Iterator[tuple[Floats, float]]:
        from facesim.images.photos import load_photo

        models, workers = self._engine.models, self._engine.config.workers
        return parallel_map(
            lambda crop: models.pipeline(pack).embed_crops([load_photo(crop).pixels])[0], crops, workers
        )
