"""`recognizer.desk`: recent arrivals at the cameras, and the review of faces that were not recognised."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from facesim.access_policy import AccessPolicy
from facesim.arrays import Pixels
from facesim.errors import ConflictError, NotFoundError
from facesim.frontdesk import checkins
from facesim.frontdesk.confirmed import ConfirmedEnrollee
from facesim.frontdesk.review_queue import LIFE_SECONDS, ReviewCandidates, ReviewItem, ReviewQueue
from facesim.frontdesk.stored_cameras import StoredCameras
from facesim.frontdesk.visit import Visit
from facesim.library.gallery import Gallery
from facesim.matching.decision import Outcome
from facesim.person import Person, Who, name_key
from facesim.recognition.admission import access_policy_of, require_admission
from facesim.recognition.context import Context
from facesim.recognition.results import Enrollment
from facesim.recognition.vetting import Enroller
from facesim.spans import zone_of

_RECENT = timedelta(hours=1)
_MAX_FROM_THE_LOG = 50
_GONE = "This face is no longer available: it is kept for five minutes at most. Search for the person instead."


@dataclass(frozen=True)
class Arrival:
    """Somebody who recently came to a camera, or who was checked in by hand."""

    outcome: Outcome
    """Any outcome other than `named` means that they were turned away."""
    person: Person | None
    camera: str | None
    time: datetime
    warnings: tuple[str, ...] = ()
    visit: Visit | None = None
    is_at_an_exit: bool = False


@dataclass(frozen=True, eq=False)
class Sighting:
    """A live face that was uncertain, or nearly matched."""

    id: str
    camera: str | None
    time: datetime
    crop: Pixels = field(repr=False)
    candidates: list[Person]
    """The likeliest first."""
    visit: Visit | None
    """Set once the sighting is confirmed. Its photo then waits to be kept or dismissed."""


class Desk:
    """The front desk's view of this recognizer's own live sessions.

    It needs at least the desk role. A key that is tied to a camera sees only that camera.
    """

    def __init__(self, context: Context) -> None:
        context.caller.require("desk")
        self._context = context
        self._review_queue = context.gallery.shared(ReviewQueue)
        self._gallery = Gallery(context)

    @property
    def revision(self) -> tuple[int, int]:
        """A value that changes whenever `arrivals` or `sightings` may have changed."""
        return self._review_queue.revision, self._gallery.revision

    def arrivals(self) -> list[Arrival]:
        """List who has just come, left or was turned away, the latest first.

        While the check-in log is on, the people who were let in are read from the log.
        """
        self._follow_renamed_cameras()
        passages = self._review_queue.passages()
        is_logged = self._gallery.settings.log
        now = datetime.now(UTC)
        visits = self._gallery.visits(now - _RECENT, latest=_MAX_FROM_THE_LOG) if is_logged else []
        person_ids = [visit.id for visit in visits]
        person_ids += [passage.person_id or 0 for passage in passages]
        people: dict[int | None, Person] = {person.id: person for person in self._gallery.people_among(person_ids)}

        arrivals = [
            Arrival("named", people[visit.id], visit.camera, visit.time, visit=visit)
            for visit in visits
            if visit.id in people and not visit.excused
        ]
        logged_at = {arrival.person: arrival.time for arrival in arrivals}
        for passage in passages:
            person = people.get(passage.person_id)
            is_erased = passage.person_id is not None and person is None
            has_come_since = person in logged_at and logged_at[person] >= passage.time
            is_in_the_log = is_logged and passage.outcome == "named"
            if not (is_erased or has_come_since or is_in_the_log):
                arrivals.append(Arrival(passage.outcome, person, passage.camera, passage.time, passage.warnings))

        arrivals.sort(key=lambda arrival: arrival.time)
        latest = {(arrival.outcome, arrival.person, arrival.camera): arrival for arrival in arrivals}
        exits = {camera.name for camera in StoredCameras(self._context.store).all() if camera.direction == "out"}
        visible = [
            replace(arrival, is_at_an_exit=arrival.camera in exits)
            for arrival in latest.values()
            if self._sees(arrival.camera)
        ]
        return sorted(visible, key=lambda arrival: arrival.time, reverse=True)

    def sightings(self) -> list[Sighting]:
        """List the faces that wait for review, the oldest first."""
        self._follow_renamed_cameras()
        sightings = []
        for held in self._review_queue.held():
            if not self._sees(held.camera):
                continue
            sighting = self._sighting_of(self._reopened_if_wrong(held))
            if sighting is not None:
                sightings.append(sighting)
        return sightings

    def confirm(self, sighting_id: str, who: Who) -> Visit:
        """Say who a sighting is, and log their visit as made by hand. No event is sent.

        Args:
            sighting_id: The `id` of one of the `sightings`.
            who: The person's name, id or `ExternalId`.

        Returns:
            The new visit, or the one that the log already has for this arrival.

        Raises:
            NotFoundError: The sighting is gone, or there is no such person.
            ConflictError: The sighting was already dealt with, or the person may not pass the camera that saw it.
        """
        with self._review_queue.deciding:
            held = self._held(sighting_id)
            if held.visit:
                raise ConflictError(f"That was already confirmed as {held.visit.name!r}.")
            likeness = self._likeness_of(held)
            person = self._gallery.person(who)
            access_policy = self._access_policy_at(held.camera)
            period = checkins.Period.of(held.time, None, zone_of(None))
            score = likeness.scores.get(person.id)
            admit = partial(require_admission, access_policy)
            admit(person, period.first_day)
            try:
                visit = self._visit_since(held, person) or checkins.check_in(
                    self._context.store, person.id, period, admit, access_policy.camera, None, score
                )
            except checkins.AlreadyLoggedError as error:
                visit = error.visit
            self._review_queue.update(held, likeness if person.is_matchable else None, visit)
            return visit

    def keep_photo(self, sighting_id: str, *, preview: bool = False) -> Enrollment:
        """Add the photo of a confirmed sighting to its person, if it passes the enrollment check.

        Args:
            sighting_id: The `id` of a sighting that was confirmed.
            preview: Whether to check the photo without storing it.

        Returns:
            The enrollment, with any `warnings`.

        Raises:
            NotFoundError: The sighting is gone.
            ConflictError: The sighting is not confirmed, or its photo is no longer held.
            PoorPhotoError: The photo fails the enrollment check.
        """
        with self._review_queue.deciding:
            held = self._held(sighting_id)
            likeness = self._likeness_of(held)
            visit = held.visit
            if visit is None:
                raise ConflictError("Confirm who this is first.")
            self._context.models.follow_the_gallery()
            enroller = Enroller(self._context, self._context.store, force=False, preview=preview)
            enrollee = ConfirmedEnrollee(visit.name, visit=visit)
            _, person, [verdict] = enroller.enroll(
                enrollee, [likeness.portrait], lambda entry, verdicts: verdicts[0].is_new
            )
            if verdict.refusal:
                raise verdict.refusal
            if not preview:
                self._review_queue.update(held, None, visit)
            return Enrollment(None, (person or visit).name, "enrolled", id=visit.id, warnings=verdict.warnings)

    def dismiss(self, sighting_id: str) -> None:
        """Forget a sighting's face now. A visit that was confirmed stays, and an unknown id is ignored."""
        self._follow_renamed_cameras()
        with self._review_queue.deciding:
            for held in self._review_queue.held():
                if held.id == sighting_id and self._sees(held.camera):
                    self._review_queue.update(held, None, held.visit)

    def _follow_renamed_cameras(self) -> None:
        """Update the camera names in the review queue. Any process may have renamed a camera since the sighting."""
        if not self._review_queue.is_empty:
            self._review_queue.rename_cameras(StoredCameras(self._context.store).names_by_identity())

    def _access_policy_at(self, camera: str | None) -> AccessPolicy:
        try:
            return access_policy_of(self._context, camera)
        except NotFoundError:
            # A camera that has been removed has no rules.
            return AccessPolicy(camera)

    def _sees(self, camera: str | None) -> bool:
        return self._context.caller.camera is None or name_key(self._context.caller.camera) == name_key(camera or "")

    def _held(self, sighting_id: str) -> ReviewItem:
        self._follow_renamed_cameras()
        for held in self._review_queue.held():
            if held.id == sighting_id and self._sees(held.camera):
                return self._reopened_if_wrong(held)
        raise NotFoundError(_GONE)

    def _reopened_if_wrong(self, held: ReviewItem) -> ReviewItem:
        """Reopen a confirmed sighting if its visit was removed or given to somebody else."""
        if held.visit and held.likeness:
            try:
                is_wrong = self._gallery.visit(held.visit.visit_id).id != held.visit.id
            except NotFoundError:
                is_wrong = True
            if is_wrong:
                self._review_queue.update(held, held.likeness, None)
        return held

    def _visit_since(self, held: ReviewItem, person: Person) -> Visit | None:
        """Find a visit just after the sighting: the person may have walked to the desk and been checked in by name."""
        later = self._gallery.visits(held.time, held.time + timedelta(seconds=LIFE_SECONDS))
        for visit in later:
            if visit.id == person.id and visit.camera in (None, held.camera) and not visit.excused:
                return visit
        return None

    def _likeness_of(self, held: ReviewItem) -> ReviewCandidates:
        if held.likeness is None:
            raise ConflictError("Somebody has dealt with that sighting already, and its photo is no longer held.")
        return held.likeness

    def _sighting_of(self, held: ReviewItem) -> Sighting | None:
        likeness = held.likeness
        if likeness is None:
            return None
        ids = [held.visit.id] if held.visit else list(likeness.scores)
        people = {person.id: person for person in self._gallery.people_among(ids) if person.is_matchable}
        if ids[0] not in people:
            # Another program has erased whoever this most likely is, or their face.
            self._review_queue.forget({ids[0]})
            return None
        candidates = [people[person_id] for person_id in ids if person_id in people]
        return Sighting(held.id, held.camera, held.time, likeness.portrait.crop, candidates, held.visit)
