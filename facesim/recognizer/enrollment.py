"""Deciding which faces enter the gallery."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PurePath
from typing import Any

import numpy as np

from facesim.arrays import Floats
from facesim.engine import Engine
from facesim.engine.workers import parallel_map
from facesim.errors import ConflictError, InvalidInputError, PhotoError, PoorPhotoError, WrongEmbedderError
from facesim.gallery import people, samples
from facesim.gallery.person import clean_name, cleaned, name_key, storable
from facesim.gallery.records import Binding, Sample
from facesim.matching.comparisons import Comparisons
from facesim.matching.decision import decide
from facesim.matching.diversity import choose
from facesim.matching.labelled import Labelled
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import row_scores
from facesim.recognizer.portraits import main_portrait, path_of
from facesim.results import Enrollment, Portrait
from facesim.vision.photos import PhotoSource, content_hash, encode

Entry = tuple[str, PhotoSource] | tuple[str, PhotoSource, str | None]
"""A name, a photo, and perhaps an external id."""
_REFUSALS = (PhotoError, InvalidInputError, ConflictError)


@dataclass(frozen=True)
class _Job:
    name: str
    photo: PhotoSource
    details: dict[str, Any]
    force: bool
    file_name: str | None = None

    def rejected(self, reason: str) -> Enrollment:
        return Enrollment(path_of(self.photo), self.name, "rejected", reason)


def enroll(
    engine: Engine,
    name: str,
    photo: PhotoSource | Portrait,
    force: bool,
    file_name: str | None,
    details: dict[str, Any],
) -> Enrollment:
    cleaned({"name": name, **details})
    if isinstance(photo, Portrait):
        return _store(
            engine, name, _accepted(replace(photo, stands_out=True, path=file_name or photo.path), force), details
        )
    job = _Job(name, photo, details, force, file_name)
    return _finish(engine, job, _portrait(engine, job))


def enroll_many(
    engine: Engine, entries: Iterable[Entry], force: bool, keep: int | None, details: dict[str, Any]
) -> Iterator[Enrollment]:
    if keep is not None and keep < 1:
        raise InvalidInputError(f"At least one photo must be kept, not {keep}.")
    cleaned(details)
    jobs = (
        _Job(name, photo, details | ({"external_id": rest[0]} if any(rest) else {}), force)
        for name, photo, *rest in entries
    )
    if keep is None:
        examined = parallel_map(lambda job: (job, _examine(engine, job, skip_held=True)), jobs, engine.config.workers)
        return (_outcome(engine, job, found) for job, found in examined)
    return _enroll_best(engine, jobs, keep)


def _enroll_best(engine: Engine, jobs: Iterable[_Job], keep: int) -> Iterator[Enrollment]:
    groups: dict[str, list[_Job]] = {}
    for job in jobs:
        groups.setdefault(name_key(job.name), []).append(job)
    examined = parallel_map(
        lambda job: _examine(engine, job, skip_held=False),
        (job for own in groups.values() for job in own),
        engine.config.workers,
    )
    for own in groups.values():
        found = list(islice(examined, len(own)))
        kept = {
            portrait.content_hash for portrait in best_of([one for one in found if isinstance(one, Portrait)], keep)
        }
        for job, one in zip(own, found, strict=True):
            if isinstance(one, Portrait) and one.content_hash not in kept:
                yield replace(job.rejected(f"Not among the {keep} best and most varied photos."), surplus=True)
            else:
                yield _outcome(engine, job, one)


def best_of(portraits: Sequence[Portrait], keep: int) -> list[Portrait]:
    """The `keep` portraits that best combine quality with variety."""
    distinct = list({portrait.content_hash: portrait for portrait in portraits}.values())
    if not distinct:
        return []
    return [distinct[row] for row in choose([one.vector for one in distinct], [one.quality for one in distinct], keep)]


def _examine(engine: Engine, job: _Job, *, skip_held: bool) -> Portrait | Enrollment:
    """The part of the work that runs on every core."""
    try:
        name = clean_name(job.name)
        if skip_held:
            # A run that was cut off need not embed again what it has already stored.
            digest = content_hash(job.photo)
            with engine.store.database.reading() as transaction:
                person = people.find(transaction, name)
                unchanged = person and all(vars(person)[key] == value for key, value in job.details.items() if value)
                if person and unchanged and samples.holds(transaction, person.id, digest):
                    return Enrollment(path_of(job.photo), person.name, "already_enrolled", id=person.id)
        return _portrait(engine, job)
    except _REFUSALS as error:
        return job.rejected(str(error))


def _outcome(engine: Engine, job: _Job, found: Portrait | Enrollment) -> Enrollment:
    try:
        return _finish(engine, job, found) if isinstance(found, Portrait) else found
    except _REFUSALS as error:
        return job.rejected(str(error))


def _portrait(engine: Engine, job: _Job) -> Portrait:
    portrait = main_portrait(engine, engine.pipeline(), job.photo)
    return _accepted(replace(portrait, path=job.file_name or portrait.path), job.force)


def _accepted(portrait: Portrait, force: bool) -> Portrait:
    if not force and not portrait.stands_out:
        raise PoorPhotoError(f"The photo shows {portrait.faces} faces, and none is clearly the main one. Crop it.")
    if not force and portrait.problem:
        raise PoorPhotoError(portrait.problem)
    return portrait


def _finish(engine: Engine, job: _Job, portrait: Portrait) -> Enrollment:
    try:
        return _store(engine, job.name, portrait, job.details)
    except WrongEmbedderError:
        if engine.pack(refresh=True).embedder_id == portrait.embedder:
            raise
        return _store(engine, job.name, _portrait(engine, job), job.details)


def _store(engine: Engine, name: str, portrait: Portrait, details: dict[str, Any]) -> Enrollment:
    pack = engine.pack()
    if portrait.embedder != pack.embedder_id:
        raise WrongEmbedderError(f"This face was not embedded by {pack.name}, the gallery's pack. Take it again.")
    source = portrait.path and storable(PurePath(portrait.path).name)
    crop = encode(portrait.crop, ".png")
    sample = Sample(portrait.vector, portrait.norm, crop, portrait.quality, source, portrait.content_hash)
    with engine.store.database.writing() as transaction:
        transaction.bind(Binding(pack.name, pack.embedder_id, len(portrait.vector)))
        person, is_new = samples.enroll(transaction, name, sample, details)
    return Enrollment(portrait.path, person.name, "enrolled" if is_new else "already_enrolled", id=person.id)


def warnings_for(engine: Engine, name: str, portraits: Sequence[Portrait]) -> list[str]:
    pack, vectors = engine.pack(refresh=True), [portrait.vector for portrait in portraits]
    if not vectors or any(portrait.embedder != pack.embedder_id for portrait in portraits):
        return []
    found = engine.store.search(pack, vectors, 2)
    policy = engine.policy(pack, found.settings, Rule())
    with engine.store.database.reading() as transaction:
        person = people.find(transaction, name)
        template = people.template(transaction, person.id) if person else None

    def any_mismatch(scores: Floats) -> bool:
        return not decide(policy, Comparisons(scores)).matches.all()

    owners = dict.fromkeys(
        candidate.name
        for row, (portrait, ranking) in enumerate(zip(portraits, found.rankings, strict=True))
        for rank, candidate in enumerate(ranking)
        if not (person and candidate.id == person.id)
        and decide(policy, found.comparison(policy, row, portrait.traits(policy), rank))[0].matches
    )
    warnings = [f"This face already belongs to {owner}." for owner in owners]
    together = Labelled(np.array(vectors), np.zeros(len(vectors), np.int64))
    if person and template is not None and any_mismatch(row_scores(together.vectors, template)):
        warnings.append(f"This face does not look like the photos that {person.name} already has.")
    elif len(vectors) > 1 and any_mismatch(together.own_scores()):
        warnings.append("These photos do not all look like the same person.")
    return warnings
