"""Fitting a pack's curve and impostor model on photos, so that it can decide at a chosen false match rate."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np

from facesim.arrays import Floats, Pixels
from facesim.evaluation import fitting
from facesim.images.photos import load_photo
from facesim.images.sources import PhotoSource
from facesim.packs.catalog import Pack
from facesim.person import name_key
from facesim.recognition.context import Context
from facesim.recognition.portraits import main_portraits, main_vectors
from facesim.recognition.results import Portrait
from facesim.vision import lenses
from facesim.vision.faces import Box

_BLURRED_FACES = 200
_DISTORTED_FACES = 300
# Aligning a tight crop leaves black edges that ordinary photos lack. So some are also seen with a margin around them.
_TIGHT_FROM = 0.02
_MARGIN_SHARE = 0.27


class _Face(NamedTuple):
    row: int
    vector: Floats
    norm: float
    crop: Pixels | None
    is_tight: bool
    box: Box


@dataclass(frozen=True)
class Fit:
    """A fitted pack, and how many people and background faces it was fitted on."""

    pack: Pack
    people: int
    background: int
    unusable: int
    """How many photos could not be read, or had no face."""


def fit(
    context: Context,
    labelled: Sequence[tuple[str, Path]],
    title: str,
    background: Sequence[Path] | None,
    progress: Callable[[int, int], None],
) -> Fit:
    """Fit the curve on the `labelled` photos, which `title` names, and the impostor model on the `background`.

    Nothing is saved.
    """
    by_person: dict[str, list[Path]] = {}
    for name, photo in labelled:
        by_person.setdefault(name_key(name), []).append(photo)
    fitting.check_enough(len(by_person), None if background is None else len(background))

    everybody = list(by_person.values())
    rng = np.random.default_rng(0)
    chosen = np.sort(rng.permutation(len(everybody))[: fitting.MAX_PEOPLE]).tolist()
    photos = [(person, photo) for person in chosen for photo in everybody[person][: fitting.MAX_PHOTOS_EACH]]
    paths = [photo for _, photo in photos]
    background_paths = []
    if background:
        rows = np.sort(rng.permutation(len(background))[: fitting.MAX_BACKGROUND])
        background_paths = [background[row] for row in rows]
    total = len(paths) + len(background_paths)

    faces = list(_faces_in(context, paths, lambda done: progress(done, total)))
    owners = np.array([photos[face.row][0] for face in faces])
    _, first_indices = np.unique(owners, return_index=True)
    first_faces = [faces[index] for index in first_indices]
    people = len(first_faces)
    fitting.check_enough(people, None)
    curve = fitting.curve_of(_vectors_of(faces), owners, f"the {people:,} people of {title}")
    pack = replace(context.models.pack, curve=curve, impostor_model=None)
    if background is None:
        return Fit(pack, people, 0, total - len(faces))

    background_faces = list(_faces_in(context, background_paths, lambda done: progress(len(paths) + done, total)))
    # Duplicates are dropped, because copies of a few photos would make clusters of one person each.
    background_faces = list({face.vector.round(2).tobytes(): face for face in background_faces}.values())
    fitting.check_enough(people, len(background_faces))
    padded_photos = (_with_a_margin(background_paths[face.row]) for face in background_faces[::2] if face.is_tight)
    padded_vectors = [face.vector for face in main_portraits(context, padded_photos) if isinstance(face, Portrait)]
    norms = np.array([face.norm for face in first_faces])
    background_vectors = np.array([*_vectors_of(background_faces), *padded_vectors])
    model = fitting.impostor_model_of(_vectors_of(first_faces), norms, _shortening(context, faces), background_vectors)
    model = replace(model, lens_shifts=_lens_shifts(context, first_faces, paths))
    unusable = total - len(faces) - len(background_faces)
    return Fit(replace(pack, impostor_model=model), people, len(background_faces), unusable)


def _faces_in(context: Context, photos: Sequence[PhotoSource], progress: Callable[[int], None]) -> Iterator[_Face]:
    for row, face in enumerate(main_portraits(context, photos)):
        if isinstance(face, Portrait):
            is_tight = bool((face.crop.max(axis=2) == 0).mean() > _TIGHT_FROM)
            # Only the first crops are kept, because `_shortening` needs no more.
            crop = face.crop if row < 2 * _BLURRED_FACES else None
            yield _Face(row, face.vector, face.norm, crop, is_tight, face.box)
        progress(row + 1)


def _vectors_of(faces: list[_Face]) -> Floats:
    return np.array([face.vector for face in faces])


def _with_a_margin(photo: Path) -> Pixels:
    pixels = load_photo(photo, enough=640).pixels
    margin = round(_MARGIN_SHARE * len(pixels))
    return np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)), mode="edge")


def _shortening(context: Context, faces: list[_Face]) -> float:
    """Measure the share of an embedding's norm that blurring the crop takes away."""
    pipeline = context.models.pipeline()
    crops_and_norms = ((face.crop, face.norm) for face in faces if face.crop is not None)
    ratios = []
    for crop, norm in islice(crops_and_norms, _BLURRED_FACES):
        blurred = cast(Pixels, cv2.GaussianBlur(crop, (0, 0), fitting.BLUR_SIGMA))
        [(_, blurred_norm)] = pipeline.embed_crops([blurred])
        ratios.append(blurred_norm / norm)
    return 1 - float(np.median(ratios or [1]))


def _lens_shifts(context: Context, faces: list[_Face], photos: Sequence[Path]) -> tuple[tuple[float, ...], ...]:
    """Measure how embeddings shift when a face is off centre in a fisheye lens, in each direction."""
    stride = max(len(faces) // _DISTORTED_FACES, 1)
    sample = faces[::stride][:_DISTORTED_FACES]

    def seen_from(direction: float) -> Iterator[Pixels]:
        for face in sample:
            photo = load_photo(photos[face.row], enough=640)
            yield lenses.off_centre_in_a_fisheye(photo.pixels, np.array(face.box) / photo.reduction, direction)

    distorted = []
    for direction in lenses.DIRECTIONS:
        vectors = main_vectors(context, seen_from(direction))
        distorted.append(np.array([vector for vector in vectors if isinstance(vector, np.ndarray)]))
    return fitting.lens_shifts_of(_vectors_of(sample), [vectors for vectors in distorted if len(vectors)])
