"""What each row of a roster asks for: whom in the gallery it is about, and which of their details change."""

from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any

from facesim.errors import InvalidInputError
from facesim.gallery.people import spellings_of
from facesim.gallery.rosters import (
    RosterEnrollee,
)
from facesim.person import Person, cleaned, has_expired, name_key
from facesim.recognition.results import Portrait
from facesim.recognition.roster import CUT_OFF, Member


@dataclass
class Step:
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


def step_for(member: Member, known: dict[str, Person]) -> Step:
    if member.external_id is None:
        return Step(replace(member, problem=member.problem or "The external id is missing."), None)
    person = None
    try:
        external_id = cleaned({"external_id": member.external_id})["external_id"]
        if external_id != member.external_id:
            member = replace(member, external_id=external_id)
        spellings = spellings_of(member.external_id or "")
        person = next((known[spelling] for spelling in spellings if spelling in known), None)
        return Step(member, person, cleaned(member.fields))
    except InvalidInputError as error:
        return Step(replace(member, problem=member.problem or str(error)), person)


def hold_back_if_cut_off(step: Step, known: dict[str, Person], listed: set[int]) -> set[int]:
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


def refusers_with_a_new_id(steps: list[Step], known: dict[str, Person]) -> set[int]:
    """Return the ids of people who refuse enrollment, and whose name is on the roster under a new external id.

    They must not count as leavers while their row is held back. If they were erased, the next roster would enroll them.
    """
    joiners = {name_key(step.fields.get("name") or "") for step in steps if step.person is None}
    return {person.id for person in known.values() if person.refuses and name_key(person.name) in joiners}


def check_ids(steps: list[Step], absent: list[Person]) -> None:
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
