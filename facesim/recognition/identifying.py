"""Deciding on still photos: who is this, and are these two the same?"""

import os
from collections.abc import Sequence
from dataclasses import replace

from facesim.arrays import Floats
from facesim.errors import InvalidInputError, PhotoError, UnreadablePhotoError
from facesim.gallery.person import Who
from facesim.gallery.records import Door, Sample
from facesim.images.photos import load_photo, path_of
from facesim.images.sources import PhotoSource
from facesim.matching.comparisons import Liveness, Traits, is_live
from facesim.matching.decision import match
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import row_scores
from facesim.recognition.admission import as_told_to, door_of, liveness_check, require_admission
from facesim.recognition.context import Context
from facesim.recognition.portraits import Probe, all_faces, main_portrait, resolved
from facesim.recognition.results import CAUTIONS, Face, Identification, Portrait, Verification, with_each_name_once
from facesim.vision.copies import is_a_copy, lowest_score_of_a_copy, sketch_of
from facesim.vision.faces import EmbeddedFace
from facesim.vision.pipeline import Pipeline

MAX_CANDIDATES, _MAX_COMPARED = 1000, 3
_WORST_FIRST: tuple[Liveness, ...] = ("spoof", "too_small", "grey", "live")


def identify(context: Context, photo: Probe, top: int, liveness: bool, rule: Rule, camera: str | None) -> list[Face]:
    from facesim.recognition.comparing import SearchedFace

    if not 1 <= top <= MAX_CANDIDATES:
        raise InvalidInputError(f"The number of candidates runs from 1 to {MAX_CANDIDATES}, not {top}.")
    door = _door_for(context, camera, liveness)

    def work(pipeline: Pipeline) -> list[Face]:
        given = resolved(photo, pipeline, liveness=door.liveness)
        faces: Sequence[tuple[EmbeddedFace | Portrait, Liveness | None]] = (
            [(given, given.liveness)]
            if isinstance(given, Portrait)
            else all_faces(context, pipeline, given, liveness=door.liveness)
        )
        found = context.store.search(pipeline.pack, [face.vector for face, _ in faces], top)
        policy, answers = context.policy(pipeline.pack, found.settings, rule), []
        for row, (face, checked) in enumerate(faces):
            searched = SearchedFace.of(policy, found, row, face, checked)
            closest = searched.closest(policy, door)
            identified = closest.ranking[0] if closest.decision.resembles else None
            answers.append(searched.answer(closest, identified, closest.decision.cautions, top, door))
        answers = with_each_name_once(answers, policy)
        context.outcomes.add("photo", (face.outcome for face in answers))
        return as_told_to(context.caller, answers)

    return context.models.run(work)


def identification(context: Context, photo: PhotoSource, top: int, liveness: bool) -> Identification:
    try:
        faces = identify(context, photo, top, liveness, Rule(), None)
    except UnreadablePhotoError as error:
        return Identification(path_of(photo), "unreadable", [], str(error))
    return Identification(path_of(photo), "ok" if faces else "no_face", faces)


def verify(context: Context, a: Probe, b: Probe, liveness: bool, rule: Rule, camera: str | None) -> Verification:
    door = _door_for(context, camera, liveness)

    def portrait_of(photo: Probe, side: str, pipeline: Pipeline) -> Portrait:
        try:
            return _portrait(context, pipeline, photo, door)
        except PhotoError as error:
            # A file's path is in the message already.
            if not isinstance(photo, str | os.PathLike):
                error.args = (f"{side}: {error}",)
            raise

    def work(pipeline: Pipeline) -> Verification:
        policy = context.policy(pipeline.pack, context.store.settings(pipeline.pack), rule)
        first, second = portrait_of(a, "First photo", pipeline), portrait_of(b, "Second photo", pipeline)
        score = float(row_scores(first.vector, second.vector))
        result = _verification(policy, (first, second), score, first.traits(policy), door)
        is_close = score >= lowest_score_of_a_copy(policy.threshold(1).cosine)
        return replace(
            result, same_picture=is_close and is_a_copy(sketch_of(first.crop), sketch_of(second.crop), score)
        )

    return context.models.run(work)


def verify_person(
    context: Context, who: Who, photo: Probe, liveness: bool, rule: Rule, camera: str | None
) -> Verification:
    from facesim.gallery.directory import enrolled

    door = _door_for(context, camera, liveness)

    def work(pipeline: Pipeline) -> Verification:
        person, reference, on_file, settings = enrolled(context.store, who, pipeline.pack)
        policy = context.policy(pipeline.pack, settings, rule)
        # A refusal comes first, so that a bad photo cannot hide the real reason.
        require_admission(door, person)
        probe = _portrait(context, pipeline, photo, door)
        result = _verification(policy, (probe,), reference.score(probe.vector), reference.traits(policy), door)
        return replace(result, same_picture=copies_one_of(on_file, probe.vector, sketch_of(probe.crop), policy))

    return context.models.run(work)


def copies_one_of(on_file: Sequence[Sample], vector: Floats, sketch: bytes | None, policy: Policy) -> bool:
    """Only what a human enrolled counts. A camera's own photos may well be like its next frame."""
    scored = [(float(one.vector @ vector), one.crop) for one in on_file if one.crop and one.origin == "enrolled"]
    lowest = lowest_score_of_a_copy(policy.threshold(1).cosine)
    closest = sorted((one for one in scored if one[0] >= lowest), reverse=True)[:_MAX_COMPARED]
    return any(is_a_copy(sketch_of(load_photo(crop).pixels), sketch, score) for score, crop in closest)


def _door_for(context: Context, camera: str | None, liveness: bool) -> Door:
    """The door, with the check if the call asks for it. A missing model is an error even without a face."""
    door = door_of(context, camera)
    if door.liveness:
        liveness_check(context, door)
    elif liveness:
        context.models.liveness()
    return replace(door, liveness=door.liveness or liveness)


def _portrait(context: Context, pipeline: Pipeline, probe: Probe, door: Door) -> Portrait:
    photo = resolved(probe, pipeline, liveness=door.liveness)
    return photo if isinstance(photo, Portrait) else main_portrait(context, pipeline, photo, liveness=door.liveness)


def _verification(
    policy: Policy, portraits: tuple[Portrait, ...], score: float, traits: Traits, door: Door
) -> Verification:
    """Decide on the last portrait and its reference. The comparison is live only if every portrait is."""
    probe, found = portraits[-1], {portrait.liveness for portrait in portraits if door.liveness}
    worst = next((one for one in _WORST_FIRST if one in found), None)
    decision = match(policy, score, probe.traits(policy), traits, None, worst)[0]
    warnings = [CAUTIONS[caution].message for caution in decision.cautions]
    return Verification(
        decision.matches, decision.score, decision.threshold, portraits, door.liveness, is_live(worst), warnings
    )
