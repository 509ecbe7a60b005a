"""Deciding on still photos: who is this, and are these two the same?"""

import math
from collections.abc import Collection

from facesim.arrays import Floats
from facesim.engine import Engine
from facesim.errors import ConflictError, InvalidInputError, UnreadablePhotoError
from facesim.gallery.person import Who, name_key
from facesim.matching.comparisons import Comparisons, Traits
from facesim.matching.decision import admission, decide
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import row_scores
from facesim.recognizer.portraits import main_portrait
from facesim.recognizer.probes import Probe, resolved
from facesim.results import Face, Identification, Portrait, Verification, with_double_names_flagged
from facesim.vision.faces import EmbeddedFace
from facesim.vision.photos import path_of
from facesim.vision.pipeline import Pipeline
from facesim.vision.sources import PhotoSource

MOST_CANDIDATES = 1000


def identify(
    engine: Engine, photo: Probe, top: int, liveness: bool, rule: Rule, allowed: Collection[str] = ()
) -> list[Face]:
    from facesim.engine.comparing import SearchedFace

    if not 1 <= top <= MOST_CANDIDATES:
        raise InvalidInputError(f"The number of candidates runs from 1 to {MOST_CANDIDATES}, not {top}.")
    if liveness:
        engine.models.liveness()  # A missing model is an error even for a photo without a face.

    def work(pipeline: Pipeline) -> list[Face]:
        faces = _faces_of(engine, pipeline, photo, liveness)
        found = engine.store.search(pipeline.pack, [face.vector for face, _ in faces], top)
        policy, answers = engine.policy(pipeline.pack, found.settings, rule), []
        for row, (face, live) in enumerate(faces):
            searched = SearchedFace.of(policy, found, row, face, live)
            closest = searched.closest(policy, liveness=liveness)
            identified = closest.ranking[0] if closest.decision.matches else None
            answers.append(searched.answer(closest, identified, closest.decision.warnings, top, allowed))
        engine.outcomes.add("photo", (face.outcome for face in answers))
        return with_double_names_flagged(answers)

    return engine.run(work)


def _faces_of(
    engine: Engine, pipeline: Pipeline, probe: Probe, liveness: bool
) -> list[tuple[EmbeddedFace | Portrait, bool | None]]:
    """Each with whether it is live, if that is asked."""
    if isinstance(photo := resolved(probe, pipeline, liveness=liveness), Portrait):
        return [(photo, None)]
    scene, check = pipeline.detect(photo, "all", whole=liveness), engine.models.liveness() if liveness else None
    faces = pipeline.embed(scene.all_faces())
    return [(face, check(scene.photo.pixels, face.detection) if check else None) for face in faces]


def _portrait(engine: Engine, pipeline: Pipeline, probe: Probe, liveness: bool) -> Portrait:
    photo = resolved(probe, pipeline, liveness=liveness)
    return photo if isinstance(photo, Portrait) else main_portrait(engine, pipeline, photo, liveness=liveness)


def identification(engine: Engine, photo: PhotoSource, top: int, liveness: bool, rule: Rule) -> Identification:
    try:
        faces = identify(engine, photo, top, liveness, rule)
    except UnreadablePhotoError as error:
        return Identification(path_of(photo), "unreadable", [], str(error))
    return Identification(path_of(photo), "ok" if faces else "no_face", faces)


def verify(engine: Engine, photos: tuple[Probe, Probe], liveness: bool, rule: Rule) -> Verification:
    def work(pipeline: Pipeline) -> Verification:
        policy = engine.policy(pipeline.pack, engine.store.settings(pipeline.pack), rule)
        first, second = (_portrait(engine, pipeline, photo, liveness) for photo in photos)
        return _verification(policy, (first, second), first.vector, first.traits(policy), liveness)

    return engine.run(work)


def verify_person(engine: Engine, who: Who, photo: Probe, liveness: bool, rule: Rule) -> Verification:
    from facesim.gallery import cameras, people, samples

    def work(pipeline: Pipeline) -> Verification:
        with engine.store.database.reading() as transaction:
            transaction.check_embedder(pipeline.pack.name, pipeline.pack.embedder_id)
            person = people.get(transaction, who)
            reference = samples.reference_of(transaction, person.id, people.template(transaction, person.id))
            camera = engine.store.caller.camera
            allowed = cameras.get(transaction, camera).allowed if camera else ()
        policy = engine.policy(pipeline.pack, transaction.settings, rule)
        # An expired person is reported first, so that a bad photo cannot hide the real reason.
        if decide(policy, Comparisons(math.nan, expired=person.expired))[0].outcome == "expired":
            raise ConflictError(
                f"{person.name!r} expired on {person.expiry}, and is not matched until they are renewed."
            )
        groups, doors = ({name_key(group) for group in own} for own in (person.groups, allowed))
        if admission(expired=False, groups=groups, allowed=doors) != "named":
            raise ConflictError(f"{person.name!r} may not pass at {camera!r}, the camera that this key is tied to.")
        portraits = (_portrait(engine, pipeline, photo, liveness),)
        return _verification(policy, portraits, reference.template, reference.traits(policy), liveness)

    return engine.run(work)


def _verification(
    policy: Policy, portraits: tuple[Portrait, ...], reference: Floats, traits: Traits, liveness: bool
) -> Verification:
    """Decide on the last portrait against the reference. The comparison is live only if every portrait is."""
    probe, lives = portraits[-1], {portrait.live for portrait in portraits}
    live = False if False in lives else None if None in lives else True
    score = row_scores(probe.vector, reference)
    decision = decide(
        policy, Comparisons(score, 1, probe.traits(policy), traits, liveness_checked=liveness, live=live)
    )[0]
    return Verification(
        decision.matches, decision.score, decision.threshold, portraits, liveness, live, decision.warnings
    )
