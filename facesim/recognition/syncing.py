"""Making the gallery follow a roster, by external id."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any, get_args

from facesim.errors import ConflictError, InvalidInputError, PhotoError, WrongPersonError
from facesim.gallery.enrollees import GalleryEntry
from facesim.gallery.people import spellings_of
from facesim.gallery.rosters import RosterEnrollee, Snapshot, let_go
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

_MASS_LEAVE_PEOPLE, _MASS_LEAVE_SHARE = 10, 0.2
_ERASED = (
    "This photo was erased from the gallery, and a roster does not bring it back. Enroll it by hand if it should be."
)


@dataclass
class _Step:
    member: Member
    person: Person | None
    """As they were when the plan was made."""
    fields: dict[str, Any] = field(default_factory=dict)
    portraits: list[Portrait] = field(default_factory=list)
    """Of the photos that the person does not have yet."""
    unusable: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """On what the roster asks for and does not get, such as a photo that was erased from the gallery."""
    erased: set[str] = field(default_factory=set)
    """The hashes of such photos."""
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
        person = self.person
        return {key: value for key, value in self.fields.items() if person is None or value != vars(person)[key]}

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
        member, person = self.member, self.person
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
            self.fields["consent"] = self.fields.get("consent") or (person and person.consent) or date.today()
        elif member.agreed is False:
            self.fields["consent"] = None
            if member.photos and not (person and person.photos):
                self.remarks.append("The roster says that they do not agree, so no photo is added.")

    def settle_the_expiry(self, earlier_expiries: dict[int, date | None]) -> None:
        member, now = self.member, self.person and self.person.expiry
        if member.problem and self.has_left:
            # A mistake elsewhere in the row must not keep somebody in who has left.
            self.fields.clear()
        earlier = earlier_expiries.get(self.person.id, now) if self.person else None
        self.on_return = self.fields.get("expiry", earlier)
        limits = [self.on_return, member.leaves_on]
        if member.has_left:
            limits.append(date.today() - timedelta(days=1))
        is_a_leaver = self.person is not None and self.person.id in earlier_expiries
        if self.has_left or (not member.is_whole and (is_a_leaver or not self.fields.get("expiry"))):
            limits.append(now)
            if is_a_leaver and not self.has_left:
                self.remarks.append("Their row ends early or has no status, so their last day stays as it is.")
        self.fields["expiry"] = min(filter(None, limits), default=None)


class SyncPlan:
    """`changes` has a line for each member and each leaver. Those who gain access come first."""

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
        self._context, self._how, self._force = context, how, force
        context.models.follow_the_gallery()
        before = Snapshot.of(context.store)
        known = before.people
        self._steps = [_step_for(member, known) for member in members]
        listed = {step.person.id for step in self._steps if step.person}
        for step in self._steps:
            listed |= _hold_back_if_cut_off(step, known, listed)
        listed |= _refusers_with_a_new_id(self._steps, known)
        # A row whose id is missing may be anybody of its name, so nobody of that name is taken for a leaver.
        unsure = {
            name_key(str(step.member.fields.get("name") or "")) for step in self._steps if not step.member.external_id
        }
        absent = [
            person for person in known.values() if person.id not in listed and name_key(person.name) not in unsure
        ]
        _check_ids(self._steps, absent)
        for step in self._steps:
            step.settle_the_consent()
            step.settle_the_expiry(before.earlier_expiries)
        self._leavers = [person for person in absent if how == "remove" or not person.expired]
        self._present = sum(how == "remove" or not person.expired for person in known.values())
        self._embed_new_photos(before, progress)
        preview = Enroller(context, context.store, force=force, preview=True)
        planned = [(step, self._take(step, preview, is_a_preview=True)) for step in self._steps]
        self._planned = sorted(planned, key=lambda one: (one[1].gains != "access", one[1].gains is None))
        self.changes = [*(change for _, change in self._planned), *map(self._leaving, self._leavers)]

    @property
    def is_empty(self) -> bool:
        return all(one.change in ("unchanged", "rejected") for one in self.changes)

    @property
    def mass_leave(self) -> str | None:
        """Says so if this many would leave that the roster may be cut off."""
        applied = (step for step, change in self._planned if change.change != "rejected")
        leaving = sum(step.loses_access for step in applied)
        if self._how != "keep":
            leaving += len(self._leavers)
        total = self._present
        if leaving <= _MASS_LEAVE_PEOPLE or leaving <= _MASS_LEAVE_SHARE * total:
            return None
        return f"{leaving:,} of {total:,} people would leave. Check that the roster is whole."

    @property
    def erasures(self) -> int:
        """How many people would be erased for good."""
        return len(self._leavers) if self._how == "remove" else 0

    def apply(self, *, allow_mass_leave: bool = False, agreed: bool = False) -> Iterator[Change]:
        """Save person by person as the results are read, the leavers last. A second run finishes a broken one.

        With `agreed`, today becomes the day of consent of each joiner, and of whoever gets their first photo, unless
        they have one.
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
            enroller = Enroller(self._context, store, force=self._force, preview=False)
            for step, planned in self._planned:
                yield planned if planned.change in ("unchanged", "rejected") else self._take(step, enroller)
            if self._leavers and self._how != "keep":
                gone = let_go(store, self._leavers, erase=self._how == "remove")
        for person in self._leavers:
            changed = Change(
                person.external_id, person.name, "unchanged", "They were renewed, erased or given another id meanwhile."
            )
            yield self._leaving(person) if person.id in gone else changed

    def _leaving(self, person: Person) -> Change:
        fate = {"expire": "expired as of yesterday", "keep": "kept as they are", "remove": "erased"}[self._how]
        change = Change(person.external_id, person.name, "left", f"Not on the roster: {fate}.")
        return replace(change, change="unchanged") if self._how == "keep" else change

    def _embed_new_photos(self, before: Snapshot, progress: Callable[[int, int], None]) -> None:
        def examine(job: tuple[_Step, str, PhotoSource | Portrait]) -> Portrait | str | None:
            step, file_name, photo = job
            try:
                photo = photo if isinstance(photo, Portrait) else rereadable(photo)
                digest = photo.content_hash if isinstance(photo, Portrait) else content_hash(photo)
                if step.person and (step.person.id, digest) in before.held_photos:
                    return None
                if digest in before.erased_photos:
                    step.remarks.append(f"{file_name}: {_ERASED}")
                    step.erased.add(digest)
                    # Where no stored photo shows who this is, the erased one must still keep a stranger's out.
                    if len(step.member.photos) == 1 or (step.person and step.person.photos):
                        return None
                if not isinstance(photo, Portrait):
                    photo = main_portrait(self._context, self._context.models.pipeline(), photo)
                return replace(photo, path=file_name)
            except PhotoError as error:
                return f"{file_name}: {error}"

        steps = (step for step in self._steps if step.takes_photos)
        jobs = [(step, *photo) for step in steps for photo in step.member.photos]
        for done, ((step, *_), found) in enumerate(
            zip(jobs, self._context.on_every_core(examine, jobs), strict=True), 1
        ):
            if isinstance(found, Portrait):
                step.portraits.append(found)
            elif found:
                step.unusable.append(found)
            progress(done, len(jobs))

    def _take(self, step: _Step, enroller: Enroller, *, is_a_preview: bool = False) -> Change:
        member, person = step.member, step.person
        rejected = Change(
            member.external_id, step.fields.get("name", person and person.name) or member.fields.get("name"), "rejected"
        )
        if step.has_left and person is None and not member.problem:
            return replace(rejected, change="unchanged")
        if member.problem and not step.expires and not step.stops_being_matched:
            return replace(rejected, reason=member.problem)
        if person and is_a_preview and not step.portraits:
            return _change_of(step, person, [], [], step.unusable)

        def review(entry: GalleryEntry, verdicts: list[Verdict]) -> bool:
            for portrait, verdict in zip(step.portraits, verdicts, strict=True):
                if portrait.content_hash in step.erased:
                    verdict.refusal, verdict.is_surplus, verdict.warnings = None, True, []
                elif verdict.is_new and entry.was_erased(portrait.content_hash):
                    verdict.refusal = PhotoError(_ERASED)
            if not self._force:
                _check_identity(entry, verdicts, is_renamed="name" in step.edits)
            return True

        try:
            person, _, verdicts = enroller.enroll(step.enrollee, step.portraits, review)
        except REFUSALS as error:
            return replace(rejected, reason=str(error))
        judged = list(zip(step.portraits, verdicts, strict=True))
        new = [portrait for portrait, verdict in judged if verdict.is_new]
        refusals = [*step.unusable, *(f"{one.path}: {verdict.refusal}" for one, verdict in judged if verdict.refusal)]
        warnings = list(dict.fromkeys(warning for verdict in verdicts for warning in verdict.warnings))
        return _change_of(step, person, new, warnings + member.warnings if new else warnings, refusals)


def _step_for(member: Member, known: dict[str, Person]) -> _Step:
    if member.external_id is None:
        return _Step(replace(member, problem=member.problem or "The external id is missing."), None)
    person = None
    try:
        member = replace(member, external_id=cleaned({"external_id": member.external_id})["external_id"])
        person = next((known[one] for one in spellings_of(member.external_id or "") if one in known), None)
        return _Step(member, person, cleaned(member.fields))
    except InvalidInputError as error:
        return _Step(replace(member, problem=member.problem or str(error)), person)


def _hold_back_if_cut_off(step: _Step, known: dict[str, Person], listed: set[int]) -> set[int]:
    """Reject a file's last row if the gallery shows that it is cut off. Returns the ids of those it may be about."""
    member, person = step.member, step.person
    meant: list[Person] = []
    if member.last_cell == "external_id" and member.external_id:
        name = name_key(step.fields.get("name") or "")
        if member.problem is None and person and name == name_key(person.name):
            return set()
        longer = [one for badge, one in known.items() if badge.startswith(member.external_id) and one.id not in listed]
        meant = [one for one in longer if member.problem or not name or name == name_key(one.name)]
        is_cut_off = bool(meant or (person and name))
    elif member.last_cell in ("name", "note", "groups") and person:
        is_cut_off = _ends_within(step.fields.get(member.last_cell), getattr(person, member.last_cell))
    else:
        return set()
    if is_cut_off:
        step.member = replace(member, problem=CUT_OFF, has_left=False, leaves_on=None, agreed=None)
    return {one.id for one in meant}


def _ends_within(new: str | tuple[str, ...] | None, old: str | tuple[str, ...] | None) -> bool:
    """Whether a new text, or a new group, is just the beginning of one that it replaces."""
    new_texts, old_texts = ({value} if isinstance(value, str) else set(value or ()) for value in (new, old))
    return any(lost.startswith(gained) for gained in new_texts - old_texts for lost in old_texts - new_texts)


def _refusers_with_a_new_id(steps: list[_Step], known: dict[str, Person]) -> set[int]:
    """They are no leavers while their row is held back. Were they erased, the next roster would enroll them."""
    joiners = {name_key(step.fields.get("name") or "") for step in steps if step.person is None}
    return {person.id for person in known.values() if person.refuses and name_key(person.name) in joiners}


def _check_ids(steps: list[_Step], absent: list[Person]) -> None:
    """Refuse a roster that would make one person both a leaver and a joiner, or list them twice."""
    ids = [step.member.external_id for step in steps if step.member.external_id]
    if len(set(ids)) < len(ids):
        raise InvalidInputError("Two members have the same external id. Give each member all their photos at once.")
    if not ids:
        raise InvalidInputError("Nobody on the roster has an external id, and that is what it is followed by.")
    leaving = {(person.external_id or "").lstrip("0").casefold(): person for person in absent}
    for step in steps:
        own = step.member.external_id
        if own and step.person is None and (other := leaving.get(own.lstrip("0").casefold())):
            raise InvalidInputError(
                f"The roster has the id {own!r}, and the gallery has {other.external_id!r} for {other.name!r}. "
                "A spreadsheet may have dropped its zeros. Make the column text, or edit the gallery's id."
            )


def _check_identity(entry: GalleryEntry, verdicts: list[Verdict], *, is_renamed: bool) -> None:
    """Refuse a row whose photos show that its id is not about the person whom the gallery takes it for."""
    person, name = entry.person, entry.enrollee.name
    if person is None:
        without_id = [one for one in entry.namesakes() if one.external_id is None]
        owners = {owner.id for verdict in verdicts for owner in verdict.owners}
        # Only two faces can show that a namesake is somebody else.
        has_a_face = any(verdict.is_new for verdict in verdicts)
        if any(one.id in owners or not (has_a_face and one.photos) for one in without_id):
            raise ConflictError(
                f"{name} is already enrolled, without an external id. Give them this one on their page first."
            )
    elif (
        is_renamed
        and name_key(name) != name_key(person.name)
        and any(isinstance(one.refusal, WrongPersonError) for one in verdicts)
    ):
        raise ConflictError(
            f"This id belongs to {person.name}, and both the name and the face differ. "
            "If it was given to somebody new, remove its former holder first."
        )


def _change_of(
    step: _Step, person: Person | None, new: list[Portrait], warnings: list[str], refusals: list[str]
) -> Change:
    edits = [
        f"{TITLES[key]}: {shown(value) or 'none'}"
        + (f" (was {before})." if person and (before := shown(vars(person)[key])) else ".")
        for key, value in step.edits.items()
        if person or (value and key != "name")
    ]
    if person is None and has_expired(step.fields["expiry"]):
        warnings = [*warnings, "Their last day has passed, so they are not recognised until renewed."]
    if step.declines and person and person.photos:
        edits.append("They do not agree, so they are no longer recognised. Their page offers to erase their face.")
    elif step.declines and person:
        edits.append("They do not agree to be enrolled.")
    elif step.agrees_again:
        edits.append("They agree again.")
    if new:
        edits.append(f"{counted(len(new), 'new photo')}.")
    elif person is None:
        edits.append("No photo, so they are checked in by hand.")
    name = step.fields.get("name", person and person.name)
    change = Change(
        step.member.external_id,
        name,
        "added",
        " ".join(edits + refusals + step.remarks + step.member.missing_photos) or None,
        warnings,
        len(refusals),
        needs_consent=bool(new) and not (person and (person.photos or person.consent)),
    )
    if person is None:
        lacking = 0 if new or not step.takes_photos else len(step.member.missing_photos)
        return replace(change, without_photo=not new, refused_photos=len(refusals) + lacking)
    if step.expires:
        return replace(change, change="left", reason=f"The roster says that they have left. {change.reason}")
    expiry = step.fields["expiry"]
    if person.expired and not has_expired(expiry):
        change = replace(change, gains="access")
    elif person.expiry and expiry is None:
        change = replace(change, gains="no_last_day")
    return replace(change, change="updated" if edits else "rejected" if refusals else "unchanged")
