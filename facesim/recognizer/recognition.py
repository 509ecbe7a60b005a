"""Deciding on still photos: who is this, and are these two the same?"""

from typing import TYPE_CHECKING

from facesim.arrays import Floats
from facesim.engine import Engine
from facesim.errors import ConflictError, InvalidInputError, UnreadablePhotoError
from facesim.matching.candidates import Candidate
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import row_scores
from facesim.recognizer.portraits import main_portrait, path_of
from facesim.results import Face, Identification, Portrait, Verification
from facesim.vision.photos import PhotoSource
from facesim.vision.pipeline import EmbeddedFace, Pipeline

if TYPE_CHECKING:
    from facesim.gallery.records import Person

MOST_CANDIDATES = 1000


def decided(
    face: EmbeddedFace,
    ranking: list[Candidate],
    named: Candidate | None,
    threshold: float,
    checked: bool,
    live: bool | None,
) -> Face:
    """With the liveness check on, a face that is not live gets no name, not even as a candidate."""
    best = named or next(iter(ranking), None)
    if checked and not live:
        named, ranking = None, []
    name, id, badge = (named.name, named.id, named.external_id) if named else (None, None, None)
    return Face(face.box, name, id, badge, best.score if best else None, threshold, ranking, face.crop, checked, live)


def passing(ranking: list[Candidate], threshold: float) -> Candidate | None:
    return ranking[0] if ranking and ranking[0].score >= threshold else None


def identify(engine: Engine, photo: PhotoSource, top: int, liveness: bool, rule: Rule) -> list[Face]:
    if not 1 <= top <= MOST_CANDIDATES:
        raise InvalidInputError(f"The number of candidates runs from 1 to {MOST_CANDIDATES}, not {top}.")
    check = engine.models.liveness() if liveness else None

    def work(pipeline: Pipeline) -> list[Face]:
        scene = pipeline.look(photo, "all", whole=liveness)
        faces = pipeline.embed(scene, scene.faces)
        found = engine.store.search(pipeline.pack, [face.vector for face in faces], top)
        cosine = engine.policy(pipeline.pack, found.settings, rule).threshold(found.people).cosine
        lives = [check(scene.photo.pixels, face.detection) if check else None for face in faces]
        return [
            decided(face, ranking, passing(ranking, cosine), cosine, liveness, live)
            for face, ranking, live in zip(faces, found.rankings, lives, strict=True)
        ]

    return engine.run(work)


def identification(engine: Engine, photo: PhotoSource, top: int, liveness: bool, rule: Rule) -> Identification:
    try:
        faces = identify(engine, photo, top, liveness, rule)
    except UnreadablePhotoError as error:
        return Identification(path_of(photo), "unreadable", [], str(error))
    return Identification(path_of(photo), "ok" if faces else "no_face", faces)


def verify(engine: Engine, photos: tuple[PhotoSource, PhotoSource], liveness: bool, rule: Rule) -> Verification:
    def work(pipeline: Pipeline) -> Verification:
        cosine = engine.policy(pipeline.pack, engine.store.settings(pipeline.pack), rule).threshold(1).cosine
        first, second = (main_portrait(engine, pipeline, photo, liveness=liveness) for photo in photos)
        return _verdict(first.vector, second.vector, cosine, (first, second), liveness)

    return engine.run(work)


def verify_person(engine: Engine, who: str | int, photo: PhotoSource, liveness: bool, rule: Rule) -> Verification:
    from facesim.gallery import people

    def work(pipeline: Pipeline) -> Verification:
        with engine.store.database.reading() as transaction:
            transaction.check_embedder(pipeline.pack.name, pipeline.pack.embedder_id)
            person = people.get(transaction, who)
            template = people.template(transaction, person.id)
        check_not_expired(person)
        cosine = engine.policy(pipeline.pack, transaction.settings, rule).threshold(1).cosine
        portrait = main_portrait(engine, pipeline, photo, liveness=liveness)
        return _verdict(portrait.vector, template, cosine, (portrait,), liveness)

    return engine.run(work)


def check_not_expired(person: "Person") -> None:
    if person.expired:
        raise ConflictError(f"{person.name!r} expired on {person.expiry}, and is not matched until they are renewed.")


def _verdict(
    first: Floats, second: Floats, cosine: float, portraits: tuple[Portrait, ...], checked: bool
) -> Verification:
    score, lives = float(row_scores(first, second)), {portrait.live for portrait in portraits}
    live = False if False in lives else None if None in lives else True
    return Verification(score >= cosine and (live is True or not checked), score, cosine, portraits, checked, live)
