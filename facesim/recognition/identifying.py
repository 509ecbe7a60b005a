"""Deciding on still photos: who is this, and are these two the same?"""

import math

from facesim.arrays import Floats
from facesim.errors import ConflictError, InvalidInputError, UnreadablePhotoError
from facesim.gallery.person import Who, name_key
from facesim.images.photos import path_of
from facesim.images.sources import PhotoSource
from facesim.matching.comparisons import Comparisons, Liveness, Traits, is_live
from facesim.matching.decision import admission, decide
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import row_scores
from facesim.recognition.context import Engine
from facesim.recognition.portraits import Probe, all_faces, main_portrait, resolved
from facesim.recognition.results import Face, Identification, Portrait, Verification, with_each_name_once
from facesim.vision.faces import EmbeddedFace
from facesim.vision.pipeline import Pipeline

MAX_CANDIDATES = 1000
_WORST_FIRST: tuple[Liveness, ...] = ("spoof", "too_small", "grey", "live")


def asked_at(engine: Engine, camera: str | None, liveness: bool) -> tuple[tuple[str, ...], bool]:
    """The groups that may pass, and whether it takes a live face. A missing model is an error even without a face."""
    door = engine.store.door(camera) if camera is not None or engine.store.caller.is_at_a_door else None
    if door and door.liveness:
        engine.liveness_at(door)
    elif liveness:
        engine.models.liveness()
    return (door.allowed, door.liveness or liveness) if door else ((), liveness)


def identify(engine: Engine, photo: Probe, top: int, liveness: bool, rule: Rule, camera: str | None) -> list[Face]:
    from facesim.recognition.comparing import SearchedFace, as_told_to

    if not 1 <= top <= MAX_CANDIDATES:
        raise InvalidInputError(f"The number of candidates runs from 1 to {MAX_CANDIDATES}, not {top}.")
    allowed, liveness = asked_at(engine, camera, liveness)

    def work(pipeline: Pipeline) -> list[Face]:
        faces = _faces_of(engine, pipeline, photo, liveness)
        found = engine.store.search(pipeline.pack, [face.vector for face, _ in faces], top)
        policy, answers = engine.policy(pipeline.pack, found.settings, rule), []
        for row, (face, checked) in enumerate(faces):
            searched = SearchedFace.of(policy, found, row, face, checked)
            closest = searched.closest(policy, liveness=liveness)
            identified = closest.ranking[0] if closest.decision.resembles else None
            answers.append(searched.answer(closest, identified, closest.decision.cautions, top, allowed))
        answers = with_each_name_once(answers, policy)
        engine.outcomes.add("photo", (face.outcome for face in answers))
        return as_told_to(engine.store.caller, answers)

    return engine.run(work)


def _faces_of(
    engine: Engine, pipeline: Pipeline, probe: Probe, liveness: bool
) -> list[tuple[EmbeddedFace | Portrait, Liveness | None]]:
    """Each with what the liveness check found, if that is asked."""
    photo = resolved(probe, pipeline, liveness=liveness)
    if isinstance(photo, Portrait):
        return [(photo, photo.liveness)]
    return list(all_faces(engine, pipeline, photo, liveness=liveness))


def _portrait(engine: Engine, pipeline: Pipeline, probe: Probe, liveness: bool) -> Portrait:
    photo = resolved(probe, pipeline, liveness=liveness)
    return photo if isinstance(photo, Portrait) else main_portrait(engine, pipeline, photo, liveness=liveness)


def identification(engine: Engine, photo: PhotoSource, top: int, liveness: bool, rule: Rule) -> Identification:
    try:
        faces = identify(engine, photo, top, liveness, rule, None)
    except UnreadablePhotoError as error:
        return Identification(path_of(photo), "unreadable", [], str(error))
    return Identification(path_of(photo), "ok" if faces else "no_face", faces)


def verify(engine: Engine, photos: tuple[Probe, Probe], liveness: bool, rule: Rule, camera: str | None) -> Verification:
    _, liveness = asked_at(engine, camera, liveness)

    def work(pipeline: Pipeline) -> Verification:
        policy = engine.policy(pipeline.pack, engine.store.settings(pipeline.pack), rule)
        first, second = (_portrait(engine, pipeline, photo, liveness) for photo in photos)
        return _verification(policy, (first, second), first.vector, first.traits(policy), liveness)

    return engine.run(work)


def verify_person(
    engine: Engine, who: Who, photo: Probe, liveness: bool, rule: Rule, camera: str | None
) -> Verification:
    from facesim.gallery import people, samples

    allowed, liveness = asked_at(engine, camera, liveness)

    def work(pipeline: Pipeline) -> Verification:
        with engine.store.database.reading() as transaction:
            transaction.check_embedder(pipeline.pack.name, pipeline.pack.embedder_id)
            person = people.get(transaction, who)
            reference = samples.reference_of(transaction, person.id, people.template(transaction, person))
        policy = engine.policy(pipeline.pack, transaction.settings, rule)
        # An expired person is reported first, so that a bad photo cannot hide the real reason.
        if decide(policy, Comparisons(math.nan, expired=person.expired))[0].outcome == "expired":
            raise ConflictError(
                f"{person.name!r} expired on {person.expiry}, and is not matched until they are renewed."
            )
        groups, doors = ({name_key(group) for group in own} for own in (person.groups, allowed))
        if admission(expired=False, groups=groups, allowed=doors) != "named":
            raise ConflictError(f"{person.name!r} may not pass at the camera {engine.store.caller.at(camera)!r}.")
        portraits = (_portrait(engine, pipeline, photo, liveness),)
        return _verification(policy, portraits, reference.template, reference.traits(policy), liveness)

    return engine.run(work)


def _verification(
    policy: Policy, portraits: tuple[Portrait, ...], reference: Floats, traits: Traits, liveness: bool
) -> Verification:
    """Decide on the last portrait against the reference. The comparison is live only if every portrait is."""
    probe, found = portraits[-1], {portrait.liveness for portrait in portraits if liveness}
    worst = next((one for one in _WORST_FIRST if one in found), None)
    score = row_scores(probe.vector, reference)
    decision = decide(policy, Comparisons(score, 1, probe.traits(policy), traits, liveness=worst))[0]
    warnings = [caution.message for caution in decision.cautions]
    return Verification(
        decision.matches, decision.score, decision.threshold, portraits, liveness, is_live(worst), warnings
    )
