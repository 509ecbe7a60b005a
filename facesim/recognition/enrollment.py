"""From photos and names to checked, stored faces. One person's photos are judged and stored together."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby, islice
from pathlib import PurePath
from typing import Any

from facesim.errors import ConflictError, FacesimError, InvalidInputError, NotFoundError, PhotoError, WrongEmbedderError
from facesim.gallery import samples
from facesim.gallery.enrollees import Enrollee, Namesakes
from facesim.gallery.person import ExternalId, cleaned, name_key, storable
from facesim.gallery.records import Binding, Sample
from facesim.gallery.upkeep.erasure import finish_erasure
from facesim.images.photos import content_hash, encode, path_of, rereadable
from facesim.images.sources import PhotoSource
from facesim.matching.diversity import choose
from facesim.recognition.context import Engine
from facesim.recognition.portraits import main_portrait
from facesim.recognition.results import Enrollment, Portrait
from facesim.recognition.vetting import Verdict, Vetting
from facesim.recognition.workers import parallel_map

Entry = (
    tuple[str | ExternalId, PhotoSource | Portrait]
    | tuple[str | ExternalId, PhotoSource | Portrait, str | dict[str, Any] | None]
)
"""A name, a photo, and perhaps an external id or a dict of the person's details."""
REFUSALS = (PhotoError, InvalidInputError, ConflictError, NotFoundError)
_MAX_JUDGED_TOGETHER = 200


@dataclass(frozen=True)
class Options:
    force: bool = False
    keep: int | None = None
    namesakes: Namesakes = "never"
    agreed: bool = False
    preview: bool = False


@dataclass(frozen=True)
class Job:
    place: int
    """Among the entries."""
    who: str | ExternalId
    photo: PhotoSource | Portrait
    details: dict[str, Any]
    file_name: str | None = None

    @property
    def path(self) -> str | None:
        return self.file_name or (self.photo.path if isinstance(self.photo, Portrait) else path_of(self.photo))

    @property
    def person_key(self) -> tuple[object, ...]:
        return name_key(self.who) if isinstance(self.who, str) else self.who, self.details.get("external_id") or None

    def rejected(self, reason: object) -> Enrollment:
        name = self.who.value if isinstance(self.who, ExternalId) else self.who
        return Enrollment(self.path, name, "rejected", str(reason))


def enroll(engine: Engine, job: Job, options: Options) -> Enrollment:
    [outcome] = _Run(engine, options).settle([(job, _examine(engine, job, options))])
    if isinstance(outcome, FacesimError):
        raise outcome
    _erase_overwritten(engine)
    return outcome


def enroll_many(
    engine: Engine, entries: Iterable[Entry], options: Options, details: dict[str, Any]
) -> Iterator[Enrollment]:
    if options.keep is not None and options.keep < 1:
        raise InvalidInputError(f"At least one photo must be kept, not {options.keep}.")
    cleaned(details)

    def job_of(place: int, who: str | ExternalId, photo: PhotoSource | Portrait, own: Any = None) -> Job:
        return Job(place, who, photo, details | (own if isinstance(own, dict) else {"external_id": own} if own else {}))

    jobs: Iterable[Job] = (job_of(place, *entry) for place, entry in enumerate(entries))
    if options.keep is not None or isinstance(entries, Sequence):
        # Where all entries are known, a person's photos are judged together even if they are not neighbours.
        by_person: dict[object, list[Job]] = {}
        for job in jobs:
            by_person.setdefault(job.person_key, []).append(job)
        jobs = [job for own in by_person.values() for job in own]
    return _in_order(_outcomes(engine, jobs, options))


def best_of(portraits: Sequence[Portrait], keep: int) -> list[Portrait]:
    """The `keep` portraits that best combine quality with variety."""
    distinct = list({portrait.content_hash: portrait for portrait in portraits}.values())
    if not distinct:
        return []
    return [distinct[row] for row in choose([one.vector for one in distinct], [one.quality for one in distinct], keep)]


def sample_of(portrait: Portrait) -> Sample:
    source = portrait.path and storable(PurePath(portrait.path).name)
    crop = encode(portrait.crop, ".png")
    return Sample(portrait.vector, portrait.norm, crop, portrait.quality, source, portrait.content_hash)


def _outcomes(engine: Engine, jobs: Iterable[Job], options: Options) -> Iterator[tuple[int, Enrollment]]:
    run = _Run(engine, options)
    examined = parallel_map(lambda job: (job, _examine(engine, job, options)), jobs, engine.config.workers)
    for _, own in groupby(examined, lambda pair: pair[0].person_key):
        while together := list(islice(own, None if options.keep else _MAX_JUDGED_TOGETHER)):
            for (job, _), outcome in zip(together, run.settle(together), strict=True):
                yield job.place, job.rejected(outcome) if isinstance(outcome, FacesimError) else outcome
    if not options.preview:
        _erase_overwritten(engine)


def _in_order(outcomes: Iterable[tuple[int, Enrollment]]) -> Iterator[Enrollment]:
    waiting, due = {}, 0
    for place, outcome in outcomes:
        waiting[place] = outcome
        while due in waiting:
            yield waiting.pop(due)
            due += 1


def _combined(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """One person's details from all their entries. Of two values for a day, neither is taken on trust."""
    details: dict[str, Any] = {}
    for row in map(cleaned, rows):
        for field, value in row.items():
            if isinstance(value, date) and details.get(field, value) != value:
                raise ConflictError(f"This person's entries differ in their {field}: {details[field]} and {value}.")
            if value:
                details[field] = details.get(field, ()) + value if isinstance(value, tuple) else value
    return details


def _erase_overwritten(engine: Engine) -> None:
    if engine.store.is_open:
        finish_erasure(engine.store.database, engine.store.searcher.index)


_Examined = Portrait | Enrollment | FacesimError


def _examine(engine: Engine, job: Job, options: Options) -> _Examined:
    """The part of the work that runs on every core."""
    try:
        enrollee = Enrollee.of(job.who, job.details, options.namesakes, options.agreed)
        if isinstance(photo := job.photo, Portrait):
            return replace(photo, stands_out=True, path=job.path)
        photo = rereadable(photo)
        if options.keep is None and engine.store.is_open:
            # A run that was cut off need not embed again what it has already stored.
            digest = content_hash(photo)
            with engine.store.database.reading() as transaction:
                person = enrollee.find(transaction)
                if person and not enrollee.changes_to(person) and samples.holds(transaction, person.id, digest):
                    return Enrollment(job.path, person.name, "already_enrolled", id=person.id)
        return replace(engine.run(lambda pipeline: main_portrait(engine, pipeline, photo)), path=job.path)
    except REFUSALS as error:
        return error.with_traceback(None)


class _Run:
    def __init__(self, engine: Engine, options: Options) -> None:
        self._engine, self._options, self._vetting = engine, options, Vetting(engine, force=options.force)

    def settle(self, examined: list[tuple[Job, _Examined]]) -> list[Enrollment | FacesimError]:
        """Judge and store one person's photos."""
        try:
            return self._settle(examined)
        except WrongEmbedderError:
            # The gallery may have moved to another pack while these photos were embedded.
            pack = self._engine.pack(refresh=True)
            if all(found.embedder == pack.embedder_id for _, found in examined if isinstance(found, Portrait)):
                raise
            return self._settle([(job, _examine(self._engine, job, self._options)) for job, _ in examined])

    def _settle(self, examined: list[tuple[Job, _Examined]]) -> list[Enrollment | FacesimError]:
        pending = [(job, found) for job, found in examined if isinstance(found, Portrait)]
        try:
            outcomes = deque(self._store(pending) if pending else [])
        except REFUSALS as error:
            outcomes = deque([error] * len(pending))
        return [outcomes.popleft() if isinstance(found, Portrait) else found for _, found in examined]

    def _store(self, pending: list[tuple[Job, Portrait]]) -> list[Enrollment | FacesimError]:
        options, database, portraits = self._options, self._engine.store.database, [one for _, one in pending]
        details = _combined([job.details for job, _ in pending])
        enrollee = Enrollee.of(pending[0][0].who, details, options.namesakes, options.agreed)
        owners, pack = self._vetting.owners(portraits), self._engine.pack()
        faces = [] if options.preview else list(map(sample_of, portraits))
        with database.reading() if options.preview else database.writing() as transaction:
            person = enrollee.find(transaction)
            verdicts = self._vetting.verdicts(transaction, enrollee, person, portraits, owners)
            surplus = self._surplus(portraits, verdicts)
            new = [row for row, verdict in enumerate(verdicts) if verdict.is_new and row not in surplus]
            if not options.preview and any(verdict.refusal is None for verdict in verdicts):
                transaction.bind(Binding(pack.name, pack.embedder_id, len(portraits[0].vector)))
                is_forced = any(verdicts[row].is_forced for row in new)
                person = enrollee.store(transaction, person, [faces[row] for row in new], is_forced=is_forced)
        if options.preview and new and person is None:
            self._vetting.note_unstored(enrollee.name, [portraits[row] for row in new])
        name, id = (person.name, person.id) if person else (enrollee.name, None)

        def outcome(row: int, job: Job, verdict: Verdict) -> Enrollment | FacesimError:
            if row in surplus:
                return replace(job.rejected(f"Not among the {options.keep} best and most varied photos."), surplus=True)
            if verdict.is_new:
                return Enrollment(job.path, name, "enrolled", id=id, warnings=verdict.warnings)
            return verdict.refusal or Enrollment(job.path, name, "already_enrolled", id=id)

        return [outcome(row, job, verdicts[row]) for row, (job, _) in enumerate(pending)]

    def _surplus(self, portraits: list[Portrait], verdicts: list[Verdict]) -> set[int]:
        """The rows that `keep` leaves out. It chooses after the check, or it would favour a wrong face as varied."""
        if self._options.keep is None:
            return set()
        accepted = {row: portraits[row] for row, verdict in enumerate(verdicts) if verdict.refusal is None}
        kept = {portrait.content_hash for portrait in best_of(list(accepted.values()), self._options.keep)}
        return {row for row, portrait in accepted.items() if portrait.content_hash not in kept}
