"""`recognizer.gallery`: the gallery's own calls, and those that also need the models."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import fields, replace
from datetime import UTC, datetime, time, tzinfo
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Unpack, cast

import numpy as np

from facesim.access import history
from facesim.access.history import HistoryEntry
from facesim.access_policy import AccessPolicy
from facesim.arrays import Floats
from facesim.backup.importer import Imported, OnConflict
from facesim.database.schema import past_hours
from facesim.errors import ConflictError, ForbiddenError, GalleryError, InvalidInputError, ModelError, NotFoundError
from facesim.frontdesk import checkins, kiosk, learning, misses, retention, visits
from facesim.frontdesk.advice import advice_for
from facesim.frontdesk.attendance import Attendance, sheet
from facesim.frontdesk.misses import TrackRecord
from facesim.frontdesk.review_queue import ReviewQueue
from facesim.frontdesk.visit import Visit
from facesim.gallery import listing, marks, people, rosters, samples
from facesim.gallery.enrollees import Enrollee
from facesim.gallery.maintenance import audit, checking, improving, screening, switching
from facesim.gallery.maintenance.audit import Finding
from facesim.gallery.mark import Mark, Verdict
from facesim.gallery.merging import Merge
from facesim.gallery.sample import Reference, Sample
from facesim.matching.belonging import belonging
from facesim.matching.thresholds import Rule
from facesim.opening_hours import time_of_day
from facesim.packs.catalog import DIMENSIONS, Pack
from facesim.person import Changes, Details, ExternalId, Person, Who
from facesim.recognition.admission import access_policy_of, require_admission
from facesim.recognition.context import Context
from facesim.settings import Binding, SettingChanges, Settings
from facesim.spans import Moment, Span, zone_of

if TYPE_CHECKING:
    from facesim.evaluation.calibration import Calibration
    from facesim.vision.pipeline import Pipeline


class Gallery:
    """`who` is a person's name, their id or an `ExternalId`. Whatever removes data also erases it from the files."""

    def __init__(self, context: Context) -> None:
        self._context, self._models, self._store = context, context.models, context.store
        self.place = self._store.database.place
        """The folder, or the database's address without its password."""

    @property
    def revision(self) -> int:
        """A number that rises with every write, by any program."""
        with self._store.reading() as transaction:
            return transaction.revision

    @property
    def people_revision(self) -> int:
        """A number that rises only when somebody changes a person or a photo, or dismisses or restores a finding."""
        with self._store.reading() as transaction:
            return people.last_change(transaction)

    def count(
        self,
        search: str = "",
        *,
        expired: bool = False,
        group: str | None = None,
        only: misses.Only | None = None,
        external_id: str | None = None,
    ) -> int:
        with self._store.reading() as transaction:
            return listing.count(
                transaction, listing.Filter(search, expired, group, misses.condition_for(only), external_id=external_id)
            )

    def groups(self) -> list[str]:
        """Every group that somebody belongs to."""
        with self._store.reading() as transaction:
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
        only: misses.Only | None = None,
        external_id: str | None = None,
    ) -> list[Person]:
        """List people. Each word of `search` is a part of a name or an external id; `expired` keeps only those."""
        with self._store.reading() as transaction:
            return list(
                listing.page(
                    transaction,
                    listing.Filter(search, expired, group, misses.condition_for(only), external_id=external_id),
                    order,
                    offset,
                    limit,
                )
            )

    def people_among(self, ids: Iterable[int]) -> list[Person]:
        """Those of the people with these ids who are still in the gallery."""
        with self._store.reading() as transaction:
            return people.among(transaction, ids)

    def leavers_among(self, ids: Iterable[int]) -> list[Person]:
        """Those of these people who have expired because a roster said that they left."""
        with self._store.reading() as transaction:
            leavers = rosters.earlier_expiries(transaction)
            return [person for person in people.among(transaction, ids) if person.id in leavers and person.expired]

    def crops(self, ids: Iterable[int]) -> dict[int, bytes]:
        """One PNG for each of the people with these ids who has a crop."""
        with self._store.reading() as transaction:
            return samples.first_crops(transaction, ids)

    def first_crop_hash(self, person_id: int) -> str | None:
        """What review marks know the person by. It stays the same when `improve` aligns that crop again."""
        with self._store.reading() as transaction:
            return samples.first_crop_hash(transaction, person_id)

    def person(self, who: Who) -> Person:
        with self._store.reading() as transaction:
            return people.get(transaction, who)

    def person_with(self, external_id: str) -> Person:
        return self.person(ExternalId(external_id))

    def photos(self, who: Who, limit: int | None = None) -> list[Sample]:
        with self._store.reading() as transaction:
            return samples.of_person(transaction, people.get(transaction, who).id, limit)

    def photo(self, photo_id: int) -> Sample:
        with self._store.reading() as transaction:
            return samples.get(transaction, photo_id)

    def all_photos(self, offset: int, limit: int) -> tuple[list[Sample], int]:
        """A page of everybody's photos, the oldest first, and how many there are in all."""
        with self._store.reading() as transaction:
            return samples.page(transaction, offset, limit), people.count_photos(transaction)

    def template(self, who: Who) -> Floats:
        with self._store.reading() as transaction:
            return people.templates(transaction, people.get(transaction, who)).template

    def reference(self, who: Who) -> Reference:
        """The template, with what a decision needs to know about the photos behind it."""
        with self._store.reading() as transaction:
            person = people.get(transaction, who)
            return samples.with_clarity(transaction, person.id, people.templates(transaction, person))

    def add(self, name: str, *, namesake: bool = False, **details: Unpack[Details]) -> Person:
        """Add a person who has no photo yet."""
        enrollee = Enrollee.of(name, details, "always" if namesake else "never", agreed=False)
        with self._store.writing() as transaction:
            if person := enrollee.find(transaction):
                raise ConflictError(f"{person.name!r} is already in the gallery.")
            return enrollee.store(transaction, None, [])

    def edit(self, who: Who, *, namesake: bool = False, **changes: Unpack[Changes]) -> Person:
        """None clears a field. With `namesake`, the new name may be one that somebody else has."""
        with self._store.writing() as transaction:
            person = people.get(transaction, who)
            return people.edit(transaction, person.id, changes, namesake=namesake, may_renew_consent=True)

    def edit_many(self, ids: Iterable[int], changes_for: Callable[[Person], dict[str, Any]]) -> list[Person]:
        """Edit those who are still here, all or none. `changes_for` gets each as they are now.

        Returns the people who changed.
        """
        with self._store.writing() as transaction:
            before = people.among(transaction, ids)
            after = [
                people.edit(transaction, person.id, changes_for(person), may_renew_consent=True) for person in before
            ]
        return [new for old, new in zip(before, after, strict=True) if new != old]

    def merge(self, source: Who, target: Who) -> Person:
        """Give the photos and visits of `source` to `target`, and remove `source`."""
        with self._store.writing() as transaction:
            return samples.merge(transaction, people.get(transaction, source), people.get(transaction, target))

    def remove(self, *who: Who) -> list[Person]:
        """Erase these people. If one of them is not in the gallery, nobody is erased."""
        with self._store.writing() as transaction:
            removed = {person.id: person for person in (people.get(transaction, one) for one in who)}
            people.remove(transaction, removed)
        self._finish_erasing(set(removed))
        return list(removed.values())

    def remove_expired(self, among: Iterable[Person]) -> list[Person]:
        """Erase those of these people who are still expired. Whoever was renewed meanwhile stays."""
        with self._store.writing() as transaction:
            as_they_are = people.among(transaction, (person.id for person in among))
            removed = {person.id: person for person in as_they_are if person.expired}
            people.remove(transaction, removed)
        self._finish_erasing(set(removed))
        return list(removed.values())

    def remove_photos(self, who: Who, *photo_ids: int) -> None:
        """The person stays, with their fields and visits. What was learned with the help of these photos goes too."""
        with self._store.writing() as transaction:
            samples.remove(transaction, people.get(transaction, who), photo_ids)

    def count_learned(self) -> int:
        with self._store.reading() as transaction:
            return learning.count(transaction)

    def remove_learned(self, who: Who | None = None) -> int:
        """Erase the learned photos of one person, or of everybody. Returns how many there were."""
        with self._store.writing() as transaction:
            return learning.forget(transaction, None if who is None else people.get(transaction, who).id)

    def withdraw(self, who: Who) -> Person:
        """Erase the face, and keep the person and their visits. No photo is stored until `edit` records new consent."""
        with self._store.writing() as transaction:
            person = samples.withdraw(transaction, people.get(transaction, who))
        self._finish_erasing({person.id})
        return person

    def move_photo(self, photo_id: int, to: Who) -> None:
        with self._store.writing() as transaction:
            samples.move(transaction, photo_id, people.get(transaction, to))

    def advice(self, who: Who) -> list[str]:
        """Why this person may often be missed, and which photos would help."""
        return advice_for(self._context, self.person(who), self.photos(who), self.track_record(who))

    def visits(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        latest: int | None = None,
        skip: int = 0,
        zone: str | tzinfo | None = None,
    ) -> list[Visit]:
        """The check-in log, oldest first. `latest` keeps only that many, after `skip` of the very latest."""
        with self._store.reading() as transaction:
            return visits.within(transaction, Span.of(since, until, zone), latest, skip)

    def count_visits(
        self, since: Moment | None = None, until: Moment | None = None, *, zone: str | tzinfo | None = None
    ) -> int:
        with self._store.reading() as transaction:
            return visits.count(transaction, Span.of(since, until, zone))

    def count_visits_lost(self, log_days: int) -> int:
        """How many visits this retention would delete at once."""
        with self._store.reading() as transaction:
            return visits.count_lost(transaction, log_days)

    def visit(self, visit_id: int) -> Visit:
        with self._store.reading() as transaction:
            return visits.get(transaction, visit_id)

    def track_record(self, who: Who) -> TrackRecord:
        with self._store.reading() as transaction:
            return misses.track_record(transaction, people.get(transaction, who).id)

    def may_remove_visit(self, visit: Visit) -> bool:
        """An owner may remove any, and a desk key one that it has just made."""
        with self._store.reading() as transaction:
            return transaction.caller.has("owner") or visits.is_their_own_slip(transaction, visit)

    def remove_visit(self, visit_id: int) -> Visit:
        """Any photo that was kept from it goes too."""
        with self._store.writing() as transaction:
            return visits.remove(transaction, visit_id)

    def attendance(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        group: str | None = None,
        zone: str | tzinfo | None = None,
        person: Who | None = None,
        day_starts: str | time | None = None,
    ) -> Attendance:
        """Who came on each day, and who did not. By default it is today's, in the machine's time zone."""
        if camera := self._store.caller.camera:
            raise ForbiddenError(f"This key works only at the camera {camera!r}, and attendance covers all cameras.")
        starts = time_of_day(day_starts or time())
        with self._store.reading() as transaction:
            only = None if person is None else people.get(transaction, person)
            return sheet.attendance(transaction, Span.of(since, until, zone, starts), group, only, starts)

    def history(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        person_id: int | None = None,
        latest: int | None = None,
        key: str | None = None,
    ) -> list[HistoryEntry]:
        """Which key enrolled, changed, merged, erased or exported whom, oldest first."""
        with self._store.reading() as transaction:
            return history.within(transaction, Span.of(since, until), person_id, key, latest)

    def count_history(self, since: Moment | None = None, until: Moment | None = None) -> int:
        with self._store.reading() as transaction:
            return history.count(transaction, Span.of(since, until))

    def keys_in_history(self) -> list[str]:
        with self._store.reading() as transaction:
            return history.keys(transaction)

    def visits_of(self, who: Who, since: Moment, until: Moment, *, zone: str | tzinfo | None = None) -> list[Visit]:
        """One person's visits and excused absences that reach into the span, oldest first."""
        with self._store.reading() as transaction:
            return visits.of_person(transaction, people.get(transaction, who).id, Span.of(since, until, zone))

    def check_in(
        self,
        who: Who,
        *,
        at: Moment | None = None,
        until: Moment | None = None,
        excused: bool = False,
        reason: str | None = None,
        zone: str | tzinfo | None = None,
    ) -> Visit:
        """Log a visit by hand, by default now, or excuse an absence of whole days. No event is sent."""
        period, door = (
            checkins.Period.of(at, until, zone_of(zone), excused=excused),
            access_policy_of(self._context, None),
        )
        return checkins.check_in(self._store, who, period, partial(require_admission, door), door.camera, reason, None)

    def correct_visit(
        self,
        visit_id: int,
        *,
        who: Who | None = None,
        at: Moment | None = None,
        until: Moment | None = None,
        reason: str | None = None,
        zone: str | tzinfo | None = None,
    ) -> Visit:
        """Change what is given. If the visit goes to somebody else, any photo that was kept from it is erased."""
        door = AccessPolicy()
        # A camera that has been removed has no rules.
        with suppress(NotFoundError):
            door = access_policy_of(self._context, self.visit(visit_id).camera)
        admit = partial(require_admission, door)
        return checkins.correct(self._store, visit_id, who, (at, until), reason, zone_of(zone), admit)

    def blank_bystanders(self) -> None:
        """Blank other people's faces in the wider pictures that an earlier facesim stored.

        Without the models, or while the gallery cannot be written, it is left for the next time.
        """
        with suppress(ModelError, GalleryError):
            if screening.is_due(self._store) and not self._models.lacking():
                from facesim.recognition.bystanders import without_bystanders

                blank = partial(without_bystanders, self._models.pipeline())
                screening.screen(self._store, partial(self._context.on_every_core, blank))

    def preview_merge(self, source: Who, target: Who) -> Merge:
        """What `merge` would keep and lose. Nothing is changed."""
        going, staying = self.person(source), self.person(target)
        stored = np.array([photo.vector for photo in self.photos(staying.id)])
        theirs = self.template(going.id)[None] if going.is_matchable else np.empty(0, np.float32)
        fits = belonging(self._models.pack.policy(Rule(), self.settings.calibration), stored, theirs)
        faces_differ = any(one.verdict != "belongs" for one in fits)
        return replace(Merge.within_a_gallery(going, staying), faces_differ=faces_differ)

    @property
    def erasure_pending(self) -> bool:
        """Whether removed data is still in the files, because a reader held them. `tidy` finishes the job."""
        with self._store.reading() as transaction:
            return transaction.erasure_pending

    def tidy(self) -> None:
        """Finish a pending erasure, and drop the visits, queued events and history that are past their time."""
        with self._store.reading() as transaction:
            is_due = retention.is_due(transaction)
        if is_due:
            with self._store.writing() as transaction:
                retention.prune(transaction)
        self._store.finish_erasure()

    def prepare_search(self) -> None:
        """Build a large gallery's search index now, so that the first recognition does not wait for it."""
        self._store.searcher.prepare()

    @property
    def settings(self) -> Settings:
        with self._store.reading() as transaction:
            return transaction.settings

    def reword_kiosk(self, messages: Mapping[str, str]) -> Settings:
        """Replace these of the kiosk's messages, such as `es.welcome`. Empty text brings the usual one back."""
        with self._store.writing() as transaction:
            others = {key: text for key, text in transaction.settings.kiosk_messages.items() if key not in messages}
            transaction.settings = replace(transaction.settings, kiosk_messages=others | kiosk.checked(messages))
        return transaction.settings

    def dismiss(self, finding: Finding) -> None:
        with self._store.writing() as transaction:
            audit.dismiss(transaction, finding)

    def restore(self, finding: Finding) -> None:
        """Undo `dismiss`."""
        with self._store.writing() as transaction:
            audit.restore(transaction, finding)

    def left_out_unless_encrypted(self) -> list[str]:
        """What must be set again after a backup without a passphrase is restored."""
        from facesim.backup.location import left_out_unless_encrypted

        with self._store.reading() as transaction:
            return left_out_unless_encrypted(transaction)

    def export_file(
        self,
        target: str | os.PathLike[str] | BinaryIO,
        who: Who | list[Who] | None = None,
        *,
        passphrase: str | None = None,
    ) -> int:
        """Write an archive of everybody, of one person or of a list. Returns how many people it holds.

        With a `passphrase` it is encrypted, and only then holds the cameras' passwords and the keys.
        """
        from facesim.backup.exporting import export_file

        self._store.caller.require("owner")
        if who is not None:
            self.blank_bystanders()
        return export_file(self._store, target, who, passphrase)

    def back_up(self, folder: str | os.PathLike[str], keep: int, *, passphrase: str | None = None) -> Path:
        """Write a dated backup into `folder`, and then delete all but the newest `keep`. Returns the new file."""
        from facesim.backup import rotation

        self._store.caller.require("owner")
        rotation.check_keep(keep)
        path = rotation.new_path(Path(folder), is_encrypted=passphrase is not None)
        self.export_file(path, passphrase=passphrase)
        rotation.delete_older(path, keep)
        return path

    @property
    def last_backup(self) -> datetime | None:
        """When the whole gallery was last exported, as far back as the history goes."""
        with self._store.reading() as transaction:
            return history.last_backup(transaction)

    def _change_settings(self, changes: Mapping[str, Any], binding: Binding | None = None) -> Settings:
        """With a `binding`, the changes belong to that embedder."""
        with self._store.writing() as transaction:
            if binding:
                transaction.bind(binding)
            before = transaction.settings
            settings = transaction.settings = replace(before, **changes)
            visits.follow_settings(transaction)
            if settings.open != before.open:
                transaction.execute(past_hours.insert(), {"until": datetime.now(UTC), "hours": before.open})
            if settings.log_days < before.log_days:
                visits.shorten(transaction)
            if settings.history_days < before.history_days:
                history.prune(transaction, datetime.now(UTC))
        return settings

    def marks(self) -> dict[str, Mark]:
        """By the `photo_hashes` of a batch's results."""
        with self._store.reading() as transaction:
            return marks.by_photos(transaction)

    def mark(
        self,
        photos: str,
        verdict: Verdict,
        *,
        reviewer: str = "",
        reason: str = "",
        person_id: int | None = None,
        amending: Mark | None = None,
    ) -> Mark | None:
        """It replaces an earlier mark, unless that is somebody else's and has the same verdict.

        `person_id` is that of an enrolled side, with whom the mark is erased. `amending` is the caller's own earlier
        mark, which is replaced whatever its name. Returns the new mark, if one was stored.
        """
        new = marks.made_by(self._store.caller, verdict, reviewer, reason)
        with self._store.writing() as transaction:
            return marks.save(transaction, photos, new, person_id, amending)

    def unmark(self, photos: str) -> None:
        self._store.caller.require("desk")
        with self._store.writing() as transaction:
            marks.delete(transaction, photos)

    def configure(self, **changes: Unpack[SettingChanges]) -> Settings:
        """A rate takes the place of a fixed threshold, and the other way round.

        `liveness` sets `liveness_everywhere` too, unless that is given.
        """
        if unknown := sorted(set(changes) - {field.name for field in fields(Settings)}):
            raise InvalidInputError(f"A gallery has no setting {unknown[0]!r}.")
        for name in ("log_days", "history_days", "fmr", "threshold"):
            if isinstance(value := changes.get(name), bool):
                raise InvalidInputError(f"The setting {name} is a number, not {value}.")
        if "kiosk_messages" in changes:
            changes["kiosk_messages"] = kiosk.checked(changes["kiosk_messages"])
        if isinstance(hours := changes.get("open"), str):
            changes["open"] = " ".join(hours.split()) or None
        if "liveness" in changes:
            changes.setdefault("liveness_everywhere", changes["liveness"])
        if rule := Rule(changes.get("fmr"), changes.get("threshold")):
            changes |= cast(SettingChanges, vars(rule))
            # This refuses an error rate for a pack without a curve.
            self._context.policy(self._models.pack, replace(self.settings, **changes), rule)
        return self._change_settings(changes)

    def apply(self, result: "Calibration", *, fmr: float | None = None, threshold: float | None = None) -> Settings:
        """Decide by this calibration from now on, in every front end."""
        from facesim.evaluation.calibration import ENOUGH_PEOPLE

        rule, pack = Rule(fmr, threshold), self._models.pack
        if result.curve is None:
            raise InvalidInputError(f"There is nothing to apply: it takes {ENOUGH_PEOPLE} people to make a curve.")
        if pack.embedder_id != result.embedder:
            raise InvalidInputError("This calibration was made with another embedder than the gallery's. Run it again.")
        changes = vars(rule) if rule else {"threshold": None} if result.people >= ENOUGH_PEOPLE else {}
        # A curve belongs to one embedder, so it binds a gallery that has no face yet.
        dimension = (self._store.binding() or self._models.pipeline_of(pack)).dimension
        binding = Binding(pack.name, pack.embedder_id, dimension)
        return self._change_settings(changes | {"calibration": result.curve}, binding)

    def audit(self, *, with_dismissed: bool = False) -> list[Finding]:
        """Look for wrong photos, and for one person under two names. The worst finding comes first."""
        from facesim.recognition.calibration import audit_thresholds

        pack = self._models.pack
        findings = audit.audit(self._store, pack, partial(audit_thresholds, pack, self.settings))
        return [finding for finding in findings if with_dismissed or not finding.dismissed]

    def check(self, *, repair: bool = False) -> list[str]:
        """List the gallery's faults. With `repair`, mend what can be mended, and list what remains."""
        if repair:
            pack = self._models.pack
            self._store.settings(pack)  # Refuses another embedder than the gallery's.
            checking.repair(self._store, partial(self._embed, pack))
        problems = checking.problems(self._store, lambda: self._models.pack.threshold)
        if repair and not problems:
            self.prepare_search()
        return problems

    def import_file(
        self,
        source: str | os.PathLike[str] | BinaryIO,
        *,
        on_conflict: OnConflict = "stop",
        passphrase: str | None = None,
        people: Sequence[str | ExternalId] | str | ExternalId = (),
        dry_run: bool = False,
    ) -> Imported:
        """Import an archive or, if the recognizer was given its `pack`, an .npz of `names` and `vectors`.

        Whoever was erased from this gallery is left out, unless they are among `people`. With `people`, nobody else is
        imported. A `dry_run` gives the same result and changes nothing.
        """
        from facesim.backup.importer import ImportOptions
        from facesim.backup.importing import import_file

        only = [people] if isinstance(people, str | ExternalId) else list(people)
        options = ImportOptions(on_conflict, only, dry_run)
        label = os.fspath(source) if isinstance(source, str | os.PathLike) else "the file"
        try:
            with ExitStack() as stack:
                file = stack.enter_context(Path(source).open("rb")) if isinstance(source, str | os.PathLike) else source
                imported = import_file(file, label, self._store, self._chosen_embedder, options, DIMENSIONS, passphrase)
        except OSError as error:
            raise InvalidInputError(f"Cannot import {label}: {error.strerror or 'it is damaged'}.") from error
        if not dry_run:
            self.prepare_search()
            self.blank_bystanders()
        return imported

    def use_pack(self, name: str, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Embed every stored crop again with another pack. Until that ends, the gallery works as it was."""
        pipeline = self._models.pipeline_of(self._models.folder.pack(name))
        if self._store.binding() != _binding_of(pipeline) or not self._models.reproduces_stored_vectors(pipeline):
            switching.switch(self._store, _binding_of(pipeline), partial(self._embed, pipeline.pack), progress)
            self._models.follow_the_gallery()
            self.prepare_search()

    def improvable(self) -> int:
        """How many photos an earlier facesim aligned less well than `improve` would."""
        return improving.count(self._store) if self._models.pack.mesh else 0

    def improve(self, progress: Callable[[int, int], None] = lambda done, total: None) -> int:
        """Align and embed those photos again, while the gallery is in use. Returns how many there were."""

        def work(pipeline: "Pipeline") -> int:
            from facesim.recognition.portraits import or_its_error, realigned

            remake = partial(self._context.on_every_core, partial(or_its_error, realigned, pipeline))
            return improving.improve(self._store, pipeline.pack, remake, progress) if pipeline.pack.mesh else 0

        self.blank_bystanders()
        return self._models.run(work) if self.improvable() else 0

    def _finish_erasing(self, person_ids: set[int]) -> None:
        """Remove their faces from other people's pictures, and from the review queue."""
        self.blank_bystanders()
        self._store.gallery.shared(ReviewQueue).forget(person_ids)

    def _chosen_embedder(self) -> tuple[Binding, float]:
        if not self._context.config.pack:
            raise InvalidInputError("say with --pack which embedder made these vectors")
        pipeline = self._models.pipeline()
        return _binding_of(pipeline), pipeline.pack.threshold

    def _embed(self, pack: Pack, crops: Iterable[bytes]) -> Iterator[tuple[Floats, float]]:
        return self._context.on_every_core(lambda crop: self._models.pipeline_of(pack).embed_stored(crop), crops)


def _binding_of(pipeline: "Pipeline") -> Binding:
    return Binding(pipeline.pack.name, pipeline.pack.embedder_id, pipeline.dimension)
