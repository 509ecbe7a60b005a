"""Deciding on still photos: who is this, and are these two the same?"""

import math
from dataclasses import replace

from facesim.arrays import Floats
from facesim.engine import Engine
from facesim.errors import ConflictError, InvalidInputError, UnreadablePhotoError
from facesim.matching.decision import Comparisons, Decision, decide
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import row_scores
from facesim.recognizer.portraits import main_portrait, path_of
from facesim.results import Face, Identification, Portrait, Verification
from facesim.vision.photos import PhotoSource
from facesim.vision.pipeline import Pipeline

MOST_CANDIDATES = 1000


def identify(engine: Engine, photo: PhotoSource, top: int, liveness: bool, rule: Rule) -> list[Face]:
    if not 1 <= top <= MOST_CANDIDATES:
        raise InvalidInputError(f"The number of candidates runs from 1 to {MOST_CANDIDATES}, not {top}.")
    check = engine.models.liveness() if liveness else None

    def work(pipeline: Pipeline) -> list[Face]:
        scene = pipeline.detect(photo, "all", whole=liveness)
        faces = pipeline.embed(scene.all_faces())
        found = engine.store.search(pipeline.pack, [face.vector for face in faces], top)
        policy, answers = engine.policy(pipeline.pack, found.settings, rule), []
        for row, (face, ranking) in enumerate(zip(faces, found.rankings, strict=True)):
            live = check(scene.photo.pixels, face.detection) if check else None
            comparison = replace(found.best_comparison(row), liveness_checked=liveness, live=live)
            decision = decide(policy, comparison)[0]
            answers.append(Face.decided(face, ranking, comparison, decision, ranking[0] if decision.matches else None))
        return answers

    return engine.run(work)


def identification(engine: Engine, photo: PhotoSource, top: int, liveness: bool, rule: Rule) -> Identification:
    try:
        faces = identify(engine, photo, top, liveness, rule)
    except UnreadablePhotoError as error:
        return Identification(path_of(photo), "unreadable", [], str(error))
    return Identification(path_of(photo), "ok" if faces else "no_face", faces)


def verify(engine: Engine, photos: tuple[PhotoSource, PhotoSource], liveness: bool, rule: Rule) -> Verification:
    def work(pipeline: Pipeline) -> Verification:
        policy = engine.policy(pipeline.pack, engine.store.settings(pipeline.pack), rule)
        first, second = (main_portrait(engine, pipeline, photo, liveness=liveness) for photo in photos)
        comparison = _one_to_one((first, second), first.vector, liveness)
        return _verification((first, second), comparison, decide(policy, comparison)[0])

    return engine.run(work)


def verify_person(engine: Engine, who: str | int, photo: PhotoSource, liveness: bool, rule: Rule) -> Verification:
    from facesim.gallery import people

    def work(pipeline: Pipeline) -> Verification:
        with engine.store.database.reading() as transaction:
            transaction.check_embedder(pipeline.pack.name, pipeline.pack.embedder_id)
            person = people.get(transaction, who)
            template = people.template(transaction, person.id)
        policy = engine.policy(pipeline.pack, transaction.settings, rule)
        # An expired person is reported first, so that a bad photo cannot hide the real reason.
        if decide(policy, Comparisons(math.nan, expired=person.expired))[0].outcome == "expired":
            raise ConflictError(
                f"{person.name!r} expired on {person.expiry}, and is not matched until they are renewed."
            )
        portraits = (main_portrait(engine, pipeline, photo, liveness=liveness),)
        comparison = _one_to_one(portraits, template, liveness)
        return _verification(portraits, comparison, decide(policy, comparison)[0])

    return engine.run(work)


def _one_to_one(portraits: tuple[Portrait, ...], reference: Floats, liveness: bool) -> Comparisons:
    """The last portrait against the reference. The comparison is live only if every portrait is."""
    lives = {portrait.live for portrait in portraits}
    live = False if False in lives else None if None in lives else True
    return Comparisons(row_scores(portraits[-1].vector, reference), liveness_checked=liveness, live=live)


def _verification(portraits: tuple[Portrait, ...], comparison: Comparisons, decision: Decision) -> Verification:
    return Verification(
        decision.matches, decision.score, decision.threshold, portraits, comparison.liveness_checked, comparison.live
    )
