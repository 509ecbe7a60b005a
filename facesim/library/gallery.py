"""`recognizer.gallery`: reading, changing and maintaining a gallery."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import fields, replace
from datetime import UTC, datetime, time, tzinfo
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Unpack, get_args

import numpy as np

from facesim.access import history
from facesim.access.history import HistoryEntry
from facesim.access_policy import AccessPolicy
from facesim.arrays import Floats
from facesim.database.schema import past_hours
from facesim.errors import ConflictError, ForbiddenError, GalleryError, InvalidInputError, ModelError, NotFoundError
from facesim.frontdesk import checkins, kiosk, learning, misses, retention, visits
from facesim.frontdesk.advice import advice_for
from facesim.frontdesk.attendance import Attendance, sheet
from facesim.frontdesk.misses import TrackRecord
from facesim.frontdesk.review_queue import ReviewQueue
from facesim.frontdesk.visit import Visit
from facesim.gallery import filters, listing, marks, people, rosters, samples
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
from facesim.recognition import pack_switch
from facesim.recognition.admission import access_policy_of, require_admission
from facesim.recognition.context import Context
from facesim.settings import NUMERIC_SETTINGS, Binding, SettingChanges, Settings
from facesim.spans import Moment, Span, zone_of

if TYPE_CHECKING:
    from facesim.backup.importer import Imported, OnConflict
    from facesim.evaluation.calibration import Calibration
    from facesim.vision.pipeline import Pipeline

Only = Literal[misses.Only, filters.Only]
"""The names of the filters for the list of people."""


class Gallery:
    """The people of a recognizer's gallery, with their photos, the check-in log, the settings and the backups.

    These hold for every method, and are not repeated below:

    - `who` is a person's name, their id or an `ExternalId`. If there is no such person, `NotFoundError` is raised. If
      several people have the name, `ConflictError` is raised.
    - `since` and `until` are dates, datetimes or ISO 8601 strings, and a date given for `until` is included whole.
      `zone` is their time zone, and defaults to the machine's.
    - A method that removes data also erases it from the database's files.
    - `GalleryError` is raised if the gallery cannot be read or written, and `ForbiddenError` if the caller's role does
      not allow the call.

    Example:
        >>> gallery = Recognizer("gallery").gallery
        >>> for person in gallery.people(group="visitors"):
        ...     gallery.edit(person.id, expiry=date(2030, 12, 31))
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._models = context.models
        self._store = context.store
        self.place: str = self._store.database.place
        """The folder, or the database's address without its password."""

    # Reading people

    def people(
        self,
        search: str = "",
        *,
        offset: int = 0,
        limit: int | None = None,
        expired: bool = False,
        group: str | None = None,
        order: listing.Order = "name",
        only: Only | None = None,
        external_id: str | None = None,
    ) -> list[Person]:
        """List the people who pass all the given filters.

        Args:
            search: Words, each of which must be part of the name or the external id.
            offset: How many people to skip.
            limit: How many people to return at most.
            expired: Whether to list only people who have expired.
            group: List only the members of this group.
            order: "name", "external_id", "newest", "expiry" or "photos".
            only: List only people of one kind: "without_face", "never_recognised", "often_by_hand", "poor_photos"
                (all their photos are poor), "old_photos" (none was added in the last three years) or "no_consent".
            external_id: List only the person with this external id.

        Returns:
            The people, in the given order.
        """
        wanted = listing.Filter(search, expired, group, self._condition_for(only), external_id=external_id)
        with self._store.reading() as transaction:
            return list(listing.page(transaction, wanted, order, offset, limit))

    def count(
        self,
        search: str = "",
        *,
        expired: bool = False,
        group: str | None = None,
        only: Only | None = None,
        external_id: str | None = None,
    ) -> int:
        """Count the people whom `people` would list with the same filters."""
        wanted = listing.Filter(search, expired, group, self._condition_for(only), external_id=external_id)
        with self._store.reading() as transaction:
            return listing.count(transaction, wanted)

    def _condition_for(self, only: Only | None) -> listing.Condition | None:
        if only is not None and only not in get_args(Only):
            raise InvalidInputError(f"A list can be limited to {', '.join(get_args(Only))}, not to {only!r}.")
        if only == "poor_photos":
            condition = filters.has_only_poor_photos(self._models.pack.impostor_model)
        elif only == "old_photos":
            condition = filters.has_only_old_photos()
        elif only == "no_consent":
            condition = filters.HAS_NO_CONSENT
        else:
            return misses.condition_for(only)
        return lambda transaction: condition

    def person(self, who: Who) -> Person:
        """Look up one person.

        Args:
            who: Their name, id or `ExternalId`.

        Returns:
            The person.

        Raises:
            NotFoundError: There is no such person.
            ConflictError: Several people have this name.
        """
        with self._store.reading() as transaction:
            return people.get(transaction, who)

    def person_with(self, external_id: str) -> Person:
        """Look up the person with this external id. This is short for `person(ExternalId(external_id))`."""
        return self.person(ExternalId(external_id))

    def people_among(self, ids: Iterable[int]) -> list[Person]:
        """Return the people with these ids, skipping any who are no longer in the gallery."""
        with self._store.reading() as transaction:
            return people.among(transaction, ids)

    def leavers_among(self, ids: Iterable[int]) -> list[Person]:
        """Return the people with these ids who have expired because a roster said that they left."""
        with self._store.reading() as transaction:
            leavers = rosters.earlier_expiries(transaction)
            return [person for person in people.among(transaction, ids) if person.id in leavers and person.expired]

    def groups(self) -> list[str]:
        """List every group that somebody belongs to."""
        with self._store.reading() as transaction:
            return listing.groups(transaction)

    # Reading photos and templates

    def photos(self, who: Who, limit: int | None = None) -> list[Sample]:
        """List a person's stored photos, up to `limit` of them."""
        with self._store.reading() as transaction:
            return samples.of_person(transaction, people.get(transaction, who).id, limit)

    def photo(self, photo_id: int) -> Sample:
        """Return one stored photo.

        Raises:
            NotFoundError: There is no photo with this id.
        """
        with self._store.reading() as transaction:
            return samples.get(transaction, photo_id)

    def all_photos(self, offset: int, limit: int) -> tuple[list[Sample], int]:
        """List one page of everybody's photos, oldest first.

        Args:
            offset: How many photos to skip.
            limit: How many photos to return at most.

        Returns:
            The page, and the total number of photos in the gallery.
        """
        with self._store.reading() as transaction:
            return samples.page(transaction, offset, limit), people.count_photos(transaction)

    def crops(self, ids: Iterable[int]) -> dict[int, bytes]:
        """Return one PNG crop for each of these people, by person id. People without a crop are left out."""
        with self._store.reading() as transaction:
            return samples.first_crops(transaction, ids)

    def first_crop_hash(self, person_id: int) -> str | None:
        """Return the hash of a person's first crop, or None if they have no crop.

        Review marks identify the person by this hash. It stays the same when `improve` aligns the crop again.
        """
        with self._store.reading() as transaction:
            return samples.first_crop_hash(transaction, person_id)

    def template(self, who: Who) -> Floats:
        """Return a person's template: the unit vector that stands for all their photos.

        Raises:
            ConflictError: The person has no photo that may be compared.
        """
        with self._store.reading() as transaction:
            return people.templates(transaction, people.get(transaction, who)).template

    def reference(self, who: Who) -> Reference:
        """Return a person's template, with what a decision needs to know about the quality of their photos.

        Raises:
            ConflictError: The person has no photo that may be compared.
        """
        with self._store.reading() as transaction:
            person = people.get(transaction, who)
            return samples.with_clarity(transaction, person.id, people.templates(transaction, person))

    def count_learned(self) -> int:
        """Count the photos that were learned from cameras."""
        with self._store.reading() as transaction:
            return learning.count(transaction)

    # Changing people

    def add(self, name: str, *, namesake: bool = False, **details: Unpack[Details]) -> Person:
        """Add a person who has no photo yet.

        Args:
            name: Their name.
            namesake: Whether a new `external_id` means a second person with this name.
            **details: Their `external_id`, `note`, `consent`, `expiry` and `groups`.

        Returns:
            The new person.

        Raises:
            ConflictError: The person is already in the gallery, or the external id is taken.
            InvalidInputError: The name or a detail is invalid.
        """
        enrollee = Enrollee.of(name, details, "always" if namesake else "never", agreed=False)
        with self._store.writing() as transaction:
            person = enrollee.find(transaction)
            if person:
                raise ConflictError(f"{person.name!r} is already in the gallery.")
            return enrollee.store(transaction, None, [])

    def edit(self, who: Who, *, namesake: bool = False, **changes: Unpack[Changes]) -> Person:
        """Change a person's name or details.

        Args:
            who: The person.
            namesake: Whether the new name may be one that somebody else has.
            **changes: New values for `name`, `external_id`, `note`, `consent`, `expiry` or `groups`. None clears a
                detail.

        Returns:
            The changed person.

        Raises:
            ConflictError: The name or the external id is taken.
            InvalidInputError: A value is invalid.

        Example:
            >>> gallery.edit("Ada", name="Ada Lovelace", expiry=None)
        """
        with self._store.writing() as transaction:
            person = people.get(transaction, who)
            return people.edit(transaction, person.id, changes, namesake=namesake, may_renew_consent=True)

    def edit_many(self, ids: Iterable[int], changes_for: Callable[[Person], dict[str, Any]]) -> list[Person]:
        """Edit several people in one transaction, so that either all or none are changed.

        Args:
            ids: The people's ids. Anybody who is no longer in the gallery is skipped.
            changes_for: Called with each person as they are now. It returns their changes, as for `edit`.

        Returns:
            The people who changed.
        """
        with self._store.writing() as transaction:
            before = people.among(transaction, ids)
            after = [
                people.edit(transaction, person.id, changes_for(person), may_renew_consent=True) for person in before
            ]
        return [new for old, new in zip(before, after, strict=True) if new != old]

    def merge(self, source: Who, target: Who) -> Person:
        """Merge two entries that are the same person.

        Args:
            source: The person who is removed.
            target: The person who stays, and who gets the photos and visits of `source`.

        Returns:
            The merged person.

        Raises:
            InvalidInputError: `source` and `target` are the same entry.
        """
        with self._store.writing() as transaction:
            return samples.merge(transaction, people.get(transaction, source), people.get(transaction, target))

    def preview_merge(self, source: Who, target: Who) -> Merge:
        """Report what `merge` would keep and lose, and whether the two faces differ. Nothing is changed."""
        source_person = self.person(source)
        target_person = self.person(target)
        target_vectors = np.array([photo.vector for photo in self.photos(target_person.id)])
        if source_person.is_matchable:
            source_vectors = self.template(source_person.id)[None]
        else:
            source_vectors = np.empty(0, np.float32)
        policy = self._models.pack.policy(Rule(), self.settings.calibration)
        fits = belonging(policy, target_vectors, source_vectors)
        faces_differ = any(fit.verdict != "belongs" for fit in fits)
        return replace(Merge.within_a_gallery(source_person, target_person), faces_differ=faces_differ)

    def move_photo(self, photo_id: int, to: Who) -> None:
        """Give a stored photo to another person.

        Args:
            photo_id: The photo's id.
            to: The person whom it really shows.

        Raises:
            NotFoundError: There is no such photo or person.
        """
        with self._store.writing() as transaction:
            samples.move(transaction, photo_id, people.get(transaction, to))

    # Erasing

    def remove(self, *who: Who) -> list[Person]:
        """Erase people for good.

        Args:
            *who: The people to erase.

        Returns:
            The people who were erased.

        Raises:
            NotFoundError: One of them is not in the gallery. Nobody is erased then.
        """
        with self._store.writing() as transaction:
            found = [people.get(transaction, identifier) for identifier in who]
            removed = {person.id: person for person in found}
            people.remove(transaction, removed)
        self._finish_erasing(set(removed))
        return list(removed.values())

    def remove_expired(self, among: Iterable[Person]) -> list[Person]:
        """Erase people who have expired.

        Args:
            among: The people to consider. Anybody who was renewed in the meantime stays.

        Returns:
            The people who were erased.
        """
        with self._store.writing() as transaction:
            current = people.among(transaction, (person.id for person in among))
            removed = {person.id: person for person in current if person.expired}
            people.remove(transaction, removed)
        self._finish_erasing(set(removed))
        return list(removed.values())

    def remove_photos(self, who: Who, *photo_ids: int) -> None:
        """Erase some of a person's photos, and any photos that were learned with their help.

        Args:
            who: The person, who keeps their details and visits.
            *photo_ids: The ids of the photos.

        Raises:
            NotFoundError: The person has no such photo.
        """
        with self._store.writing() as transaction:
            samples.remove(transaction, people.get(transaction, who), photo_ids)

    def remove_learned(self, who: Who | None = None) -> int:
        """Erase photos that were learned from cameras.

        Args:
            who: The person whose learned photos to erase, or None for everybody.

        Returns:
            How many photos were erased.
        """
        with self._store.writing() as transaction:
            person_id = None if who is None else people.get(transaction, who).id
            return learning.forget(transaction, person_id)

    def withdraw(self, who: Who) -> Person:
        """Record that a person withdrew their consent, and erase their face.

        The person and their visits stay. No photo is stored for them until `edit` records new consent.

        Returns:
            The person, now without photos.
        """
        with self._store.writing() as transaction:
            person = samples.withdraw(transaction, people.get(transaction, who))
        self._finish_erasing({person.id})
        return person

    @property
    def erasure_pending(self) -> bool:
        """Whether removed data is still in the files, because a reader held them. `tidy` finishes the job."""
        with self._store.reading() as transaction:
            return transaction.erasure_pending

    def tidy(self) -> None:
        """Finish a pending erasure, and delete the visits, queued events and history that are past retention."""
        with self._store.reading() as transaction:
            is_due = retention.is_due(transaction)
        if is_due:
            with self._store.writing() as transaction:
                retention.prune(transaction)
        self._store.finish_erasure()

    def _finish_erasing(self, person_ids: set[int]) -> None:
        """Remove these people's faces from other people's padded crops, and from the review queue."""
        self.blank_bystanders()
        self._store.gallery.shared(ReviewQueue).forget(person_ids)

    # Reading the check-in log

    def visits(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        latest: int | None = None,
        skip: int = 0,
        zone: str | tzinfo | None = None,
    ) -> list[Visit]:
        """Read the check-in log.

        Args:
            since: The start of the period, or None for no limit.
            until: The end of the period, or None for no limit.
            latest: Return only this many of the latest visits.
            skip: How many of the very latest visits to skip first.
            zone: The time zone of `since` and `until`.

        Returns:
            The visits, oldest first.

        Raises:
            InvalidInputError: A time or the zone is invalid, or the period ends before it begins.
        """
        with self._store.reading() as transaction:
            return visits.within(transaction, Span.of(since, until, zone), latest, skip)

    def visit(self, visit_id: int) -> Visit:
        """Return one visit of the check-in log.

        Raises:
            NotFoundError: The log has no visit with this id.
        """
        with self._store.reading() as transaction:
            return visits.get(transaction, visit_id)

    def visits_of(self, who: Who, since: Moment, until: Moment, *, zone: str | tzinfo | None = None) -> list[Visit]:
        """List one person's visits and excused absences that overlap a period, oldest first."""
        with self._store.reading() as transaction:
            return visits.of_person(transaction, people.get(transaction, who).id, Span.of(since, until, zone))

    def count_visits(
        self, since: Moment | None = None, until: Moment | None = None, *, zone: str | tzinfo | None = None
    ) -> int:
        """Count the visits in a period, which is given as for `visits`."""
        with self._store.reading() as transaction:
            return visits.count(transaction, Span.of(since, until, zone))

    def count_visits_lost(self, log_days: int) -> int:
        """Count the visits that would be deleted at once if the log were kept for only `log_days` days."""
        with self._store.reading() as transaction:
            return visits.count_lost(transaction, log_days)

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
        """Report who came on each day, and who did not.

        Args:
            since: The start of the period. By default, the report covers today.
            until: The end of the period.
            group: Report only on the members of this group.
            zone: The time zone in which days are counted.
            person: Report only on this person.
            day_starts: The time at which a day begins, such as "04:00". The default is midnight.

        Returns:
            The report, with its `rows`, `totals` and `notes`.

        Raises:
            ForbiddenError: The caller's key is tied to one camera.
            InvalidInputError: A time or the zone is invalid.
        """
        camera = self._store.caller.camera
        if camera:
            raise ForbiddenError(f"This key works only at the camera {camera!r}, and attendance covers all cameras.")
        starts = time_of_day(day_starts or time())
        with self._store.reading() as transaction:
            only = None if person is None else people.get(transaction, person)
            return sheet.attendance(transaction, Span.of(since, until, zone, starts), group, only, starts)

    def track_record(self, who: Who) -> TrackRecord:
        """Return how well the cameras have recognised a person, and when they last did."""
        with self._store.reading() as transaction:
            return misses.track_record(transaction, people.get(transaction, who).id)

    def advice(self, who: Who) -> list[str]:
        """Explain why a person may often be missed, and which photos would help."""
        return advice_for(self._context, self.person(who), self.photos(who), self.track_record(who))

    # Writing the check-in log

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
        """Log a visit by hand, or excuse an absence. No event is sent.

        Args:
            who: The person.
            at: When the visit or the absence began. The default is now.
            until: When it ended.
            excused: Whether this is an excused absence of whole days, instead of a visit.
            reason: A note to store with it.
            zone: The time zone of `at` and `until`.

        Returns:
            The new entry of the log.

        Raises:
            InvalidInputError: The times are invalid, or lie further back than the log is kept.
            ConflictError: The person may not pass, or is already logged for that time.
        """
        period = checkins.Period.of(at, until, zone_of(zone), excused=excused)
        access_policy = access_policy_of(self._context, None)
        admit = partial(require_admission, access_policy)
        return checkins.check_in(self._store, who, period, admit, access_policy.camera, reason, None)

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
        """Correct a visit. Whatever is not given stays as it is.

        Args:
            visit_id: The visit's id.
            who: The person who really came. Any photo that was kept from the visit is erased if this changes.
            at: The new start.
            until: The new end.
            reason: A note to store with the visit.
            zone: The time zone of `at` and `until`.

        Returns:
            The corrected visit.

        Raises:
            NotFoundError: There is no such visit or person.
            InvalidInputError: The times are invalid.
            ConflictError: The person may not pass, or is already logged for that time.
        """
        access_policy = AccessPolicy()
        # A camera that has been removed has no rules.
        with suppress(NotFoundError):
            access_policy = access_policy_of(self._context, self.visit(visit_id).camera)
        admit = partial(require_admission, access_policy)
        return checkins.correct(self._store, visit_id, who, (at, until), reason, zone_of(zone), admit)

    def remove_visit(self, visit_id: int) -> Visit:
        """Remove a visit from the log, with any photo that was kept from it.

        Returns:
            The removed visit.

        Raises:
            NotFoundError: The log has no visit with this id.
        """
        with self._store.writing() as transaction:
            return visits.remove(transaction, visit_id)

    def may_remove_visit(self, visit: Visit) -> bool:
        """Return whether the caller may remove a visit. An owner may remove any, and a desk key one it just made."""
        with self._store.reading() as transaction:
            return transaction.caller.has("owner") or visits.is_callers_recent_check_in(transaction, visit)

    # The history of changes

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

    def history(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        person_id: int | None = None,
        latest: int | None = None,
        key: str | None = None,
    ) -> list[HistoryEntry]:
        """List which key enrolled, changed, merged, erased or exported whom.

        Args:
            since: The start of the period, or None for no limit.
            until: The end of the period, or None for no limit.
            person_id: List only the entries about this person.
            latest: Return only this many of the latest entries.
            key: List only the entries of the key with this name.

        Returns:
            The entries, oldest first.
        """
        with self._store.reading() as transaction:
            return history.within(transaction, Span.of(since, until), person_id, key, latest)

    def count_history(self, since: Moment | None = None, until: Moment | None = None) -> int:
        """Count the entries of the history in a period."""
        with self._store.reading() as transaction:
            return history.count(transaction, Span.of(since, until))

    def keys_in_history(self) -> list[str]:
        """List the names of the keys that appear in the history."""
        with self._store.reading() as transaction:
            return history.keys(transaction)

    # Review marks

    def marks(self) -> dict[str, Mark]:
        """Return the reviewers' marks, keyed by the `photo_hashes` of a batch's results."""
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
        """Record a reviewer's verdict on a pair of photos.

        The new mark replaces an earlier one, unless that is somebody else's and has the same verdict.

        Args:
            photos: The `photo_hashes` of the pair.
            verdict: "same" or "different".
            reviewer: The reviewer's name.
            reason: Why the reviewer decided so.
            person_id: The enrolled person, if one side is one. The mark is erased with them.
            amending: The caller's own earlier mark, which is replaced whatever name it carries.

        Returns:
            The new mark, or None if none was stored.

        Raises:
            InvalidInputError: The name or the reason is too long.
            ConflictError: Somebody else has changed the mark that was to be amended.
        """
        new = marks.made_by(self._store.caller, verdict, reviewer, reason)
        with self._store.writing() as transaction:
            return marks.save(transaction, photos, new, person_id, amending)

    def unmark(self, photos: str) -> None:
        """Delete the mark on the pair with these `photo_hashes`."""
        self._store.caller.require("desk")
        with self._store.writing() as transaction:
            marks.delete(transaction, photos)

    # Settings

    @property
    def settings(self) -> Settings:
        """The gallery's saved settings. Change them with `configure`."""
        with self._store.reading() as transaction:
            return transaction.settings

    def configure(self, **changes: Unpack[SettingChanges]) -> Settings:
        """Change the gallery's saved settings, for every front end.

        Args:
            **changes: Fields of `Settings`, such as `fmr`, `threshold`, `calibration`, `liveness`, `log`, `log_days`
                or `history_days`. A rate replaces a fixed threshold, and the other way round. `liveness` also sets
                `liveness_everywhere`, unless that is given too.

        Returns:
            The new settings.

        Raises:
            InvalidInputError: A setting is unknown or invalid, or a rate is given for a pack without a curve.

        Example:
            >>> gallery.configure(fmr=0.0001, log=True, log_days=30)
        """
        known = {field.name for field in fields(Settings)}
        unknown = sorted(set(changes) - known)
        if unknown:
            raise InvalidInputError(f"A gallery has no setting {unknown[0]!r}.")
        for name in NUMERIC_SETTINGS:
            value = changes.get(name)
            if isinstance(value, bool):
                raise InvalidInputError(f"The setting {name} is a number, not {value}.")
        if "kiosk_messages" in changes:
            changes["kiosk_messages"] = kiosk.checked(changes["kiosk_messages"])
        hours = changes.get("open")
        if isinstance(hours, str):
            changes["open"] = " ".join(hours.split()) or None
        if "liveness" in changes:
            changes.setdefault("liveness_everywhere", changes["liveness"])
        rule = Rule(changes.get("fmr"), changes.get("threshold"))
        if rule:
            changes["fmr"] = rule.fmr
            changes["threshold"] = rule.threshold
            # Building the policy raises an error if a rate is given for a pack without a curve.
            self._context.policy(self._models.pack, replace(self.settings, **changes), rule)
        return self._change_settings(changes)

    def apply(self, result: "Calibration", *, fmr: float | None = None, threshold: float | None = None) -> Settings:
        """Save a calibration, so that every front end decides by it from now on.

        Args:
            result: The result of `Recognizer.calibrate`.
            fmr: A false match rate to save with it.
            threshold: A fixed cosine threshold to save with it.

        Returns:
            The new settings.

        Raises:
            InvalidInputError: The calibration has too few people for a curve, or was made with another embedder.
        """
        from facesim.evaluation.calibration import ENOUGH_PEOPLE

        rule = Rule(fmr, threshold)
        pack = self._models.pack
        if result.curve is None:
            raise InvalidInputError(f"There is nothing to apply: it takes {ENOUGH_PEOPLE} people to make a curve.")
        if pack.embedder_id != result.embedder:
            raise InvalidInputError("This calibration was made with another embedder than the gallery's. Run it again.")
        changes: dict[str, Any] = {}
        if rule:
            changes = {"fmr": rule.fmr, "threshold": rule.threshold}
        elif result.people >= ENOUGH_PEOPLE:
            changes = {"threshold": None}
        # A curve belongs to one embedder, so it binds a gallery that has no face yet.
        dimension = (self._store.binding() or self._models.pipeline_of(pack)).dimension
        binding = Binding(pack.name, pack.embedder_id, dimension)
        return self._change_settings(changes | {"calibration": result.curve}, binding)

    def reword_kiosk(self, messages: Mapping[str, str]) -> Settings:
        """Replace some of the kiosk's messages.

        Args:
            messages: The new texts, by keys such as "es.welcome". An empty text restores the default.

        Returns:
            The new settings.

        Raises:
            InvalidInputError: A key or a text is invalid.
        """
        with self._store.writing() as transaction:
            others = {key: text for key, text in transaction.settings.kiosk_messages.items() if key not in messages}
            transaction.settings = replace(transaction.settings, kiosk_messages=others | kiosk.checked(messages))
        return transaction.settings

    def _change_settings(self, changes: Mapping[str, Any], binding: Binding | None = None) -> Settings:
        """Save changed settings. A `binding` ties the gallery to the embedder that the changes belong to."""
        with self._store.writing() as transaction:
            if binding:
                transaction.bind(binding)
            before = transaction.settings
            settings = replace(before, **changes)
            transaction.settings = settings
            visits.follow_settings(transaction)
            if settings.open != before.open:
                transaction.execute(past_hours.insert(), {"until": datetime.now(UTC), "hours": before.open})
            if settings.log_days < before.log_days:
                visits.shorten(transaction)
            if settings.history_days < before.history_days:
                history.prune(transaction, datetime.now(UTC))
        return settings

    # Maintenance

    def audit(self, *, with_dismissed: bool = False) -> list[Finding]:
        """Look for photos of the wrong person, for one person under two names, and for poor photos.

        Args:
            with_dismissed: Whether to include the findings that were dismissed.

        Returns:
            The findings, the worst first.
        """
        from facesim.recognition.calibration import audit_thresholds

        pack = self._models.pack
        findings = audit.audit(self._store, pack, partial(audit_thresholds, pack, self.settings))
        return [finding for finding in findings if with_dismissed or not finding.dismissed]

    def dismiss(self, finding: Finding) -> None:
        """Mark a finding of `audit` as a false alarm, so that later audits leave it out."""
        with self._store.writing() as transaction:
            audit.dismiss(transaction, finding)

    def restore(self, finding: Finding) -> None:
        """Undo `dismiss`."""
        with self._store.writing() as transaction:
            audit.restore(transaction, finding)

    def check(self, *, repair: bool = False) -> list[str]:
        """Check the integrity of the gallery.

        Args:
            repair: Whether to repair what can be repaired first.

        Returns:
            A description of each fault that remains. The list is empty for a sound gallery.

        Raises:
            WrongEmbedderError: A repair was asked for with another embedder than the gallery's.
        """
        if repair:
            pack = self._models.pack
            self._store.settings(pack)  # Refuses another embedder than the gallery's.
            checking.repair(self._store, partial(self._embed, pack))
        problems = checking.problems(self._store, lambda: self._models.pack.threshold)
        if repair and not problems:
            self.prepare_search()
        return problems

    @property
    def pack(self) -> str:
        """The name of the pack that made the gallery's vectors, even if the recognizer was given another."""
        return pack_switch.pack_of_the_gallery(self._context)

    def plan_switch(self, name: str) -> pack_switch.SwitchPlan:
        """Report what `use_pack` would drop, and what would become of the false match rate. Nothing is changed.

        Raises:
            ModelError: There is no such pack.
        """
        return pack_switch.plan_switch(self._context, self._models.folder.pack(name))

    def use_pack(self, name: str, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Switch to another pack by embedding every stored crop again. The gallery works as before until that ends.

        Args:
            name: The name of the pack.
            progress: Called with the amount of work done and its total. If it raises, nothing is changed.

        Raises:
            ModelError: The pack's models cannot be loaded.
            ConflictError: Somebody has no crop. Or another writer has meanwhile switched the gallery, or saved
                something that this switch would drop.
        """
        self._context.caller.require("owner")
        with self._models.borrowing(self._models.folder.pack(name)) as pipeline:
            if self._store.binding() != _binding_of(pipeline) or not self._models.reproduces_stored_vectors(pipeline):
                embed = partial(self._context.on_every_core, pipeline.embed_stored)
                switching.switch(self._store, _binding_of(pipeline), embed, progress)
                self.prepare_search()
            self._models.follow_the_gallery()

    def improvable(self) -> int:
        """Count the photos that an earlier version of facesim aligned less well than `improve` would."""
        return improving.count(self._store) if self._models.pack.mesh else 0

    def improve(self, progress: Callable[[int, int], None] = lambda done, total: None) -> int:
        """Align and embed the `improvable` photos again. The gallery can stay in use meanwhile.

        Args:
            progress: Called with the number of photos done and their total.

        Returns:
            How many photos were improved.
        """

        def work(pipeline: "Pipeline") -> int:
            from facesim.recognition.portraits import or_its_error, realigned

            remake = partial(self._context.on_every_core, partial(or_its_error, realigned, pipeline))
            return improving.improve(self._store, pipeline.pack, remake, progress) if pipeline.pack.mesh else 0

        self.blank_bystanders()
        return self._models.run(work) if self.improvable() else 0

    def blank_bystanders(self) -> None:
        """Blank other people's faces in the padded crops that an earlier version of facesim stored.

        If the models are missing or the gallery cannot be written, the work is left for the next call.
        """
        with suppress(ModelError, GalleryError):
            if screening.is_due(self._store) and not self._models.lacking():
                from facesim.recognition.bystanders import without_bystanders

                blank = partial(without_bystanders, self._models.pipeline())
                screening.screen(self._store, partial(self._context.on_every_core, blank))

    def prepare_search(self) -> None:
        """Build a large gallery's search index now, so that the first recognition does not wait for it."""
        self._store.searcher.prepare()

    def _embed(self, pack: Pack, crops: Iterable[bytes]) -> Iterator[tuple[Floats, float]]:
        return self._context.on_every_core(lambda crop: self._models.pipeline_of(pack).embed_stored(crop), crops)

    # Backups

    def export_file(
        self,
        target: str | os.PathLike[str] | BinaryIO,
        who: Who | list[Who] | None = None,
        *,
        passphrase: str | None = None,
    ) -> int:
        """Write an archive that `import_file` can read. Only an owner may do this.

        Args:
            target: A path or a binary file.
            who: One person or a list of people. The default is the whole gallery.
            passphrase: Encrypts the archive. Only an encrypted archive holds the cameras' passwords and the keys.

        Returns:
            How many people the archive holds.
        """
        from facesim.backup.exporting import export_file

        self._store.caller.require("owner")
        if who is not None:
            self.blank_bystanders()
        return export_file(self._store, target, who, passphrase)

    def back_up(self, folder: str | os.PathLike[str], keep: int, *, passphrase: str | None = None) -> Path:
        """Write a dated backup, and then delete the oldest backups. Only an owner may do this.

        Args:
            folder: The folder of the backups.
            keep: How many of the newest backups to keep.
            passphrase: Encrypts the backup, as in `export_file`.

        Returns:
            The path of the new backup.

        Raises:
            InvalidInputError: `keep` is out of range.

        Example:
            >>> gallery.back_up("backups", keep=7)
        """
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

    def left_out_unless_encrypted(self) -> list[str]:
        """List what must be set again after restoring a backup that was made without a passphrase."""
        from facesim.backup.location import left_out_unless_encrypted

        with self._store.reading() as transaction:
            return left_out_unless_encrypted(transaction)

    def import_file(
        self,
        source: str | os.PathLike[str] | BinaryIO,
        *,
        on_conflict: "OnConflict" = "stop",
        passphrase: str | None = None,
        people: Sequence[str | ExternalId] | str | ExternalId = (),
        dry_run: bool = False,
    ) -> "Imported":
        """Import an archive or, if the recognizer was given its `pack`, an .npz file of `names` and `vectors`.

        Args:
            source: A path or a binary file.
            on_conflict: What to do with somebody who is already here: "stop", "skip", "merge" or "replace".
            passphrase: The passphrase of an encrypted archive.
            people: Import only these people. Anybody who was erased from this gallery is left out unless named here.
            dry_run: Whether to report the result without changing anything.

        Returns:
            A summary of what was imported.

        Raises:
            InvalidInputError: The file cannot be read, or is damaged.
            ConflictError: Somebody is already in the gallery, and `on_conflict` is "stop".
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

    def _chosen_embedder(self) -> tuple[Binding, float]:
        if not self._context.config.pack:
            raise InvalidInputError("say with --pack which embedder made these vectors")
        pipeline = self._models.pipeline()
        return _binding_of(pipeline), pipeline.pack.threshold


def _binding_of(pipeline: "Pipeline") -> Binding:
    return Binding(pipeline.pack.name, pipeline.pack.embedder_id, pipeline.dimension)
