"""From photos to vectors and portraits. Faces are cut out first, so that several can be embedded at once."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count, islice
from typing import Generic, TypeVar

from facesim.arrays import Floats, Pixels
from facesim.engine import Engine
from facesim.engine.workers import parallel_map
from facesim.errors import PhotoError
from facesim.results import Portrait
from facesim.vision.detectors import Detection
from facesim.vision.embedder import BEST_BATCH
from facesim.vision.photos import PhotoSource, content_hash
from facesim.vision.pipeline import Pipeline, Scene
from facesim.vision.quality import assess

T = TypeVar("T")
# The detector and the embedder push each other out of the cache, so they take turns rarely.
_LARGEST_GROUP = 3 * BEST_BATCH


@dataclass(frozen=True)
class Cut(Generic[T]):
    """A face that waits for the embedder. It does not keep its photo in memory."""

    crop: Pixels
    finish: Callable[[Floats, float], T]
    """Takes the unit vector, and its length before normalising."""


def path_of(photo: PhotoSource) -> str | None:
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else None


def cut_for_vector(pipeline: Pipeline, photo: PhotoSource) -> Cut[Floats]:
    scene = pipeline.look_for_one(photo)
    return Cut(scene.crop_of(scene.faces[0]), lambda vector, norm: vector)


def cut_for_portrait(pipeline: Pipeline, photo: PhotoSource) -> Cut[Portrait]:
    scene = pipeline.look_for_one(photo)
    return _cut(pipeline, scene, scene.faces[0], photo, content_hash(photo))


def main_vector(pipeline: Pipeline, photo: PhotoSource) -> Floats:
    return _finished(pipeline, [cut_for_vector(pipeline, photo)])[0]


def main_portrait(engine: Engine, pipeline: Pipeline, photo: PhotoSource, *, liveness: bool = False) -> Portrait:
    scene = pipeline.look_for_one(photo, whole=liveness)
    [portrait] = _finished(pipeline, [_cut(pipeline, scene, scene.faces[0], photo, content_hash(photo))])
    return (
        replace(portrait, live=engine.models.liveness()(scene.photo.pixels, scene.faces[0])) if liveness else portrait
    )


def all_portraits(pipeline: Pipeline, photo: PhotoSource) -> list[Portrait]:
    scene, digest = pipeline.look(photo, "all"), content_hash(photo)
    return _finished(pipeline, [_cut(pipeline, scene, face, photo, digest) for face in scene.faces])


def of_each(
    engine: Engine, cut: Callable[[Pipeline, PhotoSource], Cut[T]], photos: Iterable[PhotoSource]
) -> Iterator[T | PhotoError]:
    """In order, on every core. A photo that cannot be used gives its error."""

    def guarded(pipeline: Pipeline, photo: PhotoSource) -> Cut[T] | PhotoError:
        try:
            return cut(pipeline, photo)
        except PhotoError as error:
            # Its traceback would keep the decoded photo alive.
            return type(error)(str(error))

    def work(group: list[PhotoSource]) -> list[T | PhotoError]:
        pipeline = engine.pipeline()
        cuts = [guarded(pipeline, photo) for photo in group]
        results = iter(_finished(pipeline, [one for one in cuts if isinstance(one, Cut)]))
        return [next(results) if isinstance(one, Cut) else one for one in cuts]

    workers = engine.config.workers
    return chain.from_iterable(parallel_map(work, _in_groups(photos, workers), workers, ahead=2))


def _in_groups(photos: Iterable[PhotoSource], workers: int) -> Iterator[list[PhotoSource]]:
    """The groups start small, so that a few large photos do not all go to one core."""
    remaining = iter(photos)
    for number in count():
        if not (group := list(islice(remaining, min(1 + number // (2 * workers), _LARGEST_GROUP)))):
            return
        yield group


def _finished(pipeline: Pipeline, cuts: Sequence[Cut[T]]) -> list[T]:
    embedded = pipeline.embed_crops([cut.crop for cut in cuts])
    return [cut.finish(*embedding) for cut, embedding in zip(cuts, embedded, strict=True)]


def _cut(pipeline: Pipeline, scene: Scene, face: Detection, photo: PhotoSource, digest: str) -> Cut[Portrait]:
    crop = scene.crop_of(face)
    quality = assess(crop, face.landmarks, face.size * scene.photo.reduction)
    portrait = partial(
        Portrait,
        crop=crop,
        box=scene.box_of(face),
        quality=quality.score,
        problem=quality.problem,
        faces=len(scene.faces),
        stands_out=face is scene.faces[0] and scene.has_clear_main_face,
        path=path_of(photo),
        content_hash=digest,
        embedder=pipeline.pack.embedder_id,
    )
    return Cut(crop, portrait)
