"""Turning photos into the vectors and portraits of their faces."""

import copy
import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from itertools import chain, count, islice
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from facesim.arrays import Floats
from facesim.errors import InvalidInputError, NoFaceError, PhotoError, WrongEmbedderError
from facesim.gallery.sample import Sample
from facesim.idle_cores import spread
from facesim.images.photos import content_hash, encode, label_of, load_photo, path_of, rereadable
from facesim.images.sources import AlignedCrop, PhotoSource, Vector
from facesim.matching.comparisons import Liveness
from facesim.matching.vectors import normalise
from facesim.recognition.context import Context
from facesim.recognition.main_face import main_face_stands_out, with_the_main_face_first
from facesim.recognition.results import OtherFace, Portrait, area_of
from facesim.vision.alignment import crop_of
from facesim.vision.embedder import BEST_BATCH
from facesim.vision.faces import AlignedFace, Box, EmbeddedFace
from facesim.vision.pipeline import Pipeline, Scene

T = TypeVar("T")
# The detector and the embedder push each other out of the processor's cache, so they should take turns rarely.
MAX_GROUP = 3 * BEST_BATCH
_SAME_BOX_OVERLAP = 0.5
Probe: TypeAlias = PhotoSource | Portrait | Vector


def main_vector(pipeline: Pipeline, photo: PhotoSource) -> Floats:
    faces = pipeline.embed(pipeline.detect_main(photo).main_face_and_rivals())
    return with_the_main_face_first(faces, pipeline.pack, liveness=False)[0].vector


def main_portrait(
    context: Context, pipeline: Pipeline, photo: PhotoSource, *, liveness: bool = False, every_face: bool = False
) -> Portrait:
    """Return the main face. Its `other_faces` are its rivals or, with `every_face`, all the photo's other faces."""
    photo = rereadable(photo)
    scene = pipeline.detect_main(photo, "all" if every_face else "main", whole=liveness)
    faces = pipeline.embed(scene.all_faces() if every_face else scene.main_face_and_rivals())
    faces = with_the_main_face_first(faces, pipeline.pack, liveness=liveness)
    liveness_result = context.models.liveness()(scene.photo.pixels, faces[0].detection) if liveness else None
    return _portrait_of_the_first(faces, pipeline, photo, liveness_result)


def all_faces(
    context: Context, pipeline: Pipeline, scene: Scene, *, liveness: bool
) -> list[tuple[EmbeddedFace, Liveness | None]]:
    check = context.models.liveness() if liveness else None
    faces = with_the_main_face_first(pipeline.embed(scene.all_faces()), pipeline.pack, liveness=liveness)
    if check is None:
        return [(face, None) for face in faces]
    return spread(lambda face: (face, check(scene.photo.pixels, face.detection)), faces)


def all_portraits(context: Context, photo: PhotoSource, *, liveness: bool) -> list[Portrait]:
    pipeline = context.models.pipeline()
    photo = rereadable(photo)
    faces = all_faces(context, pipeline, pipeline.detect(photo, "all", whole=liveness), liveness=liveness)
    digest = content_hash(photo)
    portraits = []
    for row, (face, liveness_result) in enumerate(faces):
        # The gallery identifies photos by their hashes, so each further face of a photo needs a hash of its own.
        face_digest = hashlib.sha256(f"{digest} {row}".encode()).hexdigest() if row else digest
        portraits.append(_portrait_of(face, pipeline, photo, face_digest, liveness_result))
    if portraits:
        stands_out = main_face_stands_out([face for face, _ in faces], pipeline.pack)
        portraits[0] = replace(portraits[0].beside(portraits), stands_out=stands_out)
    return portraits


def portraits_at(
    context: Context, places: Sequence[tuple[PhotoSource, Box]], progress: Callable[[int, int], None]
) -> list[Portrait | PhotoError]:
    """Return the face at each box. A photo is searched only once, however many of its faces are asked for."""
    positions_by_photo: dict[object, list[int]] = {}
    for position, (photo, _) in enumerate(places):
        positions_by_photo.setdefault(path_of(photo) or id(photo), []).append(position)

    def find(positions: list[int]) -> dict[int, Portrait | PhotoError]:
        photo, _ = places[positions[0]]
        found = or_its_error(partial(all_portraits, liveness=False), context, photo)
        if isinstance(found, PhotoError):
            return dict.fromkeys(positions, found)
        return {position: _face_at(found, *places[position]) for position in positions}

    results: dict[int, Portrait | PhotoError] = {}
    for of_one_photo in context.on_every_core(find, positions_by_photo.values()):
        results |= of_one_photo
        progress(len(results), len(places))
    return [results[position] for position in range(len(places))]


def _face_at(portraits: list[Portrait], photo: PhotoSource, box: Box) -> Portrait | PhotoError:
    nearest = max(portraits, key=lambda portrait: _overlap(portrait.box, box), default=None)
    if nearest is None or _overlap(nearest.box, box) < _SAME_BOX_OVERLAP:
        return NoFaceError(f"There is no face at {list(box)} in {label_of(photo)}. The photo may have been edited.")
    return nearest.chosen(nearest.path)


def _overlap(first: Box, second: Box) -> float:
    """Return the intersection of two boxes over their union."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    shared = max(width, 0) * max(height, 0)
    return shared / max(area_of(first) + area_of(second) - shared, 1)


def main_vectors(context: Context, photos: Iterable[PhotoSource]) -> Iterator[Floats | PhotoError]:
    return _for_each_main_face(context, photos, lambda faces, pipeline, photo: faces[0].vector)


def main_portraits(context: Context, photos: Iterable[PhotoSource]) -> Iterator[Portrait | PhotoError]:
    return _for_each_main_face(context, photos, _portrait_of_the_first)


def _for_each_main_face(
    context: Context, photos: Iterable[PhotoSource], result_of: Callable[[list[EmbeddedFace], Pipeline, PhotoSource], T]
) -> Iterator[T | PhotoError]:
    """Yield a result for each photo, in order and using every core. A photo that cannot be used yields its error.

    `result_of` gets a photo's main face, followed by its rivals.
    """

    def work(group: list[PhotoSource]) -> list[T | PhotoError]:
        pipeline = context.models.pipeline()

        def find(given: PhotoSource) -> tuple[list[AlignedFace], PhotoSource]:
            photo = rereadable(given)
            return pipeline.detect_main(photo).main_face_and_rivals(), photo

        found = [or_its_error(find, photo) for photo in group]
        aligned_by_photo = [[] if isinstance(result, PhotoError) else result[0] for result in found]
        results: list[T | PhotoError] = []
        for result, faces in zip(found, embedded_together(pipeline, aligned_by_photo), strict=True):
            if isinstance(result, PhotoError):
                results.append(result)
            else:
                _, photo = result
                results.append(or_its_error(result_of, faces, pipeline, photo))
        return results

    groups = in_groups(photos, context.config.workers)
    return chain.from_iterable(context.on_every_core(work, groups, ahead=2))


def embedded_together(pipeline: Pipeline, by_photo: Sequence[Sequence[AlignedFace]]) -> list[list[EmbeddedFace]]:
    """Embed the faces of several photos in one call, and return each photo's own, with its main face first."""
    embedded = iter(pipeline.embed([face for faces in by_photo for face in faces]))
    shares = [list(islice(embedded, len(faces))) for faces in by_photo]
    return [with_the_main_face_first(faces, pipeline.pack, liveness=False) for faces in shares]


def or_its_error(work: Callable[..., T], *arguments: object) -> T | PhotoError:
    """Call `work`, and return a `PhotoError` instead of raising it."""
    try:
        return work(*arguments)
    except PhotoError as error:
        # A copy has no traceback, which would keep the decoded photo in memory.
        return copy.copy(error)


def in_groups(photos: Iterable[PhotoSource], workers: int) -> Iterator[list[PhotoSource]]:
    """Split the photos into groups. The groups start small, so that a few large photos do not all go to one core."""
    remaining = iter(photos)
    for number in count():
        size = min(1 + number // (2 * workers), MAX_GROUP)
        group = list(islice(remaining, size))
        if not group:
            return
        yield group


def portrait_in_frame(pipeline: Pipeline, scene: Scene, seen: EmbeddedFace) -> Portrait:
    """Align and embed a face from video again, for storage. Video takes shortcuts with landmarks and vectors."""
    [face] = pipeline.embed([scene.aligned(seen.detection)])
    digest = hashlib.sha256(face.crop.tobytes()).hexdigest()
    return replace(_portrait_of(face, pipeline, scene.photo.pixels, digest), stands_out=True)


def _portrait_of_the_first(
    faces: list[EmbeddedFace], pipeline: Pipeline, photo: PhotoSource, liveness: Liveness | None = None
) -> Portrait:
    main, *others = faces
    portrait = _portrait_of(main, pipeline, photo, content_hash(photo), liveness)
    other_faces = tuple(OtherFace(face.box, face.vector) for face in others)
    return replace(portrait, stands_out=main_face_stands_out(faces, pipeline.pack), other_faces=other_faces)


def _portrait_of(
    face: EmbeddedFace, pipeline: Pipeline, photo: PhotoSource, digest: str, liveness: Liveness | None = None
) -> Portrait:
    of_the_face = {field.name: getattr(face, field.name) for field in fields(Portrait) if hasattr(face, field.name)}
    of_the_photo: dict[str, Any] = {
        "path": path_of(photo),
        "content_hash": digest,
        "embedder": pipeline.pack.embedder_id,
    }
    return Portrait(**of_the_face | of_the_photo, live=liveness.live if liveness else None, liveness=liveness)


def realigned(pipeline: Pipeline, stored_crop: bytes) -> Sample:
    """Align and embed a crop from an earlier aligner again, as close as possible to the result from its photo."""
    crop = crop_of(pipeline.recipe.realigned(load_photo(stored_crop).pixels))
    [(vector, norm)] = pipeline.embed_crops([crop])
    recipe = f"{pipeline.recipe.name}, from a crop"
    return Sample(vector, norm, encode(crop, ".png"), recipe=recipe, original_crop_hash=content_hash(stored_crop))


def resolved(probe: Probe, pipeline: Pipeline, *, liveness: bool) -> PhotoSource | Portrait:
    """Check that the probe suits this pipeline and call. A vector becomes a portrait with an empty box and crop."""
    is_a_vector = isinstance(probe, list | tuple) or (isinstance(probe, np.ndarray) and probe.ndim == 1)
    is_unchecked = isinstance(probe, Portrait) and probe.liveness is None
    if liveness and (is_a_vector or is_unchecked or isinstance(probe, AlignedCrop)):
        raise InvalidInputError("The liveness check needs the whole photo, not a crop, a portrait or a vector.")
    if isinstance(probe, Portrait) and probe.embedder != pipeline.pack.embedder_id:
        raise WrongEmbedderError(f"This portrait was made with another embedder than that of {pipeline.pack.name}.")
    if is_a_vector:
        return _bare_portrait(cast(Vector, probe), pipeline)
    return cast(PhotoSource | Portrait, probe)


def _bare_portrait(given: Vector, pipeline: Pipeline) -> Portrait:
    try:
        vector = np.array(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        vector = np.empty(0)
    if vector.shape != (pipeline.dimension,) or not 0 < np.abs(vector).max() < 1e30:
        raise InvalidInputError(
            f"A vector of {pipeline.pack.name} is {pipeline.dimension} finite numbers, not all zero. "
            "One from another model cannot be compared."
        )
    return Portrait(
        vector=normalise(vector),
        # Nothing says whether it was normalised before, so its length tells nothing about a photo.
        norm=math.nan,
        crop=np.empty((0, 0, 3), np.uint8),
        box=(0, 0, 0, 0),
        quality=math.nan,
        problem=None,
        faces=1,
        stands_out=True,
        path=None,
        content_hash="",
        embedder=pipeline.pack.embedder_id,
    )
