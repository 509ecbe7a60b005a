"""Making the gallery follow a roster, by external id."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby
from typing import get_args

from facesim.database.batches import in_batches
from facesim.errors import ConflictError, InvalidInputError, PhotoError, WrongPersonError
from facesim.gallery.enrollees import GalleryEntry
from facesim.gallery.rosters import (
    MEMBERS_AT_ONCE,
    RoutineRows,
    Snapshot,
    remove_leavers,
)
from facesim.gallery.store import Store
from facesim.images.photos import content_hash, rereadable
from facesim.images.sources import PhotoSource
from facesim.person import Person, name_key
from facesim.recognition.context import Context
from facesim.recognition.enrollment import REFUSALS
from facesim.recognition.portraits import main_portrait
from facesim.recognition.results import Portrait
from facesim.recognition.roster import Change, Leavers, Member
from facesim.recognition.roster_changes import change_of, change_without_photos, foreseen_change
from facesim.recognition.roster_steps import Step, check_ids, hold_back_if_cut_off, refusers_with_a_new_id, step_for
from facesim.recognition.vetting import Enroller, Verdict

_MASS_LEAVE_PEOPLE = 10
_MASS_LEAVE_SHARE = 0.2
_GAINS_FIRST = ("access", "no_last_day", None)
_NOT_SAVED = ("unchanged", "rejected")
_ERASED = "This photo was erased from the gallery, so the roster does not add it. To restore it, enroll it by hand."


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

        self._steps = [step_for(member, known) for member in members]
        listed = {step.person.id for step in self._steps if step.person}
        for step in self._steps:
            listed |= hold_back_if_cut_off(step, known, listed)
        listed |= refusers_with_a_new_id(self._steps, known)
        # A row whose id is missing may be anybody of its name, so nobody of that name is taken for a leaver.
        members_without_id = [step.member for step in self._steps if not step.member.external_id]
        unsure_names = {name_key(str(member.fields.get("name") or "")) for member in members_without_id}
        absent = [
            person for person in known.values() if person.id not in listed and name_key(person.name) not in unsure_names
        ]
        check_ids(self._steps, absent)

        for step in self._steps:
            step.settle_the_consent()
            step.settle_the_expiry(before.earlier_expiries)
        self._leavers = [person for person in absent if how == "remove" or not person.expired]
        self._present = sum(how == "remove" or not person.expired for person in known.values())

        self._embed_new_photos(before, progress)
        foreseen = [foreseen_change(step) for step in self._steps]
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
        def examine(job: tuple[Step, str, PhotoSource | Portrait]) -> Portrait | str | None:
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

    def _run_steps(self, steps: list[Step], store: Store, *, preview: bool) -> Iterator[Change]:
        """Preview or save the steps, and yield their changes in order.

        Routine steps without new photos are done in batches. Every other goes through the enrollment check alone.
        """
        routine_rows = RoutineRows(store, preview=preview)
        enroller = Enroller(self._context, store, force=self._force, preview=preview)
        for has_photos, alike in groupby(steps, lambda step: bool(step.portraits)):
            for batch in in_batches(alike, MEMBERS_AT_ONCE):
                done = [False] * len(batch) if has_photos else routine_rows.take([step.enrollee for step in batch])
                for step, is_done in zip(batch, done, strict=True):
                    yield change_without_photos(step) if is_done else self._run_step(step, enroller)

    def _run_step(self, step: Step, enroller: Enroller) -> Change:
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
        return change_of(step, person, new, warnings, refusals)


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
