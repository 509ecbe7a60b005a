"""`recognizer.desk`: who has just been at a camera, and confirming those whom it missed."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from facesim.arrays import Pixels
from facesim.errors import ConflictError, NotFoundError
from facesim.frontdesk import checkins
from facesim.frontdesk.confirmed import ConfirmedEnrollee
from facesim.frontdesk.review_queue import LIFE_SECONDS, Held, Likeness, ReviewQueue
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

_JUST_NOW, _MAX_FROM_THE_LOG = timedelta(hours=1), 50
_GONE = "That sighting is gone: one is kept for five minutes at most. Find the person by name instead."


@dataclass(frozen=True)
class Arrival:
    outcome: Outcome
    """Any but `named` means that they were turned away."""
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
    """Once it is confirmed. Its photo then waits to be kept or dismissed."""


class Desk:
    """It knows the cameras of this recognizer's own sessions. A key that is tied to a camera sees only that one."""

    def __init__(self, context: Context) -> None:
        context.caller.require("desk")
        self._context, self._lobby, self._gallery = context, context.gallery.shared(ReviewQueue), Gallery(context)

    @property
    def revision(self) -> tuple[int, int]:
        """It changes whenever `arrivals` or `sightings` may have."""
        return self._lobby.revision, self._gallery.revision

    def arrivals(self) -> list[Arrival]:
        """Who has just come, left or was turned away, the latest first. Members are from the log, if it is on."""
        passages, is_logged, now = self._lobby.passages(), self._gallery.settings.log, datetime.now(UTC)
        visits = self._gallery.visits(now - _JUST_NOW, latest=_MAX_FROM_THE_LOG) if is_logged else []
        ids = [*(visit.id for visit in visits), *(passage.person_id or 0 for passage in passages)]
        people: dict[int | None, Person] = {person.id: person for person in self._gallery.people_among(ids)}
        found = [
            Arrival("named", people[visit.id], visit.camera, visit.time, visit=visit)
            for visit in visits
            if visit.id in people and not visit.excused
        ]
        came = {arrival.person: arrival.time for arrival in found}
        for passage in passages:
            person = people.get(passage.person_id)
            is_erased = passage.person_id is not None and person is None
            has_come_since = person in came and came[person] >= passage.time
            if not (is_erased or has_come_since or (is_logged and passage.outcome == "named")):
                found.append(Arrival(passage.outcome, person, passage.camera, passage.time, passage.warnings))
        latest = {(one.outcome, one.person, one.camera): one for one in sorted(found, key=lambda one: one.time)}
        shown = (one for one in latest.values() if self._sees(one.camera))
        exits = {camera.name for camera in StoredCameras(self._context.store).all() if camera.direction == "out"}
        marked = (replace(arrival, is_at_an_exit=arrival.camera in exits) for arrival in shown)
        return sorted(marked, key=lambda one: one.time, reverse=True)

    def sightings(self) -> list[Sighting]:
        """Those that wait for the desk, the oldest first."""
        found = (
            self._described(self._reopened_if_wrong(held)) for held in self._lobby.held() if self._sees(held.camera)
        )
        return list(filter(None, found))

    def confirm(self, sighting_id: str, who: Who) -> Visit:
        """Log the visit as made by hand, under the rules of the camera that saw it. No event is sent."""
        with self._lobby.deciding:
            held = self._held(sighting_id)
            if held.visit:
                raise ConflictError(f"That was already confirmed as {held.visit.name!r}.")
            likeness, person = self._likeness_of(held), self._gallery.person(who)
            door, period = (
                access_policy_of(self._context, held.camera),
                checkins.Period.of(held.time, None, zone_of(None)),
            )
            admit, score = partial(require_admission, door), likeness.scores.get(person.id)
            admit(person, period.first_day)
            try:
                visit = self._visit_since(held, person) or checkins.check_in(
                    self._context.store, person.id, period, admit, door.camera, None, score
                )
            except checkins.AlreadyLoggedError as error:
                visit = error.visit
            self._lobby.update(held, likeness if person.is_matchable else None, visit)
            return visit

    def keep_photo(self, sighting_id: str, *, preview: bool = False) -> Enrollment:
        """Add a confirmed sighting to its person, if it passes the enrollment check. `preview` stores nothing."""
        with self._lobby.deciding:
            held = self._held(sighting_id)
            likeness, visit = self._likeness_of(held), held.visit
            if visit is None:
                raise ConflictError("Confirm who this is first.")
            self._context.models.follow_the_gallery()
            enroller = Enroller(self._context, self._context.store, force=False, preview=preview)
            _, person, [verdict] = enroller.enroll(
                ConfirmedEnrollee(visit.name, visit=visit), [likeness.portrait], lambda entry, own: own[0].is_new
            )
            if verdict.refusal:
                raise verdict.refusal
            if not preview:
                self._lobby.update(held, None, visit)
            return Enrollment(None, (person or visit).name, "enrolled", id=visit.id, warnings=verdict.warnings)

    def dismiss(self, sighting_id: str) -> None:
        """Forget the face now. A visit that was confirmed stays."""
        with self._lobby.deciding:
            for held in self._lobby.held():
                if held.id == sighting_id and self._sees(held.camera):
                    self._lobby.update(held, None, held.visit)

    def _sees(self, camera: str | None) -> bool:
        return self._context.caller.camera is None or name_key(self._context.caller.camera) == name_key(camera or "")

    def _held(self, sighting_id: str) -> Held:
        for held in self._lobby.held():
            if held.id == sighting_id and self._sees(held.camera):
                return self._reopened_if_wrong(held)
        raise NotFoundError(_GONE)

    def _reopened_if_wrong(self, held: Held) -> Held:
        """If its visit was removed or given to somebody else, the question is open again."""
        if held.visit and held.likeness:
            try:
                is_wrong = self._gallery.visit(held.visit.visit_id).id != held.visit.id
            except NotFoundError:
                is_wrong = True
            if is_wrong:
                self._lobby.update(held, held.likeness, None)
        return held

    def _visit_since(self, held: Held, person: Person) -> Visit | None:
        """The member may have walked over to the desk, and been checked in by name."""
        later = self._gallery.visits(held.time, held.time + timedelta(seconds=LIFE_SECONDS))
        theirs = (one for one in later if one.id == person.id and one.camera in (None, held.camera))
        return next((one for one in theirs if not one.excused), None)

    def _likeness_of(self, held: Held) -> Likeness:
        if held.likeness is None:
            raise ConflictError("Somebody has dealt with that sighting already, and its photo is no longer held.")
        return held.likeness

    def _described(self, held: Held) -> Sighting | None:
        if (likeness := held.likeness) is None:
            return None
        ids = [held.visit.id] if held.visit else list(likeness.scores)
        people = {person.id: person for person in self._gallery.people_among(ids) if person.is_matchable}
        if ids[0] not in people:
            # Another program has erased whoever this most likely is, or their face.
            self._lobby.forget({ids[0]})
            return None
        candidates = [people[id] for id in ids if id in people]
        return Sighting(held.id, held.camera, held.time, likeness.portrait.crop, candidates, held.visit)
