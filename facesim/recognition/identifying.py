"""Who is in a still photo."""

from collections.abc import Sequence

from facesim.errors import InvalidInputError, UnreadablePhotoError
from facesim.images.photos import load_photo, path_of, rereadable
from facesim.images.sources import PhotoSource
from facesim.matching.comparisons import Liveness
from facesim.matching.thresholds import Rule
from facesim.reasons import Reason
from facesim.recognition.admission import access_policy_for_a_call, as_told_to
from facesim.recognition.context import Context
from facesim.recognition.portraits import Probe, all_faces, resolved
from facesim.recognition.results import Face, Identification, Portrait, with_each_name_once
from facesim.vision import restoring
from facesim.vision.faces import EmbeddedFace
from facesim.vision.pipeline import Pipeline

MAX_CANDIDATES = 1000
_ENOUGH_TO_TELL = 960


def identify(context: Context, photo: Probe, top: int, liveness: bool, rule: Rule, camera: str | None) -> list[Face]:
    from facesim.recognition.comparing import SearchedFace

    if not 1 <= top <= MAX_CANDIDATES:
        raise InvalidInputError(f"The number of candidates runs from 1 to {MAX_CANDIDATES}, not {top}.")
    door = access_policy_for_a_call(context, camera, liveness)

    def work(pipeline: Pipeline) -> list[Face]:
        given = resolved(photo, pipeline, liveness=door.liveness)
        faces = _faces_in(context, pipeline, given, liveness=door.liveness)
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


def _faces_in(
    context: Context, pipeline: Pipeline, given: PhotoSource | Portrait, *, liveness: bool
) -> Sequence[tuple[EmbeddedFace | Portrait, Liveness | None]]:
    if isinstance(given, Portrait):
        return [(given, given.liveness)]
    return all_faces(context, pipeline, pipeline.detect(given, "all", whole=liveness), liveness=liveness)


def identification(context: Context, photo: PhotoSource, top: int, liveness: bool) -> Identification:
    try:
        readable = rereadable(photo)
        faces = identify(context, readable, top, liveness, Rule(), None)
        cause = None if faces else why_no_face(readable)
    except UnreadablePhotoError as error:
        return Identification(path_of(photo), "unreadable", [], str(error))
    if cause is None:
        return Identification(path_of(photo), "ok", faces)
    return Identification(path_of(photo), "no_face", [], None if cause is Reason.NO_FACE else cause.message)


def why_no_face(photo: PhotoSource) -> Reason:
    return restoring.why_no_face(load_photo(photo, enough=_ENOUGH_TO_TELL).pixels)
