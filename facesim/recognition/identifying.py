"""Identifying the faces of a still photo (1:N)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain

from facesim.errors import FacesimError, InvalidInputError, UnreadablePhotoError
from facesim.images.photos import load_photo, path_of, rereadable
from facesim.images.sources import PhotoSource
from facesim.matching.comparisons import Liveness
from facesim.matching.thresholds import Rule
from facesim.reasons import Reason
from facesim.recognition.admission import access_policy_for_a_call, redacted_for
from facesim.recognition.context import Context
from facesim.recognition.portraits import MAX_GROUP, Probe, all_faces, embedded_together, in_groups, resolved
from facesim.recognition.results import Face, Identification, Portrait, with_each_name_once
from facesim.vision import restoring
from facesim.vision.faces import AlignedFace, EmbeddedFace
from facesim.vision.pipeline import Pipeline

MAX_CANDIDATES = 1000
_LONG_SIDE_FOR_DIAGNOSIS = 960
_Faces = Sequence[tuple[EmbeddedFace | Portrait, Liveness | None]]


def identify(context: Context, photo: Probe, top: int, liveness: bool, rule: Rule, camera: str | None) -> list[Face]:
    def find(pipeline: Pipeline, needs_liveness: bool) -> _Faces:
        return _faces_in(context, pipeline, photo, liveness=needs_liveness)

    return _identify(context, find, top, liveness, rule, camera)


def identify_portraits(
    context: Context, portraits: Sequence[Portrait], top: int, liveness: bool, rule: Rule
) -> list[Face]:
    def find(pipeline: Pipeline, needs_liveness: bool) -> _Faces:
        faces: list[tuple[EmbeddedFace | Portrait, Liveness | None]] = []
        for portrait in portraits:
            faces += _faces_in(context, pipeline, portrait, liveness=needs_liveness)
        return faces

    return _identify(context, find, top, liveness, rule, None)


def _identify(
    context: Context, find: Callable[[Pipeline, bool], _Faces], top: int, liveness: bool, rule: Rule, camera: str | None
) -> list[Face]:
    """Identify the faces of one photo. `find` gives them, checked for liveness if its second argument says so."""
    from facesim.recognition.comparing import SearchedFace

    if not 1 <= top <= MAX_CANDIDATES:
        raise InvalidInputError(f"The number of candidates runs from 1 to {MAX_CANDIDATES}, not {top}.")
    access_policy = access_policy_for_a_call(context, camera, liveness)

    def work(pipeline: Pipeline) -> list[Face]:
        faces = find(pipeline, access_policy.liveness)
        found = context.store.search(pipeline.pack, [face.vector for face, _ in faces], top)
        policy = context.policy(pipeline.pack, found.settings, rule)
        answers = []
        for row, (face, liveness_result) in enumerate(faces):
            searched = SearchedFace.of(policy, found, row, face, liveness_result)
            closest = searched.closest(policy, access_policy)
            identified = closest.ranking[0] if closest.decision.resembles else None
            answers.append(searched.answer(closest, identified, closest.decision.cautions, top, access_policy))
        answers = with_each_name_once(answers, policy)
        context.outcomes.add("photo", (face.outcome for face in answers))
        return redacted_for(context.caller, answers)

    return context.models.run(work)


def _faces_in(context: Context, pipeline: Pipeline, photo: Probe, *, liveness: bool) -> _Faces:
    given = resolved(photo, pipeline, liveness=liveness)
    if isinstance(given, Portrait):
        return [(given, given.liveness)]
    scene = pipeline.detect(given, "all", whole=liveness)
    return all_faces(context, pipeline, scene, liveness=liveness)


def identify_many(
    context: Context, photos: Iterable[PhotoSource], top: int, liveness: bool
) -> Iterator[Identification]:
    """Identify photos in order, on every core. An unreadable photo, or one without a face, gives a status."""

    def work(group: list[PhotoSource]) -> list[Identification]:
        if access_policy_for_a_call(context, None, liveness).liveness:
            # The liveness check needs a photo's pixels, which are too large to keep for a whole group.
            return [_identification(context, _Prepared(photo), top, liveness) for photo in group]
        # `run` follows the gallery if it has moved to another pack, which `pipeline()` alone would not.
        pipeline = context.models.run(lambda current: current)
        return [_identification(context, prepared, top, liveness) for prepared in _prepare(pipeline, group)]

    groups = in_groups(photos, context.config.workers)
    return chain.from_iterable(context.on_every_core(work, groups, ahead=2))


@dataclass
class _Prepared:
    """A photo whose faces may have been embedded already."""

    photo: PhotoSource
    pipeline: Pipeline | None = None
    """What found the faces. None if they have not been looked for, or if that failed."""
    aligned: Sequence[AlignedFace] = ()
    embedded: Sequence[EmbeddedFace] = ()


def _prepare(pipeline: Pipeline, photos: Iterable[PhotoSource]) -> Iterator[_Prepared]:
    """Find the faces of several photos, and then embed them together, so that the networks take turns rarely."""
    waiting: list[_Prepared] = []
    for photo in photos:
        waiting.append(_with_aligned_faces(pipeline, photo))
        if sum(len(prepared.aligned) for prepared in waiting) >= MAX_GROUP:
            yield from _with_embedded_faces(pipeline, waiting)
            waiting = []
    yield from _with_embedded_faces(pipeline, waiting)


def _with_aligned_faces(pipeline: Pipeline, photo: PhotoSource) -> _Prepared:
    # A photo that fails here fails again when it is identified, which reports the error.
    with suppress(FacesimError):
        photo = rereadable(photo)
        given = resolved(photo, pipeline, liveness=False)
        if not isinstance(given, Portrait):
            return _Prepared(photo, pipeline, pipeline.detect(given, "all").all_faces())
    return _Prepared(photo)


def _with_embedded_faces(pipeline: Pipeline, waiting: list[_Prepared]) -> list[_Prepared]:
    by_photo = embedded_together(pipeline, [prepared.aligned for prepared in waiting])
    for prepared, faces in zip(waiting, by_photo, strict=True):
        prepared.embedded = faces
    return waiting


def _identification(context: Context, prepared: _Prepared, top: int, liveness: bool) -> Identification:
    photo = prepared.photo

    def find(readable: PhotoSource, pipeline: Pipeline, needs_liveness: bool) -> _Faces:
        # The gallery may have moved to another pack meanwhile, or begun to ask for a live face.
        if pipeline is prepared.pipeline and not needs_liveness:
            return [(face, None) for face in prepared.embedded]
        return _faces_in(context, pipeline, readable, liveness=needs_liveness)

    try:
        readable = rereadable(photo)
        faces = _identify(context, partial(find, readable), top, liveness, Rule(), None)
        cause = None if faces else why_no_face(readable)
    except UnreadablePhotoError as error:
        return Identification(path_of(photo), "unreadable", [], str(error))
    if cause is None:
        return Identification(path_of(photo), "ok", faces)
    return Identification(path_of(photo), "no_face", [], None if cause is Reason.NO_FACE else cause.message)


def why_no_face(photo: PhotoSource) -> Reason:
    return restoring.why_no_face(load_photo(photo, enough=_LONG_SIDE_FOR_DIAGNOSIS).pixels)
