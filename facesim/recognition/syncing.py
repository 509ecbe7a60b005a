"""Making the gallery follow a roster, by external id."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from typing import Any, Literal, get_args

from facesim.database.batches import in_batches
from facesim.errors import ConflictError, InvalidInputError, PhotoError, WrongPersonError
from facesim.gallery.enrollees import GalleryEntry
from facesim.gallery.people import spellings_of
from facesim.gallery.rosters import (
    MEMBERS_AT_ONCE,
    RosterEnrollee,
    RoutineRows,
    Snapshot,
    remove_leavers,
)
from facesim.gallery.store import Store
from facesim.images.photos import content_hash, rereadable
from facesim.images.sources import PhotoSource
from facesim.person import TITLES, Person, cleaned, has_expired, name_key, shown
from facesim.recognition.context import Context
from facesim.recognition.enrollment import REFUSALS
from facesim.recognition.portraits import main_portrait
from facesim.recognition.results import Portrait
from facesim.recognition.roster import CUT_OFF, Change, Leavers, Member
from facesim.recognition.vetting import Enroller, Verdict
from facesim.words import counted

_MASS_LEAVE_PEOPLE = 10
_MASS_LEAVE_SHARE = 0.2
_GAINS_FIRST = ("access", "no_last_day", None)
_NOT_SAVED = ("unchanged", "rejected")
_ERASED = "This photo was erased from the gallery, so the roster does not add it. To restore it, enroll it by hand."


@dataclass
class _Step:
    """The planned work for one member of the roster."""

    member: Member
    person: Person | None
    """The member's entry in the gallery when the plan was made, or None for a joiner."""
    fields: dict[str, Any] = field(default_factory=dict)
    portraits: list[Portrait] = field(default_factory=list)
    """The portraits of the photos that the person does not have yet."""
    unusable: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """Notes on what the roster asks for and does not get, such as a photo that was erased from the gallery."""
    erased: set[str] = field(default_factory=set)
    """The hashes of the member's photos that were erased from the gallery."""
    on_return: date | None = None
    """The expiry that they would have without their status and their day of leaving."""

    @property
    def has_left(self) -> bool:
        return self.member.has_left or has_expired(self.member.leaves_on)

    @property
    def expires(self) -> bool:
        """Whether somebody who may pass today has left."""
        return self.has_left and self.person is not None and not self.person.expired

    @property
    def edits(self) -> dict[str, Any]:
        """The fields whose values differ from the gallery's."""
        if self.person is None:
            return dict(self.fields)
        return {key: value for key, value in self.fields.items() if value != getattr(self.person, key)}

    def name_or_that_of(self, person: Person | None) -> str | None:
        """Return the roster's name for the member or, if it has no column for names, the person's name."""
        name: str | None = self.fields.get("name", person.name if person else None)
        return name

    @property
    def name(self) -> str | None:
        """The name by which to report the member, even if the roster's is not valid."""
        return self.name_or_that_of(self.person) or self.member.fields.get("name")

    @property
    def enrollee(self) -> RosterEnrollee:
        name = self.fields.get("name") or (self.person.name if self.person else "")
        details = {"external_id": self.member.external_id or "", "expiry": self.fields["expiry"]}
        return RosterEnrollee(
            name,
            details,
            as_shown=self.person,
            edits=self.edits,
            on_return=self.on_return,
            agreed_in_the_roster=self.member.agreed,
        )

    @property
    def takes_photos(self) -> bool:
        is_refusing = self.person is not None and self.person.refuses is not None and not self.agrees_again
        return not (self.member.problem or self.has_left or is_refusing or self.member.agreed is False)

    @property
    def agrees_again(self) -> bool:
        return bool(self.member.agreed and self.person and self.person.declined)

    @property
    def declines(self) -> bool:
        """Whether the roster says no for somebody whose refusal is not recorded yet."""
        return self.member.agreed is False and not (self.person and self.person.refuses)

    @property
    def loses_access(self) -> bool:
        """Whether somebody who may pass today no longer may, for whatever reason."""
        if self.person is None or self.person.expired:
            return False
        return has_expired(self.fields["expiry"]) or self.stops_being_matched

    @property
    def stops_being_matched(self) -> bool:
        return self.declines and self.person is not None and self.person.is_matchable

    def settle_the_consent(self) -> None:
        """Work out the member's date of consent from the roster and from what the gallery has recorded."""
        member = self.member
        person = self.person
        if member.problem and self.stops_being_matched:
            # A mistake elsewhere in the row must not keep somebody matched who says no.
            self.fields.clear()
            self.unusable.append(member.problem)
        if self.fields.get("consent") is None:
            # A blank cell does not say that somebody no longer agrees.
            self.fields.pop("consent", None)
        if person and person.refuses and not self.agrees_again:
            self.fields.pop("consent", None)
            if member.photos and not self.has_left and (person.withdrawn or not person.photos):
                self.remarks.append(f"They withdrew their consent on {person.refuses}, so no photo is added.")
        elif member.agreed:
            recorded_consent = person.consent if person else None
            self.fields["consent"] = self.fields.get("consent") or recorded_consent or date.today()
        elif member.agreed is False:
            self.fields["consent"] = None
            if member.photos and not (person and person.photos):
                self.remarks.append("The roster says that they do not agree, so no photo is added.")

    def settle_the_expiry(self, earlier_expiries: dict[int, date | None]) -> None:
        """Set the member's expiry to the earliest limit that applies.

        `earlier_expiries` holds, by person id, the expiry that each leaver had before a roster ended their access.
        """
        member = self.member
        current_expiry = self.person.expiry if self.person else None
        if member.problem and self.has_left:
            # A mistake elsewhere in the row must not keep somebody in who has left.
            self.fields.clear()
        earlier = earlier_expiries.get(self.person.id, current_expiry) if self.person else None
        self.on_return = self.fields.get("expiry", earlier)
        limits = [self.on_return, member.leaves_on]
        if member.has_left:
            limits.append(date.today() - timedelta(days=1))
        is_a_leaver = self.person is not None and self.person.id in earlier_expiries
        # An incomplete row must neither bring a leaver back nor clear an expiry.
        is_unreliable = not member.is_whole and (is_a_leaver or not self.fields.get("expiry"))
        if self.has_left or is_unreliable:
            limits.append(current_expiry)
            if is_a_leaver and not self.has_left:
                self.remarks.append("Their row is incomplete or has no status, so their last day is not changed.")
        self.fields["expiry"] = min((day for day in limits if day), default=None)


class SyncPlan:
    """The changes that would make the gallery follow a roster. `Recognizer.plan_sync` creates it.

    Attributes:
        changes: A `Change` for each member and each leaver. People who gain access come first.
    """

    def __init__(
        self,
        context: Context,
        members: Sequence[Member],
        how: Leavers,
        force: bool,
        progress: Callable[[int, int], None],
    ) -> None:
        if how not in get_args(Leavers):
            raise InvalidInputError(f"Leavers can expire, be kept or be removed, not {how!r}.")
        self._context = context
        self._how = how
        self._force = force
        context.models.follow_the_gallery()
        before = Snapshot.of(context.store)
        known = before.people

        self._steps = [_step_for(member, known) for member in members]
        listed = {step.person.id for step in self._steps if step.person}
        for step in self._steps:
            listed |= _hold_back_if_cut_off(step, known, listed)
        listed |= _refusers_with_a_new_id(self._steps, known)
        # A row whose id is missing may be anybody of its name, so nobody of that name is taken for a leaver.
        members_without_id = [step.member for step in self._steps if not step.member.external_id]
        unsure_names = {name_key(str(member.fields.get("name") or "")) for member in members_without_id}
        absent = [
            person for person in known.values() if person.id not in listed and name_key(person.name) not in unsure_names
        ]
        _check_ids(self._steps, absent)

        for step in self._steps:
            step.settle_the_consent()
            step.settle_the_expiry(before.earlier_expiries)
        self._leavers = [person for person in absent if how == "remove" or not person.expired]
        self._present = sum(how == "remove" or not person.expired for person in known.values())

        self._embed_new_photos(before, progress)
        foreseen = [_foreseen(step) for step in self._steps]
        open_steps = [step for step, change in zip(self._steps, foreseen, strict=True) if change is None]
        previewed = self._run_steps(open_steps, context.store, preview=True)
        planned = [(step, change or next(previewed)) for step, change in zip(self._steps, foreseen, strict=True)]
        self._planned = sorted(planned, key=lambda pair: _GAINS_FIRST.index(pair[1].gains))
        self.changes: list[Change] = [change for _, change in self._planned]
        self.changes += [self._leaving(person) for person in self._leavers]

    @property
    def is_empty(self) -> bool:
        """Whether applying the plan would change nothing."""
        return all(change.change in _NOT_SAVED for change in self.changes)

    @property
    def mass_leave(self) -> str | None:
        """A warning if so many people would leave that the roster may be cut off, or else None."""
        applied = (step for step, change in self._planned if change.change != "rejected")
        leaving = sum(step.loses_access for step in applied)
        if self._how != "keep":
            leaving += len(self._leavers)
        total = self._present
        if leaving <= _MASS_LEAVE_PEOPLE or leaving <= _MASS_LEAVE_SHARE * total:
            return None
        return f"{leaving:,} of {total:,} people would leave. Check that the roster is complete."

    @property
    def erasures(self) -> int:
        """How many people would be erased for good."""
        return len(self._leavers) if self._how == "remove" else 0

    def apply(self, *, allow_mass_leave: bool = False, agreed: bool = False) -> Iterator[Change]:
        """Save the changes, the leavers last. They are saved only as the results are consumed.

        Members without new photos are saved a few hundred at a time, and other writers get their turns in between. If a
        run is interrupted, no member is left half changed, and a second run finishes it.

        Args:
            allow_mass_leave: Whether to go ahead although `mass_leave` has a warning.
            agreed: Whether to record today as the date of consent of each joiner, and of whoever gets their first
                photo, unless they already have such a date.

        Returns:
            An iterator of the changes as they were really made.

        Raises:
            ConflictError: Too many people would leave, and `allow_mass_leave` is not set.
        """
        if self.mass_leave and not allow_mass_leave:
            raise ConflictError(f"Nothing was changed: {self.mass_leave}", flags="If it is, add --allow-mass-leave.")
        for step, change in self._planned:
            if agreed and (step.person is None or change.needs_consent) and step.member.agreed is not False:
                step.fields["consent"] = step.fields.get("consent") or date.today()
        return self._apply()

    def _apply(self) -> Iterator[Change]:
        gone = {person.id for person in self._leavers}
        with self._context.store.in_bulk() as store:
            to_save = [step for step, planned in self._planned if planned.change not in _NOT_SAVED]
            saved = self._run_steps(to_save, store, preview=False)
            for _, planned in self._planned:
                yield planned if planned.change in _NOT_SAVED else next(saved)
            if self._leavers and self._how != "keep":
                gone = remove_leavers(store, self._leavers, erase=self._how == "remove")
        for person in self._leavers:
            if person.id in gone:
                yield self._leaving(person)
            else:
                reason = "Somebody renewed them, erased them or changed their ID after the preview."
                yield Change(person.external_id, person.name, "unchanged", reason)

    def _leaving(self, person: Person) -> Change:
        fate = {"expire": "expired as of yesterday", "keep": "kept as they are", "remove": "erased"}[self._how]
        change = Change(
            person.external_id, person.name, "left", f"Not on the roster: {fate}.", erased=self._how == "remove"
        )
        return replace(change, change="unchanged") if self._how == "keep" else change

    def _embed_new_photos(self, before: Snapshot, progress: Callable[[int, int], None]) -> None:
        def examine(job: tuple[_Step, str, PhotoSource | Portrait]) -> Portrait | str | None:
            """Return the photo's portrait, a message if it is unusable, or None if it is skipped."""
            step, file_name, photo = job
            try:
                if isinstance(photo, Portrait):
                    digest = photo.content_hash
                else:
                    photo = rereadable(photo)
                    digest = content_hash(photo)
                if step.person and (step.person.id, digest) in before.held_photos:
                    return None
                if digest in before.erased_photos:
                    step.remarks.append(f"{file_name}: {_ERASED}")
                    step.erased.add(digest)
                    # If no stored photo shows who this is, the erased photo is still embedded, so that the check
                    # can refuse a stranger among the member's other photos.
                    if len(step.member.photos) == 1 or (step.person and step.person.photos):
                        return None
                if not isinstance(photo, Portrait):
                    photo = main_portrait(self._context, self._context.models.pipeline(), photo)
                return replace(photo, path=file_name)
            except PhotoError as error:
                return f"{file_name}: {error}"

        steps = (step for step in self._steps if step.takes_photos)
        jobs = [(step, *photo) for step in steps for photo in step.member.photos]
        results = self._context.on_every_core(examine, jobs)
        for done, (job, found) in enumerate(zip(jobs, results, strict=True), 1):
            step = job[0]
            if isinstance(found, Portrait):
                step.portraits.append(found)
            elif found:
                step.unusable.append(found)
            progress(done, len(jobs))

    def _run_steps(self, steps: list[_Step], store: Store, *, preview: bool) -> Iterator[Change]:
        """Preview or save the steps, and yield their changes in order.

        Routine steps without new photos are done in batches. Every other goes through the enrollment check alone.
        """
        routine_rows = RoutineRows(store, preview=preview)
        enroller = Enroller(self._context, store, force=self._force, preview=preview)
        for has_photos, alike in groupby(steps, lambda step: bool(step.portraits)):
            for batch in in_batches(alike, MEMBERS_AT_ONCE):
                done = [False] * len(batch) if has_photos else routine_rows.take([step.enrollee for step in batch])
                for step, is_done in zip(batch, done, strict=True):
                    yield _change_without_photos(step) if is_done else self._run_step(step, enroller)

    def _run_step(self, step: _Step, enroller: Enroller) -> Change:
        """Preview or save one member's step, and report the change."""

        def review(entry: GalleryEntry, verdicts: list[Verdict]) -> bool:
            for portrait, verdict in zip(step.portraits, verdicts, strict=True):
                if portrait.content_hash in step.erased:
                    verdict.refusal = None
                    verdict.is_surplus = True
                    verdict.warnings = []
                elif verdict.is_new and entry.was_erased(portrait.content_hash):
                    verdict.refusal = PhotoError(_ERASED)
            if not self._force:
                _check_identity(entry, verdicts, is_renamed="name" in step.edits)
            return True

        try:
            person, _, verdicts = enroller.enroll(step.enrollee, step.portraits, review)
        except REFUSALS as error:
            return Change(step.member.external_id, step.name, "rejected", str(error))
        judged = list(zip(step.portraits, verdicts, strict=True))
        new = [portrait for portrait, verdict in judged if verdict.is_new]
        refusals = list(step.unusable)
        refusals += [f"{portrait.path}: {verdict.refusal}" for portrait, verdict in judged if verdict.refusal]
        warnings = list(dict.fromkeys(warning for verdict in verdicts for warning in verdict.warnings))
        if new:
            warnings += step.member.warnings
        return _change_of(step, person, new, warnings, refusals)


def _foreseen(step: _Step) -> Change | None:
    """Return the change that a step will make, or None if only the enrollment check can tell."""
    member = step.member
    if step.has_left and step.person is None and not member.problem:
        return Change(member.external_id, step.name, "unchanged")
    if member.problem and not step.expires and not step.stops_being_matched:
        return Change(member.external_id, step.name, "rejected", member.problem)
    if step.person and not step.portraits:
        return _change_without_photos(step)
    return None


def _change_without_photos(step: _Step) -> Change:
    return _change_of(step, step.person, [], [], step.unusable)


def _step_for(member: Member, known: dict[str, Person]) -> _Step:
    if member.external_id is None:
        return _Step(replace(member, problem=member.problem or "The external id is missing."), None)
    person = None
    try:
        external_id = cleaned({"external_id": member.external_id})["external_id"]
        if external_id != member.external_id:
            member = replace(member, external_id=external_id)
        spellings = spellings_of(member.external_id or "")
        person = next((known[spelling] for spelling in spellings if spelling in known), None)
        return _Step(member, person, cleaned(member.fields))
    except InvalidInputError as error:
        return _Step(replace(member, problem=member.problem or str(error)), person)


def _hold_back_if_cut_off(step: _Step, known: dict[str, Person], listed: set[int]) -> set[int]:
    """Reject a file's last row if the gallery shows that it is cut off. Returns the ids of those it may be about."""
    member = step.member
    person = step.person
    meant: list[Person] = []
    if member.last_cell == "external_id" and member.external_id:
        name = name_key(step.fields.get("name") or "")
        if member.problem is None and person and name == name_key(person.name):
            return set()
        with_a_longer_id = [
            other
            for external_id, other in known.items()
            if external_id.startswith(member.external_id) and other.id not in listed
        ]
        meant = [other for other in with_a_longer_id if member.problem or not name or name == name_key(other.name)]
        is_cut_off = bool(meant or (person and name))
    elif member.last_cell in ("name", "note", "groups") and person:
        is_cut_off = _ends_within(step.fields.get(member.last_cell), getattr(person, member.last_cell))
    else:
        return set()
    if is_cut_off:
        step.member = replace(member, problem=CUT_OFF, has_left=False, leaves_on=None, agreed=None)
    return {other.id for other in meant}


def _ends_within(new: str | tuple[str, ...] | None, old: str | tuple[str, ...] | None) -> bool:
    """Return whether a new text, or a new group, is just the beginning of one that it replaces."""
    new_texts = _as_set(new)
    old_texts = _as_set(old)
    return any(lost.startswith(gained) for gained in new_texts - old_texts for lost in old_texts - new_texts)


def _as_set(value: str | tuple[str, ...] | None) -> set[str]:
    return {value} if isinstance(value, str) else set(value or ())


def _refusers_with_a_new_id(steps: list[_Step], known: dict[str, Person]) -> set[int]:
    """Return the ids of people who refuse enrollment, and whose name is on the roster under a new external id.

    They must not count as leavers while their row is held back. If they were erased, the next roster would enroll them.
    """
    joiners = {name_key(step.fields.get("name") or "") for step in steps if step.person is None}
    return {person.id for person in known.values() if person.refuses and name_key(person.name) in joiners}


def _check_ids(steps: list[_Step], absent: list[Person]) -> None:
    """Refuse a roster that would make one person both a leaver and a joiner, or list them twice."""
    ids = [step.member.external_id for step in steps if step.member.external_id]
    if len(set(ids)) < len(ids):
        raise InvalidInputError("Two members have the same external id. Give each member all their photos at once.")
    if not ids:
        raise InvalidInputError("Nobody on the roster has an external id. facesim needs it to match rows to people.")
    leaving = {(person.external_id or "").lstrip("0").casefold(): person for person in absent}
    for step in steps:
        external_id = step.member.external_id
        if not external_id or step.person is not None:
            continue
        other = leaving.get(external_id.lstrip("0").casefold())
        if other:
            raise InvalidInputError(
                f"The roster has the id {external_id!r}, and the gallery has {other.external_id!r} for {other.name!r}. "
                "A spreadsheet may have dropped leading zeros. Format the column as text, or edit the stored id."
            )


def _check_identity(entry: GalleryEntry, verdicts: list[Verdict], *, is_renamed: bool) -> None:
    """Refuse a row whose photos show that its id is not about the person whom the gallery takes it for."""
    person = entry.person
    name = entry.enrollee.name
    if person is None:
        without_id = [namesake for namesake in entry.namesakes() if namesake.external_id is None]
        owner_ids = {owner.id for verdict in verdicts for owner in verdict.owners}
        has_a_face = any(verdict.is_new for verdict in verdicts)
        for namesake in without_id:
            # Only a comparison of two faces can show that a namesake is somebody else.
            can_be_compared = has_a_face and namesake.photos
            if namesake.id in owner_ids or not can_be_compared:
                raise ConflictError(
                    f"{name} is already enrolled, without an external id. Enter this id on their page first."
                )
        return
    name_differs = is_renamed and name_key(name) != name_key(person.name)
    if name_differs and any(isinstance(verdict.refusal, WrongPersonError) for verdict in verdicts):
        raise ConflictError(
            f"This id belongs to {person.name}, but the row has a different name and a different face. "
            "If the id was given to somebody new, delete its former holder first."
        )


def _describe_edits(step: _Step, person: Person | None) -> list[str]:
    """Write a sentence on each changed field. For a joiner, the name and empty fields are left out."""
    sentences = []
    for key, value in step.edits.items():
        if person is None and (not value or key == "name"):
            continue
        sentence = f"{TITLES[key]}: {shown(value) or 'none'}"
        before = shown(getattr(person, key)) if person else None
        sentences.append(f"{sentence} (was {before})." if before else f"{sentence}.")
    return sentences


def _change_of(
    step: _Step, person: Person | None, new: list[Portrait], warnings: list[str], refusals: list[str]
) -> Change:
    """Describe what a step changes. `person` is as they were before it, and `new` holds the added portraits."""
    edits = _describe_edits(step, person)
    if person is None and has_expired(step.fields["expiry"]):
        warnings = [*warnings, "Their last day has passed, so they are not recognised until renewed."]
    if step.declines and person and person.photos:
        edits.append("They do not agree, so they are no longer recognised. You can erase their photos on their page.")
    elif step.declines and person:
        edits.append("They do not agree to be enrolled.")
    elif step.agrees_again:
        edits.append("They agree again.")
    if new:
        edits.append(f"{counted(len(new), 'new photo')}.")
    elif person is None:
        edits.append("No photo, so they must be checked in by hand.")
    remarks = edits + refusals + step.remarks + step.member.missing_photos
    change = partial(
        Change,
        step.member.external_id,
        step.name_or_that_of(person),
        reason=" ".join(remarks) or None,
        warnings=warnings,
        refused_photos=len(refusals),
        needs_consent=bool(new) and not (person and (person.photos or person.consent)),
    )
    if person is None:
        lacking = 0 if new or not step.takes_photos else len(step.member.missing_photos)
        return change("added", without_photo=not new, refused_photos=len(refusals) + lacking)
    if step.expires:
        return change("left", reason=" ".join(["The roster says that they have left.", *remarks]))
    gains = _gain_of(person, step.fields["expiry"])
    if edits:
        return change("updated", gains=gains)
    if refusals:
        return change("rejected", gains=gains)
    return change("unchanged", gains=gains)


def _gain_of(person: Person, expiry: date | None) -> Literal["access", "no_last_day"] | None:
    if person.expired and not has_expired(expiry):
        return "access"
    if person.expiry and expiry is None:
        return "no_last_day"
    return None
