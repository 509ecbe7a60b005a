"""Making the gallery follow a roster, by external id."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any, get_args

from facesim.errors import ConflictError, InvalidInputError, PhotoError, WrongPersonError
from facesim.gallery import enrollees as leavers
from facesim.gallery import listing, people, samples
from facesim.gallery.database.transaction import Transaction
from facesim.gallery.enrollees import Enrollee
from facesim.gallery.person import DETAILS, ExternalId, Person, cleaned, is_placeholder, name_key, shown
from facesim.gallery.records import Binding
from facesim.gallery.upkeep.erasure import finish_erasure
from facesim.images.photos import content_hash, rereadable
from facesim.images.sources import PhotoSource
from facesim.recognition.context import Engine
from facesim.recognition.enrollment import REFUSALS, sample_of
from facesim.recognition.portraits import main_portrait
from facesim.recognition.results import Portrait
from facesim.recognition.roster import Change, Leavers, Member
from facesim.recognition.vetting import Owner, Verdict, Vetting
from facesim.recognition.workers import parallel_map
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
    erased: list[str] = field(default_factory=list)
    """A remark on each photo that was erased from the gallery."""
    on_return: date | None = None
    """The expiry that they would have without their status and their day of leaving."""

    @property
    def has_left(self) -> bool:
        return self.member.has_left or (self.member.leaves_on or date.max) < date.today()

    @property
    def expires(self) -> bool:
        """Whether somebody who may pass today has left."""
        return self.has_left and self.person is not None and not self.person.expired

    @property
    def edits(self) -> dict[str, Any]:
        person = self.person
        return {key: value for key, value in self.fields.items() if person is None or value != vars(person)[key]}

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
        if self.has_left or not (member.is_whole or self.fields.get("expiry")):
            limits.append(now)
        self.fields["expiry"] = min(filter(None, limits), default=None)


class SyncPlan:
    """`changes` has a line for each member and each leaver. Those who gain access come first."""

    def __init__(
        self, engine: Engine, members: Sequence[Member], how: Leavers, force: bool, progress: Callable[[int, int], None]
    ) -> None:
        if how not in get_args(Leavers):
            raise InvalidInputError(f"Leavers can expire, be kept or be removed, not {how!r}.")
        self._engine, self._how, self._force = engine, how, force
        engine.pack(refresh=True)
        with engine.store.database.reading() as transaction:
            everybody = listing.page(transaction, listing.Filter())
            known = {
                one.external_id: one for one in everybody if one.external_id and not is_placeholder(one.external_id)
            }
            held, erased = samples.hashes_by_person(transaction), samples.erased_hashes(transaction)
            earlier_expiries = leavers.earlier_expiries(transaction)
        self._steps = [_step_for(member, known) for member in members]
        listed = {step.person.id for step in self._steps if step.person}
        # A row whose id is missing may be anybody of its name, so nobody of that name is taken for a leaver.
        unsure = {
            name_key(str(step.member.fields.get("name") or "")) for step in self._steps if not step.member.external_id
        }
        absent = [
            person for person in known.values() if person.id not in listed and name_key(person.name) not in unsure
        ]
        _check_ids(self._steps, absent)
        for step in self._steps:
            step.settle_the_expiry(earlier_expiries)
        self._leavers = [person for person in absent if how == "remove" or not person.expired]
        self._present = sum(how == "remove" or not person.expired for person in known.values())
        self._embed_new_photos(held, erased, progress)
        preview = Vetting(engine, force=force)
        planned = [(step, self._take(step, preview, save=False)) for step in self._steps]
        self._planned = sorted(planned, key=lambda one: (one[1].gains != "access", one[1].gains is None))
        self.changes = [*(change for _, change in self._planned), *map(self._leaving, self._leavers)]

    @property
    def is_empty(self) -> bool:
        return all(one.change in ("unchanged", "rejected") for one in self.changes)

    @property
    def mass_leave(self) -> str | None:
        """Says so if this many would leave that the roster may be cut off."""
        leaving, total = sum(one.change == "left" for one in self.changes), self._present
        if leaving <= _MASS_LEAVE_PEOPLE or leaving <= _MASS_LEAVE_SHARE * total:
            return None
        return f"{leaving:,} of {total:,} people would leave. Check that the roster is whole."

    @property
    def erasures(self) -> int:
        """How many people would be erased for good."""
        return len(self._leavers) if self._how == "remove" else 0

    def apply(self, *, allow_mass_leave: bool = False) -> Iterator[Change]:
        """Save person by person as the results are read, the leavers last. A second run finishes a broken one."""
        if self.mass_leave and not allow_mass_leave:
            raise ConflictError(f"Nothing was changed: {self.mass_leave}", flags="If it is, add --allow-mass-leave.")
        return self._apply()

    def _apply(self) -> Iterator[Change]:
        store, vetting = self._engine.store, Vetting(self._engine, force=self._force)
        for step, planned in self._planned:
            yield planned if planned.change in ("unchanged", "rejected") else self._take(step, vetting, save=True)
        if self._leavers and self._how != "keep":
            with store.database.writing() as transaction:
                # Somebody who was renewed or given another id since the plan was shown is not who was asked about.
                as_shown = {one.id: one for one in self._leavers}
                gone = {
                    one.id: one for one in people.among(transaction, as_shown) if not _differs(one, as_shown[one.id])
                }
                if self._how == "remove":
                    people.remove(transaction, gone)
                else:
                    for person in gone.values():
                        leavers.expire(transaction, person)
        else:
            gone = {one.id: one for one in self._leavers}
        finish_erasure(store.database, store.searcher.index)
        for person in self._leavers:
            changed = Change(
                person.external_id, person.name, "unchanged", "They were renewed, erased or given another id meanwhile."
            )
            yield self._leaving(person) if person.id in gone else changed

    def _leaving(self, person: Person) -> Change:
        fate = {"expire": "expired as of yesterday", "keep": "kept as they are", "remove": "erased"}[self._how]
        change = Change(person.external_id, person.name, "left", f"Not on the roster: {fate}.")
        return replace(change, change="unchanged") if self._how == "keep" else change

    def _embed_new_photos(
        self, held: set[tuple[int, str]], erased: set[str], progress: Callable[[int, int], None]
    ) -> None:
        def examine(job: tuple[_Step, str, PhotoSource | Portrait]) -> Portrait | str | None:
            step, file_name, photo = job
            try:
                photo = photo if isinstance(photo, Portrait) else rereadable(photo)
                digest = photo.content_hash if isinstance(photo, Portrait) else content_hash(photo)
                if step.person and (step.person.id, digest) in held:
                    return None
                if digest in erased:
                    step.erased.append(f"{file_name}: {_ERASED}")
                    return None
                if not isinstance(photo, Portrait):
                    photo = main_portrait(self._engine, self._engine.pipeline(), photo)
                return replace(photo, path=file_name)
            except PhotoError as error:
                return f"{file_name}: {error}"

        steps = (step for step in self._steps if not (step.member.problem or step.has_left))
        jobs = [(step, *photo) for step in steps for photo in step.member.photos]
        for done, ((step, *_), found) in enumerate(
            zip(jobs, parallel_map(examine, jobs, self._engine.config.workers), strict=True), 1
        ):
            if isinstance(found, Portrait):
                step.portraits.append(found)
            elif found:
                step.unusable.append(found)
            progress(done, len(jobs))

    def _take(self, step: _Step, vetting: Vetting, *, save: bool) -> Change:
        member, person = step.member, step.person
        rejected = Change(
            member.external_id, step.fields.get("name", person and person.name) or member.fields.get("name"), "rejected"
        )
        if step.has_left and person is None and not member.problem:
            return replace(rejected, change="unchanged")
        if member.problem and not step.expires:
            return replace(rejected, reason=member.problem)
        if person and not save and not step.portraits:
            return _change_of(step, person, [], [], step.unusable)
        database = self._engine.store.database
        try:
            owners = vetting.owners(step.portraits) if step.portraits else []
            with database.writing() if save else database.reading() as transaction:
                enrollee, person = self._enrollee(transaction, step)
                verdicts = vetting.verdicts(transaction, enrollee, person, step.portraits, owners)
                for portrait, verdict in zip(step.portraits, verdicts, strict=True):
                    if verdict.is_new and samples.was_erased(transaction, portrait.content_hash):
                        verdict.refusal = PhotoError(_ERASED)
                if not self._force:
                    _check_identity(transaction, enrollee, person, verdicts, owners)
                judged = list(zip(step.portraits, verdicts, strict=True))
                new = [portrait for portrait, verdict in judged if verdict.is_new]
                refusals = [
                    *step.unusable,
                    *(f"{one.path}: {verdict.refusal}" for one, verdict in judged if verdict.refusal),
                ]
                if person is None and not new:
                    return replace(
                        rejected,
                        reason=" ".join(refusals + step.erased + member.missing_photos) or "A newcomer needs a photo.",
                        refused_photos=len(refusals),
                    )
                if save:
                    is_forced = any(verdict.is_forced and verdict.is_new for verdict in verdicts)
                    self._save(transaction, step, enrollee, person, new, is_forced=is_forced)
        except REFUSALS as error:
            return replace(rejected, reason=str(error))
        if person is None and not save:
            vetting.note_unstored(enrollee.name, new)
        warnings = list(dict.fromkeys(warning for verdict in verdicts for warning in verdict.warnings))
        return _change_of(step, person, new, warnings + member.warnings if new else warnings, refusals)

    def _enrollee(self, transaction: Transaction, step: _Step) -> tuple[Enrollee, Person | None]:
        external_id = step.member.external_id or ""
        person = people.find(transaction, ExternalId(external_id))
        if person is None and step.person:
            raise ConflictError("They were erased, or given another id, meanwhile.")
        if person is None and "name" not in step.fields:
            raise InvalidInputError("A newcomer needs a name.")
        details = {"external_id": external_id, "expiry": _expiry_to_save(step, person)}
        return Enrollee(step.fields.get("name") or (person.name if person else ""), details, "always"), person

    def _save(
        self,
        transaction: Transaction,
        step: _Step,
        enrollee: Enrollee,
        person: Person | None,
        new: list[Portrait],
        *,
        is_forced: bool,
    ) -> None:
        if new:
            pack = self._engine.pack()
            transaction.bind(Binding(pack.name, new[0].embedder, len(new[0].vector)))
        person = enrollee.store(transaction, person, list(map(sample_of, new)), is_forced=is_forced)
        # Only what the plan showed is saved, so that a change which somebody made meanwhile survives.
        edits = {key: value for key, value in step.edits.items() if key != "expiry"}
        people.edit(transaction, person.id, edits, namesake=True)
        if person.expiry == step.fields["expiry"] != step.on_return:
            leavers.keep_for_their_return(transaction, person.id, step.on_return)


def _expiry_to_save(step: _Step, person: Person | None) -> date | None:
    """An expiry that was edited since the plan was shown may be shortened, and never lengthened."""
    planned: date | None = step.fields["expiry"]
    if person is None or (step.person and person.expiry == step.person.expiry):
        return planned
    return min(filter(None, (person.expiry, planned)), default=None) if "expiry" in step.edits else person.expiry


def _differs(person: Person, as_shown: Person) -> bool:
    is_renewed = person.expiry != as_shown.expiry and (person.expiry or date.max) >= (as_shown.expiry or date.today())
    return is_renewed or person.external_id != as_shown.external_id


def _step_for(member: Member, known: dict[str, Person]) -> _Step:
    if member.external_id is None:
        return _Step(replace(member, problem=member.problem or "The external id is missing."), None)
    person = None
    try:
        member = replace(member, external_id=cleaned({"external_id": member.external_id})["external_id"])
        person = next((known[one] for one in people.spellings_of(member.external_id or "") if one in known), None)
        return _Step(member, person, cleaned(member.fields))
    except InvalidInputError as error:
        return _Step(replace(member, problem=member.problem or str(error)), person)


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


def _check_identity(
    transaction: Transaction,
    enrollee: Enrollee,
    person: Person | None,
    verdicts: list[Verdict],
    owners: list[list[Owner]],
) -> None:
    """Refuse a row whose photos show that its id is not about the person whom the gallery takes it for."""
    if person is None:
        without_id = {one.id for one in people.named(transaction, enrollee.name) if one.external_id is None}
        if any(owner.id in without_id for own in owners for owner in own):
            raise ConflictError(
                f"{enrollee.name} is already enrolled, without an external id. Give them this one first."
            )
    elif name_key(enrollee.name) != name_key(person.name) and any(
        isinstance(one.refusal, WrongPersonError) for one in verdicts
    ):
        raise ConflictError(
            f"This id belongs to {person.name}, and both the name and the face differ. "
            "If it was given to somebody new, remove its former holder first."
        )


def _change_of(
    step: _Step, person: Person | None, new: list[Portrait], warnings: list[str], refusals: list[str]
) -> Change:
    titles = {"name": "Name"} | {key: detail.title for key, detail in DETAILS.items()}
    edits = [
        f"{titles[key]}: {shown(value) or 'none'}"
        + (f" (was {before})." if (before := shown(vars(person)[key])) else ".")
        for key, value in step.edits.items()
        if person
    ]
    if new:
        edits.append(f"{counted(len(new), 'new photo')}.")
    name = step.fields.get("name", person and person.name)
    change = Change(
        step.member.external_id,
        name,
        "added",
        " ".join(edits + refusals + step.erased + step.member.missing_photos) or None,
        warnings,
        len(refusals),
    )
    if person is None:
        return change
    if step.expires:
        return replace(change, change="left", reason=f"The roster says that they have left. {change.reason}")
    expiry = step.fields["expiry"]
    if person.expired and (expiry or date.max) >= date.today():
        change = replace(change, gains="access")
    elif person.expiry and expiry is None:
        change = replace(change, gains="no_last_day")
    return replace(change, change="updated" if edits else "rejected" if refusals else "unchanged")
