"""Enrolling photos. They are embedded in parallel, and then each person's photos are checked and stored together."""

import copy
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby, islice
from typing import Any

from facesim.errors import (
    ConflictError,
    FacesimError,
    InvalidInputError,
    NotFoundError,
    NotOnePersonError,
    PhotoError,
    WrongEmbedderError,
)
from facesim.gallery.enrollees import Enrollee, GalleryEntry, Namesakes, Whom, entry_of, name_of
from facesim.gallery.store import Store
from facesim.images.photos import content_hash, path_of, rereadable
from facesim.images.sources import PhotoSource
from facesim.matching.diversity import choose
from facesim.person import cleaned, name_key
from facesim.recognition.context import Context
from facesim.recognition.portraits import main_portrait
from facesim.recognition.results import Enrollment, Portrait
from facesim.recognition.vetting import Enroller, Verdict
from facesim.words import counted

Entry = tuple[Whom, PhotoSource | Portrait] | tuple[Whom, PhotoSource | Portrait, str | dict[str, Any] | None]
"""A name, a photo, and perhaps an external id or a dict of the person's details, which may hold `agreed`.

A `Portrait` counts as the face that somebody chose from its photo, unless the dict has `chosen` set to False.
"""
REFUSALS = (PhotoError, InvalidInputError, ConflictError, NotFoundError)
_MAX_JUDGED_TOGETHER = 200


@dataclass(frozen=True)
class Options:
    """The options of one run of enrollments, as `Recognizer.enroll_many` describes them."""

    force: bool = False
    keep: int | None = None
    namesakes: Namesakes = "never"
    agreed: bool = False
    preview: bool = False
    may_renew_consent: bool = False
    replace: bool = False


@dataclass(frozen=True)
class Job:
    """One photo to enroll for one person."""

    position: int
    """The index of this job among the entries."""
    who: Whom
    photo: PhotoSource | Portrait
    details: dict[str, Any]
    file_name: str | None = None
    agreed: bool = False
    """Whether this entry itself says that the person agreed."""
    is_chosen: bool = True
    """Whether a `Portrait` is known to be the face that is meant, although its photo may show others."""

    @property
    def path(self) -> str | None:
        if self.file_name:
            return self.file_name
        return self.photo.path if isinstance(self.photo, Portrait) else path_of(self.photo)

    @property
    def person_key(self) -> tuple[object, ...]:
        """A key that is equal for the jobs of one person."""
        who = name_key(self.who) if isinstance(self.who, str) else self.who
        return who, self.details.get("external_id") or None

    def rejected(self, error: FacesimError) -> Enrollment:
        # A copy has no traceback, which would keep the photo in memory.
        return Enrollment(self.path, name_of(self.who), "rejected", str(error), error=copy.copy(error))


_Keyed = tuple[object, Job]
"""A job, after a key that is equal for the jobs that are judged together."""


def enroll(context: Context, job: Job, options: Options) -> Enrollment:
    _check_role(context, options)
    run = _Run(context, context.store, options)
    examined = _examine(context, job, options)
    [outcome] = run.settle([(job, examined)])
    if isinstance(outcome, FacesimError):
        raise outcome
    return outcome


def enroll_many(
    context: Context, entries: Iterable[Entry], options: Options, details: dict[str, Any]
) -> Iterator[Enrollment]:
    if options.keep is not None and options.keep < 1:
        raise InvalidInputError(f"At least one photo must be kept, not {options.keep}.")
    _check_role(context, options)
    cleaned(details)  # Invalid details raise an error now, before any entry is read.

    def job_of(position: int, who: Whom, photo: PhotoSource | Portrait, id_or_details: Any = None) -> Job:
        given = dict(details)
        if isinstance(id_or_details, dict):
            given |= id_or_details
        elif id_or_details:
            given["external_id"] = id_or_details
        agreed = bool(given.pop("agreed", False))
        is_chosen = bool(given.pop("chosen", True))
        return Job(position, who, photo, given, agreed=agreed, is_chosen=is_chosen)

    jobs: Iterable[Job] = (job_of(position, *entry) for position, entry in enumerate(entries))
    keyed: Iterable[_Keyed] = ((job.person_key, job) for job in jobs)
    if options.replace:
        keyed = _keyed_by_enrolled_person(context, jobs, options)
    if options.keep is not None or options.replace or isinstance(entries, Sequence):
        # Where all entries are known, a person's photos are judged together even if they are not neighbours.
        by_person: dict[object, list[Job]] = {}
        for key, job in keyed:
            by_person.setdefault(key, []).append(job)
        keyed = [(key, job) for key, jobs_of_person in by_person.items() for job in jobs_of_person]
    return _in_order(_outcomes(context, keyed, options))


def _check_role(context: Context, options: Options) -> None:
    if options.replace:
        context.caller.require("owner")


def _keyed_by_enrolled_person(context: Context, jobs: Iterable[Job], options: Options) -> Iterator[_Keyed]:
    """Give the jobs of an enrolled person one key, whether they name the person or give their external id."""
    keys: dict[object, object] = {}
    for job in jobs:
        if job.person_key not in keys:
            keys[job.person_key] = _enrolled_id(context, job, options) or job.person_key
        yield keys[job.person_key], job


def _enrolled_id(context: Context, job: Job, options: Options) -> int | None:
    try:
        enrollee = Enrollee.of(job.who, job.details, options.namesakes, agreed=False)
        with entry_of(context.store, enrollee, to_save=False) as entry:
            person = entry.person
    except REFUSALS:
        # The job is refused for the same reason when its turn comes.
        return None
    # Two namesakes may each bring an id for a person who has none, and only the first of them is that person.
    if person is None or "external_id" in enrollee.changes_to(person):
        return None
    return person.id


def best_of(portraits: Sequence[Portrait], keep: int) -> list[Portrait]:
    """Return the `keep` portraits that best combine quality with variety."""
    distinct = list({portrait.content_hash: portrait for portrait in portraits}.values())
    if not distinct:
        return []
    vectors = [portrait.vector for portrait in distinct]
    qualities = [portrait.quality for portrait in distinct]
    return [distinct[row] for row in choose(vectors, qualities, keep)]


def _outcomes(context: Context, jobs: Iterable[_Keyed], options: Options) -> Iterator[tuple[int, Enrollment]]:
    """Enroll consecutive jobs of one person together, and yield each result with its job's position."""
    examined = context.on_every_core(lambda keyed: (*keyed, _examine(context, keyed[1], options)), jobs)
    with nullcontext(context.store) if options.preview else context.store.in_bulk() as store:
        run = _Run(context, store, options)
        batch_size = None if options.keep or options.replace else _MAX_JUDGED_TOGETHER
        for _, of_one_person in groupby(examined, lambda triple: triple[0]):
            while batch := [(job, found) for _, job, found in islice(of_one_person, batch_size)]:
                for (job, _), outcome in zip(batch, run.settle(batch), strict=True):
                    enrollment = job.rejected(outcome) if isinstance(outcome, FacesimError) else outcome
                    yield job.position, enrollment


def _in_order(outcomes: Iterable[tuple[int, Enrollment]]) -> Iterator[Enrollment]:
    """Yield each result as soon as those of all earlier positions have been yielded."""
    waiting = {}
    due = 0
    for position, outcome in outcomes:
        waiting[position] = outcome
        while due in waiting:
            yield waiting.pop(due)
            due += 1


def _combined(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Combine the details of one person's entries. Two different dates for one field are a conflict."""
    details: dict[str, Any] = {}
    for row in map(cleaned, rows):
        for field, value in row.items():
            if isinstance(value, date) and details.get(field, value) != value:
                raise ConflictError(f"This person's entries differ in their {field}: {details[field]} and {value}.")
            if not value:
                continue
            if isinstance(value, tuple):
                details[field] = details.get(field, ()) + value
            else:
                details[field] = value
    return details


_Examined = Portrait | Enrollment | FacesimError


def _examine(context: Context, job: Job, options: Options) -> _Examined:
    """Embed a job's photo, unless its result is already clear. This is the part that runs on every core."""
    try:
        enrollee = Enrollee.of(job.who, job.details, options.namesakes, options.agreed or job.agreed)
        if isinstance(job.photo, Portrait):
            return replace(job.photo, stands_out=job.is_chosen or job.photo.stands_out, path=job.path)
        photo = rereadable(job.photo)
        if options.keep is None and not options.replace and context.gallery.is_open:
            # A run that was cut off need not embed again what it has already stored.
            digest = content_hash(photo)
            with entry_of(context.store, enrollee, to_save=False) as entry:
                person = entry.person
                if person and not enrollee.changes_to(person) and entry.holds(digest):
                    return Enrollment(job.path, person.name, "already_enrolled", id=person.id)
        portrait = context.models.run(lambda pipeline: main_portrait(context, pipeline, photo))
        return replace(portrait, path=job.path)
    except REFUSALS as error:
        return error.with_traceback(None)


class _Run:
    """One run of enrollments, which checks and stores the examined photos person by person."""

    def __init__(self, context: Context, store: Store, options: Options) -> None:
        self._context = context
        self._options = options
        self._enroller = Enroller(context, store, force=options.force, preview=options.preview)
        self._not_one_person: dict[object, NotOnePersonError] = {}
        """The refusal of each name whose photos were not of one person. It holds for their later batches too."""
        self._accepted_hashes: dict[int, set[str]] = {}
        """When replacing, the photos that this run has accepted for each person. No later batch erases them."""

    def settle(self, examined: list[tuple[Job, _Examined]]) -> list[Enrollment | FacesimError]:
        """Judge and store one person's photos."""
        try:
            return self._settle(examined)
        except WrongEmbedderError:
            # The gallery may have moved to another pack while these photos were embedded.
            pack = self._context.models.pack
            if all(found.embedder == pack.embedder_id for _, found in examined if isinstance(found, Portrait)):
                raise
            return self._settle([(job, _examine(self._context, job, self._options)) for job, _ in examined])

    def _settle(self, examined: list[tuple[Job, _Examined]]) -> list[Enrollment | FacesimError]:
        pending = [(job, found) for job, found in examined if isinstance(found, Portrait)]
        has_unusable = any(isinstance(found, FacesimError) for _, found in examined)
        try:
            outcomes = deque(self._store(pending, has_unusable=has_unusable) if pending else [])
        except REFUSALS as error:
            outcomes = deque([error] * len(pending))
        return [outcomes.popleft() if isinstance(found, Portrait) else found for _, found in examined]

    def _store(self, pending: list[tuple[Job, Portrait]], *, has_unusable: bool) -> list[Enrollment | FacesimError]:
        options = self._options
        portraits = [portrait for _, portrait in pending]
        details = _combined([job.details for job, _ in pending])
        agreed = options.agreed or any(job.agreed for job, _ in pending)
        first_job, _ = pending[0]
        if first_job.person_key in self._not_one_person:
            return [self._not_one_person[first_job.person_key]] * len(pending)
        enrollee = Enrollee.of(first_job.who, details, options.namesakes, agreed)
        enrollee = replace(enrollee, may_renew_consent=options.may_renew_consent)
        erasures: list[str] = []

        def review(entry: GalleryEntry, verdicts: list[Verdict]) -> bool:
            accepted = [
                (portrait, verdict)
                for portrait, verdict in zip(portraits, verdicts, strict=True)
                if verdict.refusal is None
            ]
            # `keep` chooses after the check, or it would favour a wrong face as varied.
            if options.keep is not None:
                best = best_of([portrait for portrait, _ in accepted], options.keep)
                kept = {portrait.content_hash for portrait in best}
                for portrait, verdict in accepted:
                    verdict.is_surplus = portrait.content_hash not in kept
            if options.replace:
                erasures.extend(self._replace_earlier_photos(entry, portraits, verdicts, has_unusable=has_unusable))
            return bool(accepted)

        before, person, verdicts = self._enroller.enroll(enrollee, portraits, review)
        name = person.name if person else enrollee.name
        person_id = person.id if person else None
        changes = enrollee.warnings_about_changes_to(before) if before else []
        changes += erasures
        if options.replace and person:
            self._accepted_hashes.setdefault(person.id, set()).update(_hashes_to_keep(portraits, verdicts))
        for verdict in verdicts:
            if isinstance(verdict.refusal, NotOnePersonError):
                self._not_one_person[first_job.person_key] = verdict.refusal

        def outcome(job: Job, verdict: Verdict) -> Enrollment | FacesimError:
            if verdict.is_surplus:
                reason = f"Not among the {options.keep} best and most varied photos."
                return Enrollment(job.path, name_of(job.who), "rejected", reason, surplus=True)
            if verdict.refusal:
                return verdict.refusal
            warnings = verdict.warnings + changes
            if verdict.is_new:
                return Enrollment(job.path, name, "enrolled", id=person_id, warnings=warnings)
            return Enrollment(job.path, name, "already_enrolled", id=person_id, warnings=warnings)

        return [outcome(job, verdict) for (job, _), verdict in zip(pending, verdicts, strict=True)]

    def _replace_earlier_photos(
        self, entry: GalleryEntry, portraits: list[Portrait], verdicts: list[Verdict], *, has_unusable: bool
    ) -> list[str]:
        """Have the entry erase the photos that were not given again. Return a warning if there are any."""
        has_new = any(verdict.is_new for verdict in verdicts)
        has_refused = has_unusable or any(verdict.refusal for verdict in verdicts)
        if entry.person is None or (has_refused and not has_new):
            return []
        kept = _hashes_to_keep(portraits, verdicts) | self._accepted_hashes.get(entry.person.id, set())
        count = entry.replace_all_but(kept)
        return [f"This erases {counted(count, 'earlier photo')} of {entry.person.name} for good."] if count else []


def _hashes_to_keep(portraits: list[Portrait], verdicts: list[Verdict]) -> set[str]:
    return {
        portrait.content_hash
        for portrait, verdict in zip(portraits, verdicts, strict=True)
        if verdict.refusal is None and not verdict.is_surplus
    }
